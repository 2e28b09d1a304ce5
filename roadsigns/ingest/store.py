"""Decode a source once, into `images.npy`, `thumbnails.npy`, `manifest.csv` and `info.json`."""

import gc
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.core.sampling import spread
from roadsigns.core.store import ArrayWriter, write_csv, write_json
from roadsigns.ingest import demo, gtsrb
from roadsigns.ingest.classes import Classes
from roadsigns.ingest.decoding import Photo, decode_all
from roadsigns.ingest.discover import discover
from roadsigns.ingest.files import Files, opened
from roadsigns.ingest.params import Params
from roadsigns.ingest.sample import Reading, Sample
from roadsigns.ingest.source import locate

AUTO_SIZES = (32, 200)
_SPLIT_ORDER = {"train": 0, "": 0, "val": 1, "test": 2}
_MEASURED_PHOTOS = 100


def ingest(params: Params, out: Path, for_training: bool = True) -> dict[str, Any]:
    """Write the files to `out`, and return the content of `info.json`.

    Not for training, only the test split is read where there is one, and any number of classes will do.
    """
    if params.source == "demo":
        return _store(demo.draw(params.seed), None, params, out, for_training)
    path = gtsrb.download(gtsrb.cache_folder()) if params.source == "gtsrb" else locate(params.source)
    with ExitStack() as stack:
        with _without_garbage_collection():
            files = stack.enter_context(opened(path))
            reading = discover(files, params.layout, params.columns.model_dump())
        return _store(reading, files, params, out, for_training)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """It would walk over every file's objects again and again, and find nothing to free."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def describe(info: dict[str, Any]) -> str:
    counts = ", ".join(f"{count:,} {split}" for split, count in info["counts"].items())
    lines = [f"Layout: {info['layout']}. {len(info['classes'])} classes; {counts}; {info['size']} px."]
    for reason, paths in info["skipped"].items():
        more = ", …" if len(paths) > 3 else ""
        lines.append(f"Skipped {len(paths):,} {reason}: {', '.join(paths[:3])}{more}")
    return "\n".join(lines)


def _store(
    reading: Reading, files: Files | None, params: Params, out: Path, for_training: bool
) -> dict[str, Any]:
    classes = Classes.of(reading, for_training)
    mirror = classes.mirror(reading.mirror, params.mirror)
    samples = _in_known_classes(reading, classes)
    if not for_training:
        samples = [sample for sample in samples if sample.split == "test"] or samples
    photos = [list(signs) for _, signs in itertools.groupby(samples, lambda sample: sample.path)]
    size = _auto_size(photos, files) if params.size == "auto" else params.size
    counts, broken = Counter[str](), list[str]()

    def manifest(images: ArrayWriter, thumbnails: ArrayWriter) -> Iterator[dict[str, Any]]:
        for batch in decode_all(photos, files, size):
            images.append(batch.images(size))
            thumbnails.append(small := batch.thumbnails())
            broken.extend(batch.broken)
            for sign, brightness in zip(
                batch.signs, (cv2.mean(image.ravel())[0] for image in small), strict=True
            ):
                sample, (width, height) = sign.sample, sign.extent
                counts[sample.split or "not yet split"] += 1
                yield {
                    "path": sample.path,
                    "label": classes.find(sample.label),
                    "split": sample.split,
                    "group": sample.group,
                    "width": width,
                    "height": height,
                    "id": sign.id,
                    "brightness": round(brightness),
                }

    with ArrayWriter(out / "images.npy") as images, ArrayWriter(out / "thumbnails.npy") as thumbnails:
        write_csv(out / "manifest.csv", manifest(images, thumbnails))
    if broken and not (params.skip_unreadable and counts):
        raise UserError(
            f"{len(broken)} files in {params.source} cannot be used:\n  "
            + "\n  ".join(sorted(broken))
            + "\nMend or remove them, or set data.skip_unreadable=true (for a command, --skip-unreadable)."
        )
    reading.skipped["unreadable files"] = sorted(broken)
    info = {
        "layout": reading.layout,
        "size": size,
        "classes": classes.names,
        "labels": classes.labels,
        "class_ids": classes.ids,
        "mirror": mirror,
        "counts": counts,
        "skipped": {reason: paths for reason, paths in reading.skipped.items() if paths},
    }
    write_json(out / "info.json", info)
    return info


def _in_known_classes(reading: Reading, classes: Classes) -> list[Sample]:
    """In an order that does not depend on the layout, with the signs of a photo together."""
    known = []
    for sample in reading.samples:
        if classes.find(sample.label) is None:
            reading.skip(
                f"{sample.split} images of class {sample.label!r}, which training lacks", sample.path
            )
        else:
            known.append(sample)

    def order(sample: Sample) -> tuple[Any, ...]:
        label = -1 if sample.box else classes.find(sample.label)
        return _SPLIT_ORDER[sample.split], label, sample.path

    return sorted(known, key=order)


def _auto_size(photos: list[list[Sample]], files: Files | None) -> int:
    """The median side of the training images, up to a multiple of 8."""
    training = np.flatnonzero([signs[0].split in ("", "train") for signs in photos])
    measured: list[Photo] = [photos[index] for index in spread(training, _MEASURED_PHOTOS)]
    sides = [
        math.sqrt(math.prod(sign.extent)) for batch in decode_all(measured, files, 1) for sign in batch.signs
    ]
    return int(np.clip(8 * math.ceil(np.median(sides or [0]) / 8), *AUTO_SIZES))
