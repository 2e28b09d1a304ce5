"""What a model's `train` is given, and what it returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from roadsigns.core.dataset import Dataset, spread
from roadsigns.core.images import resize_all
from roadsigns.core.store import read_json
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.loop import History, Task
from roadsigns.training.network import Network, batch_size_for, infer, on_device

MAX_CHECK_IMAGES = 1500
MAX_TRAIN_SCORED = 2000


@dataclass(frozen=True)
class Job:
    name: str
    data: Dataset
    color: str
    seed: int
    augmented: Path
    """This model's folder from the `augment` stage."""
    reduced: Path
    """This model's folder from the `reduce` stage."""
    checkpoints: Checkpoints | None = None

    @property
    def augmentation(self) -> dict[str, Any]:
        return read_json(self.augmented / "settings.json")

    @property
    def scored_rows(self) -> dict[str, np.ndarray]:
        """The images on which a finished model is scored."""
        data = self.data
        return {"train": spread(data.train, MAX_TRAIN_SCORED), "val": data.val, "test": data.test}

    def images(self, rows: np.ndarray, size: int) -> Tensor:
        return on_device(resize_all(self.data.images, size, rows))

    def task(self, loss: Callable[[int], Tensor], size: int) -> Task:
        """Training by `loss`, checked on validation images of this size."""
        rows = spread(self.data.val, MAX_CHECK_IMAGES)
        batches = self.images(rows, size).split(batch_size_for(size))
        return Task(self.name, loss, batches, on_device(self.data.labels[rows]), self.seed)

    def result(self, network: Network, size: int, history: History) -> "Trained":
        """Score a finished image network."""

        def batches(rows: np.ndarray) -> Iterator[Tensor]:
            step = batch_size_for(size)
            return (self.images(rows[at : at + step], size) for at in range(0, len(rows), step))

        logits = {
            part: infer(network, batches(rows)).cpu().numpy() for part, rows in self.scored_rows.items()
        }
        return Trained(network, size, logits, history)


@dataclass(frozen=True)
class Trained:
    network: Network
    input_size: int
    logits: dict[str, np.ndarray]
    """On `Job.scored_rows`."""
    history: History
    variant: str = ""
    features: dict[str, dict[str, Any]] = field(default_factory=dict)
