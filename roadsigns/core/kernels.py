"""Running a feature type on a batch of images, on all cores."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from roadsigns.core.images import to_gray
from roadsigns.core.plugins import load_plugin

_PIXELS_PER_TASK = 1 << 19


def compute_feature(name: str, settings: Mapping[str, Any], color: str, images: np.ndarray) -> np.ndarray:
    """Feature `name` of RGB `images` (N, H, W, 3), as float32 (N, length)."""
    feature = load_plugin("features", name)
    params = feature.Params(**settings)

    def compute(batch: np.ndarray) -> np.ndarray:
        batch = np.ascontiguousarray(to_gray(batch) if color == "gray" else batch).view()
        batch.flags.writeable = False  # or Numba would compile a second version for memory maps
        return feature.compute(batch, params)

    step = max(1, _PIXELS_PER_TASK // (images.shape[1] * images.shape[2]))
    if len(images) <= step:
        return compute(images)
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # the kernels release the GIL
        batches = (images[at : at + step] for at in range(0, len(images), step))
        return np.concatenate(list(pool.map(compute, batches)))


def in_proportion(pixels_at_200: int, images: np.ndarray) -> int:
    """Recipe A's lengths hold at 200 px, and scale with the image."""
    return max(1, round(pixels_at_200 * min(images.shape[1:3]) / 200))
