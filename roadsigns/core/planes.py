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
    mean = _mean(planes)
    centred = planes - mean
    return mean, (_mean(centred * centred) + least_variance).rsqrt()


def _mean(planes: Tensor) -> Tensor:
    if torch.onnx.is_in_onnx_export():  # OpenCV 4 gets a mean over three axes wrong
        return planes.flatten(1).mean(1).view(-1, 1, 1, 1)
    return planes.mean((1, 2, 3), keepdim=True)


def warp(planes: Tensor, transforms: Tensor, size: int, bends: Tensor | None = None) -> Tensor:
    """Resample to `size` a side, through `transforms` (N, 2, 3) as `augment.affine` defines them.

    `bends` (N, 2, size, size) then moves each point on its own.
    """
    with mixed_precision(False):  # bfloat16 would move a point by a fraction of a pixel
        points = transforms.float() @ _points(size, planes.device)
        if torch.onnx.is_in_onnx_export():
            return _gathered(planes, points).view(-1, int(planes.shape[1]), size, size)
        grid = points.view(-1, 2, size, size)
        if bends is not None:
            grid = grid + bends
        return functional.grid_sample(
            planes.float(), grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False
        )


def _gathered(planes: Tensor, points: Tensor) -> Tensor:
    """What `grid_sample` gives at `points` (N, 2, P), for runtimes that lack it, as OpenCV 4 does."""
    channels, side, count = int(planes.shape[1]), int(planes.shape[2]), int(points.shape[2])
    places = (points * (side / 2) + (side - 1) / 2).clamp(0, side - 1)
    before = places.floor().clamp(0, side - 2)
    past = places - before
    first = before[:, :1] + side * before[:, 1:]
    pixels = planes.reshape(-1, channels, side * side)

    def corner(offset: int) -> Tensor:
        return pixels.gather(2, (first + torch.full((1, channels, count), float(offset))).int())

    def between(start: Tensor, end: Tensor, share: Tensor) -> Tensor:
        return start + (end - start) * share

    upper, lower = (between(corner(row), corner(row + 1), past[:, :1]) for row in (0, side))
    return between(upper, lower, past[:, 1:])


@cache
def _luma(device: torch.device) -> Tensor:
    return torch.from_numpy(np.array(LUMA, np.float32).reshape(1, 3, 1, 1)).to(device)


@cache
def _points(size: int, device: torch.device) -> Tensor:
    centres = (np.arange(size, dtype=np.float32) * 2 + 1) / size - 1
    points = np.stack([np.tile(centres, size), centres.repeat(size), np.ones(size * size, np.float32)])
    return torch.from_numpy(points).to(device)
