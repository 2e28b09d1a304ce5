"""The box columns of a table: reading those that are known, and noticing those that are not."""

import math
import re
from collections.abc import Callable

from roadsigns.core.errors import UserError
from roadsigns.core.images import Box
from roadsigns.ingest.sample import from_centre, from_corner
from roadsigns.ingest.tables import NO_COLUMN, Named, Row, Table, as_number, plain


def _from_corners(left: float, top: float, right: float, bottom: float) -> Box:
    return left, top, right, bottom


_CORNERS = ("x1", "y1", "x2", "y2")
_FORMS: dict[tuple[str, ...], Callable[..., Box]] = {
    ("xyxy",): _from_corners,
    ("xywh",): from_corner,
    _CORNERS: _from_corners,
    ("x", "y", "width", "height"): from_corner,
    ("x1", "y1", "width", "height"): from_corner,
    ("cx", "cy", "width", "height"): from_centre,
}
_BOX_KEYS = {key for form in _FORMS for key in form}
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE]-?\d+)?")
_EDGE = "[0-4]|min|max|from|to|start|end|tl|br|ul|lr|c|cent(er|re)|pos|coord|left|right|top|bottom"
_BOX_TITLE = re.compile(
    rf"[xy]({_EDGE})?|({_EDGE})[xy]|col(umn)?|row|(left|top|right|bottom)+|.*(box|rect).*|roi.*"
)
_AXIS_WORD = re.compile(r"(?i:(^|[\W_])[xy]\d?($|[\W_]))|[a-z][XY]\d?$")  # as in `sign_x` and `signX`
_SIZE_TITLE = re.compile(r"(b?box|sign|roi|obj(ect)?)?(w|h|width|height)")
_SHAPE_CELL = re.compile(r"[A-Z ]*[\[{(].*|[\d\s.,;]+")
_NEVER_A_BOX = re.compile(r"|.*(id|time|date|year|size|bytes|width|height)|lat.*|lon.*|lng|unnamed.*")
_ROWS_LOOKED_AT = 200
_CROP_SHARE = 0.2


def box_form(table: Table, named: Named) -> tuple[str, ...]:
    """The columns that give its boxes, if any do. Stops at columns that look like a box and are none."""
    if any(named.get(key) == NO_COLUMN for key in _BOX_KEYS):
        return ()
    forms = [form for form in _FORMS if set(form) <= set(table.columns)]
    form = max(forms, key=lambda form: any(named.get(key) for key in form), default=())
    rivals = _rivals(table, form) if "width" in form and not named.get("width") else []
    if form and not rivals:
        return form
    unused = sorted({*rivals, *(table.columns[key] for key in form)}) or _box_like(table)
    if unused:
        present = [key for key in _CORNERS if key in table.columns]
        missing = [key for key in _CORNERS if key not in present] if len(present) == len(unused) else []
        first_row = ", ".join(f"{table.header[at]}={table.rows[0].cells[at][:40]}" for at in unused)
        raise UserError(
            f"{table.file} has columns that look like a box ({first_row}), "
            + (
                f"but no column for {' and '.join(missing)}. "
                if missing
                else "but not in a form that is known. "
            )
            + "Name them in data.columns, or with --columns: as x1, y1, x2, y2; as x, y, width, height; "
            "or, for four numbers in one cell, as xyxy or xywh. If they are no box, set x1 to `none`."
        )
    return ()


def box_of(row: Row, form: tuple[str, ...]) -> Box | None:
    if not any(row[column] for column in form[: 4 if form == _CORNERS else 2]):
        return None
    numbers = [row.number(column) for column in form] if len(form) > 1 else _numbers_in(row[form[0]])
    if len(numbers) != 4:
        raise row.error(f"the box is {row[form[0]]!r}. Write four numbers of pixels.")
    return _FORMS[form](*numbers)


def is_already_cut(row: Row, box: Box) -> bool:
    """GTSRB's `Roi` columns describe an image that is cut around its sign, and is used whole."""
    if not (
        row["width"] and row["height"] and plain(row.table.header[row.table.columns.get("x1", 0)]) == "roix1"
    ):
        return False
    return (box[2] - box[0]) * (box[3] - box[1]) > _CROP_SHARE * row.number("width") * row.number("height")


def _numbers_in(cell: str) -> list[float]:
    return list(map(float, _NUMBER.findall(cell)))


def _rivals(table: Table, form: tuple[str, ...]) -> list[int]:
    """Beside another size or a third corner, `width` and `height` may be the photo's."""
    titles = {
        at: plain(title) for at, title in enumerate(table.header) if at not in map(table.columns.get, form)
    }
    patterns = [_SIZE_TITLE, _BOX_TITLE] if "x1" in form else [_SIZE_TITLE]
    return [at for at, title in titles.items() if any(pattern.fullmatch(title) for pattern in patterns)]


def _box_like(table: Table) -> list[int]:
    """By their titles; or by holding four numbers between them, or in each cell."""
    taken = {table.columns.get(key) for key in ("path", "label", "split", "group")}
    cells = {
        at: values
        for at in range(len(table.header))
        if at not in taken and (values := [value for value in table.values(at) if value][:_ROWS_LOOKED_AT])
    }
    numeric = [at for at, values in cells.items() if all(math.isfinite(as_number(value)) for value in values)]
    titled = [
        at
        for at in cells
        if _BOX_TITLE.fullmatch(plain(table.header[at])) or _AXIS_WORD.search(table.header[at])
    ]
    counts = {
        at: max(
            len(_numbers_in(value)) * bool(at in titled or _SHAPE_CELL.fullmatch(value)) for value in values
        )
        for at, values in cells.items()
        if at not in numeric and not _NEVER_A_BOX.fullmatch(plain(table.header[at]))
    }
    packed = [at for at, count in counts.items() if count >= 2]
    titled = [at for at in titled if at in numeric]
    nameless = [at for at in numeric if not _NEVER_A_BOX.fullmatch(plain(table.header[at]))]
    if sum(counts[at] for at in packed) >= 4:
        return packed
    return titled if len(titled) >= 2 else nameless if len(nameless) >= 4 else []
