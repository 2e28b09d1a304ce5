"""Finding the signs in one picture, and naming them."""

import itertools
import math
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
from roadsigns.predict.search import SIDE_STEP, as_logs, search

READY_FINDER = READY / "finder.onnx"
# For the one of its two networks that is not asked.
_NO_VIEW, _NO_TILE = (
    np.zeros((1, VIEW_SIZE, VIEW_SIZE, 3), np.uint8),
    as_logs(Image.new("RGB", (SIDE_STEP,) * 2)),
)
_LOOKS = 2  # at a candidate, each through the box that the last one corrected
_LEGIBLE, _ILLEGIBLE_POWER = 15, 4  # pixels of the longer side. Below that, a name soon becomes a guess
_SURE = 0.8  # the least chance of a sign that is accepted
_SCOUTS_SAY, _SIZES_SAY = 0.5, 0.1  # as powers
# A large photo has so many small places that some look like a sign by chance.
_SPECK, _SPECK_POWER, _LEAST_SPECK_ODDS = 0.01, 4, 0.05  # the first is a share of the photo's side
_SLACK = 0.05  # around a found box, as a crop that is too tight is harder to read than a loose one
_NESTED = 0.6  # share of the smaller box that lies in the other


@dataclass(frozen=True)
class Sighting:
    box: np.ndarray
    chance: float
    """That there is a sign, as the finder sees it."""
    probabilities: np.ndarray
    threshold: float
    """The classifier's."""
    crop: Image.Image

    @property
    def confidence(self) -> float:
        return self.chance * float(self.probabilities.max())

    @property
    def accepted(self) -> bool:
        return self.chance >= _SURE and float(self.probabilities.max()) >= self.threshold


class Spotter:
    """A finder with a classifier behind it."""

    def __init__(self, classifier: Classifier, finder: ModelSource | None) -> None:
        self.classifier, self.finder = classifier, Session(READY_FINDER if finder is None else finder)
        if self.finder.inputs != ["logs", "views"]:
            raise UserError(f"{self.finder.name} is not a finder. Use a project's data/finder/finder.onnx.")

    def sightings(self, photo: Image.Image) -> list[Sighting]:
        """Of a decoded photo, most confident first."""
        boxes, chances, scouted = self._find(photo)
        if not len(boxes):
            return []
        widened = boxes + _SLACK * np.hstack([-sides(boxes), sides(boxes)])
        crops = [cut(photo, tuple(box)) for box in widened]
        answers = self.classifier.probabilities(np.stack([self.classifier.prepare(crop) for crop in crops]))
        chances = chances * np.minimum(sides(boxes).max(axis=1) / _LEGIBLE, 1) ** _ILLEGIBLE_POWER
        thresholds = itertools.repeat(self.classifier.metadata.threshold)
        seen = list(map(Sighting, boxes, chances.tolist(), answers, thresholds, crops, strict=False))
        return sorted(_without_nested(seen, chances * scouted**_SCOUTS_SAY), key=lambda one: -one.confidence)

    def _find(self, photo: Image.Image) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The boxes that reach the finder's threshold, their chances, and those from the search alone."""
        boxes, scouted = search(photo, lambda tile: self.finder.infer("maps", as_logs(tile), _NO_VIEW)[0])
        verdicts = partial(self.finder.infer, "verdicts", _NO_TILE)
        total = chances = np.zeros(len(boxes))
        for look in range(1, _LOOKS + 1):
            if len(boxes):
                boxes, judged = looked_at(photo, boxes, verdicts)
                total = total + judged
                chances = _doubted(total / look, scouted**_SCOUTS_SAY * _odds_of_size(boxes, photo))
                kept = (chances >= self.finder.metadata.threshold) & (sides(boxes).min(axis=1) >= 1)
                boxes, chances, scouted, total = boxes[kept], chances[kept], scouted[kept], total[kept]
        return boxes, chances, scouted


def _odds_of_size(boxes: np.ndarray, photo: Image.Image) -> np.ndarray:
    shares = sides(boxes).max(axis=1) / math.sqrt(photo.width * photo.height)
    return ((shares / _SPECK) ** _SPECK_POWER).clip(_LEAST_SPECK_ODDS, 1)


def _doubted(chances: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """With their odds multiplied by the `factors`."""
    in_favour = chances * factors
    return in_favour / (in_favour + 1 - chances)


def _without_nested(seen: list[Sighting], strengths: np.ndarray) -> list[Sighting]:
    """A large sign's digits are no signs, and neither is the board that a known sign is printed on."""
    boxes = np.array([one.box for one in seen])
    is_nested = shared_areas(boxes, boxes) > _NESTED * np.minimum.outer(areas(boxes), areas(boxes))
    kept: list[int] = []
    for at in np.lexsort([-strengths * areas(boxes) ** _SIZES_SAY, [not one.accepted for one in seen]]):
        if not is_nested[at, kept].any():
            kept.append(at)
    return [seen[at] for at in kept]
