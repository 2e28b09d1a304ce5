"""On GTSRB: finding tracks with their numbers hidden, and finding flipped labels.

python -m benchmarks.audit GTSRB SCRATCH
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import Project
from roadsigns import Classifier
from roadsigns.audit import suspects
from roadsigns.core.dataset import INGEST, SPLIT, TEST, Dataset
from roadsigns.core.store import read_csv
from roadsigns.splitting.findings import examine
from roadsigns.splitting.frames import find_tracks


def main(source: str, scratch: str) -> None:
    source = str(Path(source).resolve())
    project = Project(
        Path(scratch), data__source=source, models=["signnet"], colors=["rgb"], signnet__profile="quick"
    )
    project.run("plan")
    print(f"ingest: {project.run('ingest'):.1f} s")
    print(f"audit: {project.python('-m', 'roadsigns', 'audit', source):.1f} s")
    project.run("split")
    data, found = Dataset.load(project.folder), examine(project.folder / INGEST)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(found.parts != TEST))
    names = np.array([row["group"] for row in read_csv(project.folder / INGEST / "manifest.csv")])
    tracks = np.unique(names[rows], return_inverse=True)[1]

    groups = find_tracks(data.images, rows, data.labels[rows])
    pairs, together = np.unique([tracks, groups], axis=1, return_counts=True)
    sizes = np.bincount(tracks)
    merged = np.unique(pairs[0, np.bincount(pairs[1])[pairs[1]] > 1])
    print(f"same-track pairs kept together: {together @ (together - 1) / (sizes @ (sizes - 1)):.1%}")
    print(f"tracks that share a group with another: {len(merged) / len(sizes):.1%}")
    print(f"{len(set(groups))} groups for {len(sizes)} tracks")

    rng, changed = np.random.default_rng(0), np.array(data.rows)
    for track in rng.choice(len(sizes), round(0.02 * len(sizes)), replace=False):
        frames = rows[tracks == track]
        changed["label"][frames] = (data.labels[frames] + rng.integers(1, len(data.classes))) % len(
            data.classes
        )
    flipped = set(found.paths[changed["label"] != data.labels])
    np.save(project.folder / SPLIT / "rows.npy", changed)
    project.run("augment", "reduce rgb", "train signnet rgb", "export")
    classifier = Classifier(project.folder / "data/export/model.onnx")
    ranked = [
        row["path"] for row in suspects(replace(found, labels=changed["label"]), data.images, classifier)
    ]
    hits = len(flipped.intersection(ranked))
    print(
        f"flipped labels found: {hits / len(flipped):.1%}, at a precision of {hits / max(len(ranked), 1):.1%}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
