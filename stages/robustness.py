"""Accuracy on spoiled test images."""

import numpy as np

from roadsigns.core.dataset import MODELS, PLOTS, Dataset, spread
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.core.progress import track
from roadsigns.core.store import write_csv
from roadsigns.runtime import Model
from roadsigns.shipping.corruptions import CORRUPTIONS, corrupted

MAX_IMAGES = 500


def main() -> None:
    data = Dataset.load()
    rows = spread(data.test, MAX_IMAGES)
    models = {run: Model(MODELS / run / "model.onnx") for run in ParamsFile().runs()}
    total = sum(len(strengths) for _, strengths in CORRUPTIONS.values())
    results = []
    for name, strength, images in track(corrupted(data.images[rows]), "robustness", total):
        result: dict[str, str | float] = {"corruption": name, "strength": strength}
        for run, model in models.items():
            right = model.run(images, "logits").argmax(axis=1) == data.labels[rows]
            result[run] = round(float(np.mean(right)), 4)
        results.append(result)
    write_csv(PLOTS / "robustness.csv", results)


if __name__ == "__main__":
    with reported():
        main()
