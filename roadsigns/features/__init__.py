"""Hand-crafted features. Each module here but `reduce` is one feature type, and has:

- `LETTER`, its name in a combination such as C+H;
- `Params`, the schema of `extract.<module>` in `params.yaml`;
- `compute(images, params)`, from uint8 (N, H, W, 3 or 1) to float32 (N, length).
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from roadsigns.core.images import to_gray
from roadsigns.core.threads import on_all_cores

_PIXELS_PER_TASK = 1 << 19
_RECIPE_SIZE = 200


def extract(feature: ModuleType, settings: Mapping[str, Any], color: str, images: np.ndarray) -> np.ndarray:
    """One feature type of RGB `images` (N, H, W, 3), as float32 (N, length), on all cores."""
    params = feature.Params(**settings)

    def compute(batch: np.ndarray) -> np.ndarray:
        batch = np.ascontiguousarray(to_gray(batch) if color == "gray" else batch).view()
        batch.flags.writeable = False  # or Numba would compile a second version for memory maps
        return np.asarray(feature.compute(batch, params), np.float32)

    step = max(1, _PIXELS_PER_TASK // (images.shape[1] * images.shape[2]))
    if len(images) <= step:
        return compute(images)
    batches = (images[at : at + step] for at in range(0, len(images), step))
    return np.concatenate(list(on_all_cores(compute, batches)))


def in_proportion(recipe_pixels: int, images: np.ndarray) -> int:
    """Recipe A's lengths hold at its image size, and scale with the image."""
    return max(1, round(recipe_pixels * min(images.shape[1:3]) / _RECIPE_SIZE))
