"""Nearest neighbours without comparing all pairs, and groups from links."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_LEAF = 1200


def nearest(points: np.ndarray, count: int, trees: int = 3) -> np.ndarray:
    """For each point its `count` nearest others, nearest first; itself where there are too few.

    Exact up to `_LEAF` points. Beyond that, only points that share a leaf of a random tree are compared.
    """
    rng = np.random.default_rng(0)
    best = np.repeat(np.arange(len(points))[:, None], count, axis=1)
    distances = np.full(best.shape, np.inf, np.float32)
    for _ in range(trees if len(points) > _LEAF else 1):
        for leaf in _leaves(points, np.arange(len(points)), rng):
            local = points[leaf] - points[leaf].mean(axis=0)
            squares = np.square(local).sum(axis=1)
            gaps = squares[:, None] + squares - 2 * (local @ local.T)
            np.fill_diagonal(gaps, np.inf)
            near = np.argpartition(gaps, min(count, len(leaf) - 1), axis=1)[:, :count]
            gaps = np.take_along_axis(gaps, near, axis=1)
            gaps[(leaf[near][:, :, None] == best[leaf][:, None, :]).any(axis=2)] = np.inf
            found, gaps = np.hstack([best[leaf], leaf[near]]), np.hstack([distances[leaf], gaps])
            order = np.argsort(gaps, axis=1, kind="stable")[:, :count]
            best[leaf], distances[leaf] = (np.take_along_axis(x, order, axis=1) for x in (found, gaps))
    return best


def _leaves(points: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    if len(rows) > _LEAF:
        first, second = points[rng.choice(rows, 2, replace=False)]
        for half in np.array_split(rows[np.argsort(points[rows] @ (first - second), kind="stable")], 2):
            yield from _leaves(points, half, rng)
    elif len(rows):
        yield rows


def components(count: int, *links: np.ndarray) -> np.ndarray:
    """A group number for each of `count` items, given arrays of linked pairs (2, M)."""
    first, second = np.hstack(links)
    return connected_components(coo_array((np.ones(len(first)), (first, second)), (count, count)), False)[1]


def links_within(groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Pairs that tie each of `rows` to the first one with the same entry in `groups`."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return np.stack([rows, rows[first[group]]])


def members(groups: np.ndarray) -> list[np.ndarray]:
    """The positions in each group, in the order of the groups' numbers."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(groups) else []
