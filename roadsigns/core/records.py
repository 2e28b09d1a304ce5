"""Recognising an image in the tables of another run, by the columns `id`, `path` and `brightness`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

Record = dict[str, str]
_SAME_BRIGHTNESS = 2


def earlier_positions(old: Sequence[Record], new: Sequence[Record]) -> np.ndarray:
    """For each of `new`, its position in `old`, or -1.

    The `id` is of the file's bytes, and survives renaming. The path with the brightness survives
    saving the file again.
    """
    positions, unused = np.full(len(new), -1), np.ones(len(old), bool)
    for keys in (("id", "path"), ("id",), ("path",)):
        candidates = defaultdict(list)
        for at in np.flatnonzero(unused).tolist():
            candidates[tuple(map(old[at].get, keys))].append(at)
        for row in np.flatnonzero(positions < 0).tolist():
            for at in candidates.get(tuple(map(new[row].get, keys)), ()):
                gap = abs(int(old[at]["brightness"]) - int(new[row]["brightness"]))
                if unused[at] and gap <= _SAME_BRIGHTNESS:
                    positions[row], unused[at] = at, False
                    break
    return positions
