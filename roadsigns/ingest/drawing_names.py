"""Which class each drawing shows: `<class>.png`, `<class>_<variant>.png` or `<class>/…`.

Class names hold underscores too, so the last part of a name is a variant only where something says so.
"""

import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.ingest.labels import clean_label, label_key

_FORMAT_FOLDER = re.compile(r"(?i)(?:^|(?<=/))(png|svg|jpe?g)s?/")
_FILE_ENDING = re.compile(r"(?i)( \(\d+\)|( -)? copy( \d+)?)?(\.svg)?\.[a-z]+$")
_VARIANT_WORD = re.compile(r"(?i)(old|new|alt|faded|copy|var|variant|version)\d*|v\d+")
_GAPS = 2  # in the count of a class's variants
_LEAST_LIKENESS = 0.75


def class_labels(drawings: dict[str, np.ndarray], is_class: Callable[[str], bool]) -> list[str]:
    """One label per drawing, by its path. `is_class` knows the photos' classes."""
    names = _without_wrappers(list(drawings), is_class)
    stems = {path: clean_label(_FILE_ENDING.sub("", name).partition("/")[0]) for path, name in names.items()}
    plain = {label_key(stem): path for path, stem in stems.items()}
    endings = defaultdict(set)
    for start, _, ending in (stems[path].rpartition("_") for path in drawings if "/" not in names[path]):
        endings[label_key(start)].add(ending.casefold())

    def label(path: str) -> str:
        stem = stems[path]
        if not stem:
            raise UserError(f"The drawing {path!r} has no name. Name it for its class.")
        start, _, ending = stem.rpartition("_")
        if "/" in names[path] or is_class(stem) or not start:
            return stem
        namesake = plain.get(label_key(start), "")
        start, is_known = stems.get(namesake, start), bool(namesake) or is_class(start)
        if _VARIANT_WORD.fullmatch(ending) or _counts_variants(endings[label_key(start)], ending, is_known):
            return start
        if ending.isdigit() or not (is_known or start.isdigit()):
            return stem
        if namesake and _likeness(drawings[path], drawings[namesake]) < _LEAST_LIKENESS:
            raise UserError(
                f"The drawing {path} is named like a variant of {start!r}, but looks unlike {namesake}. Move "
                f"it into a folder named for its class: {start}/ or {stem}/."
            )
        return start

    return list(map(label, drawings))


def _without_wrappers(paths: list[str], is_class: Callable[[str], bool]) -> dict[str, str]:
    """A folder per format is no class, and neither is one around everything, unless the photos have it."""
    names = {path: _FORMAT_FOLDER.sub("", path) for path in paths}
    top, slash, _ = names[paths[0]].partition("/")
    is_around_all = slash and len(paths) > 1 and all(name.startswith(f"{top}/") for name in names.values())
    if is_around_all and not is_class(top):
        return {path: name.removeprefix(f"{top}/") for path, name in names.items()}
    return names


def _counts_variants(endings: set[str], ending: str, is_known: bool) -> bool:
    """0, 1, 2 and a, b, c count variants, while 30, 50, 70 are part of the names."""
    if len(ending) == 1 and ending.isalpha():
        numbers = {ord(other) - ord("a") + 1 for other in endings if len(other) == 1 and other.isalpha()}
    elif ending.isdecimal():
        numbers = {int(other) for other in endings if other.isdecimal()}
    else:
        return False
    return (is_known or min(numbers) <= 1) and max(numbers) <= len(numbers) + _GAPS


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of their lightness where both have a plate."""
    both = (first[..., 3] > 0) & (second[..., 3] > 0)
    one, other = (drawing[both, :3].mean(axis=1) for drawing in (first, second))
    return float(np.mean((one - one.mean()) * (other - other.mean())) / (one.std() * other.std() + 1e-6))
