"""Signs of no class, made from training signs, so that only their content gives them away."""

import numpy as np
import torch
from torch import Tensor

from roadsigns.augment.affine import draw_transforms
from roadsigns.augment.distortions import centres
from roadsigns.core.device import DEVICE
from roadsigns.core.planes import warp

_LEAST_TURN = 50  # degrees
# In an image that spans -1 to 1. A triangle's pictogram lies below the middle.
_SMALLEST_RADIUS, _LARGEST_RADIUS, _MOST_DROP, _SEAM = 0.33, 0.53, 0.1, 0.1


def draw_turns(count: int, rng: np.random.Generator) -> np.ndarray:
    turns = draw_transforms(count, rng, 180 - _LEAST_TURN, zoom=0.15, shear=0.05, shift=0.04)
    turns[..., :2] *= -1  # a half turn more
    return turns


def with_turned_middle(signs: Tensor, turns: Tensor) -> Tensor:
    """The plate stays, and its pictogram lies on its side or upside down."""
    count, _, size, _ = signs.shape
    reach, drop = torch.rand(2, count, 1, 1, 1, device=DEVICE)
    radius = _SMALLEST_RADIUS + (_LARGEST_RADIUS - _SMALLEST_RADIUS) * reach
    distance = torch.hypot(centres(size)[:, None] - _MOST_DROP * drop, centres(size))
    return torch.lerp(signs, warp(signs, turns, size), ((radius - distance) / _SEAM + 0.5).clamp(0, 1))
