"""Telling harm from noise, from two models' answers on the same images."""

from dataclasses import dataclass

import numpy as np

from roadsigns.core.scores import grouped_error
from roadsigns.evaluate.params import Params

EXPORT = "export"
_FEWEST_FOR_COLLAPSE = 4  # fewer images of a class can all turn by chance
_DROPS_TRIED = 200


@dataclass(frozen=True)
class Outcomes:
    """One model on the judged images."""

    right: np.ndarray
    probability: np.ndarray
    """That it gave to the true class."""
    accepted: np.ndarray | None = None
    """Only an exported model has a threshold."""


@dataclass(frozen=True)
class Verdict:
    model: str
    before: float | None
    after: float | None
    detectable_drop: float | None
    """The smallest fall in accuracy that fails. None where not even the loss of every image would."""
    problems: list[str]


def judge(
    model: str, old: Outcomes | None, new: Outcomes, classes: np.ndarray, groups: np.ndarray, params: Params
) -> Verdict:
    metric, after = f"{params.split}_accuracy", float(new.right.mean())
    problems = params.below_floor(model, metric, after)
    if old is None:
        return Verdict(model, None, after, None, problems)

    # Each of many models gets a chance at a false alarm, but there is only one export.
    z = params.export_z if model == EXPORT else params.z
    before = float(old.right.mean())
    slack = params.slack(before)
    if _fell(old.right, new.right, groups, slack, z):
        problems.append(f"{metric} fell from {before:.2%} to {after:.2%}")
    # Wrong training labels cost a strong model little accuracy, but much of its certainty.
    if _fell(old.probability, new.probability, groups, params.probability_drop, z):
        means = f"from {old.probability.mean():.2f} to {new.probability.mean():.2f}"
        problems.append(f"the true class's mean probability fell {means}")
    if (
        old.accepted is not None
        and new.accepted is not None
        and _fell(old.accepted, new.accepted, groups, params.accepted_drop, z)
    ):
        problems.append(
            f"the accepted share fell from {old.accepted.mean():.1%} to {new.accepted.mean():.1%}"
        )
    for name in np.unique(classes):
        members = classes == name
        recall_before, recall_after = old.right[members].mean(), new.right[members].mean()
        # Weak models trade whole classes between seeds, so they are allowed more.
        limit = params.class_drop + (1 - before)
        if members.sum() >= _FEWEST_FOR_COLLAPSE and recall_before - recall_after > limit:
            problems.append(f"recall of class {name!s} fell from {recall_before:.0%} to {recall_after:.0%}")
    return Verdict(model, before, after, _detectable_drop(old.right, new.right, groups, slack, z), problems)


def _fell(old: np.ndarray, new: np.ndarray, groups: np.ndarray, slack: float, z: float) -> bool:
    return bool((old - new).mean() > slack + z * grouped_error(old - new, groups))


def _detectable_drop(
    old: np.ndarray, new: np.ndarray, groups: np.ndarray, slack: float, z: float
) -> float | None:
    """Add mistakes on random images, to a model that differs from the old one as much as the new one does."""
    gained, lost = np.flatnonzero(new > old), np.flatnonzero(new < old)
    traded = min(len(gained), len(lost))
    level = old.copy()
    level[gained[:traded]], level[lost[:traded]] = 1, 0
    order = np.random.default_rng(0).permutation(np.flatnonzero((level == 1) & (old == 1)))
    for count in np.unique(np.geomspace(1, max(len(order), 1), _DROPS_TRIED).round().astype(int)):
        level[order[:count]] = 0
        if _fell(old, level, groups, slack, z):
            return float(count / len(old))
    return None
