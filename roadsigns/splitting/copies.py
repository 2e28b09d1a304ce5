"""Exact, resized and recompressed copies of an image, whatever their labels."""

import zlib

import cv2
import numpy as np

from roadsigns.core.images import LUMA
from roadsigns.core.store import chunks
from roadsigns.splitting.neighbours import components, links_within, nearest

_SIDE = 16
_CANDIDATES = 3
# After a slight blur, copies differ by less than this share of their contrast, on average and at
# every point. Two photos of different signs differ by more, even in the same light.
_MEAN_GAP, _LARGEST_GAP = 0.03, 0.09
_LEAST_CONTRAST = 8  # gray levels; rounding and compression alone leave differences
_COLOUR_GAP = 4


def shrunk(images: np.ndarray, side: int) -> np.ndarray:
    """Area averages (N, side, side, 3), for comparing images and never for a model."""
    small = np.empty((len(images), side, side, 3), np.uint8)
    for image, target in zip(images, small, strict=True):
        cv2.resize(image, (side, side), target, interpolation=cv2.INTER_AREA)
    return small


def find_copies(images: np.ndarray) -> np.ndarray:
    """A number for each image, which its copies share."""
    small = shrunk(images, _SIDE)
    checksums = np.array([zlib.crc32(image) << 31 ^ zlib.adler32(image) for image in small])
    distinct = np.unique(checksums, return_index=True)[1]
    sketches = shrunk(small, 4).reshape(len(small), -1)[distinct].astype(np.float32)
    near = distinct[nearest(sketches, _CANDIDATES)]
    pairs = np.stack([distinct.repeat(_CANDIDATES), near.ravel()])
    alike = [_are_copies(*small[pairs[:, part]]) for part in chunks(pairs.shape[1], 64 * _SIDE**2)]
    identical = links_within(checksums, np.arange(len(images)))
    return components(len(images), identical, pairs[:, np.concatenate(alike)])


def _are_copies(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    blur = np.exp(-np.square(np.arange(_SIDE) - np.arange(_SIDE)[:, None], dtype=np.float32) / 2)
    blur /= blur.sum(axis=1, keepdims=True)
    one, other = (blur @ (images @ np.array(LUMA, np.float32)) @ blur.T for images in (first, second))
    difference = (one - other).reshape(len(one), -1)
    gaps = np.abs(difference - difference.mean(axis=1, keepdims=True))
    contrast = one.std(axis=(1, 2)) + _LEAST_CONTRAST
    return (
        (gaps.mean(axis=1) < _MEAN_GAP * contrast)
        & (gaps.max(axis=1) < _LARGEST_GAP * contrast)
        & (np.abs(first.astype(np.int16) - second).mean(axis=(1, 2, 3)) < _COLOUR_GAP + 0.1 * contrast)
    )
