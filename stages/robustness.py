"""Accuracy on spoiled test images."""

from roadsigns.core.dataset import Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import MODELS, PLOTS
from roadsigns.core.stage import run_stage
from roadsigns.core.store import write_csv
from roadsigns.evaluate.leaderboard import ranked_runs
from roadsigns.evaluate.robustness import robustness
from roadsigns.predict.runtime import Model


def main(_: ParamsFile) -> None:
    models = {run: Model(MODELS / run / "model.onnx") for run in ranked_runs()}
    write_csv(PLOTS / "robustness.csv", robustness(models, Dataset.load()))


if __name__ == "__main__":
    run_stage(main)
