"""A trained model's files, and the detailed scores that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from roadsigns.core.dataset import Dataset
from roadsigns.core.scores import accuracy_interval, confusion, log_softmax
from roadsigns.core.store import read_array, read_json
from roadsigns.evaluate.calibration import calibration_error, fit_temperature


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
