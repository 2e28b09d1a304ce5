"""What each part of `signnet` adds, on validation tracks alone.

python -m benchmarks.ablation SCRATCH_OF_BENCHMARKS_TRAINING

The non-test tracks are dealt into three folds. Two of them take a turn as validation data, for short runs.
"""

import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from roadsigns.calibration import fit_temperature
from roadsigns.core.dataset import LEFT_OUT, TEST, TRAIN, VAL, Dataset, spread
from roadsigns.core.scores import score
from roadsigns.models import signnet
from roadsigns.shipping.corruptions import CORRUPTIONS
from roadsigns.training import device, distortions, layers, locator
from roadsigns.training.job import Job
from roadsigns.training.network import infer

PARAMS = signnet.Params(
    profile="quick", steps=300, lr=None, batch_size=None, width=None, members=None, looks=None
)


def _unchanged(images: torch.Tensor) -> torch.Tensor:
    return images


def _unstraightened(reader: signnet.Reader, framed: torch.Tensor) -> torch.Tensor:
    values = reader.contrast(framed)
    views = reader.resting_view + 0 * reader.transformer(values).float().view(-1, 2, 3)
    return reader.layers(signnet.warp(values, views, signnet.READ_SIZE))


WITHOUT = {
    "nothing": nullcontext(),
    "spatial transformer": patch.object(signnet.Reader, "forward", _unstraightened),
    "Muon (Adam alone)": patch.object(layers, "normalised_weights", lambda _: []),
    "log contrast": patch.object(layers.LogContrast, "forward", lambda _, planes: planes / 64 - 1.5),
    "label smoothing": patch.object(signnet, "LABEL_SMOOTHING", 0),
    "mirroring": patch.object(signnet, "draw_flips", lambda labels, *_: (labels < 0, labels)),
    "blur, occlusion and light": patch.multiple(
        distortions, blur=_unchanged, occlude=_unchanged, relight=_unchanged
    ),
    "locator": patch.object(locator, "_CLOSE_ENOUGH", 99),
}


def fold(data: Dataset, number: int) -> Dataset:
    rows = np.array(data.rows)
    rows["part"] = np.where(rows["part"] >= TEST, LEFT_OUT, TRAIN)
    for label in range(len(data.classes)):
        tracks = np.unique(data.groups[(data.labels == label) & (rows["part"] == TRAIN)])
        rows["part"][np.isin(data.groups, np.random.default_rng(0).permutation(tracks)[number::3])] = VAL
    rows["part"][np.flatnonzero(rows["part"] == VAL)[0]] = TEST  # a job needs some test row
    return replace(data, rows=rows)


def measure(data: Dataset, mirror: Path, seed: int) -> list[float]:
    device.prepare(seed)
    [trained] = signnet.train(Job("signnet", data, "rgb", seed, mirror, mirror), PARAMS)
    logits, labels = trained.logits["val"], data.labels[data.val]
    scores = score(logits / fit_temperature(logits, labels), labels)
    rows, rng = spread(data.val, 1000), np.random.default_rng(0)
    loose = np.stack([CORRUPTIONS["loose framing"][0](image, 0.3, rng) for image in data.images[rows]])
    said = infer(trained.network, torch.from_numpy(loose).split(64)).argmax(1).cpu().numpy()
    return [scores["accuracy"], scores["loss"], np.mean(said == data.labels[rows])]


def main(scratch: str) -> None:
    data, mirror = Dataset.load(Path(scratch)), Path(scratch, "data/augment/models/signnet")
    for name, change in WITHOUT.items():
        with change:
            accuracy, loss, loose = np.mean([measure(fold(data, at), mirror, at) for at in (1, 2)], axis=0)
        print(f"| {name} | {accuracy:.2%} | {loss:.4f} | {loose:.1%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
