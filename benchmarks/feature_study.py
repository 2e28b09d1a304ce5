"""Recipe A's feature study, from images to all scores: our stages against a plain script.

python -m benchmarks.feature_study SIGNS SCRATCH

The plain side takes our split and augmentation, and computes features on all cores.
Both train as the recipe says.
"""

import copy
import itertools
import sys
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import nn
from torch.nn.functional import cross_entropy

from benchmarks.common import Project, seconds
from benchmarks.recipes import follow_recipes
from roadsigns.augment.copies import jittered_copies
from roadsigns.core.dataset import Dataset
from roadsigns.core.images import to_gray
from roadsigns.core.store import read_json
from roadsigns.models.mlp import hidden_widths
from tests import references


def plain_accuracy(
    values: np.ndarray, hidden: list[int], labels: torch.Tensor, train: np.ndarray, data: Dataset
) -> float:
    inputs, widths = torch.tensor(values).float(), [values.shape[1], *hidden, len(data.classes)]
    layers = [layer for pair in itertools.pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    model = nn.Sequential(*layers[:-1])
    optimizer, best, waited = torch.optim.Adam(model.parameters(), 1e-3), (np.inf, model), 0
    for rows in (rows for _ in range(50) for rows in torch.tensor(np.random.permutation(train)).split(256)):
        optimizer.zero_grad()
        cross_entropy(model(inputs[rows]), labels[rows]).backward()
        optimizer.step()
        loss = cross_entropy(model(inputs[data.val]), labels[data.val]).item()
        best, waited = ((loss, copy.deepcopy(model)), 0) if loss < best[0] else (best, waited + 1)
        if waited == 25:
            break
    return (best[1](inputs[data.test]).argmax(1) == labels[data.test]).float().mean().item()


def plain_study(project: Project) -> list[float]:
    data = Dataset.load(project.folder)
    copies = jittered_copies(data, project.params["augment"], 0)
    rgb = np.vstack([data.images, copies.images(data.size)])
    labels = torch.tensor(np.concatenate([data.labels, copies.labels]))
    train, accuracies = np.concatenate([data.train, np.arange(len(data.images), len(rgb))]), []

    def standard(values: np.ndarray, share: float = 1) -> np.ndarray:
        values = values[:, np.argsort(-values[train].var(0))[: round(share * values.shape[1])]]
        return (values - values[train].mean(0)) / (values[train].std(0) + 1e-4)

    for images in (rgb, to_gray(rgb)):
        with get_context("fork").Pool() as pool:
            features = [np.array(pool.map(compute, images)) for compute in references.FEATURES.values()]
        filtered = standard(features[3], 0.3)
        reduced = PCA(0.95).fit(filtered[train]).transform(filtered)
        tasks = [(filtered, []), (reduced, []), (reduced, [50, 30])]
        for size in range(1, 5):
            tasks += [(standard(np.hstack(some)), []) for some in itertools.combinations(features, size)]
            halves = [standard(np.hstack(some), 0.5) for some in itertools.combinations(features[:3], size)]
            tasks += [(half, hidden_widths(half.shape[1], len(data.classes))) for half in halves]
        accuracies += [plain_accuracy(*task, labels, train, data) for task in tasks]
    return accuracies


def main(source: str, scratch: str) -> None:
    project = Project(Path(scratch), data__source=str(Path(source).resolve()), models=["logreg", "mlp"])
    follow_recipes(project)
    shared = project.prepare()
    ours = project.run(
        *(f"train {model} {color}" for color in ("rgb", "gray") for model in ("logreg", "mlp"))
    )
    summaries = map(read_json, project.folder.glob("data/models/*/summary.json"))
    mine, plain = [variant["test_accuracy"] for summary in summaries for variant in summary["variants"]], []
    theirs = seconds(lambda: plain.extend(plain_study(project)))
    print(f"{shared + ours:.0f} s against {shared + theirs:.0f} s")
    print(f"mean test accuracy {np.mean(mine):.1%} against {np.mean(plain):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
