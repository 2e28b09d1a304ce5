"""H: histograms of oriented gradients, equal to `skimage.feature.hog`.

That is with `transform_sqrt=True`, L2-Hys blocks, and per pixel the channel with the largest gradient.
"""

import math
from functools import cache
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, PositiveInt

from roadsigns.core.compiled import compiled
from roadsigns.core.errors import UserError
from roadsigns.core.params import Auto, Section
from roadsigns.features import in_proportion

LETTER = "H"
_SLOTS = 16384


class Params(Section):
    orientations: Annotated[int, Field(ge=2, le=180)]
    cell: Annotated[int, Field(ge=2)] | Auto
    block: PositiveInt


def compute(images: np.ndarray, params: Params) -> np.ndarray:
    cells = _cell_histograms(images, params)
    if min(cells.shape[1:3]) < params.block:
        raise UserError("A HOG block is larger than the image. Lower extract.hog.cell or .block.")
    windows = sliding_window_view(cells, (params.block, params.block), axis=(1, 2))
    blocks = windows.transpose(0, 1, 2, 4, 5, 3).reshape(*windows.shape[:3], -1)
    return _unit(np.minimum(_unit(blocks), 0.2)).reshape(len(images), -1)


def _cell_histograms(images: np.ndarray, params: Params) -> np.ndarray:
    """Mean gradient magnitude per cell and orientation, as (N, rows, columns, orientations)."""
    cell = in_proportion(32, images) if params.cell == "auto" else params.cell
    count, height, width, _ = images.shape
    table = _bin_of_slot(params.orientations)
    cells, undecided = _cells(images.reshape(count, height, -1), width, cell, params.orientations, table)
    # On a bin's edge the last bit decides, so these go through the same arctangent as in scikit-image.
    place, dx, dy = np.ascontiguousarray(undecided.reshape(-1, 3).T)
    bins = (np.rad2deg(np.arctan2(dy, dx)) % 180 / (180 / params.orientations)).astype(int)
    np.add.at(cells.reshape(-1, params.orientations), (place.astype(int), bins), np.hypot(dx, dy))
    return cells / np.float32(cell * cell)


def _unit(blocks: np.ndarray) -> np.ndarray:
    return blocks / np.sqrt(np.einsum("...i,...i", blocks, blocks)[..., None] + 1e-10)


@cache
def _bin_of_slot(orientations: int) -> np.ndarray:
    """dx / (|dx| + |dy|) falls steadily with the angle, so a table replaces the arctangent.

    The few slots that touch a bin's edge get the number `orientations`, for undecided.
    """
    lean = np.clip((np.arange(_SLOTS + 1) + np.array([[-0.01], [1.01]])) * 2 / _SLOTS - 1, -1, 1)
    angles = np.arctan2(1 - np.abs(lean), lean)
    low, high = np.minimum((angles / np.pi * orientations).astype(int), orientations - 1)
    return np.where(low == high, low, orientations).astype(np.uint8)


