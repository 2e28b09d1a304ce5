"""Scenery without a sign, made from the corners of sign images, so that users need supply none."""

import cv2
import numpy as np

from roadsigns.augment.affine import draw_transforms, warp


def scenery(images: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` pictures of the same size as `images` (N, S, S, 3): clutter, and some plain or noise."""
    return np.stack([_picture(images, rng) for _ in range(count)])


def _picture(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = images.shape[1]
    kind = rng.random()
    if kind < 0.1:
        plain = rng.choice([255, 0, int(rng.integers(256))]) if kind < 0.07 else rng.integers(256, size=3)
        return np.full((size, size, 3), plain, np.uint8)
    if kind < 0.14:
        return _noise(size, int(rng.integers(size // 4, size + 1)), int(rng.choice([1, 3])), rng)
    picture = _texture(images, rng)
    for _ in range(rng.integers(4)):
        _lay_over(picture, _texture(images, rng), rng)
    grain = _noise(size, int(rng.integers(4, size)), 1, rng) / 128 - 1
    return (picture * (1 + grain * rng.random() ** 2 * 0.8)).clip(0, 255).astype(np.uint8)


def _noise(size: int, cells: int, channels: int, rng: np.random.Generator) -> np.ndarray:
    values = rng.integers(256, size=(cells, cells, channels), dtype=np.uint8).repeat(3 // channels, 2)
    return cv2.resize(values, (size, size), interpolation=cv2.INTER_CUBIC)


def _texture(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A corner or a border strip of one image, enlarged or tiled."""
    size = images.shape[1]
    image = np.rot90(images[rng.integers(len(images))], int(rng.integers(4)))
    patch = image[: size // 4, : size // 4] if rng.random() < 0.7 else image[: max(size // 8, 2)]
    transform = draw_transforms(1, rng, 180 if rng.random() < 0.5 else 5)[0] * rng.uniform(0.7, 4)
    transform[:, 2] = rng.uniform(-1, 1, 2)
    return warp(cv2.resize(np.ascontiguousarray(patch), (size, size)), transform, cv2.BORDER_REFLECT)


def _lay_over(picture: np.ndarray, layer: np.ndarray, rng: np.random.Generator) -> None:
    """Foliage has ragged edges; poles, roofs and walls have straight ones."""
    size = len(picture)
    mask = np.zeros((size, size), np.uint8)
    start, end = rng.integers(-size // 4, size + size // 4, (2, 2)).tolist()
    shape = rng.random()
    if shape < 0.15:
        mask[_noise(size, int(rng.integers(3, 16)), 1, rng)[..., 0] > 140] = 1
    elif shape < 0.55:
        cv2.rectangle(mask, start, end, 1, cv2.FILLED)
    else:
        for _ in range(rng.integers(1, 4)):
            start, end = rng.integers(-size // 4, size + size // 4, (2, 2)).tolist()
            cv2.line(mask, start, end, 1, int(rng.integers(1, max(size // 6, 2))))
    picture[mask > 0] = layer[mask > 0]
