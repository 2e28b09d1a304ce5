"""Printing rows as they come."""

import itertools
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from roadsigns.core.store import print_csv

BOX_COLUMNS = ("x1", "y1", "x2", "y2")
_ROWS_THAT_SET_WIDTHS = 200


def print_rows(rows: Iterable[dict[str, Any]], style: str, header: Sequence[str] = ()) -> None:
    """A CSV has its `header` even where there is no row."""
    if style == "json":
        print("[", end="")
        for index, row in enumerate(rows):
            print("," if index else "", "\n ", json.dumps(row), sep="", end="")
        print("\n]")
    elif style == "csv":
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
        print_csv(sys.stdout, ({key: _spelled(value) for key, value in row.items()} for row in rows), header)
    else:
        _print_table(iter(rows))


def printable(text: str) -> str:
    """Control characters in a name would drive the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def _spelled(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _print_table(rows: Iterable[dict[str, Any]]) -> None:
    def cells(row: dict[str, Any]) -> list[str]:
        return [f"{v:.4f}" if isinstance(v, float) else printable(str(_spelled(v))) for v in row.values()]

    first = list(itertools.islice(rows, _ROWS_THAT_SET_WIDTHS))
    if not first:
        return
    start = [list(first[0]), *map(cells, first)]
    widths = [max(map(len, column)) for column in zip(*start, strict=True)]
    for line in itertools.chain(start, map(cells, rows)):
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
