"""Finding the signs in one picture, and naming them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from roadsigns.core.boxes import areas, shared_areas, sides
from roadsigns.core.errors import UserError
from roadsigns.core.images import cut
from roadsigns.predict.classifier import Classifier
from roadsigns.predict.close_look import VIEW_SIZE, looked_at
from roadsigns.predict.runtime import READY, ModelSource, Session
from roadsigns.predict.search import search

READY_FINDER = READY / "finder.onnx"
_FAINT = 0.5  # down to this share of the finder's threshold, a sign is listed if the classifier knows it
_BLANK = np.zeros((1, VIEW_SIZE, VIEW_SIZE, 3), np.uint8)  # for the one of its two networks that is not asked
_LOOKS = 3  # at a candidate, each through the box that the last one corrected
_LEGIBLE = 15  # pixels of the longer side. A smaller sign is listed, but its name is a guess
_SURE = 0.5  # the least chance of a sign that is accepted
_NESTED = 0.6  # share of the smaller box that lies in the other


@dataclass(frozen=True)
class Sighting:
    box: np.ndarray
    chance: float
    """That there is a sign, as the finder sees it."""
    probabilities: np.ndarray
    accepted: bool
    crop: Image.Image

    @property
    def confidence(self) -> float:
        return self.chance * float(self.probabilities.max())


class Spotter:
    """A finder with a classifier behind it."""

    def __init__(self, classifier: Classifier, finder: ModelSource | None) -> None:
        self.classifier, self.finder = classifier, Session(READY_FINDER if finder is None else finder)
        if "maps" not in self.finder.outputs:
            raise UserError(f"{self.finder.name} is not a finder. Use a project's data/finder/finder.onnx.")

    def sightings(self, photo: Image.Image) -> list[Sighting]:
        """Of a decoded photo, most confident first."""
        threshold = self.finder.metadata.threshold
        boxes, chances = self.find(photo, _FAINT * threshold)
        if not len(boxes):
            return []
        crops = [cut(photo, tuple(box)) for box in boxes]
        answers = self.classifier.probabilities(np.stack([self.classifier.prepare(crop) for crop in crops]))
        size = sides(boxes).max(axis=1)
        known = (answers.max(axis=1) >= self.classifier.metadata.threshold) & (size >= _LEGIBLE)
        chances = chances * np.minimum(size / _LEGIBLE, 1) ** 4
        seen = map(Sighting, boxes, chances.tolist(), answers, known.tolist(), crops)
        listed = _without_nested([one for one in seen if one.accepted or one.chance >= threshold])
        return sorted(listed, key=lambda one: -one.confidence)

    def find(self, photo: Image.Image, least_chance: float) -> tuple[np.ndarray, np.ndarray]:
        boxes = search(photo, lambda pixels: self.finder.infer("maps", pixels[None], _BLANK)[0])
        total = np.zeros(len(boxes))
        for look in range(1, _LOOKS + 1):
            if len(boxes):
                boxes, chances = looked_at(photo, boxes, partial(self.finder.infer, "verdicts", _BLANK))
                kept = (total + chances >= look * least_chance) & (sides(boxes).min(axis=1) >= 1)
                boxes, total = boxes[kept], (total + chances)[kept]
        return boxes, total / _LOOKS


def _without_nested(seen: list[Sighting]) -> list[Sighting]:
    """A large sign's digits are no signs, and neither is the board that a known sign is printed on."""
    seen = sorted(seen, key=lambda one: (not one.accepted, -one.chance * areas(one.box) ** 0.5))
    boxes = np.reshape([one.box for one in seen], (-1, 4))
    is_nested = shared_areas(boxes, boxes) > _NESTED * np.minimum.outer(areas(boxes), areas(boxes))
    kept: list[int] = []
    for at in range(len(seen)):
        if not is_nested[at, kept].any():
            kept.append(at)
    return [seen[at] for at in kept]
