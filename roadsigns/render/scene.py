"""A plate in a street: seen at an angle, on a pole, between other signs, and behind branches."""

import cv2
import numpy as np

from roadsigns.render.noise import log_uniform, smooth_noise, tone

_SMALLEST, _LARGEST = 0.66, 0.92  # the plate's side, as a share of the image's
_OFF_CENTRE = 0.035
_TILT = 4  # degrees, as a standard deviation
_TURNED_SHARE, _MOST_TURN = 0.3, 0.45  # the share of its width that a plate seen from the side may lose
_CORNER_JITTER = 0.025
_POLE_SHARE, _STACKED_SHARE = 0.5, 0.25
_HIDDEN_SHARE = 0.15
_BACKLIT_SHARE, _DARKEST_PLATE = 0.35, 0.15
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)


def background(size: int, rng: np.random.Generator) -> np.ndarray:
    """Sky, foliage and walls, without a sign."""
    picture = _surface(size, rng)
    for _ in range(rng.integers(4)):
        mask = np.zeros((size, size), np.uint8)
        kind = rng.random()
        if kind < 0.4:
            mask[smooth_noise(size, log_uniform(1.5, 20, rng), rng) > rng.uniform(-0.5, 1)] = 1
        elif kind < 0.7:
            cv2.rectangle(mask, *_two_points(size, rng), 1, cv2.FILLED)
        else:
            for _ in range(rng.integers(1, 5)):
                cv2.line(mask, *_two_points(size, rng), 1, int(log_uniform(1, size / 5, rng)))
        cv2.copyTo(_surface(size, rng), mask, picture)
    return picture


def draw_corners(size: int, rng: np.random.Generator) -> np.ndarray:
    """Where a plate's corners (4, 2) fall in an image that frames it."""
    corners = (_SQUARE - 0.5) * rng.uniform(_SMALLEST, _LARGEST)
    if rng.random() < _TURNED_SHARE:
        turn = rng.uniform(-_MOST_TURN, _MOST_TURN)
        corners[:, 1] += corners[:, 0] * turn * (rng.uniform(-0.8, 0.8) + 0.5 * corners[:, 1])
        corners[:, 0] *= 1 - abs(turn) * rng.random()
    angle = np.radians(rng.normal(0, _TILT))
    corners = corners @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    corners += rng.uniform(-_CORNER_JITTER, _CORNER_JITTER, (4, 2)) + rng.uniform(
        -_OFF_CENTRE, _OFF_CENTRE, 2
    )
    return ((corners + 0.5) * size).astype(np.float32)


def staged(plate: np.ndarray, other: np.ndarray, behind: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The worn `plate` before the picture `behind`, and sometimes the `other` above or below it."""
    picture, size = behind.copy(), len(behind)
    corners = draw_corners(size, rng)
    if rng.random() < _POLE_SHARE:
        x = round(corners[:, 0].mean() + rng.normal(0, size / 30))
        top = 0 if rng.random() < 0.4 else size // 2
        cv2.line(picture, (x, top), (x, size), tone(rng, 5).tolist(), round(size * rng.uniform(0.05, 0.12)))
    light = log_uniform(_DARKEST_PLATE, 1, rng) if rng.random() < _BACKLIT_SHARE else 1
    if rng.random() < _STACKED_SHARE:
        height = corners[3] - corners[0]
        paste(
            other, corners + height * np.float32(rng.choice([-1, 1]) * rng.uniform(0.95, 1.1)), light, picture
        )
    paste(plate, corners, light, picture)
    if rng.random() < _HIDDEN_SHARE:
        _hide_some(picture, rng)
    return picture


def paste(plate: np.ndarray, corners: np.ndarray, light: float, picture: np.ndarray) -> np.ndarray:
    """Lay a worn `plate` into `picture`, in place, and return its alpha there."""
    perspective = cv2.getPerspectiveTransform(_SQUARE * len(plate) - 0.5, corners - 0.5)
    red, green, blue, alpha = cv2.split(cv2.warpPerspective(plate, perspective, picture.shape[1::-1]))
    uncovered = cv2.multiply(picture, cv2.merge([255 - alpha] * 3), scale=1 / 255)
    cv2.addWeighted(cv2.merge([red, green, blue]), light, uncovered, 1, 0, picture)
    return alpha


def _hide_some(picture: np.ndarray, rng: np.random.Generator) -> None:
    """Leaves reach in from one side, or a pole or a branch crosses."""
    size = len(picture)
    if rng.random() < 0.5:
        cv2.line(picture, *_two_points(size, rng), tone(rng, 15).tolist(), int(log_uniform(1, size / 8, rng)))
        return
    ramp = np.linspace(0, -rng.uniform(4, 10), size, dtype=np.float32)
    leaves = smooth_noise(size, log_uniform(3, 14, rng), rng) + ramp > -1.2
    cv2.copyTo(_surface(size, rng), np.rot90(leaves, int(rng.integers(4))).astype(np.uint8), picture)


def _surface(size: int, rng: np.random.Generator) -> np.ndarray:
    colour = tone(rng, 60 if rng.random() < 0.15 else 18)
    texture = smooth_noise(size, log_uniform(1, 30, rng), rng) * 0.5 * rng.random() ** 2 + 1
    return cv2.convertScaleAbs(cv2.merge([texture * value for value in colour]))


def _two_points(size: int, rng: np.random.Generator) -> tuple[list[int], list[int]]:
    start, end = rng.integers(-size // 4, size + size // 4, (2, 2)).tolist()
    return start, end
