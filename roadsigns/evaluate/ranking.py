"""The one ranking: of a model's variants, of models, and of experiments. It sees only validation data."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

# Each criterion, and whether more is better. Small validation sets often tie at 100%, but hardly
# ever on the same images spoiled.
CRITERIA = {"val_accuracy": True, "val_spoiled_accuracy": True, "val_loss": False}


def ranked[Row: Mapping[str, Any]](rows: Iterable[Row]) -> list[Row]:
    """Best first."""
    return sorted(rows, key=lambda row: [-row[key] if more else row[key] for key, more in CRITERIA.items()])


def tie_breaks[Row: Mapping[str, Any]](rows: list[Row]) -> list[str]:
    """For each of the `ranked` rows, what puts it above the next where accuracy does not."""
    first, *others = CRITERIA
    breaks = [
        next((key for key in others if row[key] != below[key]), "order") if row[first] == below[first] else ""
        for row, below in pairwise(rows)
    ]
    return (breaks + [""])[: len(rows)]
