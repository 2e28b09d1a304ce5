"""Images as float tensors (N, C, H, W) in 0..255, for networks and their augmentation."""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from roadsigns.core.device import mixed_precision
from roadsigns.core.images import LUMA


def as_planes(images: Tensor) -> Tensor:
    """From (N, H, W, 3) to float (N, 3, H, W)."""
    return images.float().permute(0, 3, 1, 2)  # in this order, as TensorRT cannot transpose uint8


def in_color(planes: Tensor, color: str) -> Tensor:
    """RGB planes as they are, or mixed into one gray plane."""
    return planes if color == "rgb" else (planes * _luma(planes.device)).sum(1, keepdim=True)


def standardised(planes: Tensor, least_variance: float) -> Tensor:
    """Each image with a mean of 0, and a variance of 1 unless it is nearly flat."""
    mean, scale = mean_and_scale(planes, least_variance)
    return (planes - mean).mul_(scale)


def mean_and_scale(planes: Tensor, least_variance: float) -> tuple[Tensor, Tensor]:
    mean = planes.mean((1, 2, 3), keepdim=True)
    centred = planes - mean
    return mean, ((centred * centred).mean((1, 2, 3), keepdim=True) + least_variance).rsqrt()


def warp(planes: Tensor, transforms: Tensor, size: int, bends: Tensor | None = None) -> Tensor:
    """Resample to `size` a side, through `transforms` (N, 2, 3) as `augment.affine` defines them.

    `bends` (N, 2, size, size) then moves each point on its own.
    """
    with mixed_precision(False):  # bfloat16 would move a point by a fraction of a pixel
        grid = (transforms.float() @ _points(size, planes.device)).view(-1, 2, size, size)
        if bends is not None:
            grid = grid + bends
        return functional.grid_sample(
            planes.float(), grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False
        )


@cache
def _luma(device: torch.device) -> Tensor:
    return torch.from_numpy(np.array(LUMA, np.float32).reshape(1, 3, 1, 1)).to(device)


@cache
def _points(size: int, device: torch.device) -> Tensor:
    centres = (np.arange(size, dtype=np.float32) * 2 + 1) / size - 1
    points = np.stack([np.tile(centres, size), centres.repeat(size), np.ones(size * size, np.float32)])
    return torch.from_numpy(points).to(device)
