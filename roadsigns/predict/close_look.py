"""The second step of a search: a close look at each candidate, which decides and corrects its box."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from roadsigns.core.boxes import centres, sides

VIEW_SIZE = 32
SURROUNDINGS = 1.4  # a view's side, in sides of its candidate

Verdicts = Callable[[np.ndarray], np.ndarray]
"""From views (N, S, S, 3) to (N, 5): the chance of a sign, and its box in shares of the view."""


def looked_at(photo: Image.Image, boxes: np.ndarray, verdicts: Verdicts) -> tuple[np.ndarray, np.ndarray]:
    """The corrected `boxes`, and their chances."""
    pixels, windows = views(photo, boxes)
    said = verdicts(pixels)
    corrected = np.tile(windows[:, :2], 2) + said[:, 1:] * np.tile(sides(windows), 2)
    return corrected.clip(0, photo.size * 2), said[:, 0]


def views(photo: Image.Image, boxes: np.ndarray, size: int = VIEW_SIZE) -> tuple[np.ndarray, np.ndarray]:
    """The pixels around each box, and the windows that they show. A larger `size` shows more."""
    half = sides(boxes).clip(1) * SURROUNDINGS * size / VIEW_SIZE / 2
    windows = np.hstack([np.floor(centres(boxes) - half), np.ceil(centres(boxes) + half)])
    return seen_through(photo, windows, size), windows


def seen_through(photo: Image.Image, windows: np.ndarray, size: int) -> np.ndarray:
    """Black beyond the photo. Only the rest is resized: a large sign's window may be many times the photo."""
    insides = windows.clip(0, photo.size * 2)
    places = np.round((insides - np.tile(windows[:, :2], 2)) * size / np.tile(sides(windows), 2)).astype(int)
    sheet = Image.new("RGB", (size, size * len(windows)))
    for at, (left, top, right, bottom) in enumerate(places.tolist()):
        if right > left and bottom > top:
            part = photo.resize(
                (right - left, bottom - top), Image.Resampling.BILINEAR, tuple(insides[at]), 2
            )
            sheet.paste(part, (left, at * size + top))
    return np.array(sheet).reshape(-1, size, size, 3)
