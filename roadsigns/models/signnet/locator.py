"""A small network that finds the sign in a loosely framed photo.

It needs no boxes. Training shrinks a sign image into scenery, and asks where the image went.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment.distortions import centres, occlude, relight, uniform
from roadsigns.core.device import DEVICE, mixed_precision
from roadsigns.core.planes import warp
from roadsigns.models.signnet.layers import LogContrast, convolution, dense, stem, zeroed_linear

_SEEN_SIZE = 24
# A photo that is framed this well is left alone, as small corrections only add noise.
_CLOSE_ENOUGH = 0.15
_FADE_IN = 0.1  # past that, the correction grows to its full size over this distance
_HUBER_DELTA = 0.05

_SMALLEST, _LARGEST = 0.42, 1.25  # the sign image's side, as a share of the photo's
_STRETCH = 0.15  # log of the most that a side differs from that
_ROOM_USED, _OVERHANG = 0.8, 0.05  # the centre strays by this share of the free room, and this much more
_UNMOVED_SHARE = 0.25  # most photos will be framed like the training images

# The seam between sign image and scenery, in half sides of the sign image. It varies in shape, place
# and softness, so that it cannot give the frame away.
_SQUARE_SEAM, _ROUND_SEAM = 0.9, 1.0
_FURTHEST_SEAM = 0.4  # beyond those
_SHARPEST, _SOFTEST = 0.03, 0.33
_OPACITY_AT_SEAM = 0.8
_BLACK_LEVEL = 4


class Locator(nn.Module):
    """From photos of `size` to frames (N, 4): the log of half the width and height, and the centre."""

    def __init__(self, color: str, size: int) -> None:
        super().__init__()
        contrast = LogContrast(color)
        self.layers = nn.Sequential(
            nn.AvgPool2d(size // _SEEN_SIZE),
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
        return frames * ((frames.abs().amax(1, keepdim=True) - _CLOSE_ENOUGH) / _FADE_IN).clamp(0, 1)

    def loss(self, signs: Tensor, scenery: Tensor) -> Tensor:
        with mixed_precision(False):
            photos, frames = staged(signs, scenery)
        return functional.smooth_l1_loss(self.layers(photos).float(), frames, beta=_HUBER_DELTA)


def as_transforms(frames: Tensor) -> Tensor:
    """Frames as `warp` takes them."""
    scales = frames[:, :2].exp().view(-1, 2, 1) * torch.eye(2, device=frames.device)
    return torch.cat([scales, frames[:, 2:].reshape(-1, 2, 1)], 2)


def staged(signs: Tensor, scenery: Tensor) -> tuple[Tensor, Tensor]:
    """Photos with each sign image at a random size and place, and the frames that hold them."""
    count, _, size, _ = scenery.shape
    side = torch.empty(count, 1, device=DEVICE).uniform_(_SMALLEST, _LARGEST)
    half = side * (_STRETCH * uniform(count, 2)).exp()
    centre = uniform(count, 2) * ((1 - half).clamp(min=0) * _ROOM_USED + _OVERHANG)
    frames = torch.cat([half.log(), centre], 1) * (torch.rand(count, 1, device=DEVICE) > _UNMOVED_SHARE)
    half, centre = frames[:, :2].exp(), frames[:, 2:]
    shrunk = warp(signs, as_transforms(torch.cat([-frames[:, :2], -centre / half], 1)), size)

    # Half the scenes are lit like their sign, and the others partly.
    likeness = (2 * torch.rand(count, 1, 1, 1, device=DEVICE)).clamp(max=1)
    sign_light, scene_light = (
        planes.mean((1, 2, 3), keepdim=True) + _BLACK_LEVEL for planes in (signs, scenery)
    )
    photos = torch.lerp(
        scenery * (sign_light / scene_light) ** likeness, shrunk, _opacity(half, centre, size)
    )
    return relight(occlude(photos)), frames


def _opacity(half: Tensor, centre: Tensor, size: int) -> Tensor:
    """1 inside each frame, falling to 0 across a random seam."""
    distance = ((centres(size) - centre[..., None]) / half[..., None]).abs()
    across, down = distance[:, :1, None, :], distance[:, 1:, :, None]
    roundness, reach, softness = torch.rand(3, len(half), 1, 1, 1, device=DEVICE)
    radius = torch.lerp(torch.maximum(across, down), torch.hypot(across, down), roundness)
    seam = _SQUARE_SEAM + (_ROUND_SEAM - _SQUARE_SEAM) * roundness + _FURTHEST_SEAM * reach**2
    width = _SHARPEST + (_SOFTEST - _SHARPEST) * softness
    return ((seam - radius) / width + _OPACITY_AT_SEAM).clamp_(0, 1)
