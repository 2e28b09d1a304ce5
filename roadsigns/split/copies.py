"""Exact, resized, recompressed, gray and mirrored copies of an image, whatever their labels."""

import zlib

import cv2
import numpy as np

from roadsigns.core.images import to_gray
from roadsigns.core.store import chunks
from roadsigns.core.threads import on_all_cores
from roadsigns.split.neighbours import components, links_within, nearest

_SIDE = 16
_SKETCH_SIDE = 6
_CANDIDATES = 3
# After a slight blur, copies differ by less than this share of their contrast, on average and at
# every point. Two photos of different signs differ by more, even in the same light.
_MEAN_GAP, _LARGEST_GAP = 0.03, 0.09
_LEAST_CONTRAST = 8  # gray levels; rounding and compression alone leave differences
_COLOUR_GAP, _COLOUR_GAP_PER_CONTRAST = 4, 0.1
_GRAY_WITHIN = 2  # levels between the channels


def is_gray(images: np.ndarray) -> np.ndarray:
    gaps = [np.abs(images[..., c].astype(np.int16) - images[..., 1]).max(axis=(1, 2)) for c in (0, 2)]
    return np.maximum(*gaps) <= _GRAY_WITHIN


def find_copies(thumbnails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each image, which its copies share: with its mirror images, and without."""
    small = _shrunk(thumbnails, _SIDE)
    checksums = np.array([zlib.crc32(image) << 31 ^ zlib.adler32(image) for image in small])
    distinct = np.unique(checksums, return_index=True)[1]
    near = distinct[nearest(_sketches(small)[distinct], _CANDIDATES)]
    pairs = np.unique(np.sort([distinct.repeat(_CANDIDATES), near.ravel()], axis=0), axis=1)
    parts = chunks(pairs.shape[1], 64 * _SIDE**2)
    straight, mirrored = np.hstack(list(on_all_cores(lambda at: _compare(*small[pairs[:, at]]), parts)))
    links = [links_within(checksums, np.arange(len(small))), pairs[:, straight]]
    return components(len(small), *links, pairs[:, mirrored]), components(len(small), *links)


def _shrunk(images: np.ndarray, side: int) -> np.ndarray:
    small = np.empty((len(images), side, side, 3), np.uint8)
    for image, target in zip(images, small, strict=True):
        cv2.resize(image, (side, side), target, interpolation=cv2.INTER_AREA)
    return small


def _sketches(images: np.ndarray) -> np.ndarray:
    """A few numbers that neither a mirror nor the loss of colour changes."""
    gray = to_gray(_shrunk(images, _SKETCH_SIDE))[..., 0].astype(np.float32)
    left, right = np.split(gray, 2, axis=2)
    return np.hstack([left + right[..., ::-1], np.abs(left - right[..., ::-1])]).reshape(len(images), -1)


def _compare(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether each pair are copies (row 0), and whether they are mirror images (row 1)."""
    blur = np.exp(-np.square(np.arange(_SIDE) - np.arange(_SIDE)[:, None], dtype=np.float32) / 2)
    blur /= blur.sum(axis=1, keepdims=True)
    one, other = (blur @ to_gray(images)[..., 0].astype(np.float32) @ blur.T for images in (first, second))
    contrast = one.std(axis=(1, 2)) + _LEAST_CONTRAST
    lost_colour = is_gray(first) != is_gray(second)

    def are_alike(columns: slice) -> np.ndarray:
        difference = (one - other[:, :, columns]).reshape(len(one), -1)
        offset = difference.mean(axis=1)
        gaps = np.abs(difference - offset[:, None])
        in_colour = np.abs(first.astype(np.int16) - second[:, :, columns]).mean(axis=(1, 2, 3))
        return (
            (gaps.mean(axis=1) < _MEAN_GAP * contrast)
            & (gaps.max(axis=1) < _LARGEST_GAP * contrast)
            & (
                np.where(lost_colour, np.abs(offset), in_colour)
                < _COLOUR_GAP + _COLOUR_GAP_PER_CONTRAST * contrast
            )
        )

    return np.stack([are_alike(slice(None)), are_alike(slice(None, None, -1))])
