"""What each part of `signnet` adds, on validation tracks alone.

python -m benchmarks.ablation SCRATCH_OF_BENCHMARKS_TRAINING

The non-test tracks are dealt into three folds. Two take a turn as the training data, each on one core, and
the other two thirds validate: enough mistakes to count.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from roadsigns.augment import distortions
from roadsigns.augment.corruptions import CORRUPTIONS
from roadsigns.core import device
from roadsigns.core.dataset import LEFT_OUT, TEST, TRAIN, VAL, Dataset
from roadsigns.core.sampling import spread
from roadsigns.core.scores import score
from roadsigns.evaluate.calibration import fit_temperature
from roadsigns.models import signnet
from roadsigns.models.signnet import batches, layers, locator, network
from roadsigns.training.job import Job
from roadsigns.training.network import infer
from roadsigns.training.optimizer import USUAL_MUON

PARAMS = signnet.Params(
    profile="quick", steps=270, lr=None, batch_size=None, width=None, members=None, looks=None
)


def _unchanged(images: torch.Tensor) -> torch.Tensor:
    return images


WITHOUT = {
    "nothing": nullcontext(),
    "pretrained first layers and locator": patch.object(signnet, "load_pretrained", lambda *_, **__: None),
    "the short run's optimiser settings": patch.object(signnet.Profile, "muon", USUAL_MUON),
    "spatial transformer": patch.object(network, "TRANSFORMER_GAIN", 0),
    "transformer jitter": patch.object(network, "TRANSFORMER_JITTER", 0.0),
    "bends": patch.object(distortions, "bends", lambda *_: None),
    "Muon (Adam alone)": patch.object(signnet, "normalised_weights", lambda _: []),
    "the logarithm": patch.object(layers.LogContrast, "logs", lambda _, planes: planes / 64),
    "label smoothing": patch.object(signnet.Profile, "label_smoothing", 0),
    "mirroring": patch.object(batches, "flip_some", lambda _, labels, *__: labels),
    "blur, occlusion and light": patch.multiple(
        distortions, blur=_unchanged, occlude=_unchanged, relight=_unchanged
    ),
    "locator": patch.object(locator, "_CLOSE_ENOUGH", 99),
}


def fold(data: Dataset, number: int) -> Dataset:
    rows = np.array(data.rows)
    rows["part"] = np.where(rows["part"] >= TEST, LEFT_OUT, VAL)
    for label in range(len(data.classes)):
        tracks = np.unique(data.groups[(data.labels == label) & (rows["part"] == VAL)])
        rows["part"][np.isin(data.groups, np.random.default_rng(0).permutation(tracks)[number::3])] = TRAIN
    rows["part"][np.flatnonzero(rows["part"] == VAL)[0]] = TEST  # a job needs some test row
    return replace(data, rows=rows)


def measure(scratch: str, without: str, number: int) -> list[float]:
    torch.set_num_threads(1)
    device.prepare(number)
    data = fold(Dataset.of_photos(Path(scratch, "photos")), number)
    rows, rng = spread(data.val, 600), np.random.default_rng(0)
    with WITHOUT[without]:
        [trained] = signnet.train(Job("signnet", data, "rgb", number, {"flip": "label-aware"}), PARAMS)
        spoiled = {}
        for name, (corrupt, strengths) in CORRUPTIONS.items():
            images = np.stack([corrupt(image, strengths[1], rng) for image in data.images[rows]])
            said = infer(trained.network, torch.from_numpy(images).split(64)).argmax(1).cpu().numpy()
            spoiled[name] = np.mean(said == data.labels[rows])
    logits, labels = trained.logits["val"], data.labels[data.val]
    scores = score(logits / fit_temperature(logits, labels, np.arange(len(labels))), labels)
    return [scores["accuracy"], scores["loss"], spoiled.pop("loose framing"), np.mean([*spoiled.values()])]


def main(scratch: str) -> None:
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for name in WITHOUT:
            folds = list(pool.map(measure, [scratch] * 2, [name] * 2, (1, 2)))
            accuracy, loss, loose, spoiled = np.mean(folds, axis=0)
            print(f"| {name} | {accuracy:.2%} | {loss:.4f} | {loose:.1%} | {spoiled:.1%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
