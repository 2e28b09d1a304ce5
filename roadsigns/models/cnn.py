"""Recipe A's small CNN, at the data's own image size, augmented on the fly."""

from dataclasses import replace

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment import draw_jitter
from roadsigns.core.params import Fraction, Needs, Probability
from roadsigns.training.device import DEVICE
from roadsigns.training.job import Job, Trained
from roadsigns.training.loop import fit
from roadsigns.training.network import Flatten, Network, Pixels, as_planes, on_device, warp
from roadsigns.training.optimizer import Optimizer
from roadsigns.training.schedule import EarlyStopping, shuffled_batch


class Params(EarlyStopping):
    dropout: Probability
    lr_patience: PositiveInt
    lr_drop: Fraction
    min_lr: PositiveFloat

    def needs(self) -> Needs:
        return Needs("live")


def build(pixels: Pixels, size: int, classes: int, dropout: float) -> Network:
    def block(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
        # Batch norm cancels a bias. ReLU after pooling gives the same values for a quarter of the work.
        convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
        return [convolution, nn.BatchNorm2d(outputs), nn.MaxPool2d(2), nn.ReLU(inplace=True)]

    body = nn.Sequential(
        pixels,
        *block(pixels.channels, 16, 5),
        *block(16, 32, 3),
        *block(32, 64, 3),
        Flatten(),
        nn.Linear(64 * (size // 8) ** 2, 256),
        nn.ReLU(),
        nn.Dropout(dropout),
    )
    return Network(body, nn.Linear(256, classes))


def train(job: Job, params: Params) -> list[Trained]:
    data, jitter = job.data, job.augmentation
    images, labels = job.images(data.train, data.size), data.labels[data.train]
    network = build(Pixels(job.color, images), data.size, len(data.classes), params.dropout)
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(step: int) -> Tensor:
        rows = shuffled_batch(step, len(images), params.batch_size, job.seed)
        changes = draw_jitter(labels[rows], np.random.default_rng([job.seed, step, 0]), **jitter)
        planes = warp(as_planes(images[on_device(rows)]), on_device(changes.views), data.size)
        planes.mul_(on_device(changes.gains).float().view(-1, 1, 1, 1)).clamp_(max=255)
        logits = network(planes.permute(0, 2, 3, 1))
        return functional.cross_entropy(logits, on_device(changes.labels))

    schedule = replace(
        params.schedule(len(images)),
        drop_after=params.lr_patience,
        drop=params.lr_drop,
        lowest_factor=min(params.min_lr / params.lr, 1),
    )
    optimizer = Optimizer(network, params.lr)
    history = fit(network, job.task(loss, data.size), optimizer, schedule, job.checkpoints)
    return [job.result(network, data.size, history)]
