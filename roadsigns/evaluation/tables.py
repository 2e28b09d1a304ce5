"""Per-image tables, for `roadsigns check` and `dvc plots`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from roadsigns.core.dataset import Dataset
from roadsigns.core.scores import log_softmax
from roadsigns.evaluation.runs import Run


def paired_predictions(
    runs: list[Run], data: Dataset, paths: list[str], part: str
) -> Iterator[dict[str, Any]]:
    """Per image and model: whether it was right, and the probability that it gave the true class.

    Brightness identifies the image. Unlike a hash, it survives another decoder or image size.
    """
    rows = data.val if part == "val" else data.test
    labels = data.labels[rows]
    columns = {}
    for run in runs:
        logs = log_softmax(run.logits(part))
        columns[f"{run.name} right"] = (logs.argmax(axis=1) == labels).astype(int)
        columns[f"{run.name} p"] = np.exp(logs[np.arange(len(rows)), labels]).round(2)
    for at, row in enumerate(rows):
        yield {
            "path": paths[row],
            "class": data.classes[labels[at]],
            "group": data.groups[row],
            "brightness": round(data.images[row].mean()),
        } | {name: values[at] for name, values in columns.items()}


def confusion_rows(run: Run) -> Iterator[dict[str, str]]:
    # `dvc plots` puts these inside a script element, which `</` could close.
    names = [name.replace("</", "< /") for name in run.data.classes]
    for actual, predicted in zip(run.test_labels, run.logits("test").argmax(axis=1), strict=True):
        yield {"actual": names[actual], "predicted": names[predicted]}
