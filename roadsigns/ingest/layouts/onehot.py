"""Tables with a column of 0 and 1 for each class, such as Roboflow's `_classes.csv`."""

import re

from roadsigns.ingest.tables import Row, Table, plain

_KEPT = ("path", "split", "group")
_MARK = re.compile(r"([01]([.,]0*)?)?")


def as_labelled(table: Table) -> Table | None:
    """The same rows with a label column, if `table` is of this kind."""
    kept = {key: table.columns[key] for key in _KEPT if key in table.columns}
    classes = [at for at, title in enumerate(table.header) if title and at not in kept.values()]
    if "label" in table.columns or len(classes) < 2:
        return None
    if not all(_MARK.fullmatch(row.cells[at]) for row in table.rows for at in classes):
        return None
    marks = [[row.cells[at].startswith("1") for at in classes] for row in table.rows]
    if sum(sum(row) == 1 for row in marks) <= len(marks) / 2:
        return None
    columns = {key: at for at, key in enumerate([*kept, "label"])}
    labelled = Table(table.file, [*(table.header[at] for at in kept.values()), "label"], columns)
    for row, marked in zip(table.rows, marks, strict=True):
        labels = [table.header[at] for at, mark in zip(classes, marked, strict=True) if mark]
        if len(labels) > 1:
            raise row.error(
                f"{row['path']} is both {labels[0]!r} and {labels[1]!r}. Give each image one class."
            )
        label = "" if plain("".join(labels)) in ("unlabeled", "unlabelled") else "".join(labels)
        labelled.rows.append(Row(labelled, row.line, [*(row[key] for key in kept), label]))
    return labelled
