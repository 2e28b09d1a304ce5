"""Test accuracy from a few distinct signs per class, as the mean of 3 draws.

python -m benchmarks.few_photos DATA SCRATCH [SIGNS_PER_CLASS]
"""

import sys
from pathlib import Path

import numpy as np

import roadsigns
from benchmarks.common import Project, write_folders
from roadsigns.core.dataset import VAL, Dataset

DRAWS = 3


def main(source: str, scratch: str, signs: str = "3") -> None:
    project = Project(Path(scratch, "all"), data__source=str(Path(source).resolve()), models=["kernel"])
    project.run("ingest", "split")
    data, accuracies = Dataset.of_photos(project.folder), []
    for draw in range(DRAWS):
        rng, rows = np.random.default_rng(100 + draw), []
        for label in range(len(data.classes)):
            own = rng.permutation(np.flatnonzero((data.labels == label) & (data.rows["part"] <= VAL)))
            one_per_sign = own[np.unique(data.groups[own], return_index=True)[1]]
            rows += rng.permutation(one_per_sign)[: int(signs)].tolist()
        folder = write_folders(data, np.array(rows), Path(scratch, f"draw-{signs}-{draw}"))
        answers = roadsigns.train(folder, seed=draw, layout="folders").predict(data.images[data.test])
        accuracies.append(np.mean([int(answer.label) for answer in answers] == data.labels[data.test]))
        print(f"draw {draw}: {accuracies[-1]:.2%}, {np.mean([a.accepted for a in answers]):.1%} accepted")
    print(f"mean: {np.mean(accuracies):.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
