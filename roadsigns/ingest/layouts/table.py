"""Images with tables of path and label. GTSRB's official and Kaggle forms are two of these."""

import posixpath

from roadsigns.core.errors import UserError
from roadsigns.ingest import tables
from roadsigns.ingest.files import Files
from roadsigns.ingest.labels import clean_label, is_whole_number, label_key
from roadsigns.ingest.layouts import gtsdb, onehot
from roadsigns.ingest.sample import Reading, Sample
from roadsigns.ingest.table_boxes import box_form, box_of, is_already_cut
from roadsigns.ingest.table_splits import require_no_unused_split, stated_split
from roadsigns.ingest.tables import Named, Row, Table

_NO_LABEL = ("", "na", "n/a", "#n/a", "nan", "null")
_ROWS_LOOKED_AT = 50


def read(files: Files, named: Named, needs_labels: bool = True) -> Reading:
    reading, headers = Reading("table"), []
    for name in files.with_suffix(*tables.SUFFIXES):
        table = _table(files, name, named)
        if table is None:
            continue
        headers.append(table)
        if needs_labels and (reason := _why_no_labels(table)):
            reading.files.add(name)
            reading.skip(reason, name)
        elif "label" in table.columns or not needs_labels:
            reading.files.add(name)
            _add_rows(reading, files, table, named, needs_labels)
    for key, title in named.items():
        if (
            title
            and title != tables.NO_COLUMN
            and not any(table.has(tables.plain(title)) for table in headers)
        ):
            found = "; ".join(f"{table.file} has {', '.join(table.header)}" for table in headers[:3])
            raise UserError(
                f"data.columns gives {title!r} as the {key} column, but no table of images in {files.source} "
                f"has it{f' ({found})' if found else ''}. Correct the name."
            )
    return reading


def _table(files: Files, name: str, named: Named) -> Table | None:
    table = (
        tables.read_table(files, name, lambda has: {"path", "label"} <= set(has), named)
        or gtsdb.as_table(files, name)
        or _by_id(files, name, named)
        or tables.read_table(files, name, lambda has: "path" in has, named)
    )
    return table and (onehot.as_labelled(table) or table)


def _by_id(files: Files, name: str, named: Named) -> Table | None:
    """Kaggle's `id` column is a file's name, where a table of class names has a class's number."""
    table = tables.read_table(files, name, lambda has: "path" in has, {**named, "path": "id"})
    if table is None or not table.has("id"):
        return None
    rows, labels = table.rows[:_ROWS_LOOKED_AT], [row["label"] for row in table.rows]
    matches = [
        files.index.find(row["path"], posixpath.dirname(name), files.splits.of_file(name)) for row in rows
    ]
    is_of_images = sum(len(found) == 1 for found in matches) > len(rows) / 2
    is_of_classes = len(set(labels)) == len(labels) and any(
        label_key(row["path"]) in files.folder_labels for row in rows
    )
    return table if is_of_images and not is_of_classes else None


def _why_no_labels(table: Table) -> str:
    if table.has("accepted", "confidence"):
        return "tables of a model's answers"
    if "submission" in posixpath.basename(table.file).lower():
        return tables.PLACEHOLDERS
    if table.has("shapeid", "colorid", "signid"):
        return "tables of class drawings"  # in Kaggle's GTSRB
    known = {table.columns.get(key) for key in ("path", "split", "width", "height")}
    rest = [title for at, title in enumerate(table.header) if at not in known and title]
    return tables.WITHOUT_LABELS if all(title.lower().startswith("roi") for title in rest) else ""


def _add_rows(reading: Reading, files: Files, table: Table, named: Named, needs_labels: bool) -> None:
    if needs_labels:
        require_no_unused_split(table, named)
    form = box_form(table, named)
    folder, own_split = posixpath.dirname(table.file), files.splits.of_file(table.file)
    rows = []
    for row in table.rows:
        if not needs_labels or row["label"].lower() not in _NO_LABEL:
            rows.append(row)
        elif sign := _unlabelled_sign(row, form, files, own_split):
            reading.unscored.append(sign)
    # A spreadsheet writes 2 as 2.0. Among other codes, such as 2.1, it is a code too.
    spelled = label_key if all(is_whole_number(row["label"]) for row in rows) else clean_label
    names = set()
    for row in rows:
        if row["label"].startswith(("[", "{", "<loc")) and needs_labels:
            raise row.error(
                f"the label is {row['label'][:60]!r}. Write one class, and one row for each sign."
            )
        split = stated_split(row) or own_split
        path = files.photo([row["path"]], folder, row.where, reading, split)
        if path is None:
            continue
        home, _, last = path.rpartition("/")[0].rpartition("/")
        is_class_folder = last in (row["label"], row["name"])  # a class may be called `train`
        label = clean_label(last) if last == row["label"] else spelled(row["label"])
        split = split or (files.splits.of_folder(home) if is_class_folder else files.splits.of_photo(path))
        box = box_of(row, form)
        box = None if box and needs_labels and is_already_cut(row, box) else box
        reading.samples.append(Sample(path, label, split, label_key(row["group"]), box))
        if row["name"] and table.columns["name"] != table.columns.get("label"):
            names.add((label, row["name"]))
    if len(names) == len(dict(names)) == len({name for _, name in names}):  # else they are remarks
        reading.names |= dict(names)


def _unlabelled_sign(row: Row, form: tuple[str, ...], files: Files, own_split: str) -> Sample | None:
    """None where its box or photo is missing. The row is skipped, so that is no fault."""
    try:
        box = box_of(row, form)
        found = files.index.find(
            row["path"], posixpath.dirname(row.table.file), stated_split(row) or own_split
        )
        return (
            Sample(found[0], "", box=box)
            if box and len(found) == 1 and not is_already_cut(row, box)
            else None
        )
    except UserError:
        return None
