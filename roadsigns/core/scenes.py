"""Whole photos with the boxes of their signs, as `ingest` stores them."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from roadsigns.core.dataset import TEST, TRAIN, VAL
from roadsigns.core.images import decode, open_image
from roadsigns.core.paths import SCENES, SPLIT
from roadsigns.core.store import read_array, read_json

UNSCORED = -1
"""The label of a box that is neither a miss nor a false alarm, such as one marked difficult."""


@dataclass(frozen=True)
class Scene:
    path: str
    id: str
    """Of the file's bytes, and its boxes."""
    rows: list[int]
    """The signs whose part of the split it shares."""
    boxes: np.ndarray
    labels: np.ndarray
    jpeg: np.ndarray

    def photo(self) -> Image.Image:
        return decode(open_image(io.BytesIO(self.jpeg.data)))


def read_scenes(folder: Path) -> list[Scene]:
    if not (folder / "scenes.json").exists():
        return []
    contents = read_array(folder / "photos.npy")
    return [
        Scene(
            entry["path"],
            entry["id"],
            entry["rows"],
            np.array(entry["boxes"], float).reshape(-1, 4),
            np.array(entry["labels"], int),
            contents[slice(*entry["bytes"])],
        )
        for entry in read_json(folder / "scenes.json")
    ]


def scenes_by_part(root: Path = Path()) -> dict[int, list[Scene]]:
    """Empty unless training, validation and test each have a photo with a box."""
    scenes, parts = read_scenes(root / SCENES), read_array(root / SPLIT / "rows.npy")["part"]
    # One sign that is left out, as it repeats a held-out one, takes its whole photo along.
    chosen = {
        part: [scene for scene in scenes if (parts[scene.rows] == part).all()] for part in (TRAIN, VAL, TEST)
    }
    return chosen if all(chosen.values()) else {}
