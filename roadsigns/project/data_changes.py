"""How the data differs between two records of a split."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from roadsigns.core.records import Record, earlier_positions


@dataclass(frozen=True)
class DataChanges:
    images: dict[str, list[str]]
    """Those that were added, removed and relabelled."""
    renamed: dict[str, str]
    """Classes whose images all went to one new class, and alone."""
    relabelled: set[str]
    """The paths of the photos that hold a relabelled sign."""

    def class_now(self, old: Record) -> str:
        return self.renamed.get(old["class"], old["class"])


def compare_data(old: list[Record], new: list[Record]) -> DataChanges:
    """Without an `old` record, nothing is known to have changed."""
    positions = earlier_positions(old, new)
    pairs = [(old[at]["class"], row) for at, row in zip(positions, new, strict=True) if at >= 0]
    became, came_from = defaultdict(set), defaultdict(set)
    for was, row in pairs:
        became[was].add(row["class"])
        came_from[row["class"]].add(was)
    old_names = {row["class"] for row in old}
    renamed = {
        was: name
        for was, (name, *others) in became.items()
        if not others and name not in old_names and len(came_from[name]) == 1
    }
    relabelled = [(was, row) for was, row in pairs if renamed.get(was, was) != row["class"]]
    images = {
        "added": [row["path"] for at, row in zip(positions, new, strict=True) if at < 0 and old],
        "removed": [old[at]["path"] for at in np.setdiff1d(np.arange(len(old)), positions)],
        "relabelled": [f"{row['path']}: {was} to {row['class']}" for was, row in relabelled],
    }
    return DataChanges(
        {kind: paths for kind, paths in images.items() if paths},
        renamed,
        {row["path"] for _, row in relabelled},
    )
