"""G: signed gradient directions of the log image, pooled smoothly on a coarse and a fine grid.

Unlike HOG's, its cells overlap, so a sign that shifts changes it gradually. Colour images also get
a coarse map of their hue.
"""

from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field

from roadsigns.core.compiled import compiled
from roadsigns.core.params import Section

LETTER = "G"
# Cells a side, and the share of the image left out at each edge: the whole sign, then its pictogram.
_GRIDS = ((6, 0.08), (10, 0.23))
_OVERLAP = 1.4
_LOGS = np.log(np.arange(256, dtype=np.float32) + 8)


class Params(Section):
    orientations: Annotated[int, Field(ge=4, le=36)]


def compute(images: np.ndarray, params: Params) -> np.ndarray:
    planes = np.ascontiguousarray(_LOGS[images].transpose(0, 3, 1, 2))
    light = planes.mean(axis=1)
    dx, dy = light[:, 1:-1, 2:] - light[:, 1:-1, :-2], light[:, 2:, 1:-1] - light[:, :-2, 1:-1]
    place = (np.arctan2(dy, dx) / np.float32(2 * np.pi) + 1) * params.orientations
    votes = _vote(place, np.sqrt(dx * dx + dy * dy), params.orientations)
    parts = [_normalised(_pooled(votes, *grid)) for grid in _GRIDS]
    if images.shape[3] == 3:
        hues = _pooled(planes[:, ::2] - planes[:, 1:2], *_GRIDS[0])
        parts.append(np.tanh(2 * (hues - hues.mean(axis=(2, 3), keepdims=True))))
    return np.hstack([part.reshape(len(images), -1) for part in parts])


@compiled()
def _vote(place: np.ndarray, magnitude: np.ndarray, orientations: int) -> np.ndarray:
    """Each pixel shares its magnitude between the two nearest orientations."""
    count, height, width = place.shape
    votes = np.zeros((count, orientations, height, width), np.float32)
    wrapped = np.arange(2 * orientations + 2) % orientations
    for index in range(count):
        for y in range(height):
            for x in range(width):
                below = int(place[index, y, x])
                upper_share = (place[index, y, x] - below) * magnitude[index, y, x]
                votes[index, wrapped[below], y, x] = magnitude[index, y, x] - upper_share
                votes[index, wrapped[below + 1], y, x] = upper_share
    return votes


def _pooled(planes: np.ndarray, cells: int, margin: float) -> np.ndarray:
    return _tents(planes.shape[2], cells, margin) @ planes @ _tents(planes.shape[3], cells, margin).T


@cache
def _tents(size: int, cells: int, margin: float) -> np.ndarray:
    pitch = (1 - 2 * margin) / cells
    distance = np.abs((np.arange(size) + 0.5) / size - margin - pitch * (np.arange(cells)[:, None] + 0.5))
    tents = np.maximum(1 - distance / (pitch * _OVERLAP), 0)
    return (tents / tents.sum(axis=1, keepdims=True)).astype(np.float32)


def _normalised(cells: np.ndarray) -> np.ndarray:
    """By the energy of each cell's neighbourhood, with a floor so that flat areas stay quiet."""
    index = np.arange(cells.shape[2])
    near = (np.abs(index - index[:, None]) <= 1).astype(np.float32)
    near /= near.sum(axis=1, keepdims=True)
    energy = near @ np.square(cells).sum(axis=1, keepdims=True) @ near.T
    return np.sqrt(cells / np.sqrt(energy + 0.05 * energy.mean(axis=(2, 3), keepdims=True) + 1e-8))
