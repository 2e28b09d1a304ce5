"""The shape that every model has, and the layers that image networks share."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from roadsigns.core.device import DEVICE
from roadsigns.core.planes import as_planes, in_color, standardised

_PIXELS_AT_ONCE = 1 << 20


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

    mean: Tensor
    scale: Tensor

    def __init__(self, color: str, training_images: Tensor) -> None:
        super().__init__()
        self.color = color
        self.channels = 3 if color == "rgb" else 1
        total = torch.zeros(2, self.channels, dtype=torch.float64)
        for batch in training_images.split(256):
            values = in_color(as_planes(batch.cpu()), color)
            total += torch.stack([values.mean((2, 3)).sum(0), values.square().mean((2, 3)).sum(0)])
        mean, square = total.view(2, 1, -1, 1, 1) / len(training_images)
        self.register_buffer("mean", mean.float())
        self.register_buffer("scale", (square - mean**2).clamp(min=1).rsqrt().float())

    def forward(self, images: Tensor) -> Tensor:
        planes, mean, scale = in_color(as_planes(images), self.color), self.mean, self.scale
        if self.training:  # broadcasting is slow along so few channels, and fast along whole rows
            mean, scale = (torch.empty_like(planes[:1]).copy_(values) for values in (mean, scale))
        return (planes - mean) * scale


class Contrast(nn.Module):
    """As `Pixels`, but each image is standardised by itself, so that exposure does not matter."""

    def __init__(self, color: str) -> None:
        super().__init__()
        self.color = color
        self.channels = 3 if color == "rgb" else 1

    def forward(self, images: Tensor) -> Tensor:
        return standardised(in_color(as_planes(images), self.color), least_variance=1)


class Flatten(nn.Module):
    """In the order that channels-last activations already have, which saves a copy each way."""

    def forward(self, planes: Tensor) -> Tensor:
        return planes.permute(0, 2, 3, 1).flatten(1)


@torch.no_grad()
def infer(network: nn.Module, batches: Iterable[Tensor]) -> Tensor:
    network.eval()
    return torch.cat([network(batch.to(DEVICE)).float() for batch in batches])


def batch_size_for(size: int) -> int:
    """How many images of this side to infer at once. In small batches, threads mostly wait to be woken."""
    return max(8, _PIXELS_AT_ONCE // size**2) if DEVICE.type == "cpu" else 512
