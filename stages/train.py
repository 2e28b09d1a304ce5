"""One model in one colour, with the augmentation and the features that it needs."""

import shutil

from roadsigns.core.dataset import Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import CHECKPOINTS, INGEST, METRICS, MODELS, RENDER, SPLIT
from roadsigns.core.stage import plan_file, run_stage
from roadsigns.core.store import write_json
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.run import train_model


def main(params: ParamsFile, model: str, color: str) -> None:
    name = f"{model}-{color}"
    checkpoints = Checkpoints(CHECKPOINTS / name, [plan_file("train", model), INGEST, SPLIT, RENDER])
    metrics = train_model(name, Dataset.load(), params, MODELS / name, checkpoints)
    shutil.copyfile(plan_file("train", model), MODELS / name / "plan.json")
    write_json(METRICS / f"{name}.json", metrics)
    checkpoints.clear()


if __name__ == "__main__":
    run_stage(main)
