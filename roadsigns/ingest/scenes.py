"""Storing the whole photos that boxes were drawn on, for the finder."""

import bisect
import io
import itertools
import json
import posixpath
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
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
from roadsigns.ingest.tables import PLACEHOLDERS

_QUALITY = 95  # for a photo that is not a JPEG already
_LONGEST_EMPTY_RUN = 20  # more photos in a row without a box are more likely not labelled yet


@dataclass
class Boxed:
    """The signs of one photo."""

    split: str
    rows: list[int] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)


def store_scenes(boxed: dict[str, Boxed], reading: Reading, files: Files | None, out: Path) -> None:
    """Write `photos.npy` and `scenes.json`."""
    empty, unscored = _without_signs(boxed, reading), defaultdict[str, list[Sample]](list)
    for sample in reading.unscored:
        unscored[sample.path].append(sample)
    scenes = dict(sorted((boxed | empty).items()))

    def prepared(path: str) -> tuple[str, bytes, list[Box]] | None:
        assert files is not None
        try:
            content = files.read(path)
            return digest(content), *_as_jpeg(content, unscored[path], is_known_whole=path in boxed)
        except UserError:  # nobody labelled it, so it stays among the skipped
            return None

    entries, stored = [], 0
    with ArrayWriter(out / "photos.npy") as photos:
        results = track(on_all_cores(prepared, scenes), "Storing whole photos", len(scenes))
        for (path, scene), result in zip(scenes.items(), results, strict=True):
            if result is None:
                continue
            original, content, others = result
            photos.append(np.frombuffer(content, np.uint8))
            boxes = np.round([*scene.boxes, *others], 2).tolist()
            entries.append(
                {
                    "path": path,
                    "id": digest(json.dumps([original, sorted(np.round(boxes).tolist())]).encode()),
                    "rows": scene.rows,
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
    """Photos without a box, among photos of one folder and split of which most have one.

    Each goes to the side of its neighbour by name, which is often the next frame of the same drive.
    """
    neighbours, splits = defaultdict(list), defaultdict(set)
    for path in sorted(boxed):
        neighbours[posixpath.dirname(path), boxed[path].split].append(path)
    for sample in reading.samples:  # also those of other splits, where only the test photos are stored
        splits[posixpath.dirname(sample.path)].add(sample.split)
    unlabelled = defaultdict(list)
    for path in sorted(reading.skipped.get(WITHOUT_LABEL, [])):
        folder = posixpath.dirname(path)
        if split := reading.listed_splits.get(path):
            unlabelled[folder, split].append(path)
        elif len(splits[folder]) == 1 and not reading.skipped.get(PLACEHOLDERS):
            unlabelled[folder, min(splits[folder])].append(path)
    empty: dict[str, Boxed] = {}
    for place, paths in unlabelled.items():
        beside = neighbours[place]
        for at, following in itertools.groupby(paths, partial(bisect.bisect, beside)):
            if len(run := list(following)) <= _LONGEST_EMPTY_RUN and len(paths) <= len(beside):
                neighbour = boxed[beside[max(at - 1, 0)]]
                empty |= dict.fromkeys(run, Boxed(neighbour.split, neighbour.rows))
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
