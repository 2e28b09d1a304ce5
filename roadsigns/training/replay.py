"""Recording a training step as a CUDA graph.

Our networks are so small that a GPU waits for Python to launch each of their thousand kernels.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from roadsigns.core.device import DEVICE

_WARM_UP_CALLS = 2  # libraries choose their algorithms and allocate their space in these


class Replayed:
    """Calls `work` on tensors from the CPU. It must do the same on every call, and never wait for the GPU."""

    def __init__(self, work: Callable[..., Tensor]) -> None:
        self._work, self._calls = work, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self._inputs: list[Tensor] = []

    def __call__(self, *inputs: Tensor) -> Tensor:
        self._inputs = self._inputs or [torch.empty_like(tensor, device=DEVICE) for tensor in inputs]
        for own, tensor in zip(self._inputs, inputs, strict=True):
            own.copy_(tensor.pin_memory(), non_blocking=True)
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            return self._warm_up()
        if self._calls == _WARM_UP_CALLS + 1:
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._output = self._work(*self._inputs)
        self._graph.replay()
        return self._output.clone()

    def _warm_up(self) -> Tensor:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            output = self._work(*self._inputs)
        torch.cuda.synchronize()
        return output
