"""The recipes as one would first write them, in eager float32 PyTorch: the baseline for speed."""

import time

import torch
from torch import nn
from torch.nn.functional import cross_entropy


def lenet(classes: int = 43) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(3, 3, 1),
        nn.Conv2d(3, 16, 3), nn.ReLU(),
        nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(2304, 256), nn.ReLU(), nn.Dropout(0.35),
        nn.Linear(256, 128), nn.ReLU(), nn.Dropout(0.35),
        nn.Linear(128, classes),
    )  # fmt: skip


def cnn(classes: int = 20) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(3, 16, 5, padding=2), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(40_000, 256), nn.ReLU(), nn.Dropout(0.5), nn.Linear(256, classes),
    )  # fmt: skip


def lenet_seconds(images: int) -> float:
    return _training_seconds(lenet(), images, 32, 5e-4)


def cnn_seconds(images: int) -> float:
    return _training_seconds(cnn(), images, 200, 1e-3)


def _training_seconds(network: nn.Module, images: int, size: int, lr: float) -> float:
    """Without augmentation or validation, which favours the baseline."""
    inputs, labels = torch.randn(images, 3, size, size), torch.randint(20, (images,))
    optimizer = torch.optim.Adam(network.parameters(), lr)
    start = time.perf_counter()
    for rows in torch.randperm(images).split(32):
        optimizer.zero_grad()
        cross_entropy(network(inputs[rows]), labels[rows]).backward()
        optimizer.step()
    return time.perf_counter() - start
