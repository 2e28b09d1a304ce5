"""How often `roadsigns check` is wrong on `demo`: false alarms over seeds, and three real faults.

python -m benchmarks.gate SCRATCH SEEDS [COLOR...]
"""

import itertools
import sys
from pathlib import Path

import numpy as np

from benchmarks.common import Project
from roadsigns.core.dataset import TRAIN, Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import MODELS, SPLIT
from roadsigns.core.scores import log_softmax
from roadsigns.evaluate.gate import Outcomes, judge
from roadsigns.evaluate.params import Params


def outcomes(project: Project, name: str) -> dict[str, Outcomes]:
    """Train every model, unless an earlier call left its logits under this name."""
    params, kept = ParamsFile(project.folder / "params.yaml"), project.folder / f"{name}.npz"
    if not kept.exists():
        project.run(*(f"train {model} {color}" for color in params.colors() for model in params.models()))
        np.savez(
            kept, **{run: np.load(project.folder / MODELS / run / "val_logits.npy") for run in params.runs()}
        )
    data = Dataset.load(project.folder)
    labels = data.labels[data.val]
    return {
        run: Outcomes(
            (logits.argmax(1) == labels) * 1.0, np.exp(log_softmax(logits)[range(len(labels)), labels])
        )
        for run, logits in np.load(kept).items()
    }


def main(scratch: str, seeds: str, *colors: str) -> None:
    project = Project(Path(scratch), colors=list(colors) or ["rgb", "gray"])
    project.prepare()
    data, params = Dataset.load(project.folder), Params(**project.params["check"])
    classes, groups = np.array(data.classes)[data.labels[data.val]], data.groups[data.val]

    def alarms(old: dict[str, Outcomes], new: dict[str, Outcomes]) -> list[str]:
        return [
            f"{run}: {p}"
            for run in new
            for p in judge(run, old[run], new[run], classes, groups, params).problems
        ]

    runs, models = [outcomes(project, "seed0")], project.params["models"]
    usual_lr = project.params["cnn"]["lr"]
    project.set(cnn__lr=1e-7, models=["cnn"])
    print("cnn.lr=1e-7:", alarms(runs[0], outcomes(project, "lr"))[:1], flush=True)
    project.set(cnn__lr=usual_lr, models=models, augment__flip="blind")
    print("blind flip:", alarms(runs[0], outcomes(project, "flip")), flush=True)
    project.set(augment__flip="label-aware")
    rows, rng = np.array(data.rows), np.random.default_rng(0)
    wrong = (rows["part"] == TRAIN) & (rng.random(len(rows)) < 0.3)
    rows["label"][wrong] = (rows["label"][wrong] + rng.integers(1, 20, wrong.sum())) % 20
    np.save(project.folder / SPLIT / "rows.npy", rows)
    print("30% mislabelled:", alarms(runs[0], outcomes(project, "labels")), flush=True)
    project.run("split")

    for seed in range(1, int(seeds) + 1):
        project.set(seed=seed)
        runs.append(outcomes(project, f"seed{seed}"))
        pairs = [bool(alarms(*pair)) for pair in itertools.permutations(runs, 2)]
        print(
            f"seed {seed}: {alarms(runs[0], runs[-1])}; over all ordered pairs, {sum(pairs)} of {len(pairs)}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
