"""Layers that the reader and the locator share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.core.planes import in_color, standardised
from roadsigns.training.network import Flatten
from roadsigns.training.pooled import Pooled

LEAST_VARIANCE = 1e-4
_BLACK_LEVEL = 8  # keeps noise in the dark from growing without bound


def convolution(inputs: int, outputs: int, padding: int = 0, pool: bool = False) -> nn.Sequential:
    """Pooling comes first, so that batch norm and ReLU see a quarter of the values."""
    layer = _Convolution(inputs, outputs, 3, padding=padding, bias=False)
    return (Pooled if pool else nn.Sequential)(layer, nn.BatchNorm2d(outputs, momentum=0.2), nn.ReLU(True))


def stem(inputs: int, outputs: int) -> nn.Sequential:
    """Halves the image by folding 2x2 pixels into channels: CPUs are slow on few channels."""
    return _Stem(nn.PixelUnshuffle(2), _ChannelsLast(), convolution(4 * inputs, outputs, padding=1))


def dense(inputs: int, outputs: int) -> nn.Sequential:
    layer = nn.Linear(inputs, outputs, bias=False)
    return nn.Sequential(Flatten(), layer, nn.BatchNorm1d(outputs), nn.ReLU(True))


def zeroed_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class _Convolution(nn.Conv2d):
    def forward(self, planes: Tensor) -> Tensor:
        if not self.training or planes.shape[2:] != (4, 4) or any(self.padding):
            return super().forward(planes)
        # On so small a map, one matrix product trains three times as fast as the CPU's convolution.
        pixels = planes.permute(0, 2, 3, 1)
        patches = torch.stack([pixels[:, y : y + 3, x : x + 3] for y in (0, 1) for x in (0, 1)], 1)
        outputs = patches.flatten(2) @ self.weight.movedim(1, -1).flatten(1).T
        return outputs.unflatten(1, (2, 2)).permute(0, 3, 1, 2)


class _Stem(nn.Sequential):
    def forward(self, planes: Tensor) -> Tensor:
        if not torch.onnx.is_in_onnx_export():
            return super().forward(planes)
        # The same as one strided convolution, which runtimes are faster at.
        layer, *after = self[-1].children()
        assert isinstance(layer, nn.Conv2d)
        folded = layer.weight.reshape(layer.out_channels, -1, 2, 2, 3, 3)
        weight = folded.permute(0, 1, 4, 2, 5, 3).reshape(layer.out_channels, -1, 6, 6)
        return nn.Sequential(*after)(functional.conv2d(planes, weight, stride=2, padding=2))


class _ChannelsLast(nn.Module):
    def forward(self, planes: Tensor) -> Tensor:
        return planes.contiguous(memory_format=torch.channels_last)


class LogContrast(nn.Module):
    """Log intensity, standardised per image: exposure becomes an offset, and then vanishes."""

    def __init__(self, color: str) -> None:
        super().__init__()
        self.channels = 3 if color == "rgb" else 1
        self.color = color

    def forward(self, planes: Tensor) -> Tensor:
        return standardised(self.logs(planes), LEAST_VARIANCE)

    def logs(self, planes: Tensor) -> Tensor:
        return (in_color(planes, self.color) + _BLACK_LEVEL).log()
