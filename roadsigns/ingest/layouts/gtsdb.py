"""GTSDB's `gt.txt`: `file;left;top;right;bottom;class` without a header."""

import posixpath
import re

from roadsigns.core.errors import UserError
from roadsigns.ingest.files import Files
from roadsigns.ingest.tables import Row, Table

_LINE = re.compile(r"([^;]+\.\w+)" + r"\s*;\s*(\d+)" * 5 + r"[\s;]*")
_HEADER = ["path", "x1", "y1", "x2", "y2", "label"]


def as_table(files: Files, name: str) -> Table | None:
    """Only a file with `gt` in its name counts, since others give a box's size in the same place."""
    if not re.fullmatch(r"(.*[\W_])?gt([\W_].*)?\.txt", posixpath.basename(name), re.IGNORECASE):
        return None
    lines = {number: line for number, line in enumerate(files.lines(name), 1) if line.strip("; ")}
    if not any(map(_LINE.fullmatch, lines.values())):
        return None
    table = Table.of(name, _HEADER, {})
    for number, line in lines.items():
        if not (match := _LINE.fullmatch(line)):
            raise UserError(f"{name}, line {number}: {line[:80]!r}. Write file;left;top;right;bottom;class.")
        path, left, top, right, bottom, label = match.groups()
        # Its right and bottom are the last pixels inside the box.
        table.rows.append(
            Row(table, number, [path, left, top, str(int(right) + 1), str(int(bottom) + 1), label])
        )
    return table
