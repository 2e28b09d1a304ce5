"""Arrays of boxes (N, 4): left, top, right and bottom."""

import numpy as np


def sides(boxes: np.ndarray) -> np.ndarray:
    """Width and height."""
    return (boxes[..., 2:4] - boxes[..., :2]).clip(0)


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:4]) / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    return sides(boxes).prod(axis=-1)


def shared_areas(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each of the `first` with each of the `second`."""
    starts = np.maximum(first[:, None, :2], second[:, :2])
    return (np.minimum(first[:, None, 2:4], second[:, 2:4]) - starts).clip(0).prod(axis=-1)


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, of each of the `first` with each of the `second`."""
    shared = shared_areas(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared).clip(1e-9)
