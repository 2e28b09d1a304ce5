"""Decode a source once, into arrays of its images, thumbnails and drawings, a manifest and `info.json`."""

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

from roadsigns.core.dataset import MANY_CLASSES, THUMBNAIL_SIZE
from roadsigns.core.errors import UserError
from roadsigns.core.sampling import spread
from roadsigns.core.store import ArrayWriter, write_csv, write_json
from roadsigns.ingest import demo, gtsrb
from roadsigns.ingest.catalogue import add_drawings, unused_catalogue
from roadsigns.ingest.classes import Classes, photographed_labels
from roadsigns.ingest.decoding import Photo, decode_all
from roadsigns.ingest.discover import discover
from roadsigns.ingest.drawings import read_drawings
from roadsigns.ingest.files import Files, opened
from roadsigns.ingest.params import Params
from roadsigns.ingest.sample import Reading, Sample
from roadsigns.ingest.scenes import Boxed, store_scenes
from roadsigns.ingest.source import locate

AUTO_SIZES = (32, 200)
_SIZES_WITHOUT_PHOTOS = (48, 64)  # for few classes, and for many
_SPLIT_ORDER = {"train": 0, "": 0, "val": 1, "test": 2}
_MEASURED_PHOTOS = 100


def ingest(
    params: Params, out: Path, for_training: bool = True, scenes: Path | None = None
) -> dict[str, Any]:
    """Write the files to `out`, and return the content of `info.json`. Whole photos go to `scenes`.

    Not for training, only the test split is read where there is one, and any number of classes will do.
    """
    if not (params.source or params.drawings):
        raise UserError("There is nothing to learn from. Set data.source to photos, data.drawings, or both.")
    catalogue = locate(params.drawings, "data.drawings") if params.drawings else None
    drawings, others = read_drawings(catalogue) if catalogue else ({}, [])
    with ExitStack() as stack:
        files, reading = (
            None,
            demo.draw(params.seed) if params.source == "demo" else Reading("drawings alone"),
        )
        if params.source and params.source != "demo":
            path = gtsrb.download(gtsrb.cache_folder()) if params.source == "gtsrb" else locate(params.source)
            if catalogue and path.resolve().is_relative_to(catalogue.resolve()):
                raise UserError(f"{path} is given as photos and as drawings. Keep them in separate folders.")
            with _without_garbage_collection():
                files = stack.enter_context(opened(path, catalogue, one_class_suffices=bool(drawings)))
                reading = discover(files, params.layout, params.columns.model_dump())
        add_drawings(reading, drawings, out / "drawings.npy")
        reading.skipped["files among the drawings that are no images"] = others
        return _store(reading, files, params, out, for_training, scenes)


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
    counts = ", ".join(f"{count:,} {split}" for split, count in info["counts"].items()) or "no photos"
    lines = [f"Layout: {info['layout']}. {len(info['classes'])} classes; {counts}; {info['size']} px."]
    if info["drawn"] and info["counts"]:
        only = ", ".join(info["only_drawn"]) or "none"
        lines.append(f"Drawings of {len(set(info['drawn']))} classes. Known from drawings alone: {only}.")
    elif info["drawn"]:
        lines.append(f"Classes, by the drawings' names: {', '.join(info['classes'])}.")
    if info["variants"]:
        taken = ", ".join(f"{path} of {label}" for path, label in info["variants"].items())
        lines.append(f"Taken as variants (a folder per class says otherwise): {taken}.")
    for reason, paths in info["skipped"].items():
        more = ", …" if len(paths) > 3 else ""
        lines.append(f"Skipped {len(paths):,} {reason}: {', '.join(paths[:3])}{more}")
    if folder := info["unused_catalogue"]:
        lines.append(
            f"The folder {folder!r} in the data seems to hold drawings of the classes. To learn from them "
            "too, give its path as data.drawings (for a command, --drawings)."
        )
    return "\n".join(lines)


