"""The best model again, on the training and validation photos together."""

from roadsigns.core.dataset import Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import BEST, CHECKPOINTS, INGEST, REFIT, RENDER, SPLIT
from roadsigns.core.stage import as_planned, plan_file, run_stage
from roadsigns.core.store import read_json
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.refit import refit


def main(params: ParamsFile) -> None:
    # The model's own plan stands for its code and params, which this stage cannot name in advance.
    plan = BEST / "plan.json"
    checkpoints = Checkpoints(CHECKPOINTS / "refit", [plan_file("refit"), BEST, INGEST, SPLIT, RENDER])
    refit(BEST, Dataset.load(), as_planned(read_json(plan), plan), REFIT, checkpoints)
    as_planned(read_json(plan), plan)
    checkpoints.clear()


if __name__ == "__main__":
    run_stage(main)
