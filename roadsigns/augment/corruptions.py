"""Ways to spoil images, each at three strengths."""

from collections.abc import Callable, Iterator
from itertools import cycle

import cv2
import numpy as np

from roadsigns.augment.affine import draw_transforms, warp
from roadsigns.augment.scenery import scenery
from roadsigns.core.images import Joined

Corruption = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]


def _expose(image: np.ndarray, gain: float, rng: np.random.Generator) -> np.ndarray:
    return cv2.convertScaleAbs(image, alpha=gain)


def _blur(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), share * len(image))


def _noise(image: np.ndarray, levels: float, rng: np.random.Generator) -> np.ndarray:
    return (image + levels * rng.standard_normal(image.shape, np.float32)).clip(0, 255).astype(np.uint8)


def _occlude(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    side = round(share * len(image))
    top, left = rng.integers(len(image) - side + 1, size=2)
    covered = image.copy()
    covered[top : top + side, left : left + side] = image.mean()
    return covered


def _rotate(image: np.ndarray, degrees: float, rng: np.random.Generator) -> np.ndarray:
    return warp(image, draw_transforms(1, rng, degrees)[0])


def _loosen(image: np.ndarray, margin: float, rng: np.random.Generator) -> np.ndarray:
    side = round(len(image) / (1 + 2 * margin))
    top, left = np.round((len(image) - side) * rng.uniform(0.25, 0.75, 2)).astype(int)
    photo = scenery(image[None], 1, rng)[0]
    photo[top : top + side, left : left + side] = cv2.resize(
        image, (side, side), interpolation=cv2.INTER_AREA
    )
    return photo


CORRUPTIONS: dict[str, tuple[Corruption, tuple[float, ...]]] = {
    "darkness": (_expose, (0.5, 0.25, 0.1)),  # times the brightness
    "over-exposure": (_expose, (1.5, 2.5, 4)),
    "blur": (_blur, (0.015, 0.03, 0.05)),  # the Gaussian's width, as a share of the side
    "noise": (_noise, (5, 12, 25)),  # gray levels
    "occlusion": (_occlude, (0.2, 0.3, 0.4)),  # a square, as a share of the side
    "rotation": (_rotate, (10, 20, 35)),  # at most this many degrees
    "loose framing": (_loosen, (0.1, 0.25, 0.4)),  # the margin on each side
}


def corrupted(images: np.ndarray) -> Iterator[np.ndarray]:
    """`images` under each corruption and strength. The draws are always the same."""
    for corrupt, strengths in CORRUPTIONS.values():
        for strength in strengths:
            rng = np.random.default_rng(0)
            yield np.stack([corrupt(image, strength, rng) for image in images])


def spoiled_sample(
    images: np.ndarray | Joined, rows: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """`count` spoiled images from `rows`, under each corruption and strength in turn, and their rows."""
    ways = [(corrupt, strength) for corrupt, strengths in CORRUPTIONS.values() for strength in strengths]
    rng, rows = np.random.default_rng(0), rows[np.arange(count) * len(rows) // count]
    spoiled = [corrupt(images[row], strength, rng) for row, (corrupt, strength) in zip(rows, cycle(ways))]
    return np.stack(spoiled), rows
