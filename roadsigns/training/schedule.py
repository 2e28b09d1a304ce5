"""How long to train, at what learning rate, and on which rows."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from roadsigns.core.dataset import Dataset
from roadsigns.core.params import Auto, ModelSection
from roadsigns.core.sampling import stream

_CHECKS_PER_EPOCH = 25
_CHECKS_WHEN_ANNEALING = 20
_WARM_UP = 0.05
# A refit that goes on from the first training's weights:
_REFIT_STEPS, REFIT_RATE = 0.12, 0.2  # as shares of that training's
_FEWEST_REFIT_STEPS = 40
_NEW_PHOTO_WEIGHT = 3  # as it is short


@dataclass(frozen=True)
class Schedule:
    """With `patience`, stop early and keep the best check; without, anneal over all `steps`."""

    steps: int
    check_every: int
    patience: int | None = None
    drop_after: int | None = None
    drop: float = 1.0
    lowest_factor: float = 0.0

    def factor(self, step: int, drops: int) -> float:
        """What to multiply the learning rate by."""
        if self.patience:
            return max(self.drop**drops, self.lowest_factor)
        return min((step + 1) / max(_WARM_UP * self.steps, 1), (1 - step / self.steps) / (1 - _WARM_UP), 1)

    def for_refit(self) -> Schedule:
        """To go on from this training's weights. No unseen images are left, so one check is enough."""
        steps = max(round(self.steps * _REFIT_STEPS), min(self.steps, _FEWEST_REFIT_STEPS))
        return Schedule(steps, check_every=steps)


class TrainingParams(ModelSection):
    """The params of a model that trains for some epochs."""

    lr: PositiveFloat
    batch_size: PositiveInt
    epochs: PositiveInt
    max_steps: PositiveInt
    method: Literal["tuned", "recipe"] = "recipe"
    """`tuned` warms up and then lowers the rate to zero. `recipe` stops early, by validation loss."""
    patience: PositiveInt = 25
    check_every: PositiveInt | Auto = "auto"

    @property
    def is_tuned(self) -> bool:
        return self.method == "tuned"

    def schedule(self, rows: int) -> Schedule:
        per_epoch = max(1, rows // self.batch_size)
        steps = min(self.epochs * per_epoch, self.max_steps)
        # With early stopping on small data this is every step, as in the recipes.
        automatic = steps // _CHECKS_WHEN_ANNEALING if self.is_tuned else per_epoch // _CHECKS_PER_EPOCH
        every = max(1, automatic) if self.check_every == "auto" else self.check_every
        return Schedule(steps, every, None if self.is_tuned else self.patience)


def refit_weights(rows: np.ndarray, data: Dataset) -> np.ndarray:
    """How often a refit that goes on from earlier weights shows each row: new photos more than others."""
    return np.where(np.isin(rows, data.val), _NEW_PHOTO_WEIGHT, 1)


def shuffled_batch(step: int, count: int, batch_size: int, seed: int) -> np.ndarray:
    """The rows of one step. Each epoch is a fresh shuffle, and a short last batch is left out."""
    epoch, at = divmod(step, max(1, count // batch_size))
    return _shuffle(count, seed, epoch)[at * batch_size : (at + 1) * batch_size]


@lru_cache(1)
def _shuffle(count: int, seed: int, epoch: int) -> np.ndarray:
    return stream(seed, "shuffle", epoch).permutation(count)
