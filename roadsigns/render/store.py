"""Render what a data set needs, into `images.npy`, `rows.npy`, `unknown.npy` and `manifest.csv`."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roadsigns.core.dataset import FEW_CLASSES, PARTS, ROW, SPARE, TEST, TRAIN, VAL, Dataset
from roadsigns.core.fingerprint import digest
from roadsigns.core.paths import INGEST, RENDER
from roadsigns.core.progress import track
from roadsigns.core.sampling import spread, stream
from roadsigns.core.store import ArrayWriter, read_array, write_array, write_csv
from roadsigns.render.invented import invented
from roadsigns.render.params import Params
from roadsigns.render.signs import rendered
from roadsigns.render.stand_ins import stand_ins

LARGEST = 64
"""Pixels a side. For larger data they are enlarged when they are read."""
_HELD_OUT_PER_CLASS = 40
_TRAINING_BYTES = 128 << 20  # at `data.size`. The rest are spare, for a model that keeps them small
_FEWEST_IN_TRAINING = 20  # per class
_MOST_STAND_INS = 300  # per class
_INVENTED_DRAWINGS, _IMAGES_PER_INVENTED = 1000, 3


@dataclass(frozen=True)
class _Rendered:
    label: int
    part: int
    images: np.ndarray


def render(root: Path, params: Params, seed: int, data_seed: int) -> str:
    """Write the files, and return a line about them."""
    data, out = Dataset.of_photos(root), root / RENDER
    drawings, size = read_array(root / INGEST / "drawings.npy"), min(data.size, LARGEST)
    each = max(min(params.per_class, params.max_images // len(data.classes)), 1)
    made = itertools.chain(
        _held_out(data, drawings, size, data_seed),
        _from_drawings(data, drawings, each, size, seed),
        _from_photos(data, min(each, _MOST_STAND_INS), size, seed),
    )
    in_training = max(_TRAINING_BYTES // (3 * data.size**2 * len(data.classes)), _FEWEST_IN_TRAINING)
    tables, manifest = [np.empty(0, ROW)], []
    with ArrayWriter(out / "images.npy", (size, size, 3)) as images:
        for some in made:
            images.append(some.images)
            tables.append(table := np.zeros(len(some.images), ROW))
            table["label"], table["part"] = some.label, some.part
            if some.part == SPARE:
                table["part"][spread(np.arange(len(table)), in_training)] = TRAIN
            else:
                manifest += _entries(some, data.classes[some.label])
    rows = np.concatenate(tables)
    rows["group"] = data.groups.max(initial=-1) + 1 + np.arange(len(rows))
    write_array(out / "rows.npy", rows)
    write_csv(out / "manifest.csv", manifest)
    has_few_classes = len(data.classes) < FEW_CLASSES
    unknown = _unknown_signs(size, seed) if has_few_classes else np.empty((0, size, size, 3), np.uint8)
    write_array(out / "unknown.npy", unknown)
    counts = {
        "signs from the drawings": len(rows),
        "invented signs, which teach what is not known": len(unknown),
    }
    return f"Rendered {', and '.join(f'{n:,} {kind}' for kind, n in counts.items() if n) or 'nothing'}."


def _from_drawings(
    data: Dataset, drawings: np.ndarray, each: int, size: int, seed: int
) -> Iterator[_Rendered]:
    labels = np.array(data.info["drawn"], int)
    classes = np.unique(labels).tolist()
    chosen = np.array([np.sort(np.resize(np.flatnonzero(labels == label), each)) for label in classes], int)
    images = itertools.chain.from_iterable(rendered(drawings, chosen.ravel(), size, seed, "rendered signs"))
    for label in track(classes, "Rendering, class", len(classes)):
        yield _Rendered(label, SPARE, np.stack(list(itertools.islice(images, each))))


def _from_photos(data: Dataset, each: int, size: int, seed: int) -> Iterator[_Rendered]:
    undrawn = np.setdiff1d(np.arange(len(data.classes)), data.info["drawn"]).tolist()
    for label in undrawn if data.info["only_drawn"] else ():
        photos = data.images[spread(data.train[data.labels[data.train] == label], each)]
        yield _Rendered(label, SPARE, stand_ins(photos, each, size, stream(seed, "stand-ins", label)))


def _held_out(data: Dataset, drawings: np.ndarray, size: int, seed: int) -> Iterator[_Rendered]:
    """Only without photos. Each class by itself, so that its images stay when other drawings change."""
    for part, (label, name) in itertools.product(() if data.photos else (VAL, TEST), enumerate(data.classes)):
        own = drawings[np.array(data.info["drawn"]) == label]
        batches = rendered(
            own, np.arange(_HELD_OUT_PER_CLASS) % len(own), size, seed, f"{PARTS[part]} {name}"
        )
        yield _Rendered(label, part, np.concatenate(list(batches)))


def _entries(some: _Rendered, name: str) -> list[dict[str, object]]:
    """What the gate and the report know a held-out image by."""
    return [
        {
            "path": f"rendered/{PARTS[some.part]}/{name}/{number}",
            "id": digest(image.tobytes()),
            "brightness": round(image.mean()),
        }
        for number, image in enumerate(some.images)
    ]


def _unknown_signs(size: int, seed: int) -> np.ndarray:
    drawings, _ = invented(_INVENTED_DRAWINGS, stream(seed, "invented drawings"))
    chosen = np.arange(len(drawings)).repeat(_IMAGES_PER_INVENTED)
    return np.concatenate(list(rendered(drawings, chosen, size, seed, "invented signs")))
