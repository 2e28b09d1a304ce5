"""Joining a catalogue's drawings to the photos' classes."""

import posixpath
from collections import defaultdict
from pathlib import Path

import numpy as np

from roadsigns.core.dataset import DRAWING_SIZE
from roadsigns.core.errors import UserError
from roadsigns.core.store import ArrayWriter
from roadsigns.ingest.classes import Classes
from roadsigns.ingest.drawing_names import class_labels
from roadsigns.ingest.drawings import Drawing
from roadsigns.ingest.labels import label_key, lookalikes
from roadsigns.ingest.sample import WITHOUT_LABEL, Reading


def add_drawings(reading: Reading, drawings: dict[str, Drawing], file: Path) -> None:
    """Store them in `file`, and their labels in `reading`: the photos' own, where those have the class."""
    labels = _labels(reading, drawings) if drawings else []
    with ArrayWriter(file, (DRAWING_SIZE, DRAWING_SIZE, 4)) as stored:
        for label, drawing in zip(labels, drawings.values(), strict=True):
            stored.append(framings := np.stack(drawing.framings()))
            reading.drawn += [label] * len(framings)


def _labels(reading: Reading, drawings: dict[str, Drawing]) -> list[str]:
    known = Classes.of(reading, for_training=False)
    pixels = {path: drawing.pixels for path, drawing in drawings.items()}
    names = class_labels(pixels, lambda name: known.find(name) is not None)
    positions = list(map(known.find, names))
    new = [name for name, at in zip(names, positions, strict=True) if at is None]
    if reading.layout == "demo" and len(new) == len(names):
        raise UserError(
            "data.source is still `demo`, which has none of the drawings' classes. Set it to your photos, "
            "or to null to learn from the drawings alone."
        )
    reading.distinct |= lookalikes(new)
    first: dict[bytes, tuple[str, str]] = {}
    for path, name in zip(drawings, names, strict=True):
        twin, its_name = first.setdefault(pixels[path].tobytes(), (path, name))
        if label_key(its_name) != label_key(name):
            raise UserError(f"The drawings {twin} and {path} are the same, but of two classes. Keep one.")
        if posixpath.basename(path).casefold().startswith(f"{name}_".casefold()):
            reading.variants[path] = name
    return [name if at is None else known.labels[at] for name, at in zip(names, positions, strict=True)]


def unused_catalogue(reading: Reading, classes: Classes) -> str | None:
    """A folder of unlabelled images that are named for most of the classes, as `Meta` in Kaggle's GTSRB."""
    folders = defaultdict(list)
    for path in reading.skipped.get(WITHOUT_LABEL, ()):
        folder, name = posixpath.split(posixpath.splitext(path)[0])
        folders[folder].append(classes.find(name))
    for folder, found in folders.items():
        if 2 * len(set(found) - {None}) >= max(len(found), len(classes.names)):
            return folder
    return None
