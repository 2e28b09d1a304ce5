"""Affine transforms and flips.

A transform (2, 3) says where each point of the result is read from, in an image that spans -1 to 1.
"""

import cv2
import numpy as np

from roadsigns.core.dataset import Dataset


def draw_transforms(
    count: int, rng: np.random.Generator, degrees: float, zoom: float = 0, shear: float = 0, shift: float = 0
) -> np.ndarray:
    """Each range is the most in either direction: `zoom` in log scale, `shift` as a share of the side."""
    angles = np.radians(rng.uniform(-degrees, degrees, count))
    cos, sin = np.cos(angles), np.sin(angles)
    linear = np.stack([cos, -sin, sin, cos], 1).reshape(count, 2, 2)
    linear = linear * np.exp(rng.uniform(-zoom, zoom, (count, 1, 1))) + rng.uniform(
        -shear, shear, linear.shape
    )
    return np.dstack([linear, 2 * rng.uniform(-shift, shift, (count, 2))]).astype(np.float32)


def mirror_map(data: Dataset, flip: str) -> np.ndarray:
    """For each class, its label after a horizontal flip; -1 where it is never flipped."""
    count = len(data.classes)
    return np.array({"label-aware": data.info["mirror"], "blind": range(count), "none": [-1] * count}[flip])


def flip_some(
    transforms: np.ndarray, labels: np.ndarray, mirror: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Mirror, in place, half of the `transforms` whose class may be, and return the labels afterwards."""
    flipped = (mirror[labels] >= 0) & (rng.random(len(labels)) < 0.5)
    transforms[flipped, 0] *= -1
    return np.where(flipped, mirror[labels], labels)


def warp(image: np.ndarray, transform: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """Resample one square image. `core.planes.warp` does the same to a batch of tensors."""
    size = len(image)
    centre, linear = np.full(2, (size - 1) / 2), transform[:, :2]
    in_pixels = np.column_stack([linear, centre - linear @ centre + transform[:, 2] * size / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, in_pixels, (size, size), flags=flags, borderMode=border)
