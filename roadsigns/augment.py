"""The recipes' augmentation, from training images only. A model asks for one of four kinds:

jittered  recipe A's rotated, brightened and mirrored copies, written once for the feature models
balanced  recipe B's copies, which fill every class up to the largest
live      recipe A's settings, for a network that applies them on the fly
mirror    only which class each class becomes in a mirror
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from roadsigns.core.dataset import Dataset
from roadsigns.core.images import resize_all
from roadsigns.core.params import Augmentation, Probability, Section
from roadsigns.core.store import chunks, write_array, write_json

LENET_SIZE = 32
Degrees = Annotated[float, Field(ge=0, le=180)]


class Params(Section):
    flip: Literal["label-aware", "blind", "none"]
    rotation: Degrees
    brightness: Probability
    copies: PositiveInt
    max_copies: PositiveInt
    balance_rotation: Degrees
    balance_shift: Probability
    balance_shear: NonNegativeFloat


@dataclass(frozen=True)
class Changes:
    """Per image: where each output point is read from (N, 2, 3; the image spans -1 to 1), a
    brightness factor, and the label afterwards."""

    views: np.ndarray
    gains: np.ndarray
    labels: np.ndarray


def mirror_map(data: Dataset, params: Params) -> list[int]:
    """For each class, its label after a horizontal flip; -1 where it is never flipped."""
    count = len(data.classes)
    maps = {"label-aware": data.info["mirror"], "blind": list(range(count)), "none": [-1] * count}
    return maps[params.flip]


def draw_flips(
    labels: np.ndarray, mirror: list[int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Which images to flip (half of those that may be), and the labels afterwards."""
    twins = np.asarray(mirror)[labels]
    flipped = (twins >= 0) & (rng.random(len(labels)) < 0.5)
    return flipped, np.where(flipped, twins, labels)


def draw_rotations(count: int, degrees: float, rng: np.random.Generator) -> np.ndarray:
    angles = np.radians(rng.uniform(-degrees, degrees, count))
    cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros(count)
    return np.stack([cos, -sin, zero, sin, cos, zero], 1).reshape(count, 2, 3).astype(np.float32)


def draw_jitter(
    labels: np.ndarray, rng: np.random.Generator, mirror: list[int], rotation: float, brightness: float
) -> Changes:
    views = draw_rotations(len(labels), rotation, rng)
    flipped, labels = draw_flips(labels, mirror, rng)
    views[flipped, :, 0] *= -1
    return Changes(views, 1 + rng.uniform(-brightness, brightness, len(labels)), labels)


def warp(image: np.ndarray, view: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """Resample a square image through one `view` of `Changes`."""
    size = len(image)
    centre = np.full(2, (size - 1) / 2)
    in_pixels = np.column_stack([view[:, :2], centre - view[:, :2] @ centre + view[:, 2] * size / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, in_pixels, (size, size), flags=flags, borderMode=border)


def write(kind: Augmentation | None, data: Dataset, params: Params, seed: int, out: Path) -> None:
    """Write one kind to `out`. Each holds only what it depends on, so other changes pass it by."""
    rng = np.random.default_rng(seed)
    mirror = mirror_map(data, params)
    live = {"mirror": mirror, "rotation": params.rotation, "brightness": params.brightness}
    settings = {"live": live, "mirror": {"mirror": mirror}}.get(kind or "", {})
    write_json(out / "settings.json", settings)
    if kind == "jittered":
        rows = np.tile(data.train, params.copies)
        if len(rows) > params.max_copies:
            rows = _rare_classes_first(data, params.max_copies, rng)
        changes = draw_jitter(data.labels[rows], rng, mirror, params.rotation, params.brightness)
        _write_copies(data, rows, changes, data.size, out)
    elif kind == "balanced":
        rows = _missing_from_balance(data, rng)
        views = draw_rotations(len(rows), params.balance_rotation, rng)
        shear = rng.uniform(-params.balance_shear, params.balance_shear, (len(rows), 2))
        views[:, [0, 1], [1, 0]] += shear
        views[:, :, 2] = 2 * rng.uniform(-params.balance_shift, params.balance_shift, (len(rows), 2))
        _write_copies(data, rows, Changes(views, np.ones(len(rows)), data.labels[rows]), LENET_SIZE, out)


def _rare_classes_first(data: Dataset, count: int, rng: np.random.Generator) -> np.ndarray:
    labels = data.labels[data.train]
    weights = 1 / np.bincount(labels)[labels]
    return np.sort(rng.choice(data.train, count, p=weights / weights.sum()))


def _missing_from_balance(data: Dataset, rng: np.random.Generator) -> np.ndarray:
    labels = data.labels[data.train]
    counts = np.bincount(labels)
    members = (rng.permutation(data.train[labels == label]) for label in range(len(counts)))
    return np.concatenate([np.resize(rows, counts.max() - len(rows)) for rows in members])


def _write_copies(data: Dataset, rows: np.ndarray, changes: Changes, size: int, out: Path) -> None:
    def copies() -> Iterator[np.ndarray]:
        yield np.empty((0, size, size, 3), np.uint8)
        for part in chunks(len(rows), size * size * 3):
            images = resize_all(data.images, size, rows[part])
            for image, view, gain in zip(images, changes.views[part], changes.gains[part], strict=True):
                image[:] = cv2.convertScaleAbs(warp(image, view), alpha=gain)
            yield images

    write_array(out / "images.npy", copies())
    write_array(out / "labels.npy", [changes.labels])
