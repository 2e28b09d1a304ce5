"""Random values and textures that all parts of the renderer draw on."""

import math
from functools import cache

import cv2
import numpy as np

_SHEET = 1024  # pixels a side


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return low * math.exp(rng.random() * math.log(high / low))


def tone(rng: np.random.Generator, tint: float = 25) -> np.ndarray:
    """A colour near gray, as most things in a street have."""
    return (rng.uniform(0, 255) + rng.normal(0, tint, 3)).clip(0, 255).astype(np.float32)


def smooth_noise(size: int, cells: float, rng: np.random.Generator) -> np.ndarray:
    """(size, size), with a deviation near 1 and about `cells` blobs a side."""
    side = min(round(cells * 4), _SHEET // 2)
    y, x = rng.integers(_SHEET - side, size=2)
    return cv2.resize(_blobs()[y : y + side, x : x + side], (size, size))


def grain(size: int, rng: np.random.Generator) -> np.ndarray:
    """(size, size, 3) of white noise. Cutting it from one sheet is ten times as fast as drawing it."""
    y, x = rng.integers(_SHEET - size, size=2)
    return _white()[y : y + size, x : x + size]


@cache
def _white() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((_SHEET, _SHEET, 3), np.float32)


@cache
def _blobs() -> np.ndarray:
    """Blobs of 4 pixels, with finer and coarser ones mixed in."""
    octaves = [
        weight * deviation * cv2.GaussianBlur(np.ascontiguousarray(_white()[..., at]), (0, 0), deviation)
        for at, (deviation, weight) in enumerate([(0.7, 0.3), (1.6, 1), (4, 0.6)])
    ]
    total = np.sum(octaves, axis=0)
    return total / total.std()
