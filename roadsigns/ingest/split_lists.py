"""Splits that are given as lists of images, one to a line, as in `train.txt` and `test.txt`."""

import posixpath
import re

from roadsigns.ingest.files import Files
from roadsigns.ingest.sample import Reading

_LAST_WINS = ("train", "val", "held out", "test")  # a photo that is listed for training and testing is tested


def listed_photos(files: Files, name: str) -> list[str]:
    matches = (files.finder.find(line, posixpath.dirname(name)) for line in files.lines(name) if line)
    return [found[0] for found in matches if len(found) == 1]


def apply_split_lists(files: Files, reading: Reading) -> None:
    lists = {
        name: split
        for name in files.with_suffix(".txt")
        if (split := files.splits.of_file(name))
        and (re.search(r"(?i)imagesets/main/[a-z]+\.txt$", name) or name not in reading.files)
    }
    splits: dict[str, str] = {}
    for name in sorted(lists, key=lambda name: _LAST_WINS.index(lists[name])):
        photos = listed_photos(files, name)
        if photos and 2 * len(photos) >= sum(map(bool, files.lines(name))):
            reading.files.add(name)
            splits |= dict.fromkeys(photos, lists[name])
    for sample in reading.samples:
        sample.split = splits.get(sample.path, sample.split)
