"""Figures of the data and of what is made from it."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from roadsigns.core.dataset import Dataset
from roadsigns.core.images import to_gray
from roadsigns.core.store import read_array
from roadsigns.drawing import BLUE, ORANGE, montage, panels, shortened, show
from roadsigns.features import hog

_MOST_NAMED_CLASSES = 60


def samples(data: Dataset, augmented: Path) -> Figure:
    """25 training images, beside 25 of each kind of copy that was written."""
    rng = np.random.default_rng(0)
    sets = {"Training images": data.images[np.sort(rng.permutation(data.train)[:25])]}
    for title, folder in _copies(augmented):
        images = read_array(folder / "images.npy")
        if len(images):
            sets[title] = images[np.sort(rng.permutation(len(images))[:25])]
    figure, axes = panels(len(sets), 3, 3.4, 3.7)
    for axis, (title, images) in zip(axes, sets.items(), strict=True):
        show(axis, montage(images, 5), title)
    return figure


def _copies(augmented: Path) -> Iterator[tuple[str, Path]]:
    if (augmented / "jittered" / "images.npy").exists():
        yield "Augmented (recipe A)", augmented / "jittered"
    for path in sorted(augmented.glob("models/*/images.npy"))[:1]:
        yield "Added to balance (recipe B)", path.parent


def class_histogram(data: Dataset, augmented: Path) -> Figure:
    count = len(data.classes)
    before = np.bincount(data.labels[data.train], minlength=count)
    figure, [axes] = panels(1, 1, 10, 4)
    for path in sorted(augmented.glob("models/*/images.npy"))[:1]:
        added = np.bincount(read_array(path.with_name("labels.npy")), minlength=count)
        axes.bar(range(count), added, bottom=before, color=ORANGE, alpha=0.4, label="added to balance")
    axes.bar(range(count), before, color=BLUE, label="training images")
    if count <= _MOST_NAMED_CLASSES:
        axes.set_xticks(range(count), map(shortened, data.classes), rotation=90)
    sizes = f"{len(data.train):,} training, {len(data.val):,} validation and {len(data.test):,} test images"
    axes.set_title(f"{sizes} of {data.size}x{data.size}x3, in {count} classes", loc="left")
    axes.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    return figure


def hog_picture(data: Dataset, params: hog.Params) -> Figure:
    image = data.images[data.train[:1]]
    figure, axes = panels(3, 3, 3.4, 3.7)
    show(axes[0], image[0], shortened(data.classes[data.labels[data.train[0]]]))
    for axis, title, pixels in zip(axes[1:], ["RGB", "gray"], [image, to_gray(image)], strict=True):
        pixels.flags.writeable = False
        show(axis, _strokes(hog.cell_histograms(pixels, params)[0]), f"HOG, {title}")
    return figure


def _strokes(cells: np.ndarray, side: int = 48) -> np.ndarray:
    """Per cell and orientation, a line along the edge, as bright as its share of the gradient."""
    glyphs = np.zeros((cells.shape[2], side, side), np.uint8)
    for at, glyph in enumerate(glyphs):
        angle = (at + 0.5) * np.pi / len(glyphs)
        reach = np.array([-np.sin(angle), np.cos(angle)]) * (side / 2 - 2)
        start, end = np.round([side / 2 - reach, side / 2 + reach]).astype(int).tolist()
        cv2.line(glyph, start, end, 255, 2, cv2.LINE_AA)
    tiles = (cells[..., None, None] * glyphs).max(axis=2)
    return np.block([list(row) for row in tiles]) if tiles.size else np.zeros((side, side))
