"""Finding flipped labels; and, where the data has tracks, finding those with their numbers hidden.

python -m benchmarks.audit DATA SCRATCH [DRAWS [FIRST_SEED]]

Labels are flipped on 20 known groups of the training images, or on 2% where that is more.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import Project
from roadsigns.core.dataset import TEST
from roadsigns.core.paths import INGEST
from roadsigns.core.store import read_array
from roadsigns.models.kernel import SIZE
from roadsigns.split.findings import Findings, examine
from roadsigns.split.neighbours import components, links_within
from roadsigns.split.tracks import find_tracks
from roadsigns.standalone.suspects import held_out_probabilities, suspects


def hidden_tracks(found: Findings, thumbnails: np.ndarray) -> None:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(found.parts != TEST))
    tracks = np.unique(found.known_groups[rows], return_inverse=True)[1]
    groups = find_tracks(thumbnails, rows, found.labels[rows])
    pairs, together = np.unique([tracks, groups], axis=1, return_counts=True)
    sizes = np.bincount(tracks)
    merged = np.unique(pairs[0, np.bincount(pairs[1])[pairs[1]] > 1])
    print(f"same-track pairs kept together: {together @ (together - 1) / (sizes @ (sizes - 1)):.1%}")
    print(f"tracks that share a group with another: {len(merged) / len(sizes):.1%}")
    print(
        f"{len(set(groups))} groups for {len(sizes)} tracks; the largest has {np.bincount(groups).max()} "
        "images"
    )


def flipped_labels(found: Findings, folder: Path, has_tracks: bool, seed: int) -> tuple[int, int, int]:
    """How many images were flipped, listed, and both."""
    rng, labels, rows = np.random.default_rng(seed), found.labels.copy(), np.arange(len(found.labels))
    groups = np.unique(found.known_groups[found.parts != TEST])
    for group in rng.choice(groups, max(20, round(0.02 * len(groups))), replace=False):
        frames = found.known_groups == group
        labels[frames] = (labels[frames] + rng.integers(1, len(found.classes))) % len(found.classes)
    changed = replace(found, labels=labels)
    if not has_tracks:  # guessed ones must not know the true labels
        guessed = find_tracks(read_array(folder / "thumbnails.npy"), rows, labels)
        changed = replace(
            changed,
            groups=components(len(rows), *(links_within(g, rows) for g in (guessed, found.known_groups))),
        )
    listed = {
        row["row"]
        for row in suspects(changed, [held_out_probabilities(changed, read_array(folder / "images.npy"))])
    }
    flipped = set(rows[labels != found.labels].tolist())
    return len(flipped), len(listed), len(flipped & listed)


def main(source: str, scratch: str, draws: str = "1", first_seed: str = "0") -> None:
    source = source if source == "demo" else str(Path(source).resolve())
    project = Project(Path(scratch), data__source=source, data__size=SIZE, models=["kernel"])
    print(f"ingest: {project.run('ingest'):.1f} s")
    print(f"audit: {project.python('-m', 'roadsigns', 'audit', source):.1f} s")
    folder = project.folder / INGEST
    found = examine(folder)
    has_tracks = np.median(np.bincount(found.known_groups[found.parts != TEST])) > 1
    if has_tracks:
        hidden_tracks(found, read_array(folder / "thumbnails.npy"))
    seeds = range(int(first_seed), int(first_seed) + int(draws))
    flipped, listed, hits = np.sum(
        [flipped_labels(found, folder, has_tracks, seed) for seed in seeds], axis=0
    )
    print(
        f"of {flipped} flipped labels, {hits / flipped:.1%} are found, at a precision of "
        f"{hits / max(listed, 1):.1%}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
