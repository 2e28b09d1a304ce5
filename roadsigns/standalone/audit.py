"""What is wrong with a data set: imbalance, broken files, copies, leaks and wrong labels."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roadsigns.core.dataset import PARTS
from roadsigns.core.images import resize_all
from roadsigns.core.params import ParamsFile
from roadsigns.core.progress import say
from roadsigns.core.store import chunks, read_array, read_csv
from roadsigns.ingest.params import Params
from roadsigns.ingest.store import ingest
from roadsigns.models.kernel import SIZE
from roadsigns.predict.classifier import Classifier
from roadsigns.split.findings import Findings, examine
from roadsigns.standalone.scoring import match_classes
from roadsigns.standalone.suspects import held_out_probabilities, suspects

_MOST_PAIRS = 32


@dataclass(frozen=True)
class Pair:
    """Two images to look at side by side."""

    captions: tuple[str, ...]
    images: np.ndarray


def audit(params: ParamsFile, classifier: Classifier | None = None) -> tuple[dict[str, Any], list[Pair]]:
    """The findings, and pictures of the likeliest wrong labels and of duplicates."""
    settings = params.get("data", Params).model_copy(update={"size": SIZE, "skip_unreadable": True})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        info = ingest(settings, folder)
        found, images = examine(folder), read_array(folder / "images.npy")
        sides = np.array([(int(r["width"]), int(r["height"])) for r in read_csv(folder / "manifest.csv")])
        opinions = [held_out_probabilities(found, images)]
        opinions += _second_opinion(classifier, info, images) if classifier else []
        doubted = suspects(found, opinions)
        pairs = _suspect_pairs(doubted, found, images, opinions[0]) + _duplicate_pairs(found, images)
    report = {
        "layout": info["layout"],
        "classes": {
            name: Counter(PARTS[part] for part in found.parts[found.labels == label])
            for label, name in enumerate(found.classes)
        },
        "image_sizes": {
            "smallest": int(sides.min()),
            "median": int(np.median(sides)),
            "largest": int(sides.max()),
        },
        "unreadable": info["skipped"].pop("unreadable files", []),
        "skipped": info["skipped"],
        **found.summary(),
        "suspects": [{key: value for key, value in row.items() if key != "row"} for row in doubted],
    }
    return report, pairs


def _second_opinion(classifier: Classifier, info: dict[str, Any], images: np.ndarray) -> list[np.ndarray]:
    positions, size = match_classes(info, classifier.metadata), classifier.metadata.data_size
    if (positions < 0).any():
        say(f"{classifier.path} lacks some of these classes, so it does not judge the labels.")
        return []
    batches = (
        resize_all(images, size, np.arange(len(images))[part]) for part in chunks(len(images), 3 * size**2)
    )
    return [np.concatenate([classifier.probabilities(batch)[:, positions] for batch in batches])]


def _suspect_pairs(
    doubted: list[dict[str, Any]], found: Findings, images: np.ndarray, probabilities: np.ndarray
) -> list[Pair]:
    """Each beside the most typical image of the class that it looks like."""
    pairs = []
    for suspect in doubted[:_MOST_PAIRS]:
        label = found.classes.index(suspect["suggested"])
        typical = np.argmax(np.where(found.labels == label, probabilities[:, label], -1))
        captions = (suspect["path"], f"labelled {suspect['label']}", f"looks like {suspect['suggested']}")
        pairs.append(Pair(captions, images[[suspect["row"], typical]]))
    return pairs


def _duplicate_pairs(found: Findings, images: np.ndarray) -> list[Pair]:
    """Leaks and conflicts first."""
    sets = sorted(
        found.duplicates(), key=lambda rows: not (np.ptp(found.parts[rows]) or np.ptp(found.labels[rows]))
    )
    return [
        Pair(("copies:", *found.paths[rows[[0, -1]]]), images[rows[[0, -1]]]) for rows in sets[:_MOST_PAIRS]
    ]
