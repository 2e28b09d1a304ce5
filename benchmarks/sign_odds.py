"""The sign detector's prior odds, on validation images alone: calibration against rejecting scenery.

python -m benchmarks.sign_odds PROJECT RUN

The scenery is made from the validation images' corners, so the detector has seen none of it.
"""

import sys
from pathlib import Path

import numpy as np

from roadsigns.augment.scenery import scenery
from roadsigns.core.dataset import Dataset
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import MODELS
from roadsigns.core.scores import score
from roadsigns.evaluate.calibration import calibration_error
from roadsigns.export.params import Params
from roadsigns.export.ship import calibrated
from roadsigns.predict.runtime import Model


def main(project: str, run: str) -> None:
    data, params = Dataset.load(Path(project)), ParamsFile(Path(project, "params.yaml")).get("export", Params)
    images, labels = data.images[data.val], data.labels[data.val]
    others = scenery(images, 2000, np.random.default_rng(2))
    print("| Odds | Log-loss | Calibration error | Scenery not accepted |")
    for odds in (1, 5, 20, 50, 200, 1000):
        model = Model(calibrated(Path(project, MODELS, run), data, params, odds)[0])
        probabilities = model.run(images, "probabilities")
        loss, error = (
            score(np.log(probabilities + 1e-12), labels)["loss"],
            calibration_error(probabilities, labels),
        )
        rejected = np.mean(model.run(others, "probabilities").max(axis=1) < model.metadata.threshold)
        print(f"| {odds} | {loss:.4f} | {error:.2%} | {rejected:.1%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
