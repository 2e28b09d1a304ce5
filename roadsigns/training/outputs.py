"""The files that training leaves: the model, its predictions, and its scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from roadsigns.core.model_file import Metadata
from roadsigns.core.progress import say
from roadsigns.core.scores import score
from roadsigns.core.store import write_array, write_json
from roadsigns.evaluate.ranking import ranked
from roadsigns.training.job import Job, Trained
from roadsigns.training.network import Network
from roadsigns.training.onnx_file import as_onnx

STATE = "state.safetensors"


def save(job: Job, variants: Sequence[Trained], out: Path) -> dict[str, float]:
    """Keep the variant that is best on validation data, and return its metrics."""
    rows = [_describe(job, variant) for variant in variants]
    best = rows.index(ranked(rows)[0])
    chosen = variants[best]
    summary = {"name": job.name, "scored_on": job.data.scored_on, "chosen": best, "variants": rows}
    write_json(out / "summary.json", summary | {"history": chosen.history})
    save_model(job, chosen, ("val", "test"), out)
    if chosen.state:
        safetensors.torch.save_file(
            {key: value.cpu().contiguous().clone() for key, value in chosen.state.items()}, out / STATE
        )
    say(f"{job.name}: validation accuracy {rows[best]['val_accuracy']:.2%} on {job.data.scored_on}")
    shown = ("val_accuracy", "val_loss", "test_accuracy", "test_macro_f1")
    return job.data.marked({key: rows[best][key] for key in shown})


def save_model(job: Job, trained: Trained, parts: Sequence[str], out: Path) -> None:
    for part in parts:
        write_array(out / f"{part}_logits.npy", trained.logits[part])
    (out / "model.onnx").write_bytes(_as_onnx(job, trained))


def _describe(job: Job, trained: Trained) -> dict[str, Any]:
    scores = {
        f"{part}_{name}": value
        for part, scored in job.scored.items()
        for name, value in score(trained.logits[part], scored.labels).items()
    }
    return {
        "variant": trained.variant,
        **scores,
        "parameters": sum(parameter.numel() for parameter in trained.network.parameters()),
        "multiply_adds": _multiply_adds(trained.network.cpu(), _example(trained)[:1]),
    }


def _example(trained: Trained) -> Tensor:
    if trained.features:
        first_layer: Any = next(trained.network.body.children())
        return torch.zeros(2, first_layer.in_features)
    return torch.zeros(2, trained.input_size, trained.input_size, 3, dtype=torch.uint8)


@torch.no_grad()
def _multiply_adds(network: Network, example: Tensor) -> int:
    """Of the convolutions and linear layers, for one image."""
    counts = []

    def count(layer: Any, _: Any, output: Tensor) -> None:
        counts.append(output.numel() * layer.weight[0].numel())

    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    hooks = [layer.register_forward_hook(count) for layer in layers]
    network.eval()(example)
    for hook in hooks:
        hook.remove()
    return int(np.sum(counts))


class _WithEmbedding(Network):
    def forward(self, inputs: Tensor) -> Any:
        embedding = self.body(inputs)
        return self.head(embedding), embedding


def _as_onnx(job: Job, trained: Trained) -> bytes:
    names = ["features" if trained.features else "images", "logits", "embedding"]
    info = job.data.info
    metadata = Metadata(
        job.name,
        info["classes"],
        info["class_ids"],
        job.data.size,
        trained.input_size,
        job.color,
        trained.features,
    )
    network = _WithEmbedding(trained.network.body, trained.network.head)
    return as_onnx(network, [_example(trained)], {name: {0: "batch"} for name in names}, metadata)
