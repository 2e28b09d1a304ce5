"""From a trained network to a model file."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from roadsigns.core.model_file import Metadata, sealed

OPSET = 17


def as_onnx(
    network: nn.Module,
    examples: Sequence[Tensor],
    free_axes: Mapping[str, dict[int, str]],
    metadata: Metadata,
) -> bytes:
    """`free_axes` names the inputs and then the outputs, each with the axes whose length may vary."""
    names = list(free_axes)
    buffer: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes half a second; its successor takes many, in every stage.
        torch.onnx.export(
            network.cpu().eval(),
            tuple(examples),
            buffer,
            input_names=names[: len(examples)],
            output_names=names[len(examples) :],
            dynamic_axes=free_axes,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, metadata.encode())
    return sealed(model.SerializeToString())
