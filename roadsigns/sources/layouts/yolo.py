"""YOLO: one text file per photo, with `class x y width height` in fractions of the photo."""

import posixpath
import re
from pathlib import PurePosixPath

from ruamel.yaml import YAML, YAMLError

from roadsigns.core.errors import UserError
from roadsigns.sources.files import Files
from roadsigns.sources.layouts.voc import listed_splits, only_photo
from roadsigns.sources.sample import Reading, Sample, split_of_folder

_LINE = re.compile(r"\d+(\.0+)?(\s+-?[\d.,]+([eE]-?\d+)?){4,}")
_NAME_LISTS = ("classes.txt", ".names", ".labels")


def read(files: Files) -> Reading | None:
    texts = {name: _lines(files, name) for name in files.with_suffix(".txt")}
    if not any(_LINE.fullmatch(line) for lines in texts.values() for line in lines):
        return None
    samples, splits = [], listed_splits(files)
    for name, lines in texts.items():
        folder, stem = posixpath.split(name[: -len(".txt")])
        twin = re.sub(r"(?i)(^|/)labels(?=/|$)", r"\1images", folder)
        matches = files.finder.find(stem, twin)
        if not any(lines) or not (matches or any(map(_LINE.fullmatch, lines))):
            continue
        photo = only_photo(name, matches)
        split = splits.get(photo) or split_of_folder(posixpath.dirname(photo))
        for number, line in enumerate(lines, 1):
            if line and not line.startswith("#"):
                samples.append(_sample(line, photo, split, f"{name}, line {number}"))
    return Reading("YOLO", samples, _names(files))


def _sample(line: str, photo: str, split: str, where: str) -> Sample:
    label, *cells = line.split()
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells]
        valid = bool(_LINE.fullmatch(line)) and len(numbers) % 2 == 0 and max(numbers) <= 1.01
    except ValueError:
        valid = False
    if not valid:
        raise UserError(
            f"{where}: {line[:80]!r} is not a YOLO box. "
            "Write a class number, then x, y, width and height between 0 and 1."
        )
    if len(numbers) == 4:
        x, y, width, height = numbers
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    else:  # the corners of an outline
        box = (min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2]))
    return Sample(photo, label, split, box=box, box_is_relative=True)


def _lines(files: Files, name: str) -> list[str]:
    text = files.read(name).decode("utf-8-sig", errors="replace")
    if "\0" in text and (
        name.lower().endswith(_NAME_LISTS) or files.finder.find(PurePosixPath(name).stem, "")
    ):
        raise UserError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    return [line.strip() for line in text.splitlines()]


def _names(files: Files) -> dict[str, str]:
    for name in files.with_suffix(".yaml", ".yml"):
        try:
            settings = YAML(typ="base").load(files.read(name))
        except YAMLError as error:
            raise UserError(f"{name} is not valid YAML. Correct it: {error}") from None
        names = settings.get("names") if isinstance(settings, dict) else None
        if isinstance(names, list | dict):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {str(number): str(text) for number, text in pairs}
    lists = {name: list(filter(None, _lines(files, name))) for name in files.with_suffix(*_NAME_LISTS)}
    longest = max(lists, key=lambda name: len(lists[name]), default="")
    for name, names in lists.items():
        if names != lists[longest][: len(names)]:
            raise UserError(f"{name} and {longest} number the classes differently. Relabel to one list.")
    return {str(index): text for index, text in enumerate(lists.get(longest, []))}
