"""One model in one colour."""

import sys
from pathlib import Path

import roadsigns
from roadsigns.core.dataset import AUGMENT, INGEST, METRICS, MODELS, REDUCE, SPLIT, Dataset
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile, Seed
from roadsigns.core.plugins import load_plugin
from roadsigns.core.progress import say
from roadsigns.core.store import write_json
from roadsigns.training import device, outputs
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.job import Job


def main(model_name: str, color: str) -> None:
    name, model, params = f"{model_name}-{color}", load_plugin("models", model_name), ParamsFile()
    settings, seed = params.get(model_name, model.Params), params.get("seed", Seed)
    augmented, reduced = AUGMENT / "models" / model_name, REDUCE / color / model_name

    modules = [module for key, module in sorted(sys.modules.items()) if key.startswith(roadsigns.__name__)]
    inputs = [INGEST, SPLIT, augmented, reduced, *(Path(str(module.__file__)) for module in modules)]
    checkpoints = Checkpoints(Path(".checkpoints", name), f"{seed} {settings!r}", inputs)

    device.prepare(seed)
    job = Job(name, Dataset.load(), color, seed, augmented, reduced, checkpoints)
    metrics = outputs.save(job, model.train(job, settings), MODELS / name)
    write_json(METRICS / f"{name}.json", metrics)
    checkpoints.clear()
    say(f"{name}: validation accuracy {metrics['val_accuracy']:.2%}")


if __name__ == "__main__":
    with reported():
        main(*sys.argv[1:])
