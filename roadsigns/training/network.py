"""The shape that every model has, and the tensor operations that image networks share."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.core.images import LUMA
from roadsigns.training.device import DEVICE, mixed_precision


class Network(nn.Module):
    """An embedding and a linear head. Images come in as uint8 (N, H, W, 3), features as floats."""

    def __init__(self, body: nn.Module, head: nn.Linear) -> None:
        super().__init__()
        self.body = body
        self.head = head

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.body(inputs))


class Pixels(nn.Module):
    """From (N, H, W, 3) in 0..255 to standardised (N, 3 or 1, H, W)."""

    mix: Tensor
    mean: Tensor
    scale: Tensor

    def __init__(self, color: str, training_images: Tensor) -> None:
        super().__init__()
        self.channels = 3 if color == "rgb" else 1
        self.register_buffer("mix", torch.tensor(LUMA).view(1, 3, 1, 1))
        total = torch.zeros(2, self.channels, dtype=torch.float64)
        for batch in training_images.split(256):
            values = self._in_color(batch.cpu())
            total += torch.stack([values.mean((2, 3)).sum(0), values.square().mean((2, 3)).sum(0)])
        mean, square = total.view(2, 1, -1, 1, 1) / len(training_images)
        self.register_buffer("mean", mean.float())
        self.register_buffer("scale", (square - mean**2).clamp(min=1).rsqrt().float())

    def forward(self, images: Tensor) -> Tensor:
        return (self._in_color(images) - self.mean) * self.scale

    def _in_color(self, images: Tensor) -> Tensor:
        values = as_planes(images)
        return values if self.channels == 3 else (values * self.mix).sum(1, keepdim=True)


class Flatten(nn.Module):
    """In the order that channels-last activations already have, which saves a copy each way."""

    def forward(self, planes: Tensor) -> Tensor:
        return planes.permute(0, 2, 3, 1).flatten(1)


def on_device(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)


def as_planes(images: Tensor) -> Tensor:
    """From (N, H, W, 3) to float (N, 3, H, W)."""
    return images.permute(0, 3, 1, 2).float()


def warp(planes: Tensor, views: Tensor, size: int, bends: Tensor | None = None) -> Tensor:
    """Resample (N, C, H, W) to `size` a side. `views` (N, 2, 3) are those of `augment.Changes`.

    `bends` (N, 2, size, size) then moves each point on its own.
    """
    with mixed_precision(False):  # bfloat16 would move a point by a fraction of a pixel
        grid = (views.float() @ _points(size, planes.device)).view(-1, 2, size, size)
        if bends is not None:
            grid = grid + bends
        return functional.grid_sample(
            planes.float(), grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False
        )


@cache
def _points(size: int, device: torch.device) -> Tensor:
    centres = (np.arange(size, dtype=np.float32) * 2 + 1) / size - 1
    points = np.stack([np.tile(centres, size), centres.repeat(size), np.ones(size * size, np.float32)])
    return torch.from_numpy(points).to(device)


@torch.no_grad()
def infer(network: nn.Module, batches: Iterable[Tensor]) -> Tensor:
    network.eval()
    return torch.cat([network(batch.to(DEVICE)).float() for batch in batches])


def batch_size_for(size: int) -> int:
    """How many images of this side to infer at once, so that activations stay in the CPU's cache."""
    return max(8, (1 << 17) // size**2) if DEVICE.type == "cpu" else 512
