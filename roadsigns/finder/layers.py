"""What the scout and the judge share."""

from torch import Tensor, nn

_BLACK_LEVEL, _MIDDLE_GRAY = 6, 4.3
_UNLABELLED = 0.02


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(True))


def in_logs(planes: Tensor) -> Tensor:
    """So that a sign in deep shade has the same contrast as one in the sun."""
    return (planes + _BLACK_LEVEL).log() - _MIDDLE_GRAY


def false_alarm_loss(log_odds: Tensor) -> Tensor:
    """Bounded, as data sets leave signs of other kinds without a box."""
    return -(1 - log_odds.sigmoid() * (1 - _UNLABELLED)).log()