def _store(
    reading: Reading, files: Files | None, params: Params, out: Path, for_training: bool, scenes: Path | None
) -> dict[str, Any]:
    classes = Classes.of(reading, for_training)
    mirror = classes.mirror(reading.mirror, params.mirror)
    samples = _in_known_classes(reading, classes)
    if not for_training:
        samples = [sample for sample in samples if sample.split == "test"] or samples
    photos = [list(signs) for _, signs in itertools.groupby(samples, lambda sample: sample.path)]
    size = _auto_size(photos, files, len(classes.names)) if params.size == "auto" else params.size
    counts, broken, boxed = Counter[str](), list[str](), dict[str, Boxed]()

    def manifest(images: ArrayWriter, thumbnails: ArrayWriter) -> Iterator[dict[str, Any]]:
        for batch in decode_all(photos, files, size):
            images.append(batch.images(size))
            thumbnails.append(small := batch.thumbnails())
            broken.extend(batch.broken)
            for sign, brightness in zip(
                batch.signs, (cv2.mean(image.ravel())[0] for image in small), strict=True
            ):
                sample, (width, height) = sign.sample, sign.extent
                label = classes.find(sample.label)
                if sign.box and label is not None:
                    scene = boxed.setdefault(sample.path, Boxed(sample.split))
                    scene.rows.append(counts.total())
                    scene.boxes.append(sign.box)
                    scene.labels.append(label)
                counts[sample.split or "not yet split"] += 1
                yield {
                    "path": sample.path,
                    "label": label,
                    "split": sample.split,
                    "group": sample.group,
                    "width": width,
                    "height": height,
                    "id": sign.id,
                    "brightness": round(brightness),
                }

    with (
        ArrayWriter(out / "images.npy", (size, size, 3)) as images,
        ArrayWriter(out / "thumbnails.npy", (THUMBNAIL_SIZE, THUMBNAIL_SIZE, 3)) as thumbnails,
    ):
        write_csv(out / "manifest.csv", manifest(images, thumbnails))
    if broken and not (params.skip_unreadable and counts):
        raise UserError(
            f"{len(broken)} files in {params.source} cannot be used:\n  "
            + "\n  ".join(sorted(broken))
            + "\nMend or remove them, or set data.skip_unreadable=true (for a command, --skip-unreadable)."
        )
    reading.skipped["unreadable files"] = sorted(broken)
    if scenes:
        store_scenes(boxed, reading, files, scenes)
    photographed = set(map(classes.find, photographed_labels(samples, for_training)))
    info = {
        "layout": reading.layout,
        "size": size,
        "classes": classes.names,
        "labels": classes.labels,
        "class_ids": classes.ids,
        "mirror": mirror,
        "counts": counts,
        "drawn": [classes.find(label) for label in reading.drawn],
        "variants": reading.variants,
        "only_drawn": [name for at, name in enumerate(classes.names) if at not in photographed],
        "unused_catalogue": unused_catalogue(reading, classes)
        if for_training and not reading.drawn
        else None,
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
            reading.unscored += [sample] if sample.box else []
        else:
            known.append(sample)

    def order(sample: Sample) -> tuple[Any, ...]:
        label = -1 if sample.box else classes.find(sample.label)
        return _SPLIT_ORDER[sample.split], label, sample.path

    return sorted(known, key=order)


def _auto_size(photos: list[list[Sample]], files: Files | None, classes: int) -> int:
    """The median side of the training images, up to a multiple of 8."""
    if not photos:
        return _SIZES_WITHOUT_PHOTOS[classes > MANY_CLASSES]
    training = np.flatnonzero([signs[0].split in ("", "train") for signs in photos])
    measured: list[Photo] = [photos[index] for index in spread(training, _MEASURED_PHOTOS)]
    sides = [
        math.sqrt(math.prod(sign.extent)) for batch in decode_all(measured, files, 1) for sign in batch.signs
    ]
    return int(np.clip(8 * math.ceil(np.median(sides or [0]) / 8), *AUTO_SIZES))
