"""The network that takes a close look at each place that the scout points to.

Nearly all of a photo is easy, and the scout spends its training on that. The judge sees only hard cases,
each at one size, and so learns far more about them per second.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.augment import distortions
from roadsigns.core.device import mixed_precision
from roadsigns.core.planes import as_planes, standardised, warp
from roadsigns.finder.layers import convolution, false_alarm_loss, in_logs
from roadsigns.predict.close_look import SURROUNDINGS, VIEW_SIZE

_ZOOM, _SHIFT, _SLANT = 0.13, 0.1, 0.08  # of the views in training, in an image that spans -1 to 1
_BOX_WEIGHT = 2


class Judge(nn.Module):
    """From views (N, S, S, 3) to the verdicts that `predict.close_look` reads."""

    usual_box: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual_box", torch.tensor([-1, -1, 1, 1]) / SURROUNDINGS)
        self.layers = nn.Sequential(
            convolution(3, 16, 2, stride=2),
            convolution(16, 32, stride=2),
            convolution(32, 32),
            convolution(32, 64, stride=2),
            nn.Flatten(),
            nn.Linear(64 * (VIEW_SIZE // 8) ** 2, 64, bias=False),
            nn.BatchNorm1d(64),
            nn.ReLU(True),
            nn.Linear(64, 5),
        )

    def raw(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds of a sign (N, 1), and its box in a view that spans -1 to 1."""
        values = standardised(in_logs(planes), least_variance=0.01)
        outputs = self.layers(values.contiguous(memory_format=torch.channels_last)).float()
        return outputs[:, :1], self.usual_box + _SHIFT * outputs[:, 1:]

    def forward(self, views: Tensor) -> Tensor:
        log_odds, boxes = self.raw(as_planes(views))
        return torch.cat([log_odds.sigmoid(), (boxes + 1) / 2], 1)

    def loss(self, views: Tensor, boxes: Tensor, is_sign: Tensor) -> Tensor:
        """`views` show a little more than the judge sees, and are distorted in training."""
        with mixed_precision(False):
            planes, boxes = _distorted(as_planes(views), boxes, strength=float(self.training))
        log_odds, said = self.raw(planes)
        of_sign = _BOX_WEIGHT * (said - boxes).abs().sum(1, keepdim=True) - functional.logsigmoid(log_odds)
        return torch.where(is_sign[:, None], of_sign, false_alarm_loss(log_odds)).mean()


def _distorted(planes: Tensor, boxes: Tensor, strength: float) -> tuple[Tensor, Tensor]:
    count = len(planes)
    zoom, shift, slant, flip = strength * distortions.uniform(4, count, 2)
    scales = VIEW_SIZE / planes.shape[2] * (_ZOOM * zoom).exp()
    scales[:, 0] *= 1 - 2 * (flip[:, 0] < 0).float()
    linear = torch.diag_embed(scales) + torch.diag_embed(_SLANT * slant).flip(2)
    seen = warp(planes, torch.cat([linear, _SHIFT * shift[..., None]], 2), VIEW_SIZE)
    corners = (boxes.view(count, 2, 2) - _SHIFT * shift[:, None]) / scales[:, None]
    return distortions.relight(seen) if strength else seen, torch.cat([corners.amin(1), corners.amax(1)], 1)
