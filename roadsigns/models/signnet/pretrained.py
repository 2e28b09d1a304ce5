"""Weights that have learned thousands of invented signs, and no photo or drawing of a real one.

`python -m benchmarks.pretraining` makes them.
"""

from pathlib import Path

import safetensors.torch
from torch import nn

WEIGHTS = Path(__file__).with_name("pretrained.safetensors")
WIDTH = 32


def load_pretrained(body: nn.Module, color: str) -> None:
    weights = safetensors.torch.load_file(WEIGHTS)
    if color == "gray":
        for key, own in body.state_dict().items():
            if own.shape != weights[key].shape:  # a first layer, which then sees three equal colours
                weights[key] = weights[key].unflatten(1, (3, -1)).sum(1)
    body.load_state_dict(weights)
