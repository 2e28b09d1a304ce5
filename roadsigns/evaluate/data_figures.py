"""Figures of the data, and of what the recipes make from it."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from skimage.feature import hog as reference_hog

from roadsigns.augment.copies import Copies, Settings, balancing_copies, jittered_copies
from roadsigns.core.dataset import Dataset
from roadsigns.core.drawing import BLUE, ORANGE, montage, panels, shortened, show
from roadsigns.core.images import resize_all, to_gray
from roadsigns.core.sampling import spread
from roadsigns.evaluate.runs import Run

_SAMPLES_A_SIDE = 5
_MOST_NAMED_CLASSES = 60
_HOG_SIZE, _HOG_CELL = 200, 32  # recipe A's, at which the strokes are large enough to see


def data_figures(runs: list[Run], augment: Settings, hog: dict[str, Any], seed: int) -> dict[str, Figure]:
    """A recipe's copies are shown where one of its models was trained."""
    data, models = runs[0].data, {run.model for run in runs}
    jittered = jittered_copies(data, augment, seed) if models & {"logreg", "mlp", "cnn"} else None
    balancing = balancing_copies(data, augment, seed) if "lenet" in models else None
    copies = {"Augmented (recipe A)": jittered, "Added to balance (recipe B)": balancing}
    figures = {"samples": _samples(data, copies), "classes": _class_histogram(data, balancing)}
    if any("H" in variant["variant"] for run in runs for variant in run.summary["variants"]):
        figures["hog"] = _hog_picture(data, hog)
    return figures


def _samples(data: Dataset, copies: dict[str, Copies | None]) -> Figure:
    count = _SAMPLES_A_SIDE**2
    kinds = {"Training photos": data.training_photos, "Rendered from drawings": data.rendered}
    sets = {
        title: data.images[np.sort(np.random.default_rng(0).permutation(rows)[:count])]
        for title, rows in kinds.items()
        if len(rows)
    }
    if invented := len(data.unknown):
        sets["Invented, to teach what is not known"] = data.unknown[spread(np.arange(invented), count)]
    for title, made in copies.items():
        if made and len(made.rows):
            sets[title] = made.images(data.size, spread(np.argsort(made.rows), count))
    figure, axes = panels(len(sets), 3, 3.4, 3.7)
    for axis, (title, images) in zip(axes, sets.items(), strict=True):
        show(axis, montage(images, _SAMPLES_A_SIDE), title)
    return figure


def _class_histogram(data: Dataset, balancing: Copies | None) -> Figure:
    count = len(data.classes)
    before = np.bincount(data.labels[data.train], minlength=count)
    figure, [axes] = panels(1, 1, 10, 4)
    if balancing:
        added = np.bincount(balancing.labels, minlength=count)
        axes.bar(range(count), added, bottom=before, color=ORANGE, alpha=0.4, label="added to balance")
    photos = np.bincount(data.labels[data.training_photos], minlength=count)
    for heights, bottom, alpha, label in [
        (photos, 0 * photos, 1, "photos"),
        (before - photos, photos, 0.4, "rendered"),
    ]:
        if heights.any():
            axes.bar(range(count), heights, bottom=bottom, color=BLUE, alpha=alpha, label=label)
    if count <= _MOST_NAMED_CLASSES:
        axes.set_xticks(range(count), map(shortened, data.classes), rotation=90)
    sizes = f"{len(data.train):,} training, {len(data.val):,} validation and {len(data.test):,} test images"
    axes.set_title(f"{sizes} of {data.size}x{data.size}x3, in {count} classes", loc="left")
    axes.legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
    return figure


def _hog_picture(data: Dataset, settings: dict[str, Any]) -> Figure:
    images = resize_all(data.images, _HOG_SIZE, data.train[:1])
    cell = _HOG_CELL if settings["cell"] == "auto" else max(2, int(settings["cell"]) * _HOG_SIZE // data.size)
    figure, axes = panels(3, 3, 3.4, 3.7)
    show(axes[0], images[0], shortened(data.classes[data.labels[data.train[0]]]))
    for axis, title, pixels in zip(axes[1:], ["RGB", "gray"], [images, to_gray(images)], strict=True):
        _, strokes = reference_hog(
            pixels[0], int(settings["orientations"]), (cell, cell), (1, 1),
            visualize=True, transform_sqrt=True, channel_axis=-1,
        )  # fmt: skip
        show(axis, np.sqrt(strokes), f"HOG, {title}")
    return figure
