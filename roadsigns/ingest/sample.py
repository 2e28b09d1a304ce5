"""What every reader returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.core.images import Box, upright_box

RELATIVE = (1.0, 1.0)
"""As `Sample.drawn_on`, for a box in fractions of the upright photo."""
WITHOUT_LABEL = "images without a label"
_SAME_SHAPE = 0.02
_LARGEST_FRACTION = 1.5


@dataclass(slots=True)
class Sample:
    """One sign: a file, a box in a file, or pixels already in memory."""

    path: str
    label: str
    split: str = ""
    group: str = ""
    """The physical sign, where the source says which it is."""
    box: Box | None = None
    drawn_on: tuple[float, float] | None = None
    """The photo's size when the box was drawn, where the source says."""
    pixels: np.ndarray | None = None

    def box_in(self, size: tuple[int, int], orientation: int) -> Box:
        """The box in pixels of the upright photo, which has this `size` and had this EXIF `orientation`."""
        assert self.box
        width, height = self.drawn_on or size
        # A stated size of the photo's shape, upright or as stored, means that the photo was resized.
        # Any other is a tool's slip.
        if self.drawn_on == RELATIVE or math.isclose(size[0] / width, size[1] / height, rel_tol=_SAME_SHAPE):
            box = self.box
        elif orientation > 4 and math.isclose(size[1] / width, size[0] / height, rel_tol=_SAME_SHAPE):
            box, (width, height) = upright_box(self.box, (width, height), orientation), (height, width)
        else:
            return self.box
        x, y = size[0] / width, size[1] / height
        return box[0] * x, box[1] * y, box[2] * x, box[3] * y


@dataclass
class Reading:
    """One way to read a source."""

    layout: str
    samples: list[Sample] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    """Readable names by label."""
    mirror: list[tuple[str, str]] = field(default_factory=list)
    distinct: set[str] = field(default_factory=set)
    """Labels that are classes of their own, although another is spelled nearly the same."""
    files: set[str] = field(default_factory=set)
    """The files other than images that are used or accounted for."""
    lost: list[str] = field(default_factory=list)
    """A message for each annotation whose image is missing."""
    skipped: dict[str, list[str]] = field(default_factory=dict)
    """Paths by the reason that they were not used."""
    unscored: list[Sample] = field(default_factory=list)
    """Skipped boxes that do hold a sign, and so are no background to the finder."""
    listed_splits: dict[str, str] = field(default_factory=dict)
    """By path, of the photos in split lists, with or without a label."""
    drawn: list[str] = field(default_factory=list)
    """The label of each drawing."""
    variants: dict[str, str] = field(default_factory=dict)
    """The label of each drawing whose name ends in a variant, by its path."""

    def skip(self, reason: str, path: str) -> None:
        self.skipped.setdefault(reason, []).append(path)


def require_usable_boxes(reading: Reading) -> None:
    for sample in reading.samples:
        if sample.box and not all(map(math.isfinite, sample.box)):
            raise UserError(
                f"In the {reading.layout} files, a box of {sample.path} is not four numbers. Correct it."
            )
        if sample.box and sample.drawn_on != RELATIVE and 0 < max(sample.box[2:]) <= _LARGEST_FRACTION:
            raise UserError(
                f"In the {reading.layout} files, a box of {sample.path} is in fractions of the image. Give "
                "it in pixels."
            )


def from_corner(left: float, top: float, width: float, height: float) -> Box:
    return left, top, left + width, top + height


def from_centre(x: float, y: float, width: float, height: float) -> Box:
    return from_corner(x - width / 2, y - height / 2, width, height)


def around(numbers: Sequence[float]) -> Box:
    """Of the points x, y, x, y, …"""
    return min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])


def stated_size(width: object, height: object) -> tuple[float, float] | None:
    """None for what tools write when they do not know: nothing, 0 or a word."""
    try:
        size = float(str(width)), float(str(height))
    except ValueError:
        return None
    return size if size[0] > 1 and size[1] > 1 else None
