"""What every reader returns."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from roadsigns.core.images import Box

_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


@dataclass(slots=True)
class Sample:
    """One sign: a file, a box in a file, or pixels already in memory."""

    path: str
    label: str
    split: str = ""
    group: str = ""
    """The physical sign, where the source says which it is."""
    box: Box | None = None
    box_is_relative: bool = False
    drawn_on: tuple[float, float] | None = None
    """The photo's size when the box was drawn, where the source says."""
    pixels: np.ndarray | None = None


@dataclass
class Reading:
    """One way to read a source."""

    layout: str
    samples: list[Sample]
    names: dict[str, str] = field(default_factory=dict)
    """Readable names by label."""
    mirror: list[tuple[str, str]] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=dict)
    """Paths by the reason that they were not used."""


@cache
def clean_label(text: str) -> str:
    """`00002` and `2.0` are `2`, and an accent is spelled one way."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    number = re.fullmatch(r"0*([0-9]+)(?:[.,]0+)?", text)
    return number[1] if number else text


def natural_order(text: str) -> list[str | int]:
    """A sort key by which `2` comes before `10`."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


@cache
def split_named(name: str) -> str:
    """The split that a folder or file name such as `Final_Training` stands for, or ''."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    found = {_SPLITS[word] for word in words if word in _SPLITS}
    return found.pop() if len(found) == 1 else ""


def is_split_name(name: str) -> bool:
    return name.lower() in _SPLITS


@cache
def split_of_folder(folder: str) -> str:
    """The split named by the innermost part of `folder` that names one, or ''."""
    return next(filter(None, map(split_named, reversed(folder.split("/")))), "")
