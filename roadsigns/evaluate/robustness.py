"""Accuracy on test images under each corruption."""

from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np

from roadsigns.augment.corruptions import CORRUPTIONS, corrupted
from roadsigns.core.dataset import Dataset
from roadsigns.core.progress import track
from roadsigns.core.sampling import spread
from roadsigns.predict.runtime import Model

MAX_IMAGES = 500


def robustness(models: Mapping[str, Model], data: Dataset) -> Iterator[dict[str, str | float]]:
    """One row per corruption and strength, after one for the same images unspoiled."""
    rows = spread(data.test, MAX_IMAGES)
    sets = chain([("unspoiled", 0.0, data.images[rows])], corrupted(data.images[rows]))
    total = 1 + sum(len(strengths) for _, strengths in CORRUPTIONS.values())
    for name, strength, images in track(sets, "robustness", total):
        result: dict[str, str | float] = {"corruption": name, "strength": strength}
        if not data.photos:
            result["scored_on"] = data.scored_on
        for run, model in sorted(models.items()):
            result[run] = round(float(np.mean(model.run(images, "logits").argmax(1) == data.labels[rows])), 4)
        yield result
