"""Tables as people save them (any usual separator, a title, empty rows, any case), and JSON Lines."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from roadsigns.core.errors import UserError
from roadsigns.ingest.files import Files

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json")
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
NO_COLUMN = "none"
WITHOUT_LABELS = "tables without labels"
PLACEHOLDERS = "tables of placeholder answers"
MAX_TITLE_ROWS = 30

Named = Mapping[str, str | None]
"""`data.columns`: the user's own name for some of `COLUMNS`."""


@dataclass(slots=True)
class Row:
    table: Table
    line: int
    cells: list[str]
    """Stripped, and at least as many as the header has."""

    def __getitem__(self, column: str) -> str:
        index = self.table.columns.get(column)
        return "" if index is None else self.cells[index]

    @property
    def where(self) -> str:
        return f"{self.table.file}, line {self.line}"

    def error(self, problem: str) -> UserError:
        return UserError(f"{self.where}: {problem}")

    def number(self, column: str) -> float:
        if (text := self[column]).isdecimal():
            return float(text)
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.error(f"{self[column]!r} can be read two ways. Write it without a comma.")
        value = as_number(self[column])
        if not math.isfinite(value):
            title = self.table.header[self.table.columns[column]]
            raise self.error(
                f"{title} is {repr(self[column]) if self[column] else 'empty'}. Write a number of pixels."
            )
        return value


@dataclass
class Table:
    file: str
    header: list[str]
    columns: dict[str, int]
    """The position of each of `COLUMNS` that it has."""
    rows: list[Row] = field(default_factory=list)

    @classmethod
    def of(cls, file: str, header: list[str], named: Named) -> Table:
        titles = list(map(plain, header))
        chosen = {
            key: titles.index(plain(name)) for key, name in named.items() if name and plain(name) in titles
        }
        free = {title: at for at, title in reversed(list(enumerate(titles))) if at not in chosen.values()}
        found = {
            column: matches[0]
            for column, spellings in COLUMNS.items()
            if named.get(column) != NO_COLUMN
            and (matches := [free[s] for s in spellings.split() if s in free])
        }
        return cls(file, [title.strip() for title in header], found | chosen)

    def has(self, *titles: str) -> bool:
        return set(titles) <= set(map(plain, self.header))

    def values(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.rows]


@cache
def plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def as_number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def read_table(
    files: Files, name: str, wanted: Callable[[dict[str, int]], bool], named: Named
) -> Table | None:
    """The rows under the first header whose columns are `wanted`."""
    if name.lower().endswith(("json", "jsonl")):
        table = _from_records(name, _records(files, name), named)
        return table if table and wanted(table.columns) else None
    text = files.text(name) if name.lower().endswith(".txt") else files.required_text(name)
    tables = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        try:
            if table := _header(name, reader, wanted, named):
                tables.append((table, reader, separator))
        except csv.Error:
            continue
    if not tables:
        return None
    table, reader, separator = max(tables, key=lambda found: len(found[0].columns))
    try:
        table.rows = list(_rows(table, reader, separator))
    except csv.Error as error:
        raise UserError(f"{name}, line {reader.line_num}: {error}. Close the quote that opens it.") from None
    return table if table.rows else None


def _header(name: str, reader: Any, wanted: Callable[[dict[str, int]], bool], named: Named) -> Table | None:
    for cells in reader:
        table = Table.of(name, cells, named)
        if wanted(table.columns):
            return table
        if reader.line_num > MAX_TITLE_ROWS:
            break
    return None


def _rows(table: Table, reader: Any, separator: str) -> Iterator[Row]:
    for cells in reader:
        stripped = [cell.strip() for cell in cells]
        if any(stripped) and stripped != table.header:
            row = Row(table, reader.line_num, stripped + [""] * (len(table.header) - len(cells)))
            if any(stripped[len(table.header) :]):
                raise row.error(f"more cells than the header. Quote text that holds {separator!r}.")
            if "\n" in row["path"] + row["label"]:
                raise row.error("a path or label runs over several lines. Close the quote that opens it.")
            yield row


def _records(files: Files, name: str) -> dict[int, Any]:
    """By line, or by position in a JSON list."""
    if name.lower().endswith(".json"):
        return dict(enumerate(files.json(name), 1)) if isinstance(files.json(name), list) else {}
    records: dict[int, Any] = {}
    for number, line in enumerate(files.required_text(name).split("\n"), 1):
        try:
            records |= {number: json.loads(line)} if line.strip() else {}
        except ValueError, RecursionError:
            raise UserError(
                f"{name}, line {number}: this is not JSON. Write one object on each line."
            ) from None
    return records


def _from_records(name: str, records: dict[int, Any], named: Named) -> Table | None:
    if not records or not all(isinstance(record, dict) for record in records.values()):
        return None
    header = list(dict.fromkeys(key for record in records.values() for key in record))
    table = Table.of(name, header, named)
    table.rows = [
        Row(table, line, [_as_cell(record.get(key)) for key in header]) for line, record in records.items()
    ]
    return table


def _as_cell(value: Any) -> str:
    return (
        value.strip()
        if isinstance(value, str)
        else ""
        if value is None
        else json.dumps(value, ensure_ascii=False)
    )
