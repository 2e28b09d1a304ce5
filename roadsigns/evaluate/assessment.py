"""How good a model's answers are: for the export's card, and for `roadsigns evaluate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roadsigns.core.scores import accuracy_interval, confusion, per_class

_MOST_CONFUSIONS = 10
_WEAKEST = 3


def assess(
    probabilities: np.ndarray,
    threshold: float,
    labels: np.ndarray,
    groups: np.ndarray,
    classes: Sequence[str],
) -> dict[str, Any]:
    said = probabilities.argmax(axis=1)
    right, accepted = said == labels, probabilities.max(axis=1) >= threshold
    counts = confusion(labels, said, len(classes))
    scores = per_class(counts)
    return {
        "images": len(labels),
        "accuracy": round(float(right.mean()), 6),
        "interval": [round(end, 6) for end in accuracy_interval(right, groups)],
        "accepted": round(float(accepted.mean()), 6),
        "mistakes": int(np.sum(~right)),
        "mistakes_not_accepted": int(np.sum(~right & ~accepted)),
        "classes": [
            {"class": classes[at], "images": int(scores["support"][at]), "right": int(counts[at, at])}
            | {name: round(float(scores[name][at]), 6) for name in ("recall", "precision", "f1")}
            for at in np.flatnonzero(scores["support"]).tolist()
        ],
        "confusions": [
            {"class": classes[actual], "taken_for": classes[taken], "images": count}
            for actual, taken, count in worst_confusions(counts)
        ],
    }


def worst_confusions(counts: np.ndarray) -> list[list[int]]:
    """The true class, the predicted one and the count of the most frequent mistakes."""
    cells = [[a, b, int(counts[a, b])] for a, b in np.argwhere(counts).tolist() if a != b]
    return sorted(cells, key=lambda cell: -cell[2])[:_MOST_CONFUSIONS]


def weakest_classes(assessment: dict[str, Any]) -> list[dict[str, Any]]:
    missed = (row for row in assessment["classes"] if row["right"] < row["images"])
    return sorted(missed, key=lambda row: row["recall"])[:_WEAKEST]


def describe_accuracy(assessment: dict[str, Any]) -> str:
    low, high = assessment["interval"]
    return (
        f"{assessment['accuracy']:.2%} of {assessment['images']:,} images "
        f"(95% interval {low:.1%} to {high:.1%}); {assessment['accepted']:.1%} accepted"
    )
