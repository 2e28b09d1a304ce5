"""Recognising an image in the tables of another run, by the columns `id`, `path` and `brightness`."""

from collections import defaultdict
from collections.abc import Sequence
from posixpath import splitext

import numpy as np

Record = dict[str, str]
_SAME_BRIGHTNESS = 2


def earlier_positions(old: Sequence[Record], new: Sequence[Record], edited: bool = False) -> np.ndarray:
    """For each of `new`, its position in `old`, or -1.

    The `id` is of the file's bytes, and survives renaming. The path with the brightness survives saving
    the file again, in any format. With `edited`, the path and the class are enough as a last resort.
    """
    positions, unused = np.full(len(new), -1), np.ones(len(old), bool)
    clues = [(("id", "path"), 255), (("id",), 255), (("path",), _SAME_BRIGHTNESS)]
    for keys, most_gap in clues + [(("path", "class"), 255)] * edited:
        candidates = defaultdict(list)
        for at in np.flatnonzero(unused).tolist():
            candidates[_clue(old[at], keys)].append(at)
        for row in np.flatnonzero(positions < 0).tolist():
            for at in candidates.get(_clue(new[row], keys), ()):
                if unused[at] and abs(int(old[at]["brightness"]) - int(new[row]["brightness"])) <= most_gap:
                    positions[row], unused[at] = at, False
                    break
    return positions


def _clue(record: Record, keys: tuple[str, ...]) -> tuple[str | None, ...]:
    return tuple(splitext(record[key])[0] if key == "path" else record.get(key) for key in keys)
