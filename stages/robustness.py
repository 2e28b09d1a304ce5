"""Accuracy on spoiled test images."""

from roadsigns.core.dataset import Dataset
from roadsigns.core.fingerprint import digest
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import MODELS, PLOTS
from roadsigns.core.stage import plan_file, run_stage
from roadsigns.core.store import read_memo, write_csv, write_memo
from roadsigns.evaluate.leaderboard import ranked_runs
from roadsigns.evaluate.robustness import accuracies, robustness_rows, scored_images_digest
from roadsigns.predict.runtime import Model


def main(_: ParamsFile) -> None:
    data = Dataset.load()
    shared = plan_file("robustness").read_bytes(), scored_images_digest(data).encode()
    # A model's own plan stands for the code of its features.
    keys = {
        run: digest(*shared, *((MODELS / run / name).read_bytes() for name in ("model.onnx", "plan.json")))
        for run in ranked_runs()
    }
    earlier = read_memo("robustness")
    found = {run: earlier[key] for run, key in keys.items() if key in earlier}
    found |= accuracies({run: Model(MODELS / run / "model.onnx") for run in keys if run not in found}, data)
    write_memo("robustness", {key: found[run] for run, key in keys.items()})
    write_csv(PLOTS / "robustness.csv", robustness_rows(found, data))


if __name__ == "__main__":
    run_stage(main)
