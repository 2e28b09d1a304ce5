"""Whole-batch augmentation of planes, on the training device.

The draws come from torch's generator, which the training loop seeds. Lengths are in an image that
spans -1 to 1, and changes of light are natural logs of a factor.
"""

import torch
from torch import Tensor

from roadsigns.core.device import DEVICE

_BEND_KNOTS = 5  # a side
_LARGEST_BEND = 0.1
_LEAST_BLUR, _MOST_BLUR = 0.003, 0.093  # standard deviations; mild ones are drawn most often

_OCCLUDED_SHARE = 0.3
_OCCLUDER_REACH = 0.7  # of its centre from the image's, which keeps it on the sign
_LARGEST_OCCLUDER = 0.4  # half its side
_LEAST_OPACITY = 0.3

_COLOR_CAST = 0.1
_SATURATION_CHANGE = 0.3
_GRAY_SHARE = 0.05
_EXPOSURE = 0.4
_GLARE_SHARE, _MOST_GLARE = 0.08, 1.6
_SHADOW_SHARPNESS = 10


def uniform(*shape: int) -> Tensor:
    """Between -1 and 1."""
    return torch.empty(shape, device=DEVICE).uniform_(-1, 1)


def _chance(count: int, probability: float) -> Tensor:
    return torch.rand(count, 1, 1, 1, device=DEVICE) < probability


def centres(size: int) -> Tensor:
    """The pixel centres of one axis."""
    return (torch.arange(size, device=DEVICE) * 2 + 1) / size - 1


def bends(count: int, size: int) -> Tensor:
    """Smooth displacements for `warp`: no two makers draw a pictogram quite alike."""
    strength = _LARGEST_BEND * torch.rand(count, 1, 1, 1, device=DEVICE)
    knots = strength * uniform(count, 2, _BEND_KNOTS, _BEND_KNOTS)
    places = (centres(size)[:, None] + 1) / 2 * (_BEND_KNOTS - 1)
    interpolation = (1 - (places - torch.arange(_BEND_KNOTS, device=DEVICE)).abs()).clamp_(min=0)
    return interpolation @ knots @ interpolation.T


def blur(planes: Tensor) -> Tensor:
    """A Gaussian with its own width along each axis: distance, poor focus and motion."""
    count, _, size, _ = planes.shape
    widths = torch.rand(count, 2, 1, 1, device=DEVICE) ** 2 * (_MOST_BLUR - _LEAST_BLUR) + _LEAST_BLUR
    axis = centres(size)
    exponents = (axis[:, None] - axis) ** 2 / (-2 * widths**2)
    filters = exponents.clamp_(min=-30).softmax(-1)  # smaller weights would be slow denormals
    return filters[:, :1] @ planes @ filters[:, 1:].transpose(2, 3)


def occlude(planes: Tensor) -> Tensor:
    """A plain rectangle on some images, opaque like a sticker or faint like a watermark."""
    count, _, size, _ = planes.shape
    x, y, tone = uniform(3, count, 1, 1, 1)
    width, height, opacity = torch.rand(3, count, 1, 1, 1, device=DEVICE)
    axis = centres(size)
    across = (axis - _OCCLUDER_REACH * x).abs() < _LARGEST_OCCLUDER * width
    down = (axis[:, None] - _OCCLUDER_REACH * y).abs() < _LARGEST_OCCLUDER * height
    opacity = (_LEAST_OPACITY + 2 * opacity).clamp(max=1) * _chance(count, _OCCLUDED_SHARE)
    return torch.lerp(planes, planes.mean((2, 3), keepdim=True) * tone.exp(), across * (down * opacity))


def relight(planes: Tensor) -> Tensor:
    """Exposure, colour cast, saturation and a shadow's edge; now and then no colour at all."""
    count, _, size, _ = planes.shape
    saturation = (1 + _SATURATION_CHANGE * uniform(count, 1, 1, 1)) * _chance(count, 1 - _GRAY_SHARE)
    planes = planes * (_COLOR_CAST * uniform(count, 3, 1, 1)).exp()
    planes = torch.lerp(planes.mean(1, keepdim=True), planes, saturation)
    across, down, offset, depth, exposure, glare = uniform(6, count, 1, 1, 1)
    axis = centres(size)
    past_edge = _SHADOW_SHARPNESS * (across * axis + offset / 2) + _SHADOW_SHARPNESS * down * axis[:, None]
    shadow = torch.tanh(past_edge) * depth**3  # cubed, as most shadows are faint
    exposure = _EXPOSURE * exposure + _chance(count, _GLARE_SHARE) * _MOST_GLARE * (glare + 1) / 2
    return planes.mul_(shadow.add_(exposure).exp_()).clamp_(0, 255)


def weather(planes: Tensor) -> Tensor:
    """All that happens to a sign's light on its way into a photo."""
    return relight(occlude(blur(planes)))
