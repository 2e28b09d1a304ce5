"""What the scout and the judge share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_BLACK_LEVEL, _MIDDLE_GRAY = 6, 4.3
_UNLABELLED = 0.02


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(True))


def in_logs(planes: Tensor) -> Tensor:
    """So that a sign in deep shade has the same contrast as one in the sun."""
    return (planes + _BLACK_LEVEL).log() - _MIDDLE_GRAY


def convolved_logs(rows: Tensor, layer: nn.Conv2d) -> Tensor:
    """As an unpadded `layer` on `in_logs`, for photos as `as_rows` gives them. The middle gray is a bias."""
    size = layer.kernel_size[0]
    weight = layer.weight.permute(0, 2, 3, 1).reshape(-1, 1, size, 3 * size)
    bias = torch.tensor((-_MIDDLE_GRAY * layer.weight.sum((1, 2, 3))).tolist())
    logs = (rows.float() + _BLACK_LEVEL).log()
    # Padded and cut again, as OpenCV 4 loads a free width as 0, which must still fill one window.
    return functional.conv2d(logs, weight, bias, (size, 3 * size), (0, 3 * size))[..., 1:-1]


def false_alarm_loss(log_odds: Tensor) -> Tensor:
    """Bounded, as data sets leave signs of other kinds without a box."""
    return -(1 - log_odds.sigmoid() * (1 - _UNLABELLED)).log()
