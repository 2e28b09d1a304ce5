"""Splitting ingested images, with the help of earlier records, and writing the result."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from roadsigns.core.dataset import PARTS, ROW
from roadsigns.core.errors import UserError
from roadsigns.core.paths import SPLIT_RECORD
from roadsigns.core.progress import say
from roadsigns.core.records import Record, earlier_positions
from roadsigns.core.store import read_csv, read_json, write_array, write_csv, write_json
from roadsigns.split.findings import examine
from roadsigns.split.sides import NEW, Params, describe, split


def split_images(
    ingested: Path, params: Params, seed: int, out: Path, earlier: Sequence[Sequence[Record]] = ()
) -> list[Record]:
    """Write `rows.npy`, `parts.csv` and `findings.json` to `out`, and return the record of this split.

    An image keeps the part that the first of the `earlier` records gives it under the same settings.
    """
    if not read_json(ingested / "info.json")["counts"]:
        write_array(out / "rows.npy", np.empty(0, ROW))
        write_csv(out / "parts.csv", [])
        write_json(out / "findings.json", None)
        say("Without photos, validation and test images are rendered too.")
        return []
    found = examine(ingested)
    settings = f"s{zlib.crc32(json.dumps([seed, params.model_dump()]).encode()):08x}"
    images = [
        {"id": row["id"], "path": row["path"], "class": found.classes[label], "brightness": row["brightness"]}
        for row, label in zip(read_csv(ingested / "manifest.csv"), found.labels, strict=True)
    ]
    parts = np.full(len(images), NEW)
    for record in earlier:
        parts = np.where(parts == NEW, _parts_in(record, images, settings), parts)
    rows = split(found, params, seed, parts)
    names = [PARTS[part] for part in rows["part"]]
    write_array(out / "rows.npy", rows)
    sides = zip(found.paths, names, rows["group"], strict=True)
    write_csv(
        out / "parts.csv", ({"path": path, "part": part, "group": group} for path, part, group in sides)
    )
    write_json(out / "findings.json", found.summary())
    say(describe(rows, found))
    return [image | {"part": part, "settings": settings} for image, part in zip(images, names, strict=True)]


def _parts_in(record: Sequence[Record], images: Sequence[Record], settings: str) -> np.ndarray:
    try:
        record = [row for row in record if row["settings"] == settings]
        parts = np.array([*(PARTS.index(row["part"]) for row in record), NEW])
        return parts[earlier_positions(record, images, edited=True)]
    except KeyError, ValueError:
        raise UserError(
            f"{SPLIT_RECORD} is damaged. Restore it with git, or remove it and commit that."
        ) from None
