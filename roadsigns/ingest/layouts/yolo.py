"""YOLO: one text file per photo, with `class x y width height` in fractions of the photo."""

import posixpath
import re

from roadsigns.core.errors import UserError
from roadsigns.ingest.files import Files
from roadsigns.ingest.labels import label_key
from roadsigns.ingest.layouts import yolo_settings
from roadsigns.ingest.sample import RELATIVE, Reading, Sample, around, from_centre

_NUMBER = r"-?\d*[.,]?\d+([eE]-?\d+)?"
_LINE = re.compile(rf"\d+(\.0+)?(\s+(?>{_NUMBER})\.?){{4,}}")
_WHOLE_PHOTO = 1.01  # with some room for rounding


def read(files: Files) -> Reading:
    reading = Reading("YOLO")
    texts = {name: files.lines(name) for name in files.with_suffix(".txt")}
    signs = [_numbers(line) for lines in texts.values() for line in lines if _LINE.fullmatch(line)]
    if not signs:
        return reading
    settings = yolo_settings.read(files, reading)
    is_pose = settings.has_keypoints or _are_poses([numbers for numbers in signs if len(numbers) > 5])
    labelled_by: dict[str, str] = {}
    for name, lines in texts.items():
        folder, stem = posixpath.split(name[: -len(".txt")])
        twin = re.sub(r"(?i)(^|/)labels(?=/|$)", r"\1images", folder)
        if name in reading.files or not (files.index.find(stem, twin) or any(map(_LINE.fullmatch, lines))):
            continue
        reading.files.add(name)
        photo = files.photo([stem], twin, name, reading) if any(lines) else None
        if photo and texts[labelled_by.setdefault(photo, name)] != lines:
            raise UserError(
                f"{labelled_by[photo]} and {name} both label {photo}. If one holds a model's answers, keep "
                "it outside the source."
            )
        for number, line in enumerate(lines, 1):
            if photo and line and not line.startswith("#"):
                sample = _sample(line, photo, is_pose, f"{name}, line {number}")
                sample.split = settings.splits.get(photo) or files.splits.of_photo(photo)
                reading.samples.append(sample)
    return reading


def _numbers(line: str) -> list[float]:
    return [float(cell.replace(",", ".").rstrip(".")) for cell in line.split()[1:]]


def _are_poses(signs: list[list[float]]) -> bool:
    """A pose is a box and then keypoints. An outline is points, of which the second is near the first."""

    def is_pose(numbers: list[float]) -> bool:
        rest = numbers[4:]
        if len(rest) % 3 == 0 and set(rest[2::3]) <= {0, 1, 2}:  # each with its visibility
            return True
        step = 2 if len(rest) % 2 == 0 else 3
        left, top, right, bottom = from_centre(*numbers[:4])
        points = [tuple(numbers[2:4]), *zip(rest[::step], rest[1::step], strict=False)]
        inside = [
            (left - 0.02 <= x <= right + 0.02 and top - 0.02 <= y <= bottom + 0.02) or x == y == 0
            for x, y in points
        ]
        return not inside[0] and all(inside[1:])

    return len(set(map(len, signs))) == 1 and sum(map(is_pose, signs)) > len(signs) / 4


def _sample(line: str, photo: str, is_pose: bool, where: str) -> Sample:
    numbers = _numbers(line) if _LINE.fullmatch(line) else []
    # An odd number out is a confidence.
    used = numbers[:4] if is_pose else numbers[: len(numbers) // 2 * 2]
    if not numbers or max(used if is_pose else numbers) > _WHOLE_PHOTO:
        raise UserError(
            f"{where}: {line[:80]!r} is not a YOLO box. Write a class number, then x, y, width and height "
            "between 0 and 1."
        )
    box = from_centre(*used) if len(used) == 4 else around(used)
    return Sample(photo, label_key(line.split()[0]), box=box, drawn_on=RELATIVE)
