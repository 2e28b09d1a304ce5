"""Decide how a user's files are laid out, and add what the layout itself does not say."""

import posixpath
import re
from collections import defaultdict
from typing import Literal

from roadsigns.core.errors import UserError
from roadsigns.sources import gtsrb
from roadsigns.sources.files import Files
from roadsigns.sources.layouts import folders, pickles, table, voc, yolo
from roadsigns.sources.sample import Reading, clean_label, split_of_folder
from roadsigns.sources.tables import read_rows

Layout = Literal["auto", "folders", "table", "voc", "yolo", "pickles"]
_ANNOTATED = {"table": table.read, "voc": voc.read, "yolo": yolo.read, "pickles": pickles.read}
_TRACK = re.compile(r"(?:^|/|_)(\d{5})_(\d{5})\.\w+$")


def discover(files: Files, layout: Layout = "auto") -> Reading:
    if layout == "auto":
        reading = _only_reading(files)
    else:
        reading = folders.read(files, outer=True) if layout == "folders" else _ANNOTATED[layout](files)
    if reading is None:
        raise UserError(
            f"{files.source} holds no labelled images. Put them in one folder per class, or add a "
            "table with the columns path and label. docs/data.md lists every layout."
        )
    for sample in reading.samples:
        sample.label = clean_label(sample.label)
    if len({sample.split for sample in reading.samples}) == 1:  # a lone split is just the data
        for sample in reading.samples:
            sample.split = ""
    _mark_tracks(reading)
    if gtsrb.is_gtsrb(reading, files.wrapper):
        reading.names = dict(gtsrb.NAMES)
        reading.mirror = gtsrb.MIRROR
    reading.names |= _class_names(files)
    used = {sample.path for sample in reading.samples}
    reading.skipped["images without a label"] = [name for name in files.images if name not in used]
    return reading


def _only_reading(files: Files) -> Reading | None:
    found = {name: reading for name, read in _ANNOTATED.items() if (reading := read(files))}
    if len(found) > 1:
        raise _two_ways(files, {name: reading.layout for name, reading in found.items()})
    if not found:
        return folders.read(files)
    [(name, reading)] = found.items()
    if name == "table":
        _add_class_folders(files, reading)
    return reading


def _two_ways(files: Files, ways: dict[str, str]) -> UserError:
    choices = " or as ".join(f"{what} (data.layout={name})" for name, what in ways.items())
    return UserError(f"{files.source} can be read as {choices}. Set the one that you mean.")


def _add_class_folders(files: Files, reading: Reading) -> None:
    """A table often labels only the test images, and leaves training to class folders."""
    labels = {sample.label.casefold() for sample in reading.samples}
    for sample in reading.samples:
        folder = clean_label(posixpath.basename(posixpath.dirname(sample.path))).casefold()
        if not sample.box and folder in labels and folder != sample.label.casefold():
            said = f"a table, where {sample.path} is {sample.label!r}"
            raise _two_ways(files, {"table": said, "folders": "class folders"})
    covered = {sample.split for sample in reading.samples}
    listed = {sample.path for sample in reading.samples}
    rest = [
        name
        for name in files.images
        if name not in listed
        and split_of_folder(posixpath.dirname(posixpath.dirname(name))) not in {"", *covered}
    ]
    if rest and "" not in covered and (extra := folders.read(files, rest)):
        reading.layout = "table and class folders"
        reading.samples += extra.samples


def _mark_tracks(reading: Reading) -> None:
    """GTSRB's style names a frame `<track>_<frame>`, and track numbers restart in each class."""
    frames = [(s, match) for s in reading.samples if not s.group and (match := _TRACK.search(s.path))]
    # They restart in each split too, unless one set of frames was dealt out among the splits.
    names = {(s.split, s.label, *match.groups()) for s, match in frames}
    is_dealt = len(names) == len({name[1:] for name in names})
    tracks = defaultdict(list)
    for sample, match in frames:
        tracks["" if is_dealt else sample.split, sample.label, match[1]].append(sample)
    # One "track" per class means that the names are really `<class>_<number>`.
    if len(tracks) == len({key[:2] for key in tracks}):
        return
    for key, samples in tracks.items():
        for sample in samples:
            sample.group = "track " + "/".join(filter(None, key))
    if any({"train", "val"} <= {sample.split for sample in samples} for samples in tracks.values()):
        reading.layout += ", with validation made anew because its tracks are also in training"
        for sample in reading.samples:
            sample.split = "train" if sample.split == "val" else sample.split


def _class_names(files: Files) -> dict[str, str]:
    def is_names_table(has: dict[str, int]) -> bool:
        return "path" not in has and "id" in has and has.get("name", has["id"]) != has["id"]

    names: dict[str, str] = {}
    for file in files.with_suffix(".csv", ".tsv"):
        for row in read_rows(file, files.read(file), is_names_table):
            label = clean_label(row["id"])
            if row["name"] and names.setdefault(label, row["name"]) != row["name"]:
                raise row.error(f"class {label} is also named {names[label]!r}. Keep one name.")
    return names
