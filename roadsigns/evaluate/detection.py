"""Scoring what a detector says about whole photos, by the rules of COCO at an overlap of one half."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from roadsigns.core.boxes import areas, overlaps, shared_areas
from roadsigns.core.progress import track
from roadsigns.core.scenes import UNSCORED, Scene
from roadsigns.core.threads import on_all_cores
from roadsigns.predict.detector import MOST_THREADS, Detection, Detector

HIT, FALSE_ALARM, MISS, NO_SIGN = "hit", "false alarm", "miss", "no sign"
_OVERLAP = 0.5
_RECALLS = np.linspace(0, 1, 101)

Row = dict[str, Any]
"""An answer, a missed sign, or a photo with neither; as in `metrics/detections.csv`."""


def judged_rows(detector: Detector, scenes: Sequence[Scene]) -> list[Row]:
    """The labels of the `scenes` are positions among the classes of the detector's model."""
    found = on_all_cores(lambda scene: detector.signs_in(scene.photo()), scenes, MOST_THREADS)
    classes = detector.classifier.metadata.class_names
    pairs = zip(scenes, track(found, "Searching photos", len(scenes)), strict=True)
    return [row for scene, signs in pairs for row in scene_rows(scene, signs, classes)]


def scene_rows(scene: Scene, signs: Sequence[Detection], classes: Sequence[str]) -> list[Row]:
    """`signs` come most confident first, and each takes the free box of its class that it fits best."""

    def row(outcome: str, name: str, box: Any, confidence: float = 0, accepted: bool = False) -> Row:
        answer = {"class": name, "confidence": round(confidence, 6), "accepted": int(accepted)}
        return {
            "path": scene.path,
            "id": scene.id,
            "outcome": outcome,
            **answer,
            "box": " ".join(f"{edge:.0f}" for edge in box),
        }

    def rows() -> Iterator[Row]:
        is_free, unscored = scene.labels != UNSCORED, scene.boxes[scene.labels == UNSCORED]
        names = np.array([classes[label] for label in scene.labels], str)
        for sign in signs:
            box = np.array([sign.box], float)
            fits = overlaps(box, scene.boxes)[0] * is_free * (names == sign.label)
            if is_hit := fits.max(initial=0) >= _OVERLAP:
                is_free[fits.argmax()] = False
            if is_hit or not (shared_areas(box, unscored) >= _OVERLAP * areas(box)).any():
                yield row(
                    HIT if is_hit else FALSE_ALARM, sign.label, sign.box, sign.confidence, sign.accepted
                )
        yield from (row(MISS, str(names[at]), scene.boxes[at]) for at in np.flatnonzero(is_free))

    return list(rows()) or [row(NO_SIGN, "", ())]


@dataclass(frozen=True)
class Tally:
    """Rows as arrays, most confident first."""

    photos: np.ndarray
    classes: np.ndarray
    outcomes: np.ndarray
    accepted: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Tally":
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
