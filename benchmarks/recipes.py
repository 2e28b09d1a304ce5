"""The recipes' models under both methods: validation and test accuracy, as means over seeds.

python -m benchmarks.recipes DATA SCRATCH METHOD SEEDS COLORS [MODEL...]

As in `tuned 3 rgb,gray`. Results that SCRATCH already holds are not trained again.
"""

import shutil
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.common import Project
from roadsigns.core.paths import MODELS
from roadsigns.core.store import read_json

RECIPE = {
    "logreg": {"lr": 1e-3, "epochs": 50},
    "mlp": {"lr": 1e-3, "epochs": 50},
    "cnn": {"lr": 1e-3, "dropout": 0.5, "epochs": 50},
    "lenet": {"lr": 5e-4},
}


def follow_recipes(project: Project) -> None:
    project.set(augment__copies=3, augment__copy_zoom=0, augment__copy_shift=0)
    for model, settings in RECIPE.items():
        project.set(**{f"{model}__{key}": value for key, value in (settings | {"method": "recipe"}).items()})


def main(source: str, scratch: str, method: str, seeds: str, colors: str, *models: str) -> None:
    models = models or tuple(RECIPE)
    project = Project(Path(scratch), data__source=str(Path(source).resolve()), models=list(models))
    if method == "recipe":
        follow_recipes(project)
    project.prepare()
    for model in models:
        for color in colors.split(","):
            scores = defaultdict(list)
            for seed in range(int(seeds)):
                kept = project.folder / f"{model}-{color}-{method}-{seed}.json"
                if not kept.exists():
                    project.set(seed=seed)
                    print(f"{kept.stem}: {project.run(f'train {model} {color}'):.0f} s", file=sys.stderr)
                    shutil.copy(project.folder / MODELS / f"{model}-{color}/summary.json", kept)
                for row in read_json(kept)["variants"]:
                    scores[row["variant"].rstrip(" 0123456789")].append(
                        (row["val_accuracy"], row["test_accuracy"])
                    )
            for variant, rows in scores.items():
                val, test = 100 * np.mean(rows, axis=0)
                each = " ".join(f"{100 * accuracy:.1f}" for _, accuracy in rows)
                print(f"| {model}-{color} {variant} | {val:.1f} / {test:.1f} | {each} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
