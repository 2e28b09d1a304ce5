"""C: a histogram of each channel, summing to 1."""

from typing import Annotated

import numpy as np
from pydantic import Field

from roadsigns.core.compiled import compiled
from roadsigns.core.params import Section

LETTER = "C"


class Params(Section):
    bins: Annotated[int, Field(ge=2, le=256)]


def compute(images: np.ndarray, params: Params) -> np.ndarray:
    count, height, width, channels = images.shape
    counts = _count(images.reshape(count, -1), channels, params.bins)
    return counts.reshape(count, -1).astype(np.float32) / np.float32(height * width)


@compiled()
def _count(images: np.ndarray, channels: int, bins: int) -> np.ndarray:
    counts = np.zeros((len(images), channels, bins), np.int32)
    # Neighbours are alike, and an increment waits for the last one to the same counter.
    # 12 lanes hold whole pixels of 1 or 3 channels, and keep neighbours apart.
    lanes = np.empty((12, 256), np.int32)
    for index in range(len(images)):
        values = images[index]
        lanes[:] = 0
        whole = len(values) // 12
        for block in range(whole):
            for lane in range(12):
                lanes[lane, values[block * 12 + lane]] += 1
        for lane, value in enumerate(values[whole * 12 :]):
            lanes[lane, value] += 1
        for lane in range(12):
            channel = counts[index, lane % channels]
            for value in range(256):
                channel[value * bins >> 8] += lanes[lane, value]
    return counts
