"""Splits that are given beside the labels: lists such as `train.txt`, and tables of path and split."""

import posixpath
import re
from collections.abc import Iterator

from roadsigns.ingest import tables
from roadsigns.ingest.files import Files
from roadsigns.ingest.sample import Reading
from roadsigns.ingest.split_names import HELD_OUT
from roadsigns.ingest.table_splits import stated_split

_LAST_WINS = (
    "",
    "train",
    "val",
    HELD_OUT,
    "test",
)  # a photo that is listed for training and testing is tested


def listed_photos(files: Files, name: str) -> list[str]:
    matches = (files.index.find(line, posixpath.dirname(name)) for line in files.lines(name) if line)
    return [found[0] for found in matches if len(found) == 1]


def apply_split_lists(files: Files, reading: Reading, named: tables.Named) -> None:
    listed = [*_in_lists(files, reading), *_in_tables(files, reading, named)]
    splits = dict(sorted(listed, key=lambda pair: _LAST_WINS.index(pair[1])))
    reading.listed_splits = splits
    for sample in reading.samples:
        sample.split = splits.get(sample.path) or sample.split


def _in_lists(files: Files, reading: Reading) -> Iterator[tuple[str, str]]:
    for name in files.with_suffix(".txt"):
        if name in reading.files and not re.search(r"(?i)imagesets/main/[a-z]+\.txt$", name):
            continue
        split, photos = files.splits.of_file(name), listed_photos(files, name)
        is_list = photos and 2 * len(photos) >= sum(map(bool, files.lines(name)))
        if is_list and (split or len(set(photos)) == len(files.images)):  # a list of all says nothing
            reading.files.add(name)
            yield from ((photo, split) for photo in photos)


def _in_tables(files: Files, reading: Reading, named: tables.Named) -> Iterator[tuple[str, str]]:
    is_needed = any(sample.box or not sample.split for sample in reading.samples)
    for name in reading.skipped.get(tables.WITHOUT_LABELS, []) if is_needed else []:
        table = tables.read_table(files, name, lambda has: "path" in has, named)
        for row in table.rows if table else []:
            split = stated_split(row) or files.splits.of_file(name)
            matches = files.index.find(row["path"], posixpath.dirname(name), split)
            if len(matches) == 1:
                yield matches[0], split
