"""Whole-batch augmentation on the training device. Images are float (N, 3, S, S) in 0..255.

The draws come from torch's generator, which the training loop seeds.
"""

import math

import torch
from torch import Tensor

from roadsigns.training.device import DEVICE


def uniform(*shape: int) -> Tensor:
    """Between -1 and 1."""
    return torch.empty(shape, device=DEVICE).uniform_(-1, 1)


def _chance(count: int, probability: float) -> Tensor:
    return torch.rand(count, 1, 1, 1, device=DEVICE) < probability


def centres(size: int) -> Tensor:
    """The pixel centres of one axis, which spans -1 to 1."""
    return (torch.arange(size, device=DEVICE) * 2 + 1) / size - 1


def random_views(count: int, degrees: float, zoom: float, shear: float, shift: float) -> Tensor:
    """Affine maps (N, 2, 3) for `warp`."""
    angles = uniform(count) * math.radians(degrees)
    turns = torch.stack([angles.cos(), -angles.sin(), angles.sin(), angles.cos()], 1).view(-1, 2, 2)
    linear = turns * (uniform(count, 1, 1) * zoom).exp() + uniform(count, 2, 2) * shear
    return torch.cat([linear, uniform(count, 2, 1) * shift], 2)


def wobble(count: int) -> Tensor:
    """Small changes (N, 2, 3) to add to views: more in scale than in shear."""
    return 0.07 * uniform(count, 2, 3) * torch.tensor([[1.5, 0.7, 1], [0.7, 1.5, 1]], device=DEVICE)


def bends(count: int, size: int) -> Tensor:
    """Smooth displacements for `warp`: no two makers draw a pictogram quite alike."""
    knots = 0.1 * uniform(count, 2, 5, 5) * torch.rand(count, 1, 1, 1, device=DEVICE)
    weights = (1 - (2 * centres(size)[:, None] + 2 - torch.arange(5, device=DEVICE)).abs()).clamp_(min=0)
    return weights @ knots @ weights.T


def blur(images: Tensor) -> Tensor:
    """A Gaussian with its own width along each axis: distance, poor focus and motion."""
    count, _, size, _ = images.shape
    widths = torch.rand(count, 2, 1, 1, device=DEVICE) ** 2 * 0.09 + 0.003
    axis = centres(size)
    kernels = ((axis[:, None] - axis) ** 2 / (-2 * widths**2)).clamp_(min=-30).softmax(-1)
    return kernels[:, :1] @ images @ kernels[:, 1:].transpose(2, 3)


def occlude(images: Tensor) -> Tensor:
    """A plain rectangle on some images, opaque like a sticker or faint like a watermark."""
    count, _, size, _ = images.shape
    x, y, width, height, tone, opacity = uniform(6, count, 1, 1, 1)
    axis = centres(size)
    across = ((axis - 0.7 * x).abs() < 0.2 * (width + 1)) * _chance(count, 0.3)
    down = ((axis[:, None] - 0.7 * y).abs() < 0.2 * (height + 1)) * (opacity + 1.3).clamp(max=1)
    return torch.lerp(images, images.mean((2, 3), keepdim=True) * tone.exp(), across * down)


def relight(images: Tensor) -> Tensor:
    """Exposure, colour cast, saturation and a shadow's edge; now and then no colour at all."""
    count, _, size, _ = images.shape
    saturation = (1 + 0.3 * uniform(count, 1, 1, 1)) * _chance(count, 0.95)
    images = images * (0.1 * uniform(count, 3, 1, 1)).exp()
    images = torch.lerp(images.mean(1, keepdim=True), images, saturation)
    across, down, offset, depth, exposure, glare = uniform(6, count, 1, 1, 1)
    axis = centres(size)
    shadow = torch.tanh(10 * (across * axis + 0.5 * offset) + 10 * down * axis[:, None]) * depth**3
    exposure = 0.4 * exposure + _chance(count, 0.08) * (glare + 1) * 0.8
    return images.mul_(shadow.add_(exposure).exp_()).clamp_(0, 255)
