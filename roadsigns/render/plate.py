"""From a drawing to a plate: how its maker departed from the drawing, and what years outdoors did to it.

Drawings and plates are square RGBA, and the sign fills them.
"""

from functools import cache

import cv2
import numpy as np

from roadsigns.render.noise import log_uniform, smooth_noise, tone

_SWELL, _OFF_CENTRE = 0.16, 0.05  # of the pictogram, against the rim
_STROKE_CHANGE = 1.2  # pixels of the drawing
_RIMMED_SHARE = 0.25
_PAINT_CHANGE = 0.12
_FADED_SHARE, _MOST_FADING = 0.35, 0.85
_PALE = ((245, 200, 130), (245, 245, 245))  # what colours fade towards lies between these

_DIRTY_SHARE, _MOST_DIRT = 0.7, 0.5
_SPECKLED_SHARE, _MOST_SPECKS = 0.3, 30
_STICKERED_SHARE, _LARGEST_STICKER = 0.2, 0.13  # half its side, as a share of the plate's
_SCRAWLED_SHARE = 0.07


def made(drawing: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """One maker's plate, faded: float, with the colours not yet multiplied by the alpha."""
    plate = cv2.cvtColor(_with_other_strokes(_swollen(drawing, rng), rng), cv2.COLOR_RGBA2mRGBA)
    plate = cv2.resize(plate, (size, size), interpolation=cv2.INTER_AREA)
    plate = cv2.cvtColor(plate, cv2.COLOR_mRGBA2RGBA).astype(np.float32)
    plate[..., :3] = faded(plate[..., :3], rng)
    return plate


def worn(plate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With dirt, specks and stickers: uint8, with the colours multiplied by the alpha."""
    size = len(plate)
    face = cv2.cvtColor(plate, cv2.COLOR_RGBA2RGB)
    if rng.random() < _DIRTY_SHARE:
        dirt = (0.5 + 0.4 * smooth_noise(size, log_uniform(1.5, 16, rng), rng)).clip(0, 1)
        dirt *= _MOST_DIRT * rng.random()
        face = cv2.blendLinear(face, _filled(size, tone(rng)), 1 - dirt, dirt)
    if rng.random() < _SPECKLED_SHARE:
        for x, y, *colour in rng.random((rng.integers(_MOST_SPECKS), 5)).tolist():
            place = np.s_[int(y * size) : int(y * size) + 2, int(x * size) : int(x * size) + 2]
            face[place] = [255 * value for value in colour]
    if rng.random() < _STICKERED_SHARE:
        for _ in range(rng.integers(1, 4)):
            _stick(face, rng)
    if rng.random() < _SCRAWLED_SHARE:
        points = size * (rng.uniform(0.2, 0.8, 2) + rng.normal(0, 0.12, (rng.integers(2, 7), 2)))
        cv2.polylines(face, [points.astype(np.int32)], False, tone(rng, 50).tolist(), 1)
    pixels = cv2.convertScaleAbs(cv2.merge([face, plate[..., 3]]))
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2mRGBA)


def _filled(size: int, colour: np.ndarray) -> np.ndarray:
    return cv2.resize(colour.reshape(1, 1, 3), (size, size), interpolation=cv2.INTER_NEAREST)


def _stick(face: np.ndarray, rng: np.random.Generator) -> None:
    size = len(face)
    centre, sides = size * rng.uniform(0.15, 0.85, 2), 2 * size * rng.uniform(0.03, _LARGEST_STICKER, 2)
    outline = (centre.tolist(), sides.tolist(), rng.uniform(0, 180))
    colour = tone(rng, 60).tolist()
    if rng.random() < 0.5:
        cv2.ellipse(face, outline, colour, cv2.FILLED)
    else:
        cv2.fillConvexPoly(face, cv2.boxPoints(outline).astype(np.int32), colour)


def _swollen(drawing: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The middle grows or shrinks and moves a little, while the edge stays."""
    size = len(drawing)
    x, y, inside = _coordinates(size)
    swell = _SWELL * (rng.uniform(-1, 1) + rng.uniform(-0.6, 0.6, 2))
    shift = rng.uniform(-_OFF_CENTRE, _OFF_CENTRE, 2)
    maps = [
        ((axis + inside * (float(grow) * axis + float(move))) * size + size - 1) / 2
        for axis, grow, move in zip((x, y), swell, shift, strict=True)
    ]
    return cv2.remap(drawing, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@cache
def _coordinates(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x, y = np.meshgrid(*[np.linspace(-1, 1, size, dtype=np.float32)] * 2)
    return x, y, (1 - x**2 - y**2).clip(0) ** 2


def _with_other_strokes(drawing: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Dark strokes are bolder or thinner. Some plates get a white rim."""
    change = rng.uniform(-_STROKE_CHANGE, _STROKE_CHANGE)
    reach = np.ones((2 * int(abs(change)) + 3,) * 2, np.uint8)
    share = abs(change) / (len(reach) // 2)
    changed = cv2.addWeighted(
        drawing, 1 - share, (cv2.erode if change < 0 else cv2.dilate)(drawing, reach), share, 0
    )
    changed[..., 3] = drawing[..., 3]
    if rng.random() < _RIMMED_SHARE:
        inner = cv2.erode(
            drawing[..., 3], np.ones((3, 3), np.uint8), iterations=int(rng.integers(1, 4)), borderValue=0
        )
        changed[inner < 128, :3] = 255
    return changed


def faded(paint: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Colours bleach towards white or yellow, and black hardly does."""
    mixing = rng.normal(0, _PAINT_CHANGE, (3, 3))
    paint = cv2.transform(paint, np.eye(3) + mixing - mixing.mean(1, keepdims=True))  # gray stays gray
    if rng.random() < _FADED_SHARE:
        red, green, blue = cv2.split(paint)
        chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
        fading = (chroma / 128).clip(0, 1) * _MOST_FADING * rng.random() ** 1.5
        pale = rng.uniform(*_PALE).astype(np.float32)
        paint = cv2.blendLinear(paint, _filled(len(paint), pale), 1 - fading, fading)
    return paint.clip(0, 255)
