"""Tables as people save them: any usual separator, a title above, empty rows, any letter case."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from roadsigns.core.errors import UserError
from roadsigns.core.images import Box

# Spellings of each column, most specific first, in lower case and without punctuation.
COLUMNS = {
    "path": "path filepath imagepath imgpath filename file imagefile imagename image img imageid",
    "label": "classid labelid label class categoryid category target classname labelname",
    "name": "signname classname labelname name description meaning label class",
    "id": "classid labelid id index class label",
    "split": "split set subset partition",
    "group": "group groupid track trackid sequence video",
    "x1": "x1 xmin left roix1",
    "y1": "y1 ymin top roiy1",
    "x2": "x2 xmax right roix2",
    "y2": "y2 ymax bottom roiy2",
    "x": "x",
    "y": "y",
    "cx": "xcenter xcentre centerx centrex cx",
    "cy": "ycenter ycentre centery centrey cy",
    "width": "width w",
    "height": "height h",
}
CORNERS = ("x1", "y1", "x2", "y2")
MAX_TITLE_ROWS = 30


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    line: int
    cells: list[str]
    header: list[str]
    columns: dict[str, int]

    def __getitem__(self, column: str) -> str:
        index = self.columns.get(column, len(self.cells))
        return self.cells[index].strip() if index < len(self.cells) else ""

    def error(self, problem: str) -> UserError:
        return UserError(f"{self.file}, line {self.line}: {problem}")

    def number(self, column: str) -> float:
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", self[column]):
            raise self.error(f"{self[column]!r} can be read two ways. Write it without a comma.")
        try:
            value = float(self[column].replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {self[column]!r}. Write a number of pixels.")
        return value

    def box(self) -> Box | None:
        """From two corners, or from a size and a corner or centre. None where the row has no box."""
        if any(self[column] for column in CORNERS):
            left, top, right, bottom = map(self.number, CORNERS)
        elif self["x"] and self["y"] and self["width"]:
            left, top, width, height = map(self.number, ("x", "y", "width", "height"))
            right, bottom = left + width, top + height
        elif self["cx"] and self["cy"] and self["width"]:
            x, y, width, height = map(self.number, ("cx", "cy", "width", "height"))
            left, top, right, bottom = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        else:
            return None
        if max(right, bottom) <= 1.5:
            raise self.error("the box is in fractions of the image. Give it in pixels.")
        return left, top, right, bottom


def read_rows(file: str, content: bytes, wanted: Callable[[dict[str, int]], bool]) -> list[Row]:
    """The rows under the first header whose columns are `wanted`; none without such a header."""
    text = content.decode("utf-8-sig", errors="replace")
    for separator in ",;\t|":
        try:
            rows = list(_rows_under_header(file, text, separator, wanted))
        except csv.Error:
            continue
        if rows and "\ufffd" in text:
            raise UserError(f"{file} is not UTF-8. Save it as CSV UTF-8.")
        if rows:
            return rows
    if "\0" in text and not file.lower().endswith(".txt"):
        raise UserError(f"{file} is not UTF-8 text. Save it as CSV UTF-8.")
    return []


def _rows_under_header(
    file: str, text: str, separator: str, wanted: Callable[[dict[str, int]], bool]
) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        header = _plain(cells)
        columns = _columns(header)
        if wanted(columns):
            break
        if reader.line_num > MAX_TITLE_ROWS:
            return
    else:
        return
    first = cells
    for cells in reader:
        if any(cell.strip() for cell in cells) and cells != first:
            row = Row(file, reader.line_num, cells, header, columns)
            if any(cell.strip() for cell in cells[len(header) :]):
                raise row.error(f"more cells than the header. Quote text that holds {separator!r}.")
            if "\n" in row["path"] + row["label"]:
                raise row.error("a path or label runs over several lines. Close the quote that opens it.")
            yield row


def _plain(cells: list[str]) -> list[str]:
    return [re.sub(r"[^a-z0-9]", "", cell.lower()) for cell in cells]


def _columns(header: list[str]) -> dict[str, int]:
    return {
        column: header.index(found[0])
        for column, spellings in COLUMNS.items()
        if (found := [spelling for spelling in spellings.split() if spelling in header])
    }
