"""Matching a detector's answers with the boxes of whole photos, by the rules of COCO."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from roadsigns.core.boxes import areas, overlaps, shared_areas
from roadsigns.core.progress import track
from roadsigns.core.scenes import UNSCORED, Scene
from roadsigns.core.threads import on_all_cores
from roadsigns.evaluate.detection import FALSE_ALARM, HIT, MISS, NO_SIGN, Row
from roadsigns.predict.detector import MOST_THREADS, Detection, Detector

_OVERLAP = 0.5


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
