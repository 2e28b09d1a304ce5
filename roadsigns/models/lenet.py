"""Recipe B's widened LeNet, at 32 px."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment.copies import BALANCING_KEYS, balancing_copies
from roadsigns.core.device import on_device
from roadsigns.core.params import Needs, Probability
from roadsigns.training.image_training import (
    Batches,
    ImageParams,
    distorted_batches,
    fit_images,
    shuffled_batches,
)
from roadsigns.training.job import Job, Trained
from roadsigns.training.network import Contrast, Flatten, Network, Pixels
from roadsigns.training.pooled import Pooled

SIZE = 32


class Params(ImageParams):
    dropout: Probability

    def needs(self) -> Needs:
        return super().needs() if self.is_tuned else Needs(augment=BALANCING_KEYS)


class _Mixed(nn.Sequential):
    """A 1x1 convolution and an unpadded one. They train as one, which spares the pixels a gradient."""

    def forward(self, planes: Tensor) -> Tensor:
        if not self.training:
            return super().forward(planes)
        mixing: Any = self[0]
        layer: Any = self[1]
        weight = torch.einsum("omyx,mi->oiyx", layer.weight, mixing.weight[..., 0, 0])
        bias = layer.bias + layer.weight.sum((2, 3)) @ mixing.bias
        return functional.conv2d(planes, weight).add_(bias[:, None, None])  # oneDNN's bias gradient is slow


def build(pixels: Pixels | Contrast, classes: int, dropout: float) -> Network:
    body = nn.Sequential(
        pixels,
        _Mixed(nn.Conv2d(pixels.channels, 3, 1), nn.Conv2d(3, 16, 3)),
        nn.ReLU(inplace=True),
        Pooled(nn.Conv2d(16, 32, 3), nn.ReLU()),  # ReLU last: the same values for a quarter of the work
        Pooled(nn.Conv2d(32, 64, 3), nn.ReLU()),
        Flatten(),
        nn.Linear(64 * 6 * 6, 256),
        nn.ReLU(),
        nn.Dropout(dropout),
        nn.Linear(256, 128),
        nn.ReLU(),
        nn.Dropout(dropout),
    )
    return Network(body, nn.Linear(128, classes))


def train(job: Job, params: Params) -> list[Trained]:
    images = job.images(job.data.train, SIZE)
    pixels = Contrast(job.color) if params.is_tuned else Pixels(job.color, images)
    network = build(pixels, len(job.data.classes), params.dropout)
    batches = (distorted_batches if params.is_tuned else _balanced_batches)(job, images, params.batch_size)
    return [
        fit_images(job, network, SIZE, batches, params, muon=params.is_tuned, short_refit=params.is_tuned)
    ]


def _balanced_batches(job: Job, images: Tensor, batch_size: int) -> Batches:
    """The recipe's augmentation: copies, made once, that fill every class up to the largest."""
    copies = balancing_copies(job.data, job.augment, job.seed)
    labels = np.concatenate([job.data.labels[job.data.train], copies.labels])
    return shuffled_batches(job, torch.cat([images, on_device(copies.images(SIZE))]), labels, batch_size)
