"""The network that looks everywhere, and what it learns from boxes."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.core.planes import as_planes
from roadsigns.finder.layers import convolution, false_alarm_loss, in_logs, on_log_bytes
from roadsigns.predict.search import CELL, LARGEST, SMALLEST

_USUAL_SIDE = 28
_MOSAIC_COLUMNS = 8
_RARITY = -5.0  # the log odds of a sign's centre in a cell, before training
_CENTRE = 0.17  # a cell this near a sign's centre, as a share of its side, must find it
_NEAR = 2.0  # up to so many times as far, it need not, but must know the box
_TOO_LARGE = 1.3 * LARGEST  # from here on a sign is left to the halved photo, and its parts are no signs


class Scout(nn.Module):
    """From photos (N, H, W, 3) to the maps that `predict.search` reads."""

    def __init__(self) -> None:
        super().__init__()
        self.detail = nn.Sequential(
            convolution(3, 16, 4, stride=4), convolution(16, 32, stride=2), convolution(32, 32)
        )
        self.context = nn.Sequential(
            convolution(32, 64, stride=2),
            convolution(64, 64),
            convolution(64, 64),
            convolution(64, 32, 1),
            nn.Upsample(scale_factor=2),
        )
        self.joined, self.head = convolution(32, 32), nn.Conv2d(32, 5, 1)
        nn.init.zeros_(self.head.weight)
        assert self.head.bias is not None
        self.head.bias.data = torch.tensor([_RARITY, 0, 0, 0, 0])

    def raw(self, planes: Tensor) -> Tensor:
        """Per cell: log odds, the way to the sign's centre in cells, and the log of its sides."""
        return self._from_detail(self.detail(in_logs(planes)))

    def _from_detail(self, detail: Tensor) -> Tensor:
        return self.head(self.joined(detail + self.context(detail))).float()

    def on_patches(self, planes: Tensor) -> Tensor:
        """As `raw`, with the patches side by side. Alone, every cell would see an edge."""
        count, channels, size, _ = planes.shape
        across = math.gcd(count, _MOSAIC_COLUMNS)
        rows = planes.permute(0, 2, 3, 1).reshape(-1, across, size, size, channels).transpose(1, 2)
        raw = self.raw(rows.reshape(1, -1, across * size, channels).permute(0, 3, 1, 2))
        cells = raw[0].unflatten(2, (across, -1)).unflatten(1, (count // across, -1))
        return cells.permute(1, 3, 0, 2, 4).flatten(0, 1)

    def forward(self, photos: Tensor) -> Tensor:
        return _maps(self.raw(as_planes(photos)))

    def on_logs(self, logs: Tensor) -> Tensor:
        """As `forward`, in the form that the model file has."""
        first, *others = self.detail
        return _maps(self._from_detail(nn.Sequential(*others)(on_log_bytes(first, logs))))


def _maps(raw: Tensor) -> Tensor:
    centre, half = CELL * raw[:, 1:3], _USUAL_SIDE / 2 * raw[:, 3:].exp()
    return torch.cat([raw[:, :1].sigmoid(), centre - half, centre + half], 1)


def loss_per_sign(raw: Tensor, boxes: Tensor) -> Tensor:
    """`boxes` (N, K, 5) end in 1 for a sign, 0 for one that does not count, and -1 for none."""
    cells = CELL * (torch.arange(raw.shape[2], device=raw.device) + 0.5)
    places = torch.stack(torch.meshgrid(cells, cells, indexing="xy"), 2).view(1, -1, 1, 2)
    sides, kinds = (boxes[..., 2:4] - boxes[..., :2]).clamp(min=1), boxes[..., 4]
    ways = (boxes[:, None, :, :2] + boxes[:, None, :, 2:4]) / 2 - places
    size = sides.amax(2)
    distances = (ways.abs() / (_CENTRE * sides[:, None]).clamp(min=CELL / 2)).amax(3)
    distance, nearest = distances.masked_fill(((kinds < 0) | (size > _TOO_LARGE))[:, None], torch.inf).min(2)

    counts = ((kinds > 0) & (size >= SMALLEST) & (size <= LARGEST)).gather(1, nearest)
    side = sides.gather(1, nearest[..., None].expand(-1, -1, 2))
    way = ways.gather(2, nearest[..., None, None].expand(-1, -1, 1, 2))[:, :, 0]
    cells_per_sign = (2 * _CENTRE * side / CELL).clamp(min=1).prod(2)
    is_centre, is_near = counts & (distance <= 1), distance <= _NEAR

    outputs = raw.flatten(2).transpose(1, 2)
    missed = -functional.logsigmoid(outputs[..., 0])
    false = false_alarm_loss(outputs[..., 0]) * ~is_near
    misplaced = (CELL * outputs[..., 1:3] - way).abs() / side + (
        outputs[..., 3:] - (side / _USUAL_SIDE).log()
    ).abs() / 2
    box_weight = is_centre + is_near / _NEAR**2
    of_signs = (missed * is_centre + misplaced.sum(2) * box_weight) / cells_per_sign
    return (of_signs.sum() + false.sum()) / (is_centre / cells_per_sign).sum().clamp(min=len(raw))
