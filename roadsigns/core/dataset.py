"""The data as every stage after `split` sees it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from roadsigns.core.paths import INGEST, SPLIT
from roadsigns.core.store import read_array, read_csv, read_json

TRAIN, VAL, TEST, LEFT_OUT = range(4)
PARTS = ("train", "val", "test", "left out")
THUMBNAIL_SIZE = 24
"""Images are compared at this size, whatever `data.size` is."""
ROW = np.dtype([("label", "<i4"), ("group", "<i4"), ("part", "<i4")])


@dataclass(frozen=True)
class Dataset:
    """Images (N, S, S, 3), each with a class index, a group (one physical sign) and a part."""

    images: np.ndarray
    rows: np.ndarray
    info: dict[str, Any]

    @classmethod
    def load(cls, root: Path = Path()) -> "Dataset":
        return cls(
            read_array(root / INGEST / "images.npy"),
            read_array(root / SPLIT / "rows.npy"),
            read_json(root / INGEST / "info.json"),
        )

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

    @cached_property
    def val(self) -> np.ndarray:
        return np.flatnonzero(self.rows["part"] == VAL)

    @cached_property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.rows["part"] == TEST)


def read_paths(root: Path = Path()) -> list[str]:
    """Where each image came from, relative to `data.source`."""
    return [row["path"] for row in read_csv(root / INGEST / "manifest.csv")]
