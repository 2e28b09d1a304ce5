"""Rendered signs in real streets: more shapes, colours and angles than one data set has."""

import cv2
import numpy as np

from roadsigns.core.boxes import shared_areas
from roadsigns.predict.search import LARGEST, SMALLEST
from roadsigns.render.invented import invented
from roadsigns.render.noise import log_uniform, tone
from roadsigns.render.plate import made, worn
from roadsigns.render.scene import background, draw_corners, paste

_PLATES, _PLATE_SIZE = 500, 64
_OWN_SHARE = 0.3  # of the plates, where there are drawings
_DECOY_SHARE = 0.15  # plates without a sign's face, so that being pasted gives nothing away
_LARGE_SHARE, _LARGEST = 0.04, 2.2 * LARGEST
_NARROW_SHARE, _NARROWEST = 0.25, 0.5
_STACKED_SHARE, _POLE_SHARE = 0.25, 0.5
_LIGHTS, _DARKEST = (0.8, 3.5), 0.15  # against the street behind it
_SOFTEST = 0.8  # pixels of blur


class Plates:
    def __init__(self, drawings: np.ndarray, rng: np.random.Generator) -> None:
        own = list(rng.choice(drawings, round(_PLATES * _OWN_SHARE))) if len(drawings) else []
        self._plates = [made(one, _PLATE_SIZE, rng) for one in (*own, *invented(_PLATES - len(own), rng)[0])]

    def paste_into(
        self, patch: np.ndarray, taken: np.ndarray, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Try `count` places in `patch` beside the boxes `taken`, and return the boxes of the new signs."""
        signs, corners = [], None
        for _ in range(count):
            corners = _place(len(patch), corners if rng.random() < _STACKED_SHARE else None, rng)
            room = np.concatenate([corners.min(0), corners.max(0)])
            inner = (3 * room + np.roll(room, 2) / 2) / 3.5
            if shared_areas(inner[None], taken).any() or inner.min() < 0 or inner.max() > len(patch):
                corners = None
                continue
            plate, is_decoy = self._plates[rng.integers(_PLATES)], rng.random() < _DECOY_SHARE
            box = _lay(_decoy(plate, rng) if is_decoy else plate, corners, patch, rng)
            taken = np.vstack([taken, box])
            signs += [] if is_decoy else [box]
        return np.reshape(signs, (-1, 4))


def _place(size: int, above: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """The corners of a plate in a patch of this `size`."""
    if above is not None:
        return above + (above[3] - above[0]) * rng.uniform(0.95, 1.15)
    least, most = (LARGEST, _LARGEST) if rng.random() < _LARGE_SHARE else (SMALLEST + 1, LARGEST)
    side = log_uniform(least, most, rng)
    corners = draw_corners(1, rng) - 0.5
    if rng.random() < _NARROW_SHARE:
        corners[:, int(rng.random() < 0.25)] *= rng.uniform(_NARROWEST, 1)
    return corners * side / np.ptp(corners, axis=0).max() + rng.uniform(0, size, 2)


def _decoy(plate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.dstack([background(len(plate), rng), plate[..., 3]])


def _lay(plate: np.ndarray, corners: np.ndarray, patch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In place. Returns the box of what shows."""
    side = np.ptp(corners, axis=0).max()
    if rng.random() < _POLE_SHARE:
        x, y = corners.mean(0).astype(int).tolist()
        colour = tone(rng, 5) * patch[min(max(y, 0), len(patch) - 1)].mean() / 128
        foot = (x, round(corners[:, 1].max() + side * rng.uniform(0, 0.1)))
        cv2.line(patch, (x, y), foot, colour.tolist(), max(round(side / 12), 1))
    left, top = start = (corners.min(0) - 2).clip(0).astype(int)
    right, bottom = (corners.max(0) + 3).astype(int)
    street = patch[top:bottom, left:right]
    light = np.clip(cv2.mean(street)[1] / 255 * log_uniform(*_LIGHTS, rng), _DARKEST, 1.3)
    small = cv2.resize(worn(plate, rng), (round(side),) * 2, interpolation=cv2.INTER_AREA)
    alpha = paste(small, (corners - start).astype(np.float32), light, street)
    cv2.GaussianBlur(street, (3, 3), rng.uniform(0.2, _SOFTEST), street)
    x, y, width, height = cv2.boundingRect((alpha > 100).astype(np.uint8))
    return np.array([x, y, x + width, y + height]) + np.tile(start, 2)
