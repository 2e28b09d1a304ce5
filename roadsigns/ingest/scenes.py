"""Storing the whole photos that boxes were drawn on, for the finder."""

import bisect
import io
import json
import posixpath
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.core.fingerprint import digest
from roadsigns.core.images import Box, decode, open_image, orientation_of, upright_size
from roadsigns.core.progress import say, track
from roadsigns.core.scenes import UNSCORED
from roadsigns.core.store import ArrayWriter, write_json
from roadsigns.core.threads import on_all_cores
from roadsigns.ingest.files import Files
from roadsigns.ingest.sample import WITHOUT_LABEL, Reading, Sample

_QUALITY = 95  # for a photo that is not a JPEG already


@dataclass
class Boxed:
    """The signs of one photo."""

    row: int
    split: str
    boxes: list[Box] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)


def store_scenes(boxed: dict[str, Boxed], reading: Reading, files: Files | None, out: Path) -> None:
    """Write `photos.npy` and `scenes.json`."""
    empty, unscored = _without_signs(boxed, reading), defaultdict[str, list[Sample]](list)
    for sample in reading.unscored:
        unscored[sample.path].append(sample)
    scenes = dict(sorted((boxed | empty).items()))

    def prepared(path: str) -> tuple[bytes, list[Box]] | None:
        assert files is not None
        try:
            return _as_jpeg(files.read(path), unscored[path], is_known_whole=path in boxed)
        except UserError:  # nobody labelled it, so it stays among the skipped
            return None

    entries, stored = [], 0
    with ArrayWriter(out / "photos.npy") as photos:
        results = track(on_all_cores(prepared, scenes), "Storing whole photos", len(scenes))
        for (path, scene), result in zip(scenes.items(), results, strict=True):
            if result is None:
                continue
            content, others = result
            photos.append(np.frombuffer(content, np.uint8))
            boxes = np.round([*scene.boxes, *others], 2).tolist()
            entries.append(
                {
                    "path": path,
                    "id": digest(content, json.dumps(sorted(boxes)).encode()),
                    "row": scene.row,
                    "boxes": boxes,
                    "labels": scene.labels + [UNSCORED] * len(others),
                    "bytes": [stored, stored := stored + len(content)],
                }
            )
    write_json(out / "scenes.json", entries)
    if used := sorted(empty.keys() & {entry["path"] for entry in entries}):
        reading.skipped[WITHOUT_LABEL] = sorted(set(reading.skipped[WITHOUT_LABEL]).difference(used))
        say(f"{len(used):,} photos have no box, such as {used[0]}. The finder takes them to show no sign.")


def _without_signs(boxed: dict[str, Boxed], reading: Reading) -> dict[str, Boxed]:
    """Photos without a box, in a folder of one split where most have one.

    Each goes to the side of its neighbour by name, which is often the next frame of the same drive.
    """
    unlabelled, neighbours = reading.skipped.get(WITHOUT_LABEL, []), defaultdict(list)
    for path in sorted(boxed):
        neighbours[posixpath.dirname(path)].append(path)
    counts = Counter(map(posixpath.dirname, unlabelled))
    labelled = {
        folder: paths
        for folder, paths in neighbours.items()
        if len(paths) >= counts[folder] and len({boxed[path].split for path in paths}) == 1
    }
    empty = {}
    for path in unlabelled:
        if beside := labelled.get(posixpath.dirname(path)):
            neighbour = boxed[beside[max(bisect.bisect(beside, path) - 1, 0)]]
            empty[path] = Boxed(neighbour.row, neighbour.split)
    return empty


def _as_jpeg(content: bytes, unscored: list[Sample], is_known_whole: bool) -> tuple[bytes, list[Box]]:
    stored = open_image(io.BytesIO(content))
    boxes = [sample.box_in(upright_size(stored), orientation_of(stored)) for sample in unscored]
    if stored.format not in ("JPEG", "MPO"):
        decode(stored).save(buffer := io.BytesIO(), "JPEG", quality=_QUALITY, subsampling=0)
        return buffer.getvalue(), boxes
    if not is_known_whole:
        decode(stored, enough=1)
    return content, boxes
