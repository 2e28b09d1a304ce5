"""E: directions of the gray image's Sobel gradients, weighted by magnitude, summing to 1.

Bins cover the full circle from -180 degrees. Border pixels, which lack neighbours, do not vote.
"""

from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field

from roadsigns.core.compiled import compiled
from roadsigns.core.images import to_gray
from roadsigns.core.params import Section

LETTER = "E"
_STEEPEST = 4 * 255
_SPAN = 2 * _STEEPEST + 1


class Params(Section):
    bins: Annotated[int, Field(ge=2, le=256)]


def compute(images: np.ndarray, params: Params) -> np.ndarray:
    gray = to_gray(images).reshape(images.shape[:3])
    gray.flags.writeable = False
    votes = _vote(gray, _bin_of_gradient(params.bins), params.bins)
    return (votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-12)).astype(np.float32)


@cache
def _bin_of_gradient(bins: int) -> np.ndarray:
    """Sobel gradients of 8-bit pixels are small integers, so a table replaces the arctangent."""
    slopes = np.arange(-_STEEPEST, _STEEPEST + 1)
    turns = np.arctan2(slopes[:, None], slopes) / (2 * np.pi) + 0.5
    return ((turns * bins + 1e-9).astype(np.int32) % bins).astype(np.uint8).ravel()


@compiled(fastmath=True)
def _vote(images: np.ndarray, bin_of: np.ndarray, bins: int) -> np.ndarray:
    count, height, width = images.shape
    votes = np.zeros((count, 4, bins))  # 4 lanes, so that alike neighbours need not wait
    key = np.empty(width - 2, np.uint32)
    magnitude = np.empty(width - 2, np.float32)
    for index in range(count):
        lanes = votes[index]
        for y in range(height - 2):
            top, middle, bottom = images[index, y], images[index, y + 1], images[index, y + 2]
            for x in range(width - 2):
                falling = np.int32(bottom[x + 2]) - np.int32(top[x])
                rising = np.int32(top[x + 2]) - np.int32(bottom[x])
                dx = np.int32(falling + rising + 2 * (np.int32(middle[x + 2]) - np.int32(middle[x])))
                dy = np.int32(falling - rising + 2 * (np.int32(bottom[x + 1]) - np.int32(top[x + 1])))
                key[x] = (dy + _STEEPEST) * _SPAN + dx + _STEEPEST
                magnitude[x] = np.sqrt(np.float32(np.int32(dx * dx + dy * dy)))
            for x in range(width - 2):
                lanes[x & 3, bin_of[key[x]]] += magnitude[x]
    return votes.sum(axis=1)
