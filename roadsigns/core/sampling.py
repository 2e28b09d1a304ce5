"""Choosing rows, and the random streams that do it."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, counter: int = 0) -> np.random.Generator:
    """Each purpose has its own numbers, so that no two random choices go in step."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), counter])


def spread(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, evenly spaced, so that every track keeps its share."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


class Sampler:
    """Draws positions in `weights`, each in proportion to its weight."""

    def __init__(self, weights: np.ndarray) -> None:
        self._chances = weights / weights.sum()
        self._cumulative = np.cumsum(self._chances)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.searchsorted(self._cumulative, rng.random(count) * self._cumulative[-1])

    def draw_distinct(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(len(self._chances), count, replace=False, p=self._chances)


class ClassSampler(Sampler):
    """Draws positions in `labels`. A `balance` of 0 keeps the classes' shares, and 1 makes them equal."""

    def __init__(self, labels: np.ndarray, balance: float, weights: np.ndarray | int = 1) -> None:
        super().__init__(weights * np.bincount(labels)[labels] ** -float(balance))
