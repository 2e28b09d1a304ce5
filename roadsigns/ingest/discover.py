"""Decide how a user's files are laid out, and add what the layout itself does not say."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from roadsigns.core.errors import UserError
from roadsigns.ingest import gtsrb, tables
from roadsigns.ingest.accounting import refusal, unread_files
from roadsigns.ingest.files import Files
from roadsigns.ingest.labels import clean_label, label_key, lookalikes
from roadsigns.ingest.layouts import coco, cvat, folders, labelme, pickles, table, voc, yolo
from roadsigns.ingest.sample import WITHOUT_LABEL, Reading, Sample, require_usable_boxes
from roadsigns.ingest.split_lists import apply_split_lists
from roadsigns.ingest.split_names import HELD_OUT

_TRACK = re.compile(r"(?:^|/|_)(\d{5})_(\d{5})\.\w+$")
_LISTED = 100


def annotation_readers(
    columns: tables.Named, needs_labels: bool = True
) -> dict[str, Callable[[Files], Reading]]:
    """Every layout but class folders, by its name in `data.layout`."""
    others = {
        module.__name__.rpartition(".")[2]: module.read
        for module in (coco, labelme, cvat, voc, yolo, pickles)
    }
    return {"table": partial(table.read, named=columns, needs_labels=needs_labels), **others}


def discover(files: Files, layout: str, columns: tables.Named) -> Reading:
    reading = _only_reading(files, columns) if layout == "auto" else _reading_as(files, layout, columns)
    if reading.lost:
        raise UserError(
            f"{len(reading.lost):,} annotations have no image. Add the images, or correct the paths:\n  "
            + "\n  ".join(reading.lost[:_LISTED])
        )
    if (
        not reading.samples
        and reading.skipped.keys() - {tables.WITHOUT_LABELS}
        and any(reading.skipped.values())
    ):
        skipped = ", ".join(f"{len(paths):,} {reason}" for reason, paths in reading.skipped.items() if paths)
        raise UserError(
            f"Read as {reading.layout}, {files.source} holds no usable sign, but only {skipped}. Label some "
            "with boxes or classes."
        )
    if not reading.samples:
        raise UserError(
            f"{files.source} holds no labelled images. Put them in one folder per class, or add a "
            "table with the columns path and label. docs/data.md lists every layout."
        )
    for sample in reading.samples:
        sample.label = clean_label(sample.label)
        if not sample.label:
            raise UserError(
                f"In the {reading.layout} files, a sign in {sample.path} has an empty label. Name it."
            )
    require_usable_boxes(reading)
    _merge_repeated(reading)
    _settle_splits(reading)
    _mark_tracks(reading)
    reading.distinct |= _folders_spelled_alike(files, reading)
    if gtsrb.is_gtsrb(reading, files.wrapper):
        reading.names = gtsrb.NAMES | reading.names
        reading.mirror = gtsrb.MIRROR
    used = {sample.path for sample in reading.samples}
    reading.skipped[WITHOUT_LABEL] = [name for name in files.images if name not in used]
    return reading


def _reading_as(files: Files, layout: str, columns: tables.Named) -> Reading:
    reading = (
        folders.read(files, outer=True) if layout == "folders" else annotation_readers(columns)[layout](files)
    )
    if layout == "table":
        _add_class_folders(files, reading)
    _add_side_files(files, reading, columns)
    reading.skipped[f"files that data.layout={layout} ignores"] = unread_files(files, reading)
    return reading


def _only_reading(files: Files, columns: tables.Named) -> Reading:
    readings = {name: read(files) for name, read in annotation_readers(columns).items()}
    found = {name: reading for name, reading in readings.items() if reading.samples or reading.lost}
    # A file whose signs are all skipped still shows that the folders are not the classes.
    found = found or {
        name: reading
        for name, reading in readings.items()
        if name != "table" and reading.files and reading.skipped
    }
    if len(found) > 1:
        raise _two_ways(files, {name: reading.layout for name, reading in found.items()})
    unclear_folders = None
    try:
        layout, reading = found.popitem() if found else ("folders", folders.read(files))
    except UserError as error:  # a file of labels that was not read is the likelier cause
        layout, reading, unclear_folders = "folders", Reading("class folders"), error
    if layout == "table":
        _refuse_contradicting_folders(files, reading)
        _add_class_folders(files, reading)
    for other in readings.values():  # files that were understood, and held no sign
        reading.files |= other.files
        reading.skipped = other.skipped | reading.skipped
    _add_side_files(files, reading, columns)
    if unread := unread_files(files, reading):
        raise refusal(files, unread, reading, layout)
    if unclear_folders:
        raise unclear_folders
    return reading


def _two_ways(files: Files, ways: dict[str, str]) -> UserError:
    choices = " or as ".join(f"{what} (data.layout={name})" for name, what in ways.items())
    return UserError(f"{files.source} can be read as {choices}. Set the one that you mean.")


def _refuse_contradicting_folders(files: Files, reading: Reading) -> None:
    labels = {label_key(sample.label) for sample in reading.samples}
    for sample in reading.samples:
        folder = label_key(sample.path.rpartition("/")[0].rpartition("/")[2])
        if not sample.box and folder in labels and folder != label_key(sample.label):
            said = f"a table, where {sample.path} is {sample.label!r}"
            raise _two_ways(files, {"table": said, "folders": "class folders"})


def _add_class_folders(files: Files, reading: Reading) -> None:
    """A table often labels only the test images, and leaves training to class folders."""
    covered = {sample.split for sample in reading.samples}
    listed = {sample.path for sample in reading.samples}
    rest = [
        name
        for name in files.images
        if name not in listed and files.splits.of_photo(posixpath.dirname(name)) not in {"", *covered}
    ]
    if rest and covered and "" not in covered and (extra := folders.read(files, rest).samples):
        reading.layout = "table and class folders"
        reading.samples += extra


def _add_side_files(files: Files, reading: Reading, columns: tables.Named) -> None:
    """Lists of each split's images, and tables of the classes' names."""

    def is_names_table(has: dict[str, int]) -> bool:
        return "path" not in has and "id" in has and has.get("name", has["id"]) != has["id"]

    apply_split_lists(files, reading, columns)
    labels, names = {label_key(sample.label) for sample in reading.samples}, dict[str, str]()
    for file in files.with_suffix(".csv", ".tsv"):
        if file in reading.files or files.text(file) is None:
            continue
        found = tables.read_table(files, file, is_names_table, {})
        if found and any(label_key(row["id"]) in labels for row in found.rows):
            reading.files.add(file)
            for row in found.rows:
                label = label_key(row["id"])
                if row["name"] and names.setdefault(label, row["name"]) != row["name"]:
                    raise row.error(f"class {label} is also named {names[label]!r}. Keep one name.")
    reading.names |= names


def _merge_repeated(reading: Reading) -> None:
    """Two files may list the same sign."""
    signs: dict[tuple[object, ...], Sample] = {}
    for sample in reading.samples:
        first = signs.setdefault((sample.path, sample.box), sample)
        if label_key(first.label) != label_key(sample.label):
            raise UserError(
                f"In the {reading.layout} files, {sample.path} is labelled both {first.label!r} and "
                f"{sample.label!r}. Give it one class."
            )
        if sample.split and first.split in ("", "train"):
            first.split = sample.split  # listed for training and for testing: it is not trained on
    reading.samples = list(signs.values())


def _settle_splits(reading: Reading) -> None:
    splits = {sample.split for sample in reading.samples}
    # A lone split is just the data.
    renamed = {splits.pop(): ""} if len(splits) == 1 else {HELD_OUT: "val" if "test" in splits else "test"}
    for sample in reading.samples:
        sample.split = renamed.get(sample.split, sample.split)


def _folders_spelled_alike(files: Files, reading: Reading) -> set[str]:
    """Two folders side by side are two classes."""
    siblings = defaultdict(set)
    for parts in (folder.split("/") for folder in files.folders):
        for depth, name in enumerate(parts):
            siblings[tuple(parts[:depth])].add(name)
    labels = {sample.label for sample in reading.samples}
    return {
        label
        for names in siblings.values()
        for label in lookalikes(n for n in names if clean_label(n) in labels)
    }


def _mark_tracks(reading: Reading) -> None:
    """GTSRB's style names a frame `<track>_<frame>`, and track numbers restart in each class."""
    frames = [(s, match) for s in reading.samples if not s.group and (match := _TRACK.search(s.path))]
    # They restart in each split too, unless one set of frames was dealt out among the splits.
    names = {(s.split, label_key(s.label), *match.groups()) for s, match in frames}
    is_dealt = len(names) == len({name[1:] for name in names})
    tracks = defaultdict(list)
    for sample, match in frames:
        tracks["" if is_dealt else sample.split, label_key(sample.label), match[1]].append(sample)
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
