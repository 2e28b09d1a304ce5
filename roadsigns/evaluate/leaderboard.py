"""Every variant of every chosen model, in the order of the one ranking."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roadsigns.core.paths import LEADERBOARD, METRICS, MODELS
from roadsigns.core.store import read_csv, read_json
from roadsigns.evaluate.ranking import CRITERIA, ranked, tie_breaks

_COLUMNS = ("train_accuracy", *CRITERIA, "test_accuracy", "test_macro_f1", "parameters", "multiply_adds")


def leaderboard(folders: Sequence[Path]) -> list[dict[str, Any]]:
    """`chosen` marks the variant that stands for its model, and `shipped` the first of all."""
    rows = []
    for folder in folders:
        summary, (model, _, color) = read_json(folder / "summary.json"), folder.name.rpartition("-")
        for at, variant in enumerate(summary["variants"]):
            about = {
                "model": model,
                "color": color,
                "variant": variant["variant"],
                "chosen": at == summary["chosen"],
            }
            if summary["scored_on"] != "photos":
                about["scored_on"] = summary["scored_on"]
            rows.append(about | {key: variant[key] for key in _COLUMNS})
    rows = ranked(rows)
    return [
        {"rank": rank} | row | {"tie_broken_by": reason, "shipped": rank == 1}
        for rank, (row, reason) in enumerate(zip(rows, tie_breaks(rows), strict=True), 1)
    ]


def ranked_runs() -> list[str]:
    """The project's models, such as `cnn-rgb`, best first."""
    return [f"{row['model']}-{row['color']}" for row in read_csv(LEADERBOARD) if row["chosen"] == "True"]


def forget_other_models(runs: Sequence[str]) -> None:
    """DVC leaves the outputs of a stage that has left the matrix. They stay in its cache."""
    for summary in [path for color in ("rgb", "gray") for path in MODELS.glob(f"*-{color}/val_logits.npy")]:
        if summary.parent.name not in runs:
            shutil.rmtree(summary.parent)
            (METRICS / f"{summary.parent.name}.json").unlink(missing_ok=True)
