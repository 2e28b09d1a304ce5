"""Arrays, JSON and tables on disk. None of them is a pickle."""

import csv
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from numpy.typing import DTypeLike

from roadsigns.core.paths import MEMOS

CHUNK_BYTES = 32 << 20
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_ESCAPED = re.compile(f"'{_FORMULA.pattern}")


def chunks(count: int, item_bytes: int) -> list[slice]:
    """Slices over `count` items, each small enough to hold in memory."""
    step = max(1, CHUNK_BYTES // item_bytes)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


class ArrayWriter:
    """One `.npy` file that grows along its first axis.

    Plain writes and not a memory map: on a full disk a map kills the process without a word.
    """

    def __init__(self, path: Path, item_shape: tuple[int, ...] = (), dtype: DTypeLike = np.uint8) -> None:
        self._file = _created(path).open("wb")
        self._header = np.lib.format.header_data_from_array_1_0(np.empty((0, *item_shape), dtype))
        np.lib.format.write_array_header_1_0(self._file, self._header)

    def append(self, part: np.ndarray) -> None:
        self._header["shape"] = (self._header["shape"][0] + len(part), *part.shape[1:])
        self._file.write(np.ascontiguousarray(part).data)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            self._file.seek(0)  # NumPy pads the header so that the first axis can grow in place
            np.lib.format.write_array_header_1_0(self._file, self._header)


def write_array(path: Path, array: np.ndarray) -> None:
    with ArrayWriter(path, array.shape[1:], array.dtype) as writer:
        writer.append(array)


def spooled(parts: Iterable[np.ndarray]) -> np.ndarray:
    """`parts` joined along the first axis, in a nameless file: it takes no memory and leaves no trace."""
    with tempfile.TemporaryFile() as file:
        for part in parts:
            file.write(np.ascontiguousarray(part).data)
        file.flush()
        return np.asarray(np.memmap(file, part.dtype, "r")).reshape(-1, *part.shape[1:])


def read_array(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))


def write_json(path: Path, value: Any) -> None:
    _created(path).write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8", newline="\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_memo(name: str) -> dict[str, Any]:
    """What was worked out before in this project, and only saves time."""
    return read_json(MEMOS / name) if (MEMOS / name).exists() else {}


def write_memo(name: str, memo: dict[str, Any]) -> None:
    if MEMOS.parent.is_dir():
        write_json(partial := MEMOS / f"{name}.{os.getpid()}", memo)
        partial.replace(MEMOS / name)


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with _created(path).open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        print_csv(file, rows)


def print_csv(file: IO[str], rows: Iterable[Mapping[str, Any]], header: Sequence[str] = ()) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator="\n")
    if header:
        writer.writerow(header)
    for index, row in enumerate(rows):
        if index == 0 and not header:
            writer.writerow(row)
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row.values()
        )


def read_csv(path: Path) -> Iterator[dict[str, str]]:
    """The rows that `write_csv` was given, as text."""
    with path.open(encoding="utf-8", newline="") as file:
        yield from parse_csv(file)


def parse_csv(lines: Iterable[str]) -> Iterator[dict[str, str]]:
    for row in csv.DictReader(lines):
        yield {key: cell[1:] if _ESCAPED.match(cell) else cell for key, cell in row.items()}


def _created(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
