"""The report: one page that needs no network."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from roadsigns.core.images import resize
from roadsigns.core.sampling import spread
from roadsigns.core.scores import per_class
from roadsigns.evaluate.assessment import worst_confusions
from roadsigns.evaluate.ranking import tie_breaks
from roadsigns.evaluate.runs import Run

_MOST_MISTAKES = 120
_THUMBNAIL = 56
_LETTERS = {
    "C": "colour histogram",
    "E": "edge directions",
    "R": "co-occurrence",
    "H": "HOG",
    "G": "smooth gradients",
}
_TIE_BREAKS = {"val_spoiled_accuracy": "spoiled images", "val_loss": "loss", "order": "order", "": ""}


def render(runs: list[Run], figures: list[Path], paths: list[str], **context: Any) -> str:
    """`runs` are ranked. `context` holds `variants`, `findings`, `card`, `detection` and `robustness`."""
    data = runs[0].data
    mistakes = {run.name: _mistakes(run) for run in runs}
    shown = sorted({mistake["row"] for found in mistakes.values() for mistake in found})
    script_data = {
        "classes": data.classes,
        "examples": [_thumbnail(data.images[row]) for row in _examples(runs[0])],
        "pictures": {row: [_thumbnail(data.images[row]), paths[row]] for row in shown},
        "runs": {run.name: _per_class(run) | {"mistakes": mistakes[run.name]} for run in runs},
    }
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["percent"] = lambda value, digits=2: f"{float(value):.{digits}%}"
    templates.filters["thousands"] = lambda value: f"{int(value):,}"
    models = [run.chosen | run.details() | {"name": run.name} for run in runs]
    used = "".join(row["variant"].split(" ")[0] for row in context["variants"])
    return templates.get_template("page.html.j2").render(
        data=data,
        models=[
            model | {"tie_broken_by": reason}
            for model, reason in zip(models, tie_breaks(models), strict=True)
        ],
        tie_words=_TIE_BREAKS,
        letters={letter: name for letter, name in _LETTERS.items() if letter in used},
        figures={path.stem: _data_url("png", path.read_bytes()) for path in figures},
        script_data=script_data,
        **context,
    )


def _per_class(run: Run) -> dict[str, Any]:
    counts = run.test_confusion
    scores = {name: values.round(4).tolist() for name, values in per_class(counts).items()}
    cells = np.column_stack([np.argwhere(counts), counts[counts > 0]]).tolist()
    return scores | {"confusion": cells, "worst": worst_confusions(counts)}


def _examples(run: Run) -> list[int]:
    """For each class, the sharpest of some of its training images."""
    data = run.data
    candidates = (
        spread(data.train[data.labels[data.train] == label], 20) for label in range(len(data.classes))
    )
    return [int(rows[data.images[rows].std(axis=(1, 2, 3)).argmax()]) for rows in candidates]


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
