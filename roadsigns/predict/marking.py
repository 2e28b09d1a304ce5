"""Drawing the boxes and names of signs on photos and video."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from roadsigns.core.boxes import shared_areas
from roadsigns.core.paths import sans_font
from roadsigns.predict.detector import Detection, VideoDetection
from roadsigns.predict.video import Video

_ACCEPTED, _NOT_ACCEPTED = "#2ee66b", "#ffc233"
_LINES_PER_SIDE, _SMALLEST_TEXT = 70, 11
_LONGEST_NAME = 40


def mark(photo: Image.Image, signs: Iterable[Detection]) -> Image.Image:
    """In place."""
    pen, size = ImageDraw.Draw(photo), max(max(photo.size) // _LINES_PER_SIDE, _SMALLEST_TEXT)
    signs, line = list(signs), size // 8 + 1
    taken = np.reshape([sign.box for sign in signs], (-1, 4))
    for sign in signs:
        colour = _ACCEPTED if sign.accepted else _NOT_ACCEPTED
        frame = np.add(sign.box, [-line, -line, line, line])
        pen.rectangle(frame.tolist(), outline=colour, width=line)
        text = " ".join(sign.label.split())[:_LONGEST_NAME] if sign.accepted else "?"
        tag = _free_place(
            frame, np.array([pen.textlength(text, _font(size)) + size / 2, 1.35 * size]), taken, photo
        )
        pen.rectangle(tag.tolist(), colour)
        pen.text((tag[0] + size / 4, tag[1] + size / 12), text, "black", _font(size))
        taken = np.vstack([taken, tag])
    return photo


def marked_frames(video: Video, signs: Sequence[VideoDetection]) -> Iterator[tuple[float, Image.Image]]:
    """Every frame with its time. A sign bears its final name throughout."""
    starts, ends = (np.array([sign.trail[at, 0] for sign in signs]) for at in (0, -1))
    for frame in video.frames():
        shown = itertools.compress(signs, (starts <= frame.time) & (frame.time <= ends))
        yield frame.time, mark(frame.upright(), (_at_time(sign, frame.time) for sign in shown))


def _at_time(sign: VideoDetection, time: float) -> Detection:
    times, *edges = sign.trail.T
    left, top, right, bottom = (round(np.interp(time, times, edge)) for edge in edges)
    return replace(sign, box=(left, top, right, bottom))


def _free_place(frame: np.ndarray, extent: np.ndarray, taken: np.ndarray, photo: Image.Image) -> np.ndarray:
    """A box of this `extent`: above, below or beside the `frame`, wherever it covers least."""
    (left, top, right, bottom), (width, height) = frame, extent
    starts = np.array([(left, top - height), (left, bottom), (right, top), (left - width, top)])
    starts = np.minimum(starts, photo.size - extent).clip(0)
    places = np.hstack([starts, starts + extent])
    return places[shared_areas(places, taken).sum(axis=1).argmin()]


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(sans_font(), size)
