"""Letting the model that ships learn from the validation photos too, once they have chosen it."""

import shutil
from pathlib import Path

import safetensors.torch

from roadsigns.core.dataset import Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.progress import say
from roadsigns.core.scores import score
from roadsigns.core.store import read_json
from roadsigns.training import outputs
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.run import train_variants


def refit(
    validated: Path, data: Dataset, params: ParamsFile, out: Path, checkpoints: Checkpoints | None = None
) -> None:
    """Write `model.onnx` and `test_logits.npy` to `out`, from the folder of a trained model."""
    if not (
        params.get("refit", bool) and data.photos and _refitted(validated, data, params, out, checkpoints)
    ):
        out.mkdir(parents=True, exist_ok=True)
        for name in ("model.onnx", "test_logits.npy"):
            shutil.copyfile(validated / name, out / name)


def _refitted(
    validated: Path, data: Dataset, params: ParamsFile, out: Path, checkpoints: Checkpoints | None
) -> bool:
    summary, saved = read_json(validated / "summary.json"), validated / outputs.STATE
    state = safetensors.torch.load_file(saved) if saved.exists() else None
    job, variants = train_variants(
        summary["name"], data.with_validation_trained(), params, checkpoints, state
    )
    trained = variants[summary["chosen"]]
    # No unseen image is left to judge it by. But it must at least know the ones that it has just learned.
    before = summary["variants"][summary["chosen"]]["val_accuracy"]
    if score(trained.logits["val"], data.labels[data.val])["accuracy"] < before:
        say(f"{job.name} did worse with the validation photos, so it ships without them.")
        return False
    outputs.save_model(job, trained, ("test",), out)
    say(f"{job.name} has now learned the {len(data.val):,} validation photos too.")
    return True