@compiled()
def _cells(
    images: np.ndarray, width: int, cell: int, orientations: int, bin_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Summed magnitudes, and the cell number, dx and dy of each undecided pixel."""
    count, height, row_length = images.shape
    channels = row_length // width
    cells = np.zeros((count, height // cell, width // cell, orientations), np.float32)
    used = width // cell * cell
    roots = np.empty((3, channels, width))  # the last three rows
    all_dx, all_dy = np.zeros((4, width)), np.zeros((4, width))  # per channel, then the strongest
    dx, dy = all_dx[0 if channels == 1 else 3], all_dy[0 if channels == 1 else 3]
    magnitude, slot = np.empty(width, np.float32), np.empty(width, np.uint32)
    columns = np.zeros((width, orientations + 1), np.float32)
    undecided = [0.0][:0]
    for index in range(count):
        _take_roots(images[index, 0], roots[0])
        for y in range(height // cell * cell):
            above, below = (y - 1) % 3, (y + 1) % 3
            if y + 1 < height:
                _take_roots(images[index, y + 1], roots[below])
            if y == 0 or y + 1 == height:
                above = below = y % 3  # no vertical gradient on the border
            for c in range(channels):
                _gradient(roots[above, c], roots[y % 3, c], roots[below, c], all_dx[c], all_dy[c])
            if channels == 3:
                _keep_strongest(all_dx, all_dy)
            _to_polar(dx, dy, magnitude, slot)
            if _vote(bin_of, slot[:used], magnitude, columns) == orientations:
                first_cell = (index * cells.shape[1] + y // cell) * cells.shape[2]
                for x in range(used):
                    if bin_of[slot[x]] == orientations:
                        undecided.extend((float(first_cell + x // cell), dx[x], dy[x]))
            if y % cell == cell - 1:
                _gather(columns, cell, cells[index, y // cell])
    return cells, np.array(undecided)


@compiled()
def _vote(bin_of: np.ndarray, slot: np.ndarray, magnitude: np.ndarray, columns: np.ndarray) -> np.uint8:
    """Add a row to the histograms of its pixel columns, and return the highest bin."""
    highest = np.uint8(0)
    for x in range(len(slot)):
        orientation = bin_of[slot[x]]
        columns[x, orientation] += magnitude[x]
        highest = max(highest, orientation)
    return highest


@compiled()
def _gather(columns: np.ndarray, cell: int, cells: np.ndarray) -> None:
    """Move the histograms of pixel columns into one row of cells."""
    for column in range(len(cells)):
        inside = columns[column * cell : (column + 1) * cell]
        for orientation in range(cells.shape[1]):
            total = np.float32(0)
            for x in range(cell):
                total += inside[x, orientation]
            cells[column, orientation] = total
    columns.reshape(-1)[:] = 0


@compiled()
def _take_roots(row: np.ndarray, roots: np.ndarray) -> None:
    if len(roots) == 3:
        for x in range(roots.shape[1]):
            for channel in range(3):
                roots[channel, x] = np.sqrt(np.float64(row[3 * x + channel]))
    else:
        for x in range(roots.shape[1]):
            roots[0, x] = np.sqrt(np.float64(row[x]))


@compiled(inline="always")
def _gradient(above: np.ndarray, here: np.ndarray, below: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> None:
    for x in range(len(dx) - 2):
        dx[x + 1] = here[x + 2] - here[x]
    for x in range(len(dy)):
        dy[x] = below[x] - above[x]


@compiled()
def _keep_strongest(dx: np.ndarray, dy: np.ndarray) -> None:
    """Move the largest gradient of the three channels into row 3, breaking ties as scikit-image does."""
    near_ties = 0
    for x in range(dx.shape[1]):
        x0, y0, x1, y1, x2, y2 = dx[0, x], dy[0, x], dx[1, x], dy[1, x], dx[2, x], dy[2, x]
        s0, s1, s2 = x0 * x0 + y0 * y0, x1 * x1 + y1 * y1, x2 * x2 + y2 * y2
        across, down, most = (x1, y1, s1) if s1 > s0 else (x0, y0, s0)
        across, down, most = (x2, y2, s2) if s2 > most else (across, down, most)
        dx[3, x], dy[3, x] = across, down
        near_ties += (
            _is_rival(x0, y0, across, down)
            | _is_rival(x1, y1, across, down)
            | _is_rival(x2, y2, across, down)
        )
    # Rounding decides between equal lengths, and only `hypot` rounds as scikit-image does.
    for x in range(dx.shape[1] if near_ties else 0):
        rivals = 0
        for channel in range(3):
            rivals += _is_rival(dx[channel, x], dy[channel, x], dx[3, x], dy[3, x])
        best = 0
        for channel in range(1, 3 if rivals else 0):
            if math.hypot(dx[channel, x], dy[channel, x]) > math.hypot(dx[best, x], dy[best, x]):
                best = channel
            dx[3, x], dy[3, x] = dx[best, x], dy[best, x]


@compiled(inline="always")
def _is_rival(dx: float, dy: float, best_dx: float, best_dy: float) -> bool:
    """As long as the best gradient, up to rounding, but made of other numbers."""
    shortfall = best_dx * best_dx + best_dy * best_dy - (dx * dx + dy * dy)
    return (shortfall < 1e-12) & ((abs(dx) != abs(best_dx)) | (abs(dy) != abs(best_dy)))


@compiled(fastmath=True, error_model="numpy")
def _to_polar(dx: np.ndarray, dy: np.ndarray, magnitude: np.ndarray, slot: np.ndarray) -> None:
    for x in range(len(dx)):
        across, down = np.float32(dx[x]), np.float32(dy[x])
        magnitude[x] = np.sqrt(across * across + down * down)
        lean = across / (abs(across) + abs(down) + np.float32(1e-20))
        lean = np.float32(1) if down == 0 else (lean if down > 0 else -lean)
        slot[x] = np.int32((lean + np.float32(1)) * np.float32(_SLOTS / 2))
