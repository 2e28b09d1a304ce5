"""Per-image tables, for `roadsigns check` and `dvc plots`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from roadsigns.core.records import Record
from roadsigns.core.scores import log_softmax
from roadsigns.evaluate.runs import Run
from roadsigns.predict.runtime import Model


def paired_predictions(
    runs: list[Run], exported: Model, manifest: list[Record], part: str
) -> Iterator[dict[str, Any]]:
    """Per image and model: whether it was right, and the probability that it gave the true class."""
    data = runs[0].data
    rows = data.val if part == "val" else data.test
    labels = data.labels[rows]
    answers = {run.name: np.exp(log_softmax(run.logits(part))) for run in runs}
    answers["export"] = exported.run(data.images[rows], "probabilities").astype(float)
    columns = {}
    for name, probabilities in answers.items():
        columns[f"{name} right"] = (probabilities.argmax(axis=1) == labels).astype(int)
        columns[f"{name} p"] = probabilities[np.arange(len(rows)), labels].round(2)
    columns["export accepted"] = (answers["export"].max(axis=1) >= exported.metadata.threshold).astype(int)
    for at, row in enumerate(rows):
        image = {"path": manifest[row]["path"], "class": data.classes[labels[at]], "group": data.groups[row]}
        identity = {key: manifest[row][key] for key in ("id", "brightness")}
        yield image | identity | {name: values[at] for name, values in columns.items()}


def confusion_rows(run: Run) -> Iterator[dict[str, str]]:
    # `dvc plots` puts these inside a script element, which `</` could close.
    names = [name.replace("</", "< /") for name in run.data.classes]
    for actual, predicted in zip(run.test_labels, run.logits("test").argmax(axis=1), strict=True):
        yield {"actual": names[actual], "predicted": names[predicted]}
