"""Decode a source once, into `images.npy`, `manifest.csv` and `info.json`."""

import itertools
import math
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image
from pydantic import Field

from roadsigns.core.dataset import spread
from roadsigns.core.errors import UserError
from roadsigns.core.images import Box, cut, decode, is_hidden, open_image, resize
from roadsigns.core.params import Auto, Section, Seed
from roadsigns.core.progress import track
from roadsigns.core.store import write_array, write_csv, write_json
from roadsigns.sources import gtsrb
from roadsigns.sources.classes import Classes
from roadsigns.sources.discover import Layout, discover
from roadsigns.sources.files import Files
from roadsigns.sources.sample import Reading, Sample

BUILT_IN = ("demo", "gtsrb")
AUTO_SIZES = (32, 200)
_SPLIT_ORDER = {"train": 0, "": 0, "val": 1, "test": 2}
_PHOTOS_PER_TASK = 64

Decoded = tuple[Sample, np.ndarray, tuple[int, int]]


class Params(Section):
    source: Annotated[str, Field(min_length=1)]
    size: Annotated[int, Field(ge=16, le=512)] | Auto
    seed: Seed
    layout: Layout = "auto"
    mirror: list[tuple[str, str]] = Field(default_factory=list)
    skip_unreadable: bool = False


def check_source(source: str) -> None:
    if source not in BUILT_IN and not Path(source).exists():
        raise UserError(
            f"data.source is {source!r}, which does not exist. Give `demo`, `gtsrb`, or the path "
            "of a folder or zip: absolute (without ~), or relative to the project."
        )


def refuse_linked_folders(source: str) -> None:
    """DVC does not look behind a link to a folder, so it would miss every change there."""
    for parent, folders, _ in os.walk(source):
        folders[:] = [name for name in folders if not is_hidden(Path(name))]
        for folder in (Path(parent, name) for name in folders):
            if folder.is_symlink() and not folder.resolve().is_relative_to(Path(source).resolve()):
                raise UserError(
                    f"{folder} is a link to a folder, and DVC would not notice changes in it. "
                    "Put the folder itself there, or link its files one by one, as `cp -rs` does."
                )


def ingest(params: Params, out: Path) -> dict[str, Any]:
    """Write the three files to `out`, and return the content of `info.json`."""
    check_source(params.source)
    if params.source == "demo":
        from roadsigns.sources import demo  # OpenCV is slow to load, and only this needs it

        return _store(demo.draw(params.seed), None, params, out)
    path = gtsrb.download(gtsrb.cache_folder()) if params.source == "gtsrb" else Path(params.source)
    with Files(path) as files:
        return _store(discover(files, params.layout), files, params, out)


def describe(info: dict[str, Any]) -> str:
    counts = ", ".join(f"{count:,} {split}" for split, count in info["counts"].items())
    lines = [f"Layout: {info['layout']}. {len(info['classes'])} classes; {counts}; {info['size']} px."]
    for reason, paths in info["skipped"].items():
        more = ", …" if len(paths) > 3 else ""
        lines.append(f"Skipped {len(paths):,} {reason}: {', '.join(paths[:3])}{more}")
    return "\n".join(lines)


def _store(reading: Reading, files: Files | None, params: Params, out: Path) -> dict[str, Any]:
    classes = Classes.of(reading)
    mirror = classes.mirror(reading.mirror, params.mirror)
    samples = _in_known_classes(reading, classes)
    photos = [list(signs) for _, signs in itertools.groupby(samples, lambda sample: sample.path)]
    size = _auto_size(photos, files) if params.size == "auto" else params.size
    kept: list[tuple[Sample, tuple[int, int]]] = []
    broken: list[str] = []

    def arrays() -> Iterator[np.ndarray]:
        yield np.empty((0, size, size, 3), np.uint8)
        for decoded in _decode_all(photos, files, size, broken):
            kept.extend((sample, extent) for sample, _, extent in decoded)
            yield np.array([pixels for _, pixels, _ in decoded], np.uint8).reshape(-1, size, size, 3)

    write_array(out / "images.npy", arrays())
    if broken and not (params.skip_unreadable and kept):
        raise UserError(
            f"{len(broken)} files in {params.source} cannot be used:\n  "
            + "\n  ".join(sorted(broken))
            + "\nMend or remove them, or set data.skip_unreadable=true."
        )
    reading.skipped["unreadable files"] = sorted(broken)
    write_csv(
        out / "manifest.csv",
        (
            {
                "path": sample.path,
                "label": classes.find(sample.label),
                "split": sample.split,
                "group": sample.group,
                "width": width,
                "height": height,
            }
            for sample, (width, height) in kept
        ),
    )
    info = {
        "layout": reading.layout,
        "size": size,
        "classes": classes.names,
        "class_ids": classes.ids,
        "mirror": mirror,
        "counts": Counter(sample.split or "not yet split" for sample, _ in kept),
        "skipped": {reason: paths for reason, paths in reading.skipped.items() if paths},
    }
    write_json(out / "info.json", info)
    return info


