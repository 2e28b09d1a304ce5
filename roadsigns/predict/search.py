"""The first step of a search: a photo of any size, through a network that knows signs of a few sizes.

The network sees the photo, and then its half, its quarter and so on, in tiles. For each cell of `CELL`
pixels, it gives the chance that a sign's centre is there, and that sign's box around the cell's centre.
"""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image

from roadsigns.core.boxes import overlaps, sides

CELL = 8
SIDE_STEP = 16  # the network's input has multiples of it
SMALLEST, LARGEST = 11, 72
"""The longer side of a sign that it knows. The range spans two halvings, so most signs are seen twice."""

_TILE = 1408  # pixels a side, which bounds the memory
_TILE_MARGIN = 64  # as far as a cell sees
_LEAST_CHANCE = 0.02
_CANDIDATES = 48  # at most, in a megapixel. They grow with its side, as the number of signs hardly does
_LIKELY, _MORE_IF_LIKELY = 0.5, 20  # from this chance on, there may be so many times more
_CELLS_PER_CANDIDATE = 16
_SAME_SIGN = 0.4  # intersection over union

BLACK_LEVEL = 6
LOG_STEP = math.log(1 + 255 / BLACK_LEVEL) / 255
_LOG_BYTES = [round(math.log(1 + value / BLACK_LEVEL) / LOG_STEP) for value in range(256)]

Maps = Callable[[Image.Image], np.ndarray]
"""From a tile to (5, height / CELL, width / CELL): the chance, and left, top, right and bottom."""


def search(photo: Image.Image, maps: Maps) -> tuple[np.ndarray, np.ndarray]:
    """The boxes (N, 4) that may hold a sign, likeliest first, and their chances."""
    most = round(_CANDIDATES * max(photo.width * photo.height / 1e6, 1) ** 0.5)
    cells = np.concatenate([_cells(level, maps) * [1, *[scale] * 4] for level, scale in _levels(photo)])
    count = max(most * _CELLS_PER_CANDIDATE, int(np.sum(cells[:, 0] >= _LIKELY)))
    cells = cells[np.argsort(-cells[:, 0], kind="stable")[:count]]
    chances, boxes = cells[:, 0], cells[:, 1:].clip(0, photo.size * 2)
    is_visible = sides(boxes).min(axis=1) >= SMALLEST / 3
    found, chances, boxes = list[list[float]](), chances[is_visible], boxes[is_visible]
    while len(boxes) and len(found) < most * (_MORE_IF_LIKELY if chances[0] >= _LIKELY else 1):
        same = overlaps(boxes[:1], boxes)[0] > _SAME_SIGN
        weights = chances[same] ** 2
        found.append([*weights @ boxes[same] / weights.sum(), chances[0]])
        chances, boxes = chances[~same], boxes[~same]
    table = np.reshape(found, (-1, 5))
    return table[:, :4], table[:, 4]


def as_logs(tile: Image.Image) -> np.ndarray:
    """(1, 1, H, 3 W) bytes for the model file, which would be slow to take logs and to make colour planes."""
    return np.asarray(tile.point(_LOG_BYTES * 3)).reshape(1, 1, tile.height, -1)


def _levels(photo: Image.Image) -> Iterator[tuple[Image.Image, int]]:
    yield photo, (scale := 1)
    while max(photo.size) > LARGEST * 2 / 3 and min(photo.size) > 2 * SMALLEST:
        yield (photo := photo.reduce(2)), (scale := 2 * scale)


def _cells(level: Image.Image, maps: Maps) -> np.ndarray:
    """(N, 5): the chance and the box, of each cell that may hold a sign."""
    found = []
    for across, down in itertools.product(_spans(level.width), _spans(level.height)):
        (left, right, own_x), (top, bottom, own_y) = across, down
        is_whole = (right - left, bottom - top) == level.size
        values = maps(level if is_whole else level.crop((left, top, right, bottom)))
        rows, columns = np.nonzero(values[0] >= _LEAST_CHANCE)
        x, y = left + CELL * (columns + 0.5), top + CELL * (rows + 0.5)
        cells = values[:, rows, columns].T + np.column_stack([0 * x, x, y, x, y])
        size = sides(cells[:, 1:]).max(axis=1)
        is_own = (x // _TILE == own_x) & (y // _TILE == own_y)
        found.append(cells[is_own & (size >= SMALLEST) & (size <= LARGEST)])
    return np.concatenate(found)


def _spans(length: int) -> list[tuple[int, int, int]]:
    """Where each tile starts and ends, with its margins, and its number."""
    padded = -(-length // SIDE_STEP) * SIDE_STEP
    return [
        (max(start - _TILE_MARGIN, 0), min(start + _TILE + _TILE_MARGIN, padded), number)
        for number, start in enumerate(range(0, length, _TILE))
    ]
