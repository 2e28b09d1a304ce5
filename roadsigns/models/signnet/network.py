"""A locator frames the sign, a spatial transformer straightens it, and a few convolutions read it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment.distortions import uniform
from roadsigns.core.device import DEVICE, mixed_precision
from roadsigns.core.planes import as_planes, mean_and_scale, warp
from roadsigns.models.signnet import layers
from roadsigns.models.signnet.locator import Locator, as_transforms
from roadsigns.training.network import Flatten, Network

SMALL_SIZE, LARGE_SIZE = 32, 48  # of a framed sign
FRAME_ZOOM = 0.9  # of the locator's frame, which has a margin
# Of the full reader and of the light one, which has fewer pixels to spend on the plate's rim.
_RESTING_ZOOM = (0.85, 0.75)  # the transformer's, before it learns
_DROPOUT = (0.2, 0.3)
TRANSFORMER_GAIN = 0.1  # it learns more steadily when its outputs are scaled down
# Added to its output in training, or it would undo the augmentation: more in scale than in shear.
TRANSFORMER_JITTER = ((0.105, 0.049, 0.07), (0.049, 0.105, 0.07))
# Zoom, and shift across and down.
TEST_TIME_CROPS = ((1, 0, 0), (0.9, 0.04, 0.04), (1.1, -0.04, 0.04), (0.9, -0.04, -0.04), (1.1, 0.04, -0.04))
_GLANCE_SIZE = 16  # at which the transformer sees the frame
_TRIMMED = 4  # pixels of the frame's side that a light reader does without


def input_size(frame_size: int) -> int:
    """With room for a loosely framed sign to be read in full detail."""
    return frame_size * 3 // 2


class Reader(nn.Module):
    """From a framed sign to its embedding. A `light` one has under half the multiply-adds."""

    at_rest: Tensor

    def __init__(self, color: str, width: int, size: int, light: bool) -> None:
        super().__init__()
        self.size, self.embedding = (size - _TRIMMED, 6 * width) if light else (size, 4 * width)
        self.contrast = layers.LogContrast(color)
        channels = self.contrast.channels
        self.register_buffer("at_rest", _RESTING_ZOOM[light] * torch.eye(2, 3))
        self.jitter = torch.tensor(TRANSFORMER_JITTER, device=DEVICE)
        self.transformer = nn.Sequential(
            layers.stem(channels, 16),
            layers.convolution(16, 32, padding=1, pool=True),
            layers.dense(32 * 4 * 4, 64),
            layers.zeroed_linear(64, 6),
        )
        halving = nn.MaxPool2d(2) if size == LARGE_SIZE else nn.Identity()  # so that both sizes end at 2x2
        self.layers = nn.Sequential(
            layers.stem(channels, width),
            layers.convolution(width, 2 * width, pool=light),
            *([] if light else [layers.convolution(2 * width, 2 * width, pool=True)]),
            layers.convolution(2 * width, 4 * width).append(halving),
            layers.convolution(4 * width, self.embedding),
            nn.AvgPool2d(2),
            Flatten(),
            nn.Dropout(_DROPOUT[light]),
        )

    def forward(self, framed: Tensor) -> Tensor:
        values = self.contrast(framed)
        transforms = self._straightening(functional.interpolate(values, _GLANCE_SIZE, mode="bilinear"))
        if self.training:
            transforms = transforms + self.jitter * uniform(len(transforms), 2, 3)
        return self.layers(warp(values, transforms, self.size))

    def in_photos(self, photos: Tensor, halved: Tensor, frames: Tensor) -> Tensor:
        """As `forward` on what the `frames` show, but it resamples each photo only once."""
        glance = self.contrast.logs(warp(halved, frames, _GLANCE_SIZE))
        mean, scale = mean_and_scale(glance, layers.LEAST_VARIANCE)
        straightening = self._straightening((glance - mean) * scale)
        with mixed_precision(False):
            transforms = frames[..., :2] @ straightening + frames * torch.eye(3, device=frames.device)[2:]
        return self.layers((self.contrast.logs(warp(photos, transforms, self.size)) - mean) * scale)

    def _straightening(self, glance: Tensor) -> Tensor:
        return self.at_rest + TRANSFORMER_GAIN * self.transformer(glance).float().view(-1, 2, 3)


class Body(nn.Module):
    def __init__(self, locator: Locator, readers: list[Reader], crops: int = 1) -> None:
        super().__init__()
        self.locator = locator
        self.readers: Any = nn.ModuleList(readers)
        maps = [[[FRAME_ZOOM * z, 0, x], [0, FRAME_ZOOM * z, y], [0, 0, 1]] for z, x, y in TEST_TIME_CROPS]
        self._crops = maps[:crops]

    def forward(self, images: Tensor) -> Tensor:
        photos = as_planes(images)
        halved, located = functional.avg_pool2d(photos, 2), as_transforms(self.locator(photos))
        with mixed_precision(False):
            frames = [located @ torch.tensor(crop, device=images.device) for crop in self._crops]
        looks = ([reader.in_photos(photos, halved, frame) for frame in frames] for reader in self.readers)
        return torch.cat([sum(others, first) / len(frames) for first, *others in looks], 1)


@torch.no_grad()
def ensemble(members: list[Network], crops: int) -> Network:
    """The mean of the members' logits is one linear layer over their joined embeddings."""
    weight = torch.cat([member.head.weight for member in members], 1) / len(members)
    head = nn.Linear(weight.shape[1], len(weight), device=DEVICE)
    head.weight.copy_(weight)
    head.bias.copy_(torch.stack([member.head.bias for member in members]).mean(0))
    bodies: list[Any] = [member.body for member in members]
    return Network(Body(bodies[0].locator, [body.readers[0] for body in bodies], crops), head)