def _in_known_classes(reading: Reading, classes: Classes) -> list[Sample]:
    """In an order that does not depend on the layout, with the signs of a photo together."""
    known = []
    for sample in reading.samples:
        if classes.find(sample.label) is None:
            reason = f"{sample.split} images of class {sample.label!r}, which training lacks"
            reading.skipped.setdefault(reason, []).append(sample.path)
        else:
            known.append(sample)

    def order(sample: Sample) -> tuple[Any, ...]:
        label = -1 if sample.box else classes.find(sample.label)
        return _SPLIT_ORDER[sample.split], label, sample.path

    return sorted(known, key=order)


def _auto_size(photos: list[list[Sample]], files: Files | None) -> int:
    """The median side of the training images, up to a multiple of 8."""
    training = np.flatnonzero([signs[0].split in ("", "train") for signs in photos])
    decoded = _decode([photos[index] for index in spread(training, 100)], files, 1, [])
    side = np.median([math.sqrt(width * height) for _, _, (width, height) in decoded] or [0])
    return int(np.clip(8 * math.ceil(side / 8), *AUTO_SIZES))


def _decode_all(
    photos: list[list[Sample]], files: Files | None, size: int, broken: list[str]
) -> Iterator[list[Decoded]]:
    tasks = [photos[at : at + _PHOTOS_PER_TASK] for at in range(0, len(photos), _PHOTOS_PER_TASK)]
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        results = pool.map(lambda task: _decode(task, files, size, broken), tasks)
        yield from track(results, f"Decoding {len(photos):,} images, batch", len(tasks))
    finally:
        pool.shutdown(cancel_futures=True)


def _decode(photos: list[list[Sample]], files: Files | None, size: int, broken: list[str]) -> list[Decoded]:
    decoded = []
    for signs in photos:
        try:
            photo, extent = _load(signs, files, size)
        except UserError as error:
            broken.append(f"{signs[0].path}: {error}")
            continue
        for sample in signs:
            try:
                sign = cut(photo, _in_pixels(sample, photo)) if sample.box else photo
            except UserError as error:
                broken.append(f"{sample.path}: {error}")
            else:
                decoded.append((sample, np.asarray(resize(sign, size)), sign.size if sample.box else extent))
    return decoded


def _in_pixels(sample: Sample, photo: Image.Image) -> Box:
    assert sample.box
    x, y = np.divide(photo.size, (1, 1) if sample.box_is_relative else sample.drawn_on or photo.size)
    # A stated size of the same shape means that the photo was resized; any other is a tool's slip.
    if not (sample.box_is_relative or math.isclose(x, y, rel_tol=0.02)):
        x = y = 1
    return sample.box[0] * x, sample.box[1] * y, sample.box[2] * x, sample.box[3] * y


def _load(signs: list[Sample], files: Files | None, size: int) -> tuple[Image.Image, tuple[int, int]]:
    """The photo, perhaps decoded small, and its full size."""
    if signs[0].pixels is not None:
        photo = Image.fromarray(signs[0].pixels)
        return photo, photo.size
    assert files is not None
    with files.open(signs[0].path) as file:
        photo = open_image(file)
        extent = photo.size
        return decode(photo, None if any(sample.box for sample in signs) else size), extent
