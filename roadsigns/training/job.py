"""What a model's `train` is given, and what it returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from roadsigns.augment.corruptions import spoiled_sample
from roadsigns.core.dataset import Dataset
from roadsigns.core.device import on_device
from roadsigns.core.images import Joined, resize_all
from roadsigns.core.sampling import spread
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.loop import Drawn, History, Task, classification_check
from roadsigns.training.network import Network, batch_size_for, infer

MAX_CHECK_IMAGES = 1500
MAX_TRAIN_SCORED = 2000
SPOILED_IMAGES = 840  # 40 under each corruption and strength


@dataclass(frozen=True)
class Scored:
    """Some `rows` of `images`, on which a finished model is scored."""

    images: np.ndarray | Joined
    rows: np.ndarray
    labels: np.ndarray

    def batches(self, size: int, batch_size: int) -> Iterator[np.ndarray]:
        for at in range(0, len(self.rows), batch_size):
            yield resize_all(self.images, size, self.rows[at : at + batch_size])


@dataclass(frozen=True)
class Job:
    name: str
    data: Dataset
    color: str
    seed: int
    augment: dict[str, Any] = field(default_factory=dict)
    """This and the next two hold as much of their section of the params as the model's `Needs` names."""
    extract: dict[str, dict[str, Any]] = field(default_factory=dict)
    reduce: dict[str, float] = field(default_factory=dict)
    checkpoints: Checkpoints | None = None
    state: dict[str, Tensor] = field(default_factory=dict)
    """In a refit, the first training's `Trained.state`."""

    @cached_property
    def scored(self) -> dict[str, Scored]:
        data = self.data
        rows = {"train": spread(data.train, MAX_TRAIN_SCORED), "val": data.val, "test": data.test}
        sets = {part: Scored(data.images, chosen, data.labels[chosen]) for part, chosen in rows.items()}
        if self.state:  # nothing is ranked any more
            return {part: sets[part] for part in ("val", "test")}
        spoiled, origins = spoiled_sample(data.images, data.val, SPOILED_IMAGES)
        return sets | {"val_spoiled": Scored(spoiled, np.arange(len(spoiled)), data.labels[origins])}

    def images(self, rows: np.ndarray, size: int) -> Tensor:
        return on_device(resize_all(self.data.images, size, rows))

    def task(self, draw: Callable[[int], Drawn], loss: Callable[..., Tensor], size: int) -> Task:
        """Training by `loss`, checked on validation images of this size."""
        rows = spread(self.data.val, MAX_CHECK_IMAGES)
        batches = self.images(rows, size).split(batch_size_for(size))
        check = classification_check(batches, on_device(self.data.labels[rows]))
        return Task(self.name, draw, loss, check, self.seed)

    def result(self, network: Network, size: int, history: History) -> Trained:
        """Score a finished image network."""
        logits = {
            part: infer(network, map(on_device, images.batches(size, batch_size_for(size)))).cpu().numpy()
            for part, images in self.scored.items()
        }
        return Trained(network, size, logits, history)


@dataclass(frozen=True)
class Trained:
    network: Network
    input_size: int
    logits: dict[str, np.ndarray]
    """On each set of `Job.scored`."""
    history: History
    variant: str = ""
    features: dict[str, dict[str, Any]] = field(default_factory=dict)
    state: dict[str, Tensor] = field(default_factory=dict)
    """For a model that can refit by going on from here, and need not start over."""
