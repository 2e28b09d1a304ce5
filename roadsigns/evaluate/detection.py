"""A detector's scores, as COCO defines them, from its answers once they are matched with the boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

HIT, FALSE_ALARM, MISS, NO_SIGN = "hit", "false alarm", "miss", "no sign"
_RECALLS = np.linspace(0, 1, 101)

Row = dict[str, Any]
"""An answer, a missed sign, or a photo with neither; as in `metrics/detections.csv`."""


@dataclass(frozen=True)
class Tally:
    """Rows as arrays, most confident first."""

    photos: np.ndarray
    classes: np.ndarray
    outcomes: np.ndarray
    accepted: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Tally:
        rows = sorted(rows, key=lambda row: -float(row["confidence"]))
        photos, classes, outcomes = (
            np.array([row[key] for row in rows]) for key in ("id", "class", "outcome")
        )
        return cls(photos, classes, outcomes, np.array([int(row["accepted"]) for row in rows], bool))

    def scores(self, weights: np.ndarray | float = 1) -> dict[str, float]:
        """mAP50 over the classes that occur, from all answers; precision and recall of the accepted ones."""
        hits, alarms, misses = ((self.outcomes == kind) * weights for kind in (HIT, FALSE_ALARM, MISS))
        signs, right = hits + misses, hits[self.accepted].sum()
        of_class = (self.classes == name for name in np.unique(self.classes[signs > 0]))
        precisions = [_average_precision(hits[own], alarms[own], signs[own].sum()) for own in of_class]
        scores = {
            "map50": np.mean(precisions or [0]),
            "precision": right / max(right + alarms[self.accepted].sum(), 1),
            "recall": right / max(signs.sum(), 1),
        }
        return {name: round(float(value), 6) for name, value in scores.items()}


def _average_precision(hits: np.ndarray, alarms: np.ndarray, signs: float) -> float:
    right = np.cumsum(hits)
    precisions = right / np.maximum(right + np.cumsum(alarms), 1)
    best_from_here = np.append(np.maximum.accumulate(precisions[::-1])[::-1], 0)
    return best_from_here[np.searchsorted(right / signs, _RECALLS)].mean()


def summary(rows: Sequence[Row]) -> dict[str, float]:
    signs = sum(row["outcome"] in (HIT, MISS) for row in rows)
    return {"photos": len({row["path"] for row in rows}), "signs": signs} | Tally.of(rows).scores()


def describe_detection(scores: dict[str, Any]) -> str:
    return (
        f"mAP50 {scores['map50']:.1%} on {scores['signs']:,} signs in {scores['photos']:,} whole photos; "
        f"accepted answers have {scores['precision']:.1%} precision at {scores['recall']:.1%} recall"
    )
