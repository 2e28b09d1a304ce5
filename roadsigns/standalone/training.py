"""From a folder of signs to a model file, in one call."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from roadsigns.core.errors import UserError, require_training_extra
from roadsigns.core.params import ParamsFile, Seed
from roadsigns.core.paths import BEST, INGEST, REFIT, SPLIT
from roadsigns.core.progress import say
from roadsigns.core.threads import share_cores
from roadsigns.predict.classifier import Classifier
from roadsigns.standalone.settings import default_params, require_outside


def train(
    data: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    drawings: str | os.PathLike[str] | None = None,
    profile: str = "default",
    seed: int = 0,
    layout: str = "auto",
    columns: Mapping[str, str] | None = None,
    mirror: Sequence[Sequence[str]] = (),
    skip_unreadable: bool = False,
) -> Classifier:
    """Train `signnet` on `data`, `drawings` or both, as a project would, and write it to `output`."""
    require_training_extra()
    share_cores()
    reading = {
        "layout": layout,
        "columns": dict(columns or {}),
        "mirror": mirror,
        "skip_unreadable": skip_unreadable,
    }
    options = {"seed": seed, "signnet.profile": profile} | {
        f"data.{key}": value for key, value in reading.items()
    }
    params = default_params(data, options, drawings)
    if output is None:
        return Classifier(_run_stages(params))
    target = Path(output)
    _require_room(target, params)
    target.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, so that a folder that cannot be written fails before the work.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".roadsigns-") as beside:
        Path(beside, target.name).write_bytes(_run_stages(params))
        if not _is_free(target):  # it appeared during training
            target = target.with_stem(f"{target.stem}-{Path(beside).name.rpartition('-')[2]}")
        next(Path(beside).iterdir()).replace(target)
    say(f"Model: {target}")
    return Classifier(target)


def _is_free(target: Path) -> bool:
    return not target.exists() or (target.is_file() and not target.stat().st_size)


def _require_room(target: Path, params: ParamsFile) -> None:
    require_outside(target, params)
    if not _is_free(target):
        raise UserError(f"{target} exists, and is never overwritten. Name another file, or remove it.")


def _run_stages(params: ParamsFile) -> bytes:
    # Here, so that `require_training_extra` speaks before an import fails.
    from roadsigns.core.dataset import Dataset
    from roadsigns.export import params as export_section
    from roadsigns.export.card import summary
    from roadsigns.export.ship import export
    from roadsigns.ingest import params as data_section
    from roadsigns.ingest.store import describe, ingest
    from roadsigns.models import signnet
    from roadsigns.render import params as render_section
    from roadsigns.render.store import render
    from roadsigns.split import sides
    from roadsigns.split.store import split_images
    from roadsigns.training.refit import refit
    from roadsigns.training.run import train_model

    params.get("signnet", signnet.Params), params.get("seed", Seed)  # before any work
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        root = Path(scratch)
        say(describe(ingest(params.get("data", data_section.Params), root / INGEST)))
        split_images(
            root / INGEST, params.get("split", sides.Params), params.get("data.seed", Seed), root / SPLIT
        )
        seeds = params.get("seed", Seed), params.get("data.seed", Seed)
        say(render(root, params.get("render", render_section.Params), *seeds))
        data = Dataset.load(root)
        train_model("signnet-rgb", data, params, root / BEST)
        refit(root / BEST, data, params, root / REFIT)
        exported = export(root / BEST, root / REFIT, data, params.get("export", export_section.Params))
    say(summary(exported.card))
    return exported.model
