"""The report: one page that needs no network."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from roadsigns.core.images import resize
from roadsigns.core.scores import per_class
from roadsigns.evaluation.runs import Run, leaderboard

_MOST_MISTAKES = 120
_THUMBNAIL = 56


def render(runs: list[Run], figures: Path, **context: Any) -> str:
    """`context` holds `paths`, `findings`, `card` and `robustness`."""
    data = runs[0].data
    paths = context.pop("paths")
    mistakes = {run.name: _mistakes(run) for run in runs}
    shown = sorted({mistake["row"] for found in mistakes.values() for mistake in found})
    script_data = {
        "classes": data.classes,
        "pictures": {row: [_thumbnail(data.images[row]), paths[row]] for row in shown},
        "runs": {run.name: _per_class(run) | {"mistakes": mistakes[run.name]} for run in runs},
    }
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["percent"] = lambda value, digits=2: f"{float(value):.{digits}%}"
    templates.filters["thousands"] = "{:,}".format
    return templates.get_template("page.html.j2").render(
        data=data,
        models=sorted(
            (run.chosen | run.details() | {"name": run.name} for run in runs),
            key=lambda row: (-row["val_accuracy"], row["val_loss"]),
        ),
        variants=leaderboard(runs),
        figures={path.stem: _data_url("png", path.read_bytes()) for path in sorted(figures.glob("*.png"))},
        script_data=script_data,
        **context,
    )


def _per_class(run: Run) -> dict[str, Any]:
    counts = run.test_confusion
    scores = {name: values.round(4).tolist() for name, values in per_class(counts).items()}
    cells = np.argwhere(counts)
    return scores | {"confusion": np.column_stack([cells, counts[counts > 0]]).tolist()}


def _mistakes(run: Run) -> list[dict[str, Any]]:
    """The most confident ones, taken from each class in turn so that every filter shows some."""
    labels, probabilities = run.test_labels, run.test_probabilities
    said, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    wrong = np.flatnonzero(said != labels)
    wrong = wrong[np.argsort(-confidence[wrong], kind="stable")]
    turn = np.zeros(len(wrong), int)
    for label in np.unique(labels[wrong]):
        turn[labels[wrong] == label] = np.arange(np.sum(labels[wrong] == label))
    return [
        {
            "row": int(run.data.test[at]),
            "actual": int(labels[at]),
            "said": int(said[at]),
            "p": round(confidence[at], 3),
        }
        for at in wrong[np.sort(np.argsort(turn, kind="stable")[: max(_MOST_MISTAKES, np.sum(turn == 0))])]
    ]


def _thumbnail(image: np.ndarray) -> str:
    buffer = io.BytesIO()
    resize(Image.fromarray(image), _THUMBNAIL).save(buffer, "JPEG", quality=80)
    return _data_url("jpeg", buffer.getvalue())


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
