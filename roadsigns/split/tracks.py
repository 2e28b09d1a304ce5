"""Frames of one physical sign, found from pixels and labels alone.

All signs of a class look alike, so their shapes say little. What a track keeps is its light: the
exact colours of the sign and of what is behind it.
"""

import numpy as np
from scipy.sparse import coo_array

from roadsigns.core.dataset import THUMBNAIL_SIZE
from roadsigns.core.store import chunks
from roadsigns.split.copies import is_gray
from roadsigns.split.neighbours import components, members, nearest

_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_NEIGHBOURS = 14
_DIMENSIONS = 64
_ROUNDS = 3
_LARGEST_GAP = 0.14  # mean difference of log colours: no two images further apart are linked
_LARGEST_GRAY_GAP = 0.04  # the same where the hues are all zero, and so tell nothing apart
_LEAST_DENSITY = 0.02
_LARGEST_SHARE = 0.25  # of its class, so that a wrong guess still leaves enough groups to split


def find_tracks(images: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A track number for each of `rows`. `images` are thumbnails, and `labels` those of `rows`."""
    descriptors = np.empty((len(rows), len(_describe(images[:1])[0])), np.float16)
    largest_gaps = np.empty(len(rows))
    for part in chunks(len(rows), 64 * THUMBNAIL_SIZE**2):
        largest_gaps[part] = np.where(is_gray(images[rows[part]]), _LARGEST_GRAY_GAP, _LARGEST_GAP)
        descriptors[part] = _describe(images[rows[part]])
    classes = members(labels)
    metric = np.eye(descriptors.shape[1], dtype=np.float32)
    for _ in range(_ROUNDS):
        # Near neighbours are nearly always frames of one track. What differs between them matters
        # little, so each round learns to discount it. A sample of each class is enough for that.
        metric = _learn_metric(descriptors, [group[:1000] for group in classes], metric)
    tracks = np.zeros(len(rows), int)
    for group in classes:
        tracks[group] = (
            tracks.max() + 1 + _cluster(descriptors[group].astype(np.float32), metric, largest_gaps[group])
        )
    return tracks


def _regions() -> list[np.ndarray]:
    """The sign's middle, the whole sign, its quarters, and the background whole and in eighths."""
    x, y = np.meshgrid(*[(np.arange(THUMBNAIL_SIZE) * 2 + 1) / THUMBNAIL_SIZE - 1] * 2)
    radius, eighth = np.hypot(x, y).ravel(), (np.arctan2(y, x).ravel() / np.pi * 4 + 4.5).astype(int) % 8
    quarters = [(radius < 0.7) & (eighth // 2 == at) for at in range(4)]
    outside = [(radius > 0.9) & (eighth == at) for at in range(8)]
    return [radius < 0.45, radius < 0.8, *quarters, radius > 0.9, *outside]


def _describe(images: np.ndarray) -> np.ndarray:
    """Quantiles of log brightness and of two hues per region, which survive a shift or a zoom."""
    logs = np.log(images.reshape(len(images), -1, 3) + np.float32(4))
    red, green, blue = logs.transpose(2, 0, 1)
    planes = np.stack([(red + green + blue) / 3, red - green, blue - green], axis=1)
    ranked = (np.sort(planes.compress(region, axis=2), axis=2) for region in _regions())
    parts = [values[:, :, (_QUANTILES * values.shape[2]).astype(int)] for values in ranked]
    return np.hstack([part.reshape(len(images), -1) for part in parts])


def _neighbours(descriptors: np.ndarray, metric: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The nearest images of one class, and which of them return the favour."""
    points = (descriptors - descriptors.mean(axis=0)) @ metric
    near = nearest(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9), count)
    own = np.arange(len(near))[:, None]
    return near, (near[near] == own[..., None]).any(axis=2) & (near != own)


def _learn_metric(descriptors: np.ndarray, classes: list[np.ndarray], metric: np.ndarray) -> np.ndarray:
    within, between = np.zeros((2, descriptors.shape[1], descriptors.shape[1]))
    for group in classes:
        values = descriptors[group].astype(np.float32)
        near, mutual = _neighbours(values, metric, 6)
        steps, centred = values[mutual.nonzero()[0]] - values[near[mutual]], values - values.mean(axis=0)
        within += steps.T @ steps
        between += centred.T @ centred
    spreads, axes = np.linalg.eigh(within)
    # The fewer the images, the less their covariance is trusted.
    caution = 0.003 + 20 / sum(map(len, classes))
    whitening = axes / np.sqrt(spreads.clip(0) + caution * spreads.mean() + 1e-9)
    telling = np.linalg.eigh(whitening.T @ between @ whitening)[1][:, -_DIMENSIONS:]
    return (whitening @ telling).astype(np.float32)


def _cluster(descriptors: np.ndarray, metric: np.ndarray, largest_gaps: np.ndarray) -> np.ndarray:
    """Merge the most densely linked clusters, so that one stray link does not join two tracks."""
    near, linked = _neighbours(descriptors, metric, _NEIGHBOURS)
    shared = np.zeros(near.shape)
    for rank, other in enumerate(near.T):
        shared[:, rank] = (near[other][:, :, None] == near[:, None, :]).any(axis=2).sum(axis=1)
        gaps = np.abs(descriptors[other] - descriptors).mean(axis=1)
        linked[:, rank] &= gaps < np.minimum(largest_gaps, largest_gaps[other])
    pairs, weights = np.stack([linked.nonzero()[0], near[linked]]), (shared[linked] + 1) / _NEIGHBOURS
    cluster, largest = np.arange(len(descriptors)), _LARGEST_SHARE * len(descriptors)
    while True:
        sizes = np.bincount(cluster)
        graph = coo_array((weights, tuple(pairs)), (len(sizes), len(sizes))).tocsr().tocoo()
        apart = (graph.row != graph.col) & (sizes[graph.row] + sizes[graph.col] <= largest)
        pairs, weights = np.stack([graph.row, graph.col])[:, apart], graph.data[apart]
        density = weights / np.sqrt(sizes[pairs].prod(axis=0))
        # Only two clusters that are each other's first choice merge, so none can pass the limit.
        order = np.lexsort([pairs.max(axis=0), pairs.min(axis=0), density.round(6)])
        place, best = np.argsort(order), np.full(len(sizes), -1)
        for ends in pairs:
            np.maximum.at(best, ends, place)
        merging = (place == best[pairs]).all(axis=0) & (density >= _LEAST_DENSITY)
        if not merging.any():
            return cluster
        merged = components(len(sizes), pairs[:, merging])
        cluster, pairs = merged[cluster], merged[pairs]
