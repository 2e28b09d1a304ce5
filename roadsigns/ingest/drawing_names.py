"""Which class each drawing shows: `<class>.png`, `<class>_<variant>.png` or `<class>/…`.

Class names hold underscores too, so the last part of a name is a variant only where something says so.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.ingest.labels import clean_label, label_key

_VARIANT_WORD = re.compile(r"(?i)(old|new|alt|faded|copy|var|variant|version)\d*|v\d+")
_LEAST_LIKENESS = 0.75


def class_labels(drawings: dict[str, np.ndarray], is_class: Callable[[str], bool]) -> list[str]:
    """One label per drawing, by its path. `is_class` knows the photos' classes."""
    stems = {clean_label(posixpath.splitext(path)[0]): path for path in drawings if "/" not in path}
    plain = {label_key(path.partition("/")[0]): path for path in drawings if "/" in path}
    plain |= {label_key(stem): path for stem, path in stems.items()}
    endings = defaultdict(set)
    for stem in stems:
        start, _, ending = stem.rpartition("_")
        endings[start].add(ending.casefold())

    def label(path: str) -> str:
        if "/" in path:
            return clean_label(path.partition("/")[0])
        stem = clean_label(posixpath.splitext(path)[0])
        start, _, ending = stem.rpartition("_")
        if is_class(stem) or not start:
            return stem
        namesake = plain.get(label_key(start))
        is_known = bool(namesake) or is_class(start)
        if _VARIANT_WORD.fullmatch(ending) or _counts_variants(endings[start], ending, is_known):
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


def _counts_variants(endings: set[str], ending: str, is_known: bool) -> bool:
    """0, 1, 2 and a, b, c count variants, while 30, 50, 70 are part of the names."""
    if len(ending) == 1 and ending.isalpha():
        numbers = {ord(other) - ord("a") + 1 for other in endings if len(other) == 1 and other.isalpha()}
    elif ending.isdecimal():
        numbers = {int(other) for other in endings if other.isdecimal()}
    else:
        return False
    return min(numbers) <= 1 + is_known and max(numbers) - min(numbers) < len(numbers)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of their lightness where both have a plate."""
    both = (first[..., 3] > 0) & (second[..., 3] > 0)
    one, other = (drawing[both, :3].mean(axis=1) for drawing in (first, second))
    return float(np.mean((one - one.mean()) * (other - other.mean())) / (one.std() * other.std() + 1e-6))
