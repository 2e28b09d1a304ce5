"""Weights that have learned thousands of invented signs, and no photo or drawing of a real one.

`python -m benchmarks.pretraining` makes them.
"""

from pathlib import Path

import safetensors.torch
from torch import nn

WEIGHTS = Path(__file__).with_name("pretrained.safetensors")
WIDTH = 32
# What a light reader has in common with the full one.
_FRONT = ("locator.", "readers.0.transformer.", "readers.0.layers.0.", "readers.0.layers.1.0.")


def load_pretrained(body: nn.Module, color: str, only_front: bool) -> None:
    saved, weights = safetensors.torch.load_file(WEIGHTS), body.state_dict()
    for key, own in weights.items():
        if only_front and not key.startswith(_FRONT):
            continue
        # A first layer in gray sees three equal colours.
        is_mixed = color == "gray" and own.shape != saved[key].shape
        weights[key] = saved[key].unflatten(1, (3, -1)).sum(1) if is_mixed else saved[key]
    body.load_state_dict(weights)
