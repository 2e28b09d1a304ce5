"""Likely wrong labels. Each image is judged by a model that never saw it, nor another frame of its sign."""

from typing import Any

import numpy as np

from roadsigns.core.dataset import ROW, TRAIN, VAL, Dataset
from roadsigns.core.progress import track
from roadsigns.core.sampling import ClassSampler, stream
from roadsigns.core.scores import log_softmax
from roadsigns.evaluate.calibration import fit_temperature
from roadsigns.models import kernel
from roadsigns.split.findings import Findings
from roadsigns.training.job import Job, Scored

_SUSPECT_ABOVE = 0.98  # the other class's share of the two; hard but right images rarely pass it
_FOLDS_SMALL, _FOLDS_LARGE = 6, 3
_MOST_TRAINING = 5000
_JUDGE = kernel.Params(copies=3000, dimensions=300, centres=1500, gamma=0.7, ridge=0.01)
_FEWEST_SEEN = 3  # other images of its class; with fewer, the judge cannot tell what it looks like
_LEAST_RIVAL = 0.3  # probability of the other class; an image that looks like nothing is only hard


def held_out_probabilities(found: Findings, images: np.ndarray) -> np.ndarray:
    """(N, classes), from `kernel` models of the other folds. Zero where an image cannot be judged."""
    count = _FOLDS_LARGE if len(images) > _MOST_TRAINING else _FOLDS_SMALL
    folds, rng = _folds(found, count), stream(0, "audit")
    logits, can_judge = np.zeros((len(images), len(found.classes))), np.zeros(len(images), bool)
    for fold in track(np.unique(folds), "Judging labels, fold", count):
        judged, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if not len(others):
            break
        others = others[
            ClassSampler(found.labels[others], 0.5).draw_distinct(min(len(others), _MOST_TRAINING), rng)
        ]
        rows = np.zeros(len(images), ROW)
        rows["label"], rows["part"] = found.labels, VAL
        rows["part"][others] = TRAIN
        data = Dataset(images, rows, {"classes": found.classes, "mirror": []})
        network = kernel.fit(Job("audit", data, "rgb", 0, {"flip": "none", "rotation": 10}), _JUDGE)
        logits[judged] = kernel.logits(network, Scored(images, judged, found.labels[judged]), "rgb")
        seen = np.bincount(found.labels[others], minlength=len(found.classes))
        can_judge[judged] = seen[found.labels[judged]] >= _FEWEST_SEEN
    if not can_judge.any():
        return np.zeros(logits.shape)
    temperature = fit_temperature(logits[can_judge], found.labels[can_judge], found.groups[can_judge])
    return np.exp(log_softmax(logits / temperature)) * can_judge[:, None]


def _folds(found: Findings, count: int) -> np.ndarray:
    """Each class's groups are dealt out in turn."""
    groups, first = np.unique(found.groups, return_index=True)
    order = np.lexsort([found.ids[first].astype(str), found.labels[first]])
    return (np.argsort(order) % count)[np.searchsorted(groups, found.groups)]


def doubts(found: Findings, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per image, how sure the likeliest other class is beside the given one, and that class.

    The frames of a sign are judged together.
    """
    sign = np.unique(found.known_groups * len(found.classes) + found.labels, return_inverse=True)[1]
    votes = np.zeros((sign.max() + 1, len(found.classes)))
    np.add.at(votes, sign, probabilities)
    votes /= np.bincount(sign)[:, None]
    given = votes[sign, found.labels]
    votes[sign, found.labels] = 0
    other = votes.max(axis=1)[sign]
    return other / (other + given + 1e-9) * (other > _LEAST_RIVAL), votes.argmax(axis=1)[sign]


def suspects(found: Findings, opinions: list[np.ndarray]) -> list[dict[str, Any]]:
    """The images whose label one of the `opinions` doubts, most likely first."""
    scores, suggestions = map(np.array, zip(*(doubts(found, opinion) for opinion in opinions), strict=True))
    score, suggested = scores.max(axis=0), suggestions[scores.argmax(axis=0), np.arange(len(found.labels))]
    return [
        {
            "row": int(row),
            "path": found.paths[row],
            "label": found.classes[found.labels[row]],
            "suggested": found.classes[suggested[row]],
            "score": round(float(score[row]), 3),
        }
        for row in np.argsort(-score, kind="stable")
        if score[row] > _SUSPECT_ABOVE
    ]
