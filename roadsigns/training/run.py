"""Training one model in one colour, from its params to its files."""

from pathlib import Path
from types import ModuleType

from roadsigns.augment import params as augment
from roadsigns.core import device
from roadsigns.core.dataset import Dataset
from roadsigns.core.params import Needs, ParamsFile, Seed
from roadsigns.core.plugins import load_plugin
from roadsigns.training import outputs
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.job import Job


def train_model(
    model: ModuleType,
    color: str,
    data: Dataset,
    params: ParamsFile,
    out: Path,
    checkpoints: Checkpoints | None = None,
) -> dict[str, float]:
    """Write the model's files to `out`, and return its metrics."""
    name = model.__name__.rpartition(".")[2]
    settings = params.get(name, model.Params)
    job = make_job(f"{name}-{color}", data, color, params, settings.needs(), checkpoints)
    device.prepare(job.seed)
    return outputs.save(job, model.train(job, settings), out)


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
