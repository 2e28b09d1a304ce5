"""Images with tables of path and label. GTSRB's official and Kaggle forms are two of these."""

import posixpath
import re

from roadsigns.core.errors import UserError
from roadsigns.sources.files import Files
from roadsigns.sources.sample import Reading, Sample, clean_label, split_named, split_of_folder
from roadsigns.sources.tables import Row, read_rows

# Kaggle's list of class drawings, and its placeholder answers for the test set.
_NOT_LABELS = re.compile(r"^meta\.csv$|submission", re.IGNORECASE)
_NO_LABEL = ("", "na", "n/a", "#n/a", "nan", "null")


def read(files: Files) -> Reading | None:
    reading = Reading("table", [])
    seen: dict[tuple[object, ...], Sample] = {}
    lost, named = [], set()
    for table in files.with_suffix(".csv", ".tsv", ".txt"):
        if _NOT_LABELS.search(posixpath.basename(table)):
            continue
        folder = posixpath.dirname(table)
        for row in read_rows(table, files.read(table), lambda has: {"path", "label"} <= set(has)):
            if "accepted" in row.header and "confidence" in row.header:  # a model's guesses, from `predict`
                break
            if row["label"].lower() in _NO_LABEL:
                continue
            matches = files.finder.find(row["path"], folder)
            if len(matches) > 1 and (split := _stated_split(row)):  # test.csv means the namesake in test/
                matches = [m for m in matches if split_of_folder(posixpath.dirname(m)) == split] or matches
            if len(matches) != 1:
                found = f"could be {' or '.join(matches[:2])}" if matches else "is missing"
                lost.append(f"{table}, line {row.line}: {row['path']!r} {found}")
                continue
            sample = _sample(row, matches[0])
            twin = seen.setdefault((sample.path, sample.box), sample)
            if twin.label != sample.label:
                raise row.error(
                    f"{row['path']} is labelled {sample.label!r} here and {twin.label!r} "
                    "elsewhere. Remove one of the rows."
                )
            if twin is sample:
                reading.samples.append(sample)
            elif sample.split and twin.split in ("", "train"):
                twin.split = sample.split  # listed for training and for testing: it is not trained on
            if row["name"] and row.columns["name"] != row.columns["label"]:
                named.add((sample.label, row["name"]))
    if len(named) == len(dict(named)) == len({name for _, name in named}):  # else they are remarks
        reading.names = dict(named)
    if lost:
        raise UserError(
            f"{len(lost)} rows name no single image. Correct or remove them:\n  " + "\n  ".join(lost[:100])
        )
    return reading if reading.samples else None


def _stated_split(row: Row) -> str:
    return split_named(row["split"]) or split_named(posixpath.basename(row.file))


def _sample(row: Row, path: str) -> Sample:
    label = clean_label(row["label"])
    if row["split"] and not split_named(row["split"]):
        raise row.error(f"the split is {row['split']!r}. Write train, val or test.")
    folder = posixpath.dirname(path)
    if posixpath.basename(folder) in (row["label"], row["name"]):  # a class may be called `train`
        folder = posixpath.dirname(folder)
    split = _stated_split(row) or split_of_folder(folder)
    box = row.box()
    if box and "roix1" in row.header and row["width"] and row["height"]:
        # GTSRB's style: the image is already cut around its sign, and is used whole.
        area = (box[2] - box[0]) * (box[3] - box[1])
        box = None if area > 0.2 * row.number("width") * row.number("height") else box
    return Sample(path, label, split, clean_label(row["group"]), box)
