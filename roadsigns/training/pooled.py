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

from roadsigns.core.threads import at_once
from roadsigns.training.sparse_gradient import gradients_of

_IMAGES_PER_THREAD = 8  # fewer do not pay for waking it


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
        of_images = np.zeros_like(images if needs_images else images[:, :0])

        def of_filters(share: slice) -> np.ndarray:
            return gradients_of(
                filters, images[share], winners[share], gradient[share], of_images[share], needs_images
            )

        each = max(math.ceil(len(images) / torch.get_num_threads()), _IMAGES_PER_THREAD)
        shares = [slice(first, first + each) for first in range(0, len(images), each)]
        return (
            torch.from_numpy(of_images).permute(0, 3, 1, 2) if needs_images else None,
            torch.from_numpy(sum(at_once(of_filters, shares))).permute(0, 3, 1, 2),
            gradients[0].sum((0, 2, 3)) if needs_bias else None,
        )
