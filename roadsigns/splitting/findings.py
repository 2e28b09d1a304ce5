"""What the ingested images say about each other: groups, copies and leaks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roadsigns.core.dataset import PARTS, TEST, TRAIN, VAL
from roadsigns.core.store import read_array, read_csv, read_json
from roadsigns.splitting.copies import find_copies
from roadsigns.splitting.frames import find_tracks
from roadsigns.splitting.neighbours import components, links_within, members

_AUGMENTED = re.compile(r"\.rf\.\w+")  # Roboflow's mark on each changed copy of a photo


@dataclass(frozen=True)
class Findings:
    """One entry per image, in the manifest's order."""

    classes: list[str]
    paths: np.ndarray
    labels: np.ndarray
    parts: np.ndarray
    """As the source gave them; TRAIN where it gave none."""
    groups: np.ndarray
    copies: np.ndarray
    left_out: np.ndarray
    """Images that repeat one in a later part, or share its declared group."""
    leaked: np.ndarray
    """The test images that they repeat."""

    def duplicates(self) -> list[np.ndarray]:
        repeated = np.flatnonzero(np.bincount(self.copies)[self.copies] > 1)
        return [repeated[rows] for rows in members(self.copies[repeated])]

    def summary(self) -> dict[str, Any]:
        sets = self.duplicates()
        return {
            "images": len(self.paths),
            "groups": len(np.unique(self.groups)),
            "duplicates": [self.paths[rows].tolist() for rows in sets],
            "conflicts": [self.paths[rows].tolist() for rows in sets if np.ptp(self.labels[rows])],
            "leaked": self.paths[self.leaked].tolist(),
            "left_out": self.paths[self.left_out].tolist(),
        }


def examine(ingested: Path) -> Findings:
    images = read_array(ingested / "images.npy")
    rows = ((r["path"], int(r["label"]), r["split"], r["group"]) for r in read_csv(ingested / "manifest.csv"))
    path_texts, label_values, splits, group_texts = zip(*rows, strict=True)
    labels = np.array(label_values)
    parts = np.array([PARTS.index(split or "train") for split in splits])
    is_declared = np.array([bool(text) for text in group_texts])
    photos, declared = _numbered(_AUGMENTED.sub("", path) for path in path_texts), _numbered(group_texts)
    copies = find_copies(images)

    def repeating(these: np.ndarray, those: np.ndarray) -> np.ndarray:
        same_picture = np.isin(copies, copies[those]) | np.isin(photos, photos[those])
        return these & (same_picture | (is_declared & np.isin(declared, declared[those])))

    left_out = repeating(parts < VAL, parts == VAL) | repeating(parts < TEST, parts == TEST)
    leaked = repeating(parts == TEST, parts < TEST)

    # Each part by itself, so that held-out images never shape the training split.
    links = []
    for part in (TRAIN, VAL, TEST):
        inside = parts == part
        for same, among in [(copies, inside), (photos, inside), (declared, inside & is_declared)]:
            links.append(links_within(same[among], np.flatnonzero(among)))
        unknown = np.flatnonzero(inside & ~is_declared)
        if len(unknown):
            links.append(links_within(find_tracks(images, unknown, labels[unknown]), unknown))
    groups = components(len(images), *links)
    classes = read_json(ingested / "info.json")["classes"]
    return Findings(classes, np.array(path_texts, object), labels, parts, groups, copies, left_out, leaked)


def _numbered(texts: Iterable[str]) -> np.ndarray:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts])
