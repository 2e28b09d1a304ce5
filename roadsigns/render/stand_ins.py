"""Photos made to look rendered, for classes without a drawing.

Beside a class that has only a drawing, that look would otherwise be enough to tell the class.
"""

import cv2
import numpy as np

from roadsigns.core.images import resize_all, to_gray
from roadsigns.render.camera import photographed
from roadsigns.render.plate import faded, worn

_SHARPEST_SHARE = 1 / 3
_MIDDLE = np.s_[:, 8:40, 8:40]  # of an image of 48 px
_BLACK_LEVEL = 15
_WHITE, _WHITE_PERCENTILE = 230, 98


def stand_ins(photos: np.ndarray, count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """`count` images from one class's `photos`. The sharpest are taken for plates, and photographed again."""
    middles = to_gray(resize_all(photos, 48, np.arange(len(photos))))[_MIDDLE].astype(np.float32)
    sharpness = np.abs(np.diff(middles, axis=2)).mean((1, 2, 3)) / (middles.mean((1, 2, 3)) + _BLACK_LEVEL)
    best = np.argsort(-sharpness, kind="stable")[: max(round(len(photos) * _SHARPEST_SHARE), 1)]
    gains = _WHITE / np.percentile(middles[best], _WHITE_PERCENTILE, axis=(1, 2, 3)).clip(_BLACK_LEVEL)
    paints = (resize_all(photos, size, best) * gains[:, None, None, None]).clip(0, 255).astype(np.float32)
    opaque = np.full((size, size), 255, np.float32)
    plates = (np.dstack([faded(paints[at % len(paints)], rng), opaque]) for at in range(count))
    return np.stack(
        [photographed(cv2.cvtColor(worn(plate, rng), cv2.COLOR_RGBA2RGB), size, rng) for plate in plates]
    )
