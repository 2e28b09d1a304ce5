"""A locator frames the sign, a spatial transformer straightens it, and five convolutions read it."""

import torch
from torch import Tensor, nn

from roadsigns.augment.distortions import uniform
from roadsigns.core.device import DEVICE, mixed_precision
from roadsigns.core.planes import as_planes, warp
from roadsigns.models.signnet import layers
from roadsigns.models.signnet.locator import Locator, as_transforms
from roadsigns.training.network import Flatten, Network

INPUT_SIZE, READ_SIZE = 48, 32
FRAME_ZOOM = 0.9  # of the locator's frame, which has a margin
RESTING_ZOOM = 0.85  # the transformer's, before it learns
TRANSFORMER_GAIN = 0.1  # it learns more steadily when its outputs are scaled down
# Added to its output in training, or it would undo the augmentation: more in scale than in shear.
TRANSFORMER_JITTER = ((0.105, 0.049, 0.07), (0.049, 0.105, 0.07))
# Zoom, and shift across and down.
TEST_TIME_CROPS = ((1, 0, 0), (0.9, 0.04, 0.04), (1.1, -0.04, 0.04), (0.9, -0.04, -0.04), (1.1, 0.04, -0.04))


class Reader(nn.Module):
    """From a framed sign to its embedding."""

    at_rest: Tensor

    def __init__(self, color: str, width: int) -> None:
        super().__init__()
        self.contrast = layers.LogContrast(color)
        channels = self.contrast.channels
        self.register_buffer("at_rest", RESTING_ZOOM * torch.eye(2, 3))
        self.jitter = torch.tensor(TRANSFORMER_JITTER, device=DEVICE)
        self.transformer = nn.Sequential(
            nn.Upsample(16, mode="bilinear"),
            layers.stem(channels, 16),
            layers.convolution(16, 32, padding=1, pool=True),
            layers.dense(32 * 4 * 4, 64),
            layers.zeroed_linear(64, 6),
        )
        self.layers = nn.Sequential(
            layers.stem(channels, width),
            layers.convolution(width, 2 * width),
            layers.convolution(2 * width, 2 * width, pool=True),
            layers.convolution(2 * width, 4 * width),
            layers.convolution(4 * width, 4 * width),
            nn.AvgPool2d(2),
            Flatten(),
            nn.Dropout(0.2),
        )

    def forward(self, framed: Tensor) -> Tensor:
        values = self.contrast(framed)
        transforms = self.at_rest + TRANSFORMER_GAIN * self.transformer(values).float().view(-1, 2, 3)
        if self.training:
            transforms = transforms + self.jitter * uniform(len(transforms), 2, 3)
        return self.layers(warp(values, transforms, READ_SIZE))


class Body(nn.Module):
    crops: Tensor

    def __init__(self, locator: Locator, readers: list[nn.Module], crops: int = 1) -> None:
        super().__init__()
        self.locator = locator
        self.readers = nn.ModuleList(readers)
        maps = [[[FRAME_ZOOM * z, 0, x], [0, FRAME_ZOOM * z, y], [0, 0, 1]] for z, x, y in TEST_TIME_CROPS]
        self.register_buffer("crops", torch.tensor(maps[:crops], device=DEVICE))

    def forward(self, images: Tensor) -> Tensor:
        photos = as_planes(images)
        frames = as_transforms(self.locator(photos))
        with mixed_precision(False):
            framed = [warp(photos, frames @ crop, READ_SIZE) for crop in self.crops]
        return torch.cat([torch.stack([read(one) for one in framed]).mean(0) for read in self.readers], 1)


@torch.no_grad()
def ensemble(locator: Locator, members: list[Network], crops: int) -> Network:
    """The mean of the members' logits is one linear layer over their joined embeddings."""
    weight = torch.cat([member.head.weight for member in members], 1) / len(members)
    head = nn.Linear(weight.shape[1], len(weight), device=DEVICE)
    head.weight.copy_(weight)
    head.bias.copy_(torch.stack([member.head.bias for member in members]).mean(0))
    return Network(Body(locator, [member.body.get_submodule("readers.0") for member in members], crops), head)
