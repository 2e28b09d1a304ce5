"""A convolution and the max pooling after it, with a backward pass that skips the zeros.

Pooling leaves a gradient at one place in four, and a ReLU after it at fewer still. In float32 on a CPU,
visiting only those takes under half the time. In bfloat16 and on a GPU, the dense pass is faster.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.core.compiled import compiled
from roadsigns.core.threads import on_all_cores

_IMAGES_PER_THREAD = 16  # fewer do not pay for its start
_AT_ONCE = 4  # rows that `_add_rows` adds in one pass over memory


class Pooled(nn.Sequential):
    """A square convolution of stride 1, 2x2 max pooling, and the layers `after` them."""

    def __init__(self, convolution: nn.Conv2d, *after: nn.Module) -> None:
        super().__init__(convolution, nn.MaxPool2d(2), *after)

    def forward(self, planes: Tensor) -> Tensor:
        if not (self.training and planes.is_cpu) or torch.is_autocast_enabled("cpu"):
            return super().forward(planes)
        convolution, _, *after = self
        assert isinstance(convolution, nn.Conv2d)
        if padding := int(convolution.padding[0]):
            planes = functional.pad(planes, [padding] * 4)
        planes = _SparseBackward.apply(planes, convolution.weight, convolution.bias)
        for layer in after:
            planes = layer(planes)
        return planes


class _SparseBackward(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, planes: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        pooled, winners = functional.max_pool2d_with_indices(functional.conv2d(planes, weight, bias), (2, 2))
        context.save_for_backward(planes, weight, winners)
        return pooled

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor, Tensor | None]:
        images, filters, winners, gradient = (
            tensor.detach().permute(0, 2, 3, 1).contiguous().numpy()
            for tensor in (*context.saved_tensors, *gradients)
        )
        needs_images, _, needs_bias = context.needs_input_grad
        of_images = np.zeros_like(images)

        def of_filters(share: np.ndarray) -> np.ndarray:
            return _backward(filters, images, winners, gradient, share, of_images, needs_images)

        threads = min(torch.get_num_threads(), math.ceil(len(images) / _IMAGES_PER_THREAD))
        shares = np.array_split(np.arange(len(images)), threads)
        return (
            torch.from_numpy(of_images).permute(0, 3, 1, 2) if needs_images else None,
            torch.from_numpy(sum(on_all_cores(of_filters, shares))).permute(0, 3, 1, 2),
            gradients[0].sum((0, 2, 3)) if needs_bias else None,
        )


@compiled(fastmath=True)
def _backward(
    filters: np.ndarray,
    images: np.ndarray,
    winners: np.ndarray,
    gradient: np.ndarray,
    share: np.ndarray,
    of_images: np.ndarray,
    needs_images: bool,
) -> np.ndarray:
    """The filters' gradient from a `share` of the images. It adds their own to `of_images`."""
    outputs, side, _, channels = filters.shape
    _, height, width, _ = images.shape
    down, across, line = height - side + 1, width - side + 1, side * channels
    starts = (np.arange(down).reshape(-1, 1) * width + np.arange(across)).ravel() * channels
    weights, cells = filters.reshape(outputs, -1), winners[0].size // outputs
    of_weights, of_patch = np.zeros_like(weights), np.empty_like(weights[0])
    patches = np.empty((len(starts), side * line), np.float32)
    # The gradient's entries that are not zero, listed once per output and once per patch.
    places, place_values = np.zeros(cells + _AT_ONCE, np.int64), np.zeros(cells + _AT_ONCE, np.float32)
    users = np.zeros((len(starts), outputs + _AT_ONCE), np.int64)
    user_values = np.zeros(users.shape, np.float32)
    for number in share:
        image, of_image = images[number].ravel(), of_images[number].ravel()
        won, values = winners[number].reshape(cells, outputs), gradient[number].reshape(cells, outputs)
        for place, start in enumerate(starts):
            for y in range(side):
                target, source = patches[place, y * line :], image[start + y * width * channels :]
                for at in range(line):
                    target[at] = source[at]
        user_counts = np.zeros(len(starts), np.int64)
        for output in range(outputs):
            count = 0
            for cell in range(cells):
                place, value = won[cell, output], values[cell, output]
                places[count], place_values[count] = place, value
                users[place, user_counts[place]], user_values[place, user_counts[place]] = output, value
                count += value != 0  # the next entry overwrites a zero, which is faster than a branch
                user_counts[place] += value != 0
            _add_rows(of_weights[output], patches, places, place_values, count)
        for place in range(len(starts) if needs_images else 0):
            if not user_counts[place]:
                continue
            of_patch[:] = 0
            _add_rows(of_patch, weights, users[place], user_values[place], user_counts[place])
            for y in range(side):
                target, source = of_image[starts[place] + y * width * channels :], of_patch[y * line :]
                for at in range(line):
                    target[at] += source[at]
    return of_weights.reshape(filters.shape)


@compiled(fastmath=True, inline="always")
def _add_rows(
    total: np.ndarray, rows: np.ndarray, chosen: np.ndarray, factors: np.ndarray, count: int
) -> None:
    """Add the first `count` of the `chosen` rows, each times its factor."""
    factors[count : count + _AT_ONCE] = 0
    for first in range(0, count, _AT_ONCE):
        a, b, c, d = chosen[first], chosen[first + 1], chosen[first + 2], chosen[first + 3]
        p, q, r, s = factors[first], factors[first + 1], factors[first + 2], factors[first + 3]
        for at in range(len(total)):
            total[at] += p * rows[a, at] + q * rows[b, at] + r * rows[c, at] + s * rows[d, at]
