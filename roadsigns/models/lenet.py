"""Recipe B's widened LeNet, at 32 px, on classes filled up to the largest."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment import LENET_SIZE
from roadsigns.core.params import Needs, Probability
from roadsigns.core.store import read_array
from roadsigns.training.device import DEVICE
from roadsigns.training.job import Job, Trained
from roadsigns.training.loop import fit
from roadsigns.training.network import Flatten, Network, Pixels, on_device
from roadsigns.training.optimizer import Optimizer
from roadsigns.training.schedule import EarlyStopping, shuffled_batch


class Params(EarlyStopping):
    dropout: Probability

    def needs(self) -> Needs:
        return Needs("balanced")


def build(pixels: Pixels, classes: int, dropout: float) -> Network:
    body = nn.Sequential(
        pixels,
        nn.Conv2d(pixels.channels, 3, 1),
        nn.Conv2d(3, 16, 3),
        nn.ReLU(inplace=True),
        nn.Conv2d(16, 32, 3),
        nn.MaxPool2d(2),  # before ReLU: the same values for a quarter of the work
        nn.ReLU(inplace=True),
        nn.Conv2d(32, 64, 3),
        nn.MaxPool2d(2),
        nn.ReLU(inplace=True),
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
    data = job.data
    images = job.images(data.train, LENET_SIZE)
    network = build(Pixels(job.color, images), len(data.classes), params.dropout)
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    images = torch.cat([images, on_device(np.load(job.augmented / "images.npy"))])
    copied = read_array(job.augmented / "labels.npy")
    labels = on_device(np.concatenate([data.labels[data.train], copied]))

    def loss(step: int) -> Tensor:
        rows = on_device(shuffled_batch(step, len(images), params.batch_size, job.seed))
        return functional.cross_entropy(network(images.index_select(0, rows)), labels[rows])

    optimizer, schedule = Optimizer(network, params.lr), params.schedule(len(images))
    history = fit(network, job.task(loss, LENET_SIZE), optimizer, schedule, job.checkpoints)
    return [job.result(network, LENET_SIZE, history)]
