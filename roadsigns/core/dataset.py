"""The data as every stage after `render` sees it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from roadsigns.core.images import Joined
from roadsigns.core.paths import INGEST, RENDER, SPLIT
from roadsigns.core.store import read_array, read_csv, read_json

TRAIN, VAL, TEST, LEFT_OUT, SPARE = range(5)
"""The last is for rendered signs beyond those that every model can hold in memory."""
PARTS = ("train", "val", "test", "left out")
THUMBNAIL_SIZE = 24
"""Images are compared at this size, whatever `data.size` is."""
DRAWING_SIZE = 128
FEW_CLASSES = 30
"""Among fewer, a network learns too few differences to reject unknown signs without examples of them."""
MANY_CLASSES = 80
"""Among more, some differ by a detail such as one small digit, and need more pixels."""
ROW = np.dtype([("label", "<i4"), ("group", "<i4"), ("part", "<i4")])


@dataclass(frozen=True)
class Dataset:
    """Images (N, S, S, 3), each with a class index, a group (one physical sign) and a part.

    The photos come first, and then the signs that were rendered from drawings.
    """

    images: np.ndarray | Joined
    rows: np.ndarray
    info: dict[str, Any]
    unknown: np.ndarray = field(default_factory=lambda: np.empty((0, 1, 1, 3), np.uint8))
    """Rendered signs of no class."""

    @classmethod
    def of_photos(cls, root: Path = Path()) -> Dataset:
        return cls(
            read_array(root / INGEST / "images.npy"),
            read_array(root / SPLIT / "rows.npy"),
            read_json(root / INGEST / "info.json"),
        )

    @classmethod
    def load(cls, root: Path = Path()) -> Dataset:
        photos = cls.of_photos(root)
        images, rows, unknown = (
            read_array(root / RENDER / f"{name}.npy") for name in ("images", "rows", "unknown")
        )
        joined = Joined(photos.images[:], images) if len(images) else photos.images
        return cls(joined, np.concatenate([photos.rows, rows]), photos.info, unknown)

    def with_validation_trained(self) -> Dataset:
        """`val` stays as it is, but no longer tells how well a model does."""
        return _Refitting(self.images, self.rows, self.info, self.unknown)

    @property
    def photos(self) -> int:
        """How many there are."""
        return len(self.images.first if isinstance(self.images, Joined) else self.images)

    @property
    def scored_on(self) -> str:
        return "photos" if self.photos else "rendered signs"

    def marked(self, metrics: dict[str, float]) -> dict[str, float]:
        """So that nobody takes a score on rendered signs for one on photos."""
        return metrics if self.photos else {f"rendered_{key}": value for key, value in metrics.items()}

    @cached_property
    def rendered(self) -> np.ndarray:
        """All that may be trained on, which can be more than `train` holds."""
        return self.photos + np.flatnonzero(np.isin(self.rows["part"][self.photos :], [TRAIN, SPARE]))

    @cached_property
    def labels(self) -> np.ndarray:
        return self.rows["label"].astype(np.int64)

    @property
    def groups(self) -> np.ndarray:
        return self.rows["group"]

    @property
    def classes(self) -> list[str]:
        return self.info["classes"]

    @property
    def size(self) -> int:
        return self.images.shape[1]

    @cached_property
    def train(self) -> np.ndarray:
        return np.flatnonzero(self.rows["part"] == TRAIN)

    @property
    def training_photos(self) -> np.ndarray:
        return self.train[self.train < self.photos]

    @cached_property
    def val(self) -> np.ndarray:
        return np.flatnonzero(self.rows["part"] == VAL)

    @cached_property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.rows["part"] == TEST)


class _Refitting(Dataset):
    @cached_property
    def train(self) -> np.ndarray:
        return np.flatnonzero(np.isin(self.rows["part"], [TRAIN, VAL]))


def read_manifest() -> list[dict[str, str]]:
    """The `path`, `id` and `brightness` of each photo; without photos, of each held-out rendered sign."""
    return [*read_csv(INGEST / "manifest.csv"), *read_csv(RENDER / "manifest.csv")]
