"""A small network that finds the sign in a loosely framed photo.

It needs no boxes. Training shrinks a sign image into scenery, and asks where the image went.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.training.device import DEVICE, mixed_precision
from roadsigns.training.distortions import centres, occlude, relight, uniform
from roadsigns.training.layers import LogContrast, convolution, dense, stem, zeroed_linear
from roadsigns.training.network import warp

_SMALLEST, _LARGEST = 0.42, 1.25  # the sign image's side, as a share of the photo's
_CLOSE_ENOUGH = 0.15


class Locator(nn.Module):
    """From 48 px photos to frames (N, 4): the log of half the width and height, and the centre."""

    def __init__(self, color: str) -> None:
        super().__init__()
        contrast = LogContrast(color)
        self.layers = nn.Sequential(
            nn.AvgPool2d(2),
            contrast,
            stem(contrast.channels, 16),
            convolution(16, 32, padding=1, pool=True),
            convolution(32, 32, padding=1),
            convolution(32, 32),
            dense(32 * 4 * 4, 48),
            zeroed_linear(48, 4),
        )

    def forward(self, photos: Tensor) -> Tensor:
        frames = self.layers(photos).float()
        # A photo that is framed well enough is left alone, as small corrections only add noise.
        return frames * ((frames.abs().amax(1, keepdim=True) - _CLOSE_ENOUGH) * 10).clamp(0, 1)

    def loss(self, signs: Tensor, scenery: Tensor) -> Tensor:
        with mixed_precision(False):
            photos, frames = staged(signs, scenery)
        return functional.smooth_l1_loss(self.layers(photos).float(), frames, beta=0.05)


def as_views(frames: Tensor) -> Tensor:
    """Frames as affine maps for `warp`."""
    scales = frames[:, :2, None].exp() * torch.eye(2, device=frames.device)
    return torch.cat([scales, frames[:, 2:, None]], 2)


def staged(signs: Tensor, scenery: Tensor) -> tuple[Tensor, Tensor]:
    """Photos with each sign image at a random size and place, and the frames that hold them."""
    count, _, size, _ = scenery.shape
    side = torch.empty(count, 1, device=DEVICE).uniform_(_SMALLEST, _LARGEST)
    half = side * (0.15 * uniform(count, 2)).exp()
    centre = uniform(count, 2) * ((1 - half).clamp(min=0) * 0.8 + 0.05)
    # A quarter stay as they are, since most photos will be framed like the training images.
    frames = torch.cat([half.log(), centre], 1) * (torch.rand(count, 1, device=DEVICE) > 0.25)
    half, centre = frames[:, :2].exp(), frames[:, 2:]
    shrunk = warp(signs, as_views(torch.cat([-frames[:, :2], -centre / half], 1)), size)

    # The seam varies in shape, place and softness, so that it cannot give the frame away.
    distance = ((centres(size) - centre[..., None]) / half[..., None]).abs()
    across, down = distance[:, :1, None, :], distance[:, 1:, :, None]
    roundness, reach, softness, tone = torch.rand(4, count, 1, 1, 1, device=DEVICE)
    radius = torch.lerp(torch.maximum(across, down), torch.hypot(across, down), roundness)
    inside = ((0.9 + 0.1 * roundness + 0.4 * reach**2 - radius) / (0.03 + 0.3 * softness) + 0.8).clamp_(0, 1)
    match = (signs.mean((1, 2, 3), keepdim=True) + 4) / (scenery.mean((1, 2, 3), keepdim=True) + 4)
    photos = torch.lerp(scenery * match ** (2 * tone).clamp(max=1), shrunk, inside)
    return relight(occlude(photos)), frames
