"""Adam, with Muon for chosen weight matrices.

`torch.optim.Optimizer` imports the compiler stack, a second per stage, and its Muon takes no
convolutions. This calls the same fused Adam routine, and keeps its state as plain tensors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from roadsigns.core.device import fast_dtype

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the quintic's coefficients, from Jordan and others, 2024
_MUON_RATE = 33  # a Muon update has unit singular values, so it needs a larger rate than Adam's


@dataclass(frozen=True)
class Muon:
    momentum: float = 0.85
    block_rows: int | None = None
    """Orthogonalise so many rows at a time, which is cheaper on large matrices."""
    adam_factor: float = 1
    """On the rate of the other parameters."""


USUAL_MUON = Muon()
# In a few hundred steps, old gradients are soon stale, and biases and scales have little time to move.
SHORT_RUN_MUON = Muon(momentum=0.6, block_rows=64, adam_factor=5)


class Optimizer:
    def __init__(
        self,
        network: nn.Module,
        lr: float,
        matrices: Sequence[Tensor] = (),
        beta2: float = 0.999,
        weight_decay: float = 0,
        muon: Muon = USUAL_MUON,
    ) -> None:
        """`matrices` get Muon, and are held at a scale where their rows have unit length."""
        self.muon = muon
        self.lr = lr
        self.beta2 = beta2
        self.weight_decay = weight_decay
        self.matrices = list(matrices)
        taken = {id(matrix) for matrix in matrices}
        self.others: list[Tensor] = [
            p for p in network.parameters() if p.requires_grad and id(p) not in taken
        ]
        self.momenta = [torch.zeros_like(matrix) for matrix in self.matrices]
        self.means = [torch.zeros_like(p) for p in self.others]
        self.squares = [torch.zeros_like(p) for p in self.others]
        self.counts = [torch.zeros((), device=p.device) for p in self.others]

    def state(self) -> list[Tensor]:
        return [*self.momenta, *self.means, *self.squares, *self.counts]

    @torch.no_grad()
    def step(self, factor: Tensor) -> None:
        """Take one step at `factor` times the learning rate, and clear the gradients."""
        lr = self.lr * factor
        gradients = [_take_gradient(p) for p in self.others]
        adam(
            self.others, gradients, self.means, self.squares, [], self.counts, fused=True,
            amsgrad=False, beta1=0.9, beta2=self.beta2, lr=lr * self.muon.adam_factor, eps=1e-8,
            maximize=False, weight_decay=self.weight_decay,
        )  # fmt: skip
        for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
            gradient = _take_gradient(matrix)
            momentum.mul_(self.muon.momentum).add_(gradient)
            update = _flat(gradient.add_(momentum, alpha=self.muon.momentum))
            matrix.mul_(len(matrix) ** 0.5 / matrix.norm())
            rows = self.muon.block_rows or len(matrix)
            for block, its_update in zip(_flat(matrix).split(rows), update.split(rows), strict=True):
                block.addcmul_(orthogonalised(its_update), lr, value=-_MUON_RATE)


def normalised_weights(network: nn.Module) -> list[Tensor]:
    """The weights that a batch norm follows: in our networks, those without a bias."""
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    return [layer.weight for layer in layers if layer.bias is None]


def orthogonalised(matrix: Tensor, iterations: int = 3) -> Tensor:
    """`matrix` with its singular values pushed towards 1, by Muon's Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T, iterations).T
    x = (matrix / (matrix.norm() + 1e-7)).to(fast_dtype())
    linear, cubic, quintic = _NEWTON_SCHULZ
    # Each iteration multiplies x by a polynomial of its Gram matrix. That is far smaller than a wide x,
    # so the polynomials are gathered there and applied once.
    gram, factors = x @ x.T, list[Tensor]()
    for _ in range(iterations):
        if factors:
            gram = factors[-1] @ gram @ factors[-1]
        factors.append(torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic))
        factors[-1].diagonal().add_(linear)
    return reduce(torch.matmul, [*reversed(factors), x])


def _flat(weight: Tensor) -> Tensor:
    """A view with one row per output, of a linear or a channels-last convolution weight."""
    return weight.movedim(1, -1).view(len(weight), -1)


def _take_gradient(parameter: Tensor) -> Tensor:
    gradient, parameter.grad = parameter.grad, None
    assert gradient is not None
    return gradient
