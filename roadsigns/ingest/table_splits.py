"""The split column of a table: reading it, and noticing one under another name."""

from roadsigns.core.errors import UserError
from roadsigns.ingest.split_names import split_word
from roadsigns.ingest.tables import NO_COLUMN, Named, Row, Table

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def stated_split(row: Row) -> str:
    """A split's name; or true or false, under a title such as `is_valid`."""
    if not row["split"]:
        return ""
    split = split_word(row["split"])[0]
    asked = split_word(row.table.header[row.table.columns["split"]])[0]
    if asked and row["split"].lower() in _FLAGS:
        return asked if _FLAGS[row["split"].lower()] else "test" if asked == "train" else "train"
    if not split:
        raise row.error(f"the split is {row['split']!r}. Write train, val or test.")
    return split


def require_no_unused_split(table: Table, named: Named) -> None:
    if "split" in table.columns or named.get("split") == NO_COLUMN:
        return
    for at in set(range(len(table.header))) - set(table.columns.values()):
        title, values = table.header[at], set(table.values(at)) - {""}
        are_flags = split_word(title)[0] and {value.lower() for value in values} <= _FLAGS.keys()
        are_names = (
            all(split_word(value)[0] for value in values) and len({split_word(v)[0] for v in values}) > 1
        )
        if len(values) > 1 and (are_flags or are_names):
            raise UserError(
                f"{table.file} has a column {title!r} that looks like the split "
                f"({', '.join(sorted(values)[:3])}). Name it as `split` in data.columns, or with --columns. "
                "If it is no split, set that to `none`."
            )
