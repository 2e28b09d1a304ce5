"""What the judge trains on: views of signs, and of all that the scout takes for one."""

from dataclasses import dataclass, fields

import numpy as np
from PIL import Image

from roadsigns.core.boxes import areas, overlaps, shared_areas, sides
from roadsigns.predict.close_look import views

_SIZE = 40  # with room to move
_SIGN, _NO_SIGN = 0.4, 0.25  # a candidate's overlap with a box: from the first on, and up to the second
_SMALLEST_PART = 0.5  # of a candidate that lies in a box that does not count


@dataclass(frozen=True)
class Cases:
    views: np.ndarray
    boxes: np.ndarray
    """In a view that spans -1 to 1."""
    is_sign: np.ndarray

    @classmethod
    def of(cls, photo: Image.Image, known: np.ndarray, candidates: np.ndarray) -> Cases:
        """`known` boxes end in 1 for a sign, and in 0 for one that does not count."""
        signs, unscored = (known[known[:, 4] == kind, :4] for kind in (1, 0))
        candidates = np.vstack([signs, candidates])
        signs = np.vstack([signs, np.zeros(4)])  # so that each has a nearest one
        fits = overlaps(candidates, signs)
        is_sign = fits.max(axis=1) >= _SIGN
        is_unclear = shared_areas(candidates, unscored).max(axis=1, initial=0) > _SMALLEST_PART * areas(
            candidates
        )
        kept = is_sign | ((fits.max(axis=1) <= _NO_SIGN) & ~is_unclear)
        pixels, windows = views(photo, candidates[kept], _SIZE)
        shares = (signs[fits[kept].argmax(axis=1)] - np.tile(windows[:, :2], 2)) / np.tile(sides(windows), 2)
        return cls(pixels, (2 * shares - 1).astype(np.float32), is_sign[kept])

    @classmethod
    def joined(cls, several: list[Cases]) -> Cases:
        return cls(
            *(np.concatenate([getattr(some, field.name) for some in several]) for field in fields(cls))
        )

    def arrays(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.views[rows], self.boxes[rows], self.is_sign[rows]
