"""Drawings of signs that no catalogue has: the usual plates, with numbers, letters, arrows and symbols."""

from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from roadsigns.core.dataset import DRAWING_SIZE
from roadsigns.core.paths import sans_font

RED, BLUE, YELLOW, GREEN = (200, 25, 30), (20, 75, 165), (250, 200, 20), (10, 125, 75)
WHITE, BLACK, ORANGE, BROWN = (255, 255, 255), (15, 15, 15), (240, 130, 20), (110, 65, 35)


def _polygon(corners: int, turn: float) -> np.ndarray:
    angles = 2 * np.pi * (np.arange(corners) + turn) / corners
    return np.column_stack([np.sin(angles), -np.cos(angles)])


_CIRCLE, _TRIANGLE, _DIAMOND = _polygon(48, 0), _polygon(3, 0), _polygon(4, 0)
_SQUARE, _OCTAGON = _polygon(4, 0.5), _polygon(8, 0.5)
# How often it is drawn, outline, rim, face, ink, the face's share, and the room for the content.
_PLATES = [
    (6, _CIRCLE, RED, WHITE, BLACK, 0.76, 0.52),
    (1, _CIRCLE, RED, YELLOW, BLACK, 0.76, 0.52),
    (4, _CIRCLE, WHITE, BLUE, WHITE, 0.95, 0.62),
    (1, _CIRCLE, RED, BLUE, RED, 0.78, 0.6),
    (1, _CIRCLE, WHITE, RED, WHITE, 0.95, 0.62),
    (1, _CIRCLE, BLACK, WHITE, BLACK, 0.95, 0.58),
    (5, _TRIANGLE, RED, WHITE, BLACK, 0.72, 0.3),
    (1, _TRIANGLE, RED, YELLOW, BLACK, 0.72, 0.3),
    (1, _TRIANGLE, BLACK, YELLOW, BLACK, 0.84, 0.33),
    (1, -_TRIANGLE, RED, WHITE, BLACK, 0.68, 0.27),
    (1, _DIAMOND, BLACK, YELLOW, BLACK, 0.94, 0.42),
    (0.5, _DIAMOND, WHITE, ORANGE, BLACK, 0.7, 0.32),
    (0.5, _OCTAGON, WHITE, RED, WHITE, 0.94, 0.62),
    (1.5, _SQUARE, WHITE, BLUE, WHITE, 0.95, 0.5),
    (1, _SQUARE, BLACK, WHITE, BLACK, 0.95, 0.5),
    (0.5, _SQUARE, WHITE, GREEN, WHITE, 0.95, 0.5),
    (0.5, _SQUARE, WHITE, BROWN, WHITE, 0.95, 0.5),
]
_CHANCES = np.array([plate[0] for plate in _PLATES]) / sum(plate[0] for plate in _PLATES)
_STRUCK_SHARE = 0.12
_LETTERS = list("ABCDEFGHIJKLMNOPRSTUVWXYZtm")
# Arrows, symbols and dingbats, all of which DejaVu Sans has.
_SYMBOLS = [*range(0x2190, 0x21FF), *range(0x2600, 0x269C), *range(0x2729, 0x274B), *range(0x2798, 0x27AF)]


def invented(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Drawings as `ingest` stores them, and their labels. Those with the same plate and text share one."""
    drawings, names = zip(*(_drawing(rng) for _ in range(count)), strict=True)
    return np.stack(drawings), np.unique(names, return_inverse=True)[1]


def _drawing(rng: np.random.Generator) -> tuple[np.ndarray, str]:
    plate = rng.choice(len(_PLATES), p=_CHANCES)
    _, outline, rim, face, ink, face_share, room = _PLATES[plate]
    low, high = outline.min(0), outline.max(0)
    scale = (DRAWING_SIZE - 1) / (high - low)

    def pixels(points: np.ndarray) -> np.ndarray:
        return np.round((points - low) * scale).astype(np.int32)

    paint, alpha = (
        np.full((DRAWING_SIZE, DRAWING_SIZE, 3), rim, np.uint8),
        np.zeros((DRAWING_SIZE,) * 2, np.uint8),
    )
    cv2.fillPoly(alpha, [pixels(outline)], 255)
    cv2.fillPoly(paint, [pixels(outline * face_share * rng.uniform(0.95, 1.03))], face)
    text = _text(rng)
    content = _printed(text, rng) if text else _roads(rng)
    left, top, width, height = cv2.boundingRect(content)
    content = content[top : top + height, left : left + width]
    name = f"{plate} {text or rng.random()}"
    half = room * rng.uniform(0.85, 1.1) * (np.array(content.shape[::-1]) / max(content.shape)) ** 0.7
    (left, top), (right, bottom) = pixels(np.array([-half, half]))
    inked = cv2.resize(content, (right - left, bottom - top), interpolation=cv2.INTER_AREA) > 127
    paint[top:bottom, left:right][inked] = ink
    if outline is _CIRCLE and rng.random() < _STRUCK_SHARE:
        end = np.array([rng.choice([-0.65, 0.65]), 0.65])
        cv2.polylines(paint, [pixels(np.array([-end, end]))], False, BLACK if rim == BLACK else RED, 10)
        name += " struck"
    return np.dstack([paint, alpha]), name


def _text(rng: np.random.Generator) -> str:
    """A number, a word or symbols; or nothing, for a sign that shows roads."""
    kind = rng.random()
    if kind < 0.3:
        return str(rng.integers(1, 14) * 10 if rng.random() < 0.6 else rng.integers(1, 100))
    if kind < 0.38:
        return "".join(rng.choice(_LETTERS, rng.integers(1, 5)))
    return "".join(map(chr, rng.choice(_SYMBOLS, 1 + (rng.random() < 0.2)))) if kind < 0.7 else ""


def _printed(text: str, rng: np.random.Generator) -> np.ndarray:
    image = Image.new("L", (100 * len(text) + 40, 120))
    font = _fonts()[rng.integers(2) if text.isascii() else 0]
    ImageDraw.Draw(image).text((10, 10), text, 255, font, stroke_width=int(rng.integers(1, 4)))
    return np.array(image)


@cache
def _fonts() -> list[ImageFont.FreeTypeFont | ImageFont.ImageFont]:
    """The ones that Matplotlib and Pillow bring, so that every machine draws the same."""
    return [
        ImageFont.truetype(sans_font(), 80, layout_engine=ImageFont.Layout.BASIC),
        ImageFont.load_default(80),
    ]


def _roads(rng: np.random.Generator) -> np.ndarray:
    """Thick strokes that bend and branch, some with an arrow's head."""
    mask, width = np.zeros((320, 320), np.uint8), int(rng.integers(9, 18))
    start = np.array([160.0, 160.0])
    for _ in range(rng.integers(1, 4)):
        heading = rng.integers(8) + np.cumsum(rng.integers(-2, 3, rng.integers(1, 4)))
        steps = np.column_stack([np.sin(heading * np.pi / 4), -np.cos(heading * np.pi / 4)])
        points = np.vstack([start, start + np.cumsum(steps * rng.uniform(25, 45), 0)])
        cv2.polylines(mask, [points.astype(np.int32)], False, 255, width)
        if rng.random() < 0.6:
            ahead, aside = 1.5 * width * steps[-1], 1.5 * width * steps[-1, ::-1] * [1, -1]
            cv2.fillConvexPoly(mask, (points[-1] + [1.3 * ahead, aside, -aside]).astype(np.int32), 255)
        start = points[rng.integers(len(points) - 1)]
    return mask
