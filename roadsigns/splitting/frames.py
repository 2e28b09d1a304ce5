"""Frames of one physical sign, found from pixels and labels alone.

All signs of a class look alike, so their shapes say little. What a track keeps is its light: the
exact colours of the sign and of what is behind it.
"""

import numpy as np
from scipy.sparse import coo_array

from roadsigns.core.store import chunks
from roadsigns.splitting.copies import shrunk
from roadsigns.splitting.neighbours import components, members, nearest

_SIDE = 24
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_NEIGHBOURS = 14
_DIMENSIONS = 64
_ROUNDS = 3
_LARGEST_GAP = 0.14  # mean difference of log colours: no two images further apart are linked
_LEAST_DENSITY = 0.02


def find_tracks(images: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A track number for each of `rows`. `labels` are those of `rows`."""
    looks = np.empty((len(rows), len(_describe(images[:1])[0])), np.float16)
    for part in chunks(len(rows), 64 * _SIDE**2):
        looks[part] = _describe(images[rows[part]])
    classes = members(labels)
    metric = np.eye(looks.shape[1], dtype=np.float32)
    for _ in range(_ROUNDS):
        # Near neighbours are nearly always frames of one track. What differs between them matters
        # little, so each round learns to discount it. A sample of each class is enough for that.
        metric = _learn_metric(looks, [group[:1000] for group in classes], metric)
    tracks = np.zeros(len(rows), int)
    for group in classes:
        tracks[group] = tracks.max() + 1 + _cluster(looks[group].astype(np.float32), metric)
    return tracks


def _regions() -> list[np.ndarray]:
    """The sign's middle, the whole sign, its quarters, and the background whole and in eighths."""
    x, y = np.meshgrid(*[(np.arange(_SIDE) * 2 + 1) / _SIDE - 1] * 2)
    radius, eighth = np.hypot(x, y).ravel(), (np.arctan2(y, x).ravel() / np.pi * 4 + 4.5).astype(int) % 8
    quarters = [(radius < 0.7) & (eighth // 2 == at) for at in range(4)]
    outside = [(radius > 0.9) & (eighth == at) for at in range(8)]
    return [radius < 0.45, radius < 0.8, *quarters, radius > 0.9, *outside]


def _describe(images: np.ndarray) -> np.ndarray:
    """Quantiles of log brightness and of two hues per region, which survive a shift or a zoom."""
    logs = np.log(shrunk(images, _SIDE).reshape(len(images), -1, 3) + np.float32(4))
    red, green, blue = logs.transpose(2, 0, 1)
    planes = np.stack([(red + green + blue) / 3, red - green, blue - green], axis=1)
    ranked = (np.sort(planes.compress(region, axis=2), axis=2) for region in _regions())
    parts = [values[:, :, (_QUANTILES * values.shape[2]).astype(int)] for values in ranked]
    return np.hstack([part.reshape(len(images), -1) for part in parts])


def _neighbours(looks: np.ndarray, metric: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The nearest images of one class, and which of them return the favour."""
    points = (looks - looks.mean(axis=0)) @ metric
    near = nearest(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9), count)
    own = np.arange(len(near))[:, None]
    return near, (near[near] == own[..., None]).any(axis=2) & (near != own)


def _learn_metric(looks: np.ndarray, classes: list[np.ndarray], metric: np.ndarray) -> np.ndarray:
    within, between = np.zeros((2, looks.shape[1], looks.shape[1]))
    for group in classes:
        values = looks[group].astype(np.float32)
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


def _cluster(looks: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """Merge the most densely linked clusters, so that one stray link does not join two tracks."""
    near, linked = _neighbours(looks, metric, _NEIGHBOURS)
    shared = np.zeros(near.shape)
    for rank, other in enumerate(near.T):
        shared[:, rank] = (near[other][:, :, None] == near[:, None, :]).any(axis=2).sum(axis=1)
        linked[:, rank] &= np.abs(looks[other] - looks).mean(axis=1) < _LARGEST_GAP
    pairs, weights = np.stack([linked.nonzero()[0], near[linked]]), (shared[linked] + 1) / _NEIGHBOURS
    cluster = np.arange(len(looks))
    while True:
        sizes = np.bincount(cluster)
        graph = coo_array((weights, tuple(pairs)), (len(sizes), len(sizes))).tocsr().tocoo()
        apart = graph.row != graph.col
        pairs, weights = np.stack([graph.row, graph.col])[:, apart], graph.data[apart]
        density = weights / np.sqrt(sizes[pairs].prod(axis=0))
        best = np.full(len(sizes), _LEAST_DENSITY)
        np.maximum.at(best, pairs[0], density)
        merging = density >= best[pairs].max(axis=0) - 1e-9
        if not merging.any():
            return cluster
        merged = components(len(sizes), pairs[:, merging])
        cluster, pairs = merged[cluster], merged[pairs]
