"""What the ingested images say about each other: groups, copies and leaks."""

import posixpath
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from roadsigns.core.dataset import PARTS, TEST, TRAIN, VAL
from roadsigns.core.store import read_array, read_csv, read_json
from roadsigns.split.copies import find_copies
from roadsigns.split.neighbours import components, links_within, members
from roadsigns.split.tracks import find_tracks

_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.\w+\.\w+")  # the photo's own name, and a mark for each changed copy
_LONGEST_CHAIN, _CHAIN_PIECE = 0.5, 0.1  # as shares of the images: a longer one breaks into such pieces


@dataclass(frozen=True)
class Findings:
    """One entry per image, in the manifest's order."""

    classes: list[str]
    paths: np.ndarray
    ids: np.ndarray
    labels: np.ndarray
    parts: np.ndarray
    """As the source gave them; TRAIN where it gave none."""
    known_groups: np.ndarray
    """Of copies, the boxes of one photo, and what the source declares."""
    groups: np.ndarray
    """Those, joined by guessed tracks."""
    copies: np.ndarray
    unmirrored_copies: np.ndarray
    left_out: np.ndarray
    """Images that repeat one in a later part. For a class that has no others, the later ones instead."""
    leaked: np.ndarray
    """Test images that repeat one in an earlier part."""
    drawn: tuple[int, ...] = ()
    """The classes that have a drawing, and so need no photo to train on."""

    def duplicates(self) -> list[np.ndarray]:
        return _repeated(self.copies)

    def summary(self) -> dict[str, Any]:
        # A mirror image may rightly have another label.
        conflicts = [rows for rows in _repeated(self.unmirrored_copies) if np.ptp(self.labels[rows])]
        return {
            "images": len(self.paths),
            "groups": len(np.unique(self.groups)),
            "duplicates": [self.paths[rows].tolist() for rows in self.duplicates()],
            "conflicts": [self.paths[rows].tolist() for rows in conflicts],
            "leaked": self.paths[self.leaked].tolist(),
            "left_out": self.paths[self.left_out].tolist(),
        }


def examine(ingested: Path) -> Findings:
    """Only thumbnails and contents are compared, so neither `data.size` nor a file's name matters."""
    thumbnails = read_array(ingested / "thumbnails.npy")
    columns = ("path", "id", "label", "split", "group")
    rows = ([row[key] for key in columns] for row in read_csv(ingested / "manifest.csv"))
    paths, ids, labels, splits, declared = (np.array(column, object) for column in zip(*rows, strict=True))
    labels = labels.astype(int)
    parts = np.array([PARTS.index(split or "train") for split in splits])
    copies, unmirrored_copies = find_copies(thumbnails)
    sameness = [
        copies,
        _numbered(paths),
        _numbered(map(_roboflow_original, paths, labels, strict=False)),
        _numbered(name or row for row, name in enumerate(declared)),
    ]

    def repeating(these: np.ndarray, those: np.ndarray) -> np.ndarray:
        return these & np.any([np.isin(same, same[those]) for same in sameness], axis=0)

    training = parts == TRAIN
    left_out = repeating(training, parts == VAL) | repeating(parts < TEST, parts == TEST)
    indispensable = training & ~np.isin(labels, labels[training & ~left_out])
    left_out = (left_out & ~indispensable) | repeating(~training, indispensable)

    # Each part by itself, so that held-out images never shape the training split.
    known, guessed = [], []
    for part in (TRAIN, VAL, TEST):
        inside = np.flatnonzero(parts == part)
        known += [links_within(same[inside], inside) for same in sameness]
        unknown = inside[declared[inside] == ""]
        if len(unknown):
            unknown = unknown[np.argsort(ids[unknown], kind="stable")]
            tracks = links_within(find_tracks(thumbnails, unknown, labels[unknown]), unknown)
            guessed.append(_without_long_chains(tracks, components(len(paths), *known), labels))
    info = read_json(ingested / "info.json")
    return Findings(
        info["classes"],
        paths,
        ids,
        labels,
        parts,
        components(len(paths), *known),
        components(len(paths), *known, *guessed),
        copies,
        unmirrored_copies,
        left_out,
        repeating(parts == TEST, parts < TEST),
        tuple(info["drawn"]),
    )


def _without_long_chains(links: np.ndarray, known: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A photo of several signs ties their tracks together, until all may hang on one chain."""
    chains = components(known.max() + 1, known[links])[known[links[0]]]
    largest = np.bincount(chains).argmax()
    in_chain = chains == largest
    if in_chain.mean() <= _LONGEST_CHAIN or not np.ptp(labels[links[0, in_chain]]):
        return links
    pieces, sizes, kept = DisjointSet(known.tolist()), np.bincount(known), ~in_chain
    for at in np.flatnonzero(in_chain):
        first, second = (pieces[end] for end in known[links[:, at]].tolist())
        if first != second and (size := sizes[first] + sizes[second]) <= _CHAIN_PIECE * len(chains):
            pieces.merge(first, second)
            sizes[pieces[first]], kept[at] = size, True
    return links[:, kept]


def _roboflow_original(path: str, label: int) -> Hashable:
    """Whatever its folder; but with the label, as two classes may each have had a `1.jpg`."""
    copy = _ROBOFLOW_COPY.fullmatch(posixpath.basename(path))
    return (copy[1], label) if copy else path


def _numbered(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _repeated(numbers: np.ndarray) -> list[np.ndarray]:
    repeated = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
    return [repeated[rows] for rows in members(numbers[repeated])]
