"""What is wrong with a data set, found without training on it."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, get_args

import numpy as np

from roadsigns.core.dataset import PARTS
from roadsigns.core.errors import UserError
from roadsigns.core.progress import say, track
from roadsigns.core.store import read_array, read_csv
from roadsigns.predict import Classifier
from roadsigns.sources.discover import Layout
from roadsigns.sources.ingest import Params, ingest
from roadsigns.splitting.findings import Findings, examine

_SIZE = 48
_MOST_PAIRS = 32
_SUSPECT_ABOVE = 0.5


def audit(
    source: Path, layout: Any = "auto", classifier: Classifier | None = None
) -> tuple[dict[str, Any], list[tuple[str, str, np.ndarray]]]:
    """The findings, and some pairs of duplicates to look at: leaks and conflicts first."""
    if layout not in get_args(Layout):
        raise UserError(f"{layout!r} is no layout. Choose from {', '.join(get_args(Layout))}.")
    size = classifier.metadata.input_size if classifier and not classifier.metadata.features else _SIZE
    params = Params(source=str(source.resolve()), size=size, seed=0, layout=layout, skip_unreadable=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        info = ingest(params, folder)
        found, images = examine(folder), read_array(folder / "images.npy")
        sides = np.array([(int(r["width"]), int(r["height"])) for r in read_csv(folder / "manifest.csv")])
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
        }
        if classifier and set(found.classes) <= set(classifier.metadata.class_names):
            report["suspects"] = suspects(found, images, classifier)
        elif classifier:
            say("The model was trained on other classes, so labels are not judged.")
        sets = sorted(
            found.duplicates(), key=lambda rows: not (np.ptp(found.parts[rows]) or np.ptp(found.labels[rows]))
        )
        pairs = [
            (found.paths[rows[0]], found.paths[rows[-1]], images[rows[[0, -1]]])
            for rows in sets[:_MOST_PAIRS]
        ]
    return report, pairs


def suspects(found: Findings, images: np.ndarray, classifier: Classifier) -> list[dict[str, Any]]:
    """Images whose label the model doubts, judged together with the other frames of their sign."""
    names = classifier.metadata.class_names
    given = np.array([names.index(name) for name in found.classes])[found.labels]
    sign = np.unique(found.groups * len(names) + given, return_inverse=True)[1]
    votes = np.zeros((sign.max() + 1, len(names)))
    answers = classifier.stream((image, None) for image in images)
    for row, answer in enumerate(track(answers, "Judging labels", len(images))):
        assert not isinstance(answer, UserError)
        votes[sign[row], names.index(answer.label)] += answer.confidence
    votes /= np.bincount(sign)[:, None]
    votes[sign, given] = 0
    doubt, suggested = votes.max(axis=1)[sign], votes.argmax(axis=1)[sign]
    return [
        {
            "path": found.paths[row],
            "label": names[given[row]],
            "suggested": names[suggested[row]],
            "score": round(doubt[row], 3),
        }
        for row in np.argsort(-doubt, kind="stable")
        if doubt[row] > _SUSPECT_ABOVE
    ]
