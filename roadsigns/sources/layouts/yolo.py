"""YOLO: one text file per photo, with `class x y width height` in fractions of the photo."""

import posixpath
import re

from ruamel.yaml import YAML, YAMLError

from roadsigns.core.errors import UserError
from roadsigns.sources.files import Files
from roadsigns.sources.layouts.voc import only_photo
from roadsigns.sources.sample import Reading, Sample, split_of_folder

_LINE = re.compile(r"\d+(\.0+)?(\s+-?[\d.,]+([eE]-?\d+)?){4,}")


def read(files: Files) -> Reading | None:
    texts = {name: _lines(files, name) for name in files.with_suffix(".txt")}
    if not any(_LINE.fullmatch(line) for lines in texts.values() for line in lines):
        return None
    samples = []
    for name, lines in texts.items():
        folder, stem = posixpath.split(name[: -len(".txt")])
        twin = re.sub(r"(?i)(^|/)labels(?=/|$)", r"\1images", folder)
        matches = files.finder.find(stem, twin)
        if not any(lines) or not (matches or any(map(_LINE.fullmatch, lines))):
            continue
        photo = only_photo(name, matches)
        split = split_of_folder(posixpath.dirname(photo))
        for number, line in enumerate(lines, 1):
            if line and not line.startswith("#"):
                samples.append(_sample(line, photo, split, f"{name}, line {number}"))
    return Reading("YOLO", samples, _names(files))


def _sample(line: str, photo: str, split: str, where: str) -> Sample:
    label, *cells = line.split()
    try:
        x, y, width, height = (float(cell.replace(",", ".")) for cell in cells)
        valid = bool(_LINE.fullmatch(line)) and max(x, y, width, height) <= 1.01
    except ValueError:
        valid = False
    if not valid:
        raise UserError(
            f"{where}: {line[:80]!r} is not a YOLO box. "
            "Write a class number, then x, y, width and height between 0 and 1."
        )
    box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return Sample(photo, label, split, box=box, box_is_relative=True)


def _lines(files: Files, name: str) -> list[str]:
    text = files.read(name).decode("utf-8-sig", errors="replace")
    if "\0" in text:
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
    for name in files.with_suffix("classes.txt", ".names"):
        return {str(index): text for index, text in enumerate(filter(None, _lines(files, name)))}
    return {}
