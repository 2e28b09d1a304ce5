"""The recipes' augmentation: changed copies of training images, drawn once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from roadsigns.augment.affine import draw_transforms, flip_some, mirror_map, warp
from roadsigns.core.dataset import Dataset
from roadsigns.core.images import resize_all
from roadsigns.core.sampling import ClassSampler, stream
from roadsigns.core.store import chunks

# The keys of the `augment` section that each function below reads.
JITTER_KEYS = ("flip", "rotation", "brightness")
JITTERED_COPIES_KEYS = (*JITTER_KEYS, "copies", "max_copies", "copy_zoom", "copy_shift")
BALANCING_KEYS = ("balance_rotation", "balance_shift", "balance_shear")

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Copies:
    """Per copy: the row that it is made from, its transform, a brightness factor and its label."""

    data: Dataset
    rows: np.ndarray
    transforms: np.ndarray
    gains: np.ndarray
    labels: np.ndarray

    def images(self, size: int, chosen: slice | np.ndarray = slice(None)) -> np.ndarray:
        images = resize_all(self.data.images, size, self.rows[chosen])
        for image, transform, gain in zip(images, self.transforms[chosen], self.gains[chosen], strict=True):
            cv2.convertScaleAbs(warp(image, transform), image, gain)
        return images

    def batches(self, size: int) -> Iterator[np.ndarray]:
        return (self.images(size, part) for part in chunks(len(self.rows), 3 * size**2))


def jitter(
    data: Dataset, rows: np.ndarray, settings: Settings, rng: np.random.Generator, **more: float
) -> Copies:
    """Recipe A: a small rotation, a change of brightness and perhaps a flip. `more` are other transforms."""
    transforms = draw_transforms(len(rows), rng, settings["rotation"], **more)
    labels = flip_some(transforms, data.labels[rows], mirror_map(data, settings["flip"]), rng)
    gains = 1 + rng.uniform(-settings["brightness"], settings["brightness"], len(rows))
    return Copies(data, rows, transforms, gains, labels)


def jittered_copies(data: Dataset, settings: Settings, seed: int) -> Copies:
    """Recipe A's copies for the feature models. Past `max_copies`, all classes get as many."""
    rng, rows = stream(seed, "jittered copies"), np.tile(data.train, settings["copies"])
    if len(rows) > settings["max_copies"]:
        drawn = ClassSampler(data.labels[data.train], balance=1).draw(settings["max_copies"], rng)
        rows = data.train[np.sort(drawn)]
    return jitter(data, rows, settings, rng, zoom=settings["copy_zoom"], shift=settings["copy_shift"])


def balancing_copies(data: Dataset, settings: Settings, seed: int) -> Copies:
    """Recipe B: rotated, shifted and sheared copies that fill every class up to the largest."""
    rng, labels = stream(seed, "balancing copies"), data.labels[data.train]
    counts = np.bincount(labels)
    classes = (rng.permutation(data.train[labels == label]) for label in range(len(counts)))
    rows = np.concatenate([np.resize(members, counts.max() - len(members)) for members in classes])
    degrees, shift, shear = (settings[key] for key in BALANCING_KEYS)
    transforms = draw_transforms(len(rows), rng, degrees, shear=shear, shift=shift)
    return Copies(data, rows, transforms, np.ones(len(rows)), data.labels[rows])
