"""Training one model in one colour, from its params to its files."""

from dataclasses import replace
from pathlib import Path

from torch import Tensor

from roadsigns.augment import params as augment
from roadsigns.core import device
from roadsigns.core.dataset import Dataset
from roadsigns.core.params import Needs, ParamsFile, Precision, Seed
from roadsigns.core.plugins import load_plugin
from roadsigns.training import outputs
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.job import Job, Trained


def train_model(
    name: str, data: Dataset, params: ParamsFile, out: Path, checkpoints: Checkpoints | None = None
) -> dict[str, float]:
    """Write the files of a run such as `cnn-rgb` to `out`, and return its metrics."""
    return outputs.save(*train_variants(name, data, params, checkpoints), out)


def train_variants(
    name: str,
    data: Dataset,
    params: ParamsFile,
    checkpoints: Checkpoints | None,
    state: dict[str, Tensor] | None = None,
) -> tuple[Job, list[Trained]]:
    section, _, color = name.rpartition("-")
    model = load_plugin("models", section)
    settings = params.get(section, model.Params)
    job = replace(make_job(name, data, color, params, settings.needs(), checkpoints), state=state or {})
    device.prepare(job.seed, params.get("precision", Precision))
    return job, model.train(job, settings)


def make_job(
    name: str, data: Dataset, color: str, params: ParamsFile, needs: Needs, checkpoints: Checkpoints | None
) -> Job:
    """A model is given only what it says it needs, so no other param can change it unnoticed."""
    return Job(
        name,
        data,
        color,
        params.get("seed", Seed),
        params.get("augment", augment.Params).model_dump(include=set(needs.augment)),
        {
            feature: params.get(f"extract.{feature}", load_plugin("features", feature).Params).model_dump()
            for feature in needs.features
        },
        params.get("reduce", dict[str, float]) if needs.reduce else {},
        checkpoints,
    )
