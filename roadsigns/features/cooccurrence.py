"""R: how often two coarse colours lie a set distance apart, across or down.

One symmetric matrix that sums to 1, flattened.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from roadsigns.core.compiled import compiled
from roadsigns.core.errors import UserError
from roadsigns.core.params import Auto, Section
from roadsigns.features import in_proportion

LETTER = "R"


class Params(Section):
    levels: Annotated[int, Field(ge=2, le=5)]
    distance: PositiveInt | Auto


def compute(images: np.ndarray, params: Params) -> np.ndarray:
    distance = in_proportion(10, images) if params.distance == "auto" else params.distance
    if distance >= min(images.shape[1:3]):
        raise UserError(f"extract.cooccurrence.distance is {distance}: keep it below the image size.")
    count, height, width, channels = images.shape
    counts = _count(images.reshape(count, height, -1), width, params.levels, distance)
    codes = params.levels**channels
    counts = counts.reshape(count, codes, codes)
    pairs = (counts + counts.transpose(0, 2, 1)).reshape(count, -1).astype(np.float32)
    return pairs / pairs.sum(axis=1, keepdims=True)


@compiled()
def _count(images: np.ndarray, width: int, levels: int, distance: int) -> np.ndarray:
    count, height, row_length = images.shape
    is_rgb = row_length > width
    codes = levels**3 if is_rgb else levels
    counts = np.zeros((count, codes * codes), np.int32)
    code = np.empty((height, width), np.uint8)
    pair = np.empty(2 * width, np.uint16)
    lanes = np.empty((4, codes * codes), np.int32)  # alike neighbours need not wait for each other
    for index in range(count):
        for y in range(height):
            _encode(images[index, y], code[y], np.uint8(levels), is_rgb)
        lanes[:] = 0
        for y in range(height):
            used = _pair_up(code[y], code[y, distance:], codes, pair)
            if y + distance < height:
                used += _pair_up(code[y], code[y + distance], codes, pair[used:])
            for block in range(used // 4):
                for lane in range(4):
                    lanes[lane, pair[4 * block + lane]] += 1
            for left_over in pair[used // 4 * 4 : used]:
                lanes[0, left_over] += 1
        for lane in range(4):
            counts[index] += lanes[lane]
    return counts


@compiled()
def _encode(row: np.ndarray, code: np.ndarray, levels: np.uint8, is_rgb: bool) -> None:
    if is_rgb:
        for x in range(len(code)):
            red, green = row[3 * x] * levels >> 8, row[3 * x + 1] * levels >> 8
            code[x] = (red * levels + green) * levels + (row[3 * x + 2] * levels >> 8)
    else:
        for x in range(len(code)):
            code[x] = row[x] * levels >> 8


@compiled()
def _pair_up(first: np.ndarray, second: np.ndarray, codes: int, pair: np.ndarray) -> int:
    for x in range(len(second)):
        pair[x] = first[x] * codes + second[x]
    return len(second)
