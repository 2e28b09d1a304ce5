"""Accuracy on test images under each corruption."""

from collections.abc import Iterator, Mapping
from itertools import chain

from roadsigns.augment.corruptions import CORRUPTIONS, corrupted
from roadsigns.core.dataset import Dataset
from roadsigns.core.fingerprint import digest
from roadsigns.core.progress import track
from roadsigns.core.sampling import spread
from roadsigns.predict.runtime import Model

MAX_IMAGES = 500
_CONDITIONS = [("unspoiled", 0.0)] + [
    (name, strength) for name, (_, strengths) in CORRUPTIONS.items() for strength in strengths
]

Accuracies = list[float]
"""Of one model: on unspoiled images, and then under each corruption and strength."""


def accuracies(models: Mapping[str, Model], data: Dataset) -> dict[str, Accuracies]:
    rows, found = spread(data.test, MAX_IMAGES), {run: Accuracies() for run in models}
    sets = chain([data.images[rows]], corrupted(data.images[rows])) if models else ()
    for images in track(sets, "robustness", len(_CONDITIONS)):
        for run, model in models.items():
            right = model.run(images, "logits").argmax(1) == data.labels[rows]
            found[run].append(round(float(right.mean()), 4))
    return found


def robustness_rows(found: Mapping[str, Accuracies], data: Dataset) -> Iterator[dict[str, str | float]]:
    for at, (name, strength) in enumerate(_CONDITIONS):
        row: dict[str, str | float] = {"corruption": name, "strength": strength}
        if not data.photos:
            row["scored_on"] = data.scored_on
        yield row | {run: found[run][at] for run in sorted(found)}


def scored_images_digest(data: Dataset) -> str:
    rows = spread(data.test, MAX_IMAGES)
    return digest(data.images[rows].tobytes(), data.labels[rows].tobytes())
