"""What the scout and the judge share."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.predict.search import BLACK_LEVEL, LOG_STEP

_MIDDLE_GRAY = 4.3
_UNLABELLED = 0.02


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(True))


def in_logs(planes: Tensor) -> Tensor:
    """So that a sign in deep shade has the same contrast as one in the sun."""
    return (planes + BLACK_LEVEL).log() - _MIDDLE_GRAY


def on_log_bytes(block: nn.Module, logs: Tensor) -> Tensor:
    """As an unpadded `convolution` on `in_logs`, for photos as `as_logs` gives them."""
    layer, *after = block.children()
    assert isinstance(layer, nn.Conv2d)
    size, black = layer.kernel_size[0], math.log(BLACK_LEVEL) - _MIDDLE_GRAY
    weight = torch.tensor(
        (LOG_STEP * layer.weight.permute(0, 2, 3, 1).reshape(-1, 1, size, 3 * size)).tolist()
    )
    bias = torch.tensor((black * layer.weight.sum((1, 2, 3))).tolist())
    # Padded and cut again, as OpenCV 4 loads a free width as 0, which must still fill one window.
    convolved = functional.conv2d(logs.float(), weight, bias, (size, 3 * size), (0, 3 * size))
    return nn.Sequential(*after)(convolved)[..., 1:-1]


def false_alarm_loss(log_odds: Tensor) -> Tensor:
    """Bounded, as data sets leave signs of other kinds without a box."""
    return -(1 - log_odds.sigmoid() * (1 - _UNLABELLED)).log()
