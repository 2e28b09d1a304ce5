"""A trained model's files, and the detailed scores that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from roadsigns.calibration import calibration_error, fit_temperature
from roadsigns.core.dataset import Dataset
from roadsigns.core.scores import confusion, grouped_error, log_softmax
from roadsigns.core.store import read_array, read_json


@dataclass(frozen=True)
class Run:
    folder: Path
    data: Dataset

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def model(self) -> str:
        return self.name.rpartition("-")[0]

    @property
    def color(self) -> str:
        return self.name.rpartition("-")[2]

    @cached_property
    def summary(self) -> dict[str, Any]:
        return read_json(self.folder / "summary.json")

    @property
    def chosen(self) -> dict[str, Any]:
        return self.summary["variants"][self.summary["chosen"]]

    def logits(self, part: str) -> np.ndarray:
        return read_array(self.folder / f"{part}_logits.npy")

    @property
    def test_labels(self) -> np.ndarray:
        return self.data.labels[self.data.test]

    @cached_property
    def test_probabilities(self) -> np.ndarray:
        """Calibrated, with a temperature from validation data."""
        data = self.data
        temperature = fit_temperature(self.logits("val"), data.labels[data.val], data.groups[data.val])
        return np.exp(log_softmax(self.logits("test") / temperature))

    @cached_property
    def test_confusion(self) -> np.ndarray:
        return confusion(self.test_labels, self.logits("test").argmax(axis=1), len(self.data.classes))

    def details(self) -> dict[str, Any]:
        logits, labels = self.logits("test"), self.test_labels
        top_five = np.argsort(-logits, axis=1, kind="stable")[:, :5]
        return {
            "interval": accuracy_interval(top_five[:, 0] == labels, self.data.groups[self.data.test]),
            "top5": float(np.mean((top_five == labels[:, None]).any(axis=1))),
            "raw_calibration_error": calibration_error(np.exp(log_softmax(logits)), labels),
            "calibration_error": calibration_error(self.test_probabilities, labels),
            "bytes": (self.folder / "model.onnx").stat().st_size,
        }


def accuracy_interval(right: np.ndarray, groups: np.ndarray, z: float = 1.96) -> tuple[float, float]:
    """Wilson's 95% interval, with the sample size cut to what grouped images are worth."""
    accuracy, error = float(right.mean()), grouped_error(right, groups)
    worth = accuracy * (1 - accuracy) / error**2 if error > 1e-12 else len(np.unique(groups))
    count = min(worth, len(right))
    centre = (accuracy + z**2 / (2 * count)) / (1 + z**2 / count)
    half = z * np.sqrt(accuracy * (1 - accuracy) / count + z**2 / (4 * count**2)) / (1 + z**2 / count)
    return max(float(centre - half), 0), min(float(centre + half), 1)


def leaderboard(runs: list[Run]) -> list[dict[str, Any]]:
    """Every variant of every model, best on validation data first."""
    rows = [
        {"model": run.model, "color": run.color, **variant, "chosen": variant is run.chosen}
        for run in runs
        for variant in run.summary["variants"]
    ]
    rows.sort(key=lambda row: (-row["val_accuracy"], row["val_loss"]))
    columns = "model color variant chosen train_accuracy val_accuracy val_loss test_accuracy test_macro_f1"
    wanted = [*columns.split(), "parameters", "multiply_adds"]
    return [{"rank": rank} | {key: row[key] for key in wanted} for rank, row in enumerate(rows, 1)]
