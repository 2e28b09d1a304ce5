"""Telling harm from noise, from two runs' predictions on the same images."""

from dataclasses import dataclass

import numpy as np

from roadsigns.core.scores import grouped_error
from roadsigns.review.params import Params

_FEWEST_FOR_COLLAPSE = 4  # fewer images of a class can all turn by chance


@dataclass(frozen=True)
class Outcomes:
    """One model on the judged images."""

    right: np.ndarray
    probability: np.ndarray
    """That it gave to the true class."""


@dataclass(frozen=True)
class Verdict:
    model: str
    before: float | None
    after: float
    allowed_drop: float | None
    problems: list[str]


def judge(
    model: str, old: Outcomes | None, new: Outcomes, classes: np.ndarray, groups: np.ndarray, params: Params
) -> Verdict:
    metric, after = f"{params.split}_accuracy", float(new.right.mean())
    problems = []
    if after < params.floors.get(model, 0):
        problems.append(f"{metric} is {after:.2%}, below its floor of {params.floors[model]:.2%}")
    if old is None:
        return Verdict(model, None, after, None, problems)

    before = float(old.right.mean())
    noise = params.z * grouped_error(old.right - new.right, groups)
    allowed = params.tolerance + params.seed_spread * (1 - before) + noise
    if before - after > allowed:
        problems.append(f"{metric} fell from {before:.2%} to {after:.2%}")

    # Wrong training labels cost a strong model little accuracy, but much of its certainty.
    lost = old.probability - new.probability
    if lost.mean() > params.probability_drop + params.z * grouped_error(lost, groups):
        problems.append(
            f"the true class's mean probability fell from {old.probability.mean():.2f} "
            f"to {new.probability.mean():.2f}"
        )
    for name in np.unique(classes):
        members = classes == name
        recall_before, recall_after = old.right[members].mean(), new.right[members].mean()
        # Weak models trade whole classes between seeds, so they are allowed more.
        limit = params.class_drop + (1 - before)
        if members.sum() >= _FEWEST_FOR_COLLAPSE and recall_before - recall_after > limit:
            problems.append(f"recall of class {name!s} fell from {recall_before:.0%} to {recall_after:.0%}")
    return Verdict(model, before, after, allowed, problems)
