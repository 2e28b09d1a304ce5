"""Signs drawn by seeded code, so that a first run needs no download."""

import cv2
import numpy as np

from roadsigns.ingest.sample import Reading, Sample

SIZE = 48
TEST_PER_CLASS = 10
_CANVAS = 128
RED, BLUE, YELLOW = (200, 30, 35), (20, 75, 175), (245, 200, 30)
WHITE, BLACK = (240, 240, 240), (20, 20, 20)

# Strokes are polylines in a square from -1 to 1, with y pointing down.
Stroke = list[tuple[float, float]]
_DIGITS: dict[str, Stroke] = {
    "0": [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)],
    "3": [(-1, -1), (1, -1), (1, 0), (-0.3, 0), (1, 0), (1, 1), (-1, 1)],
    "5": [(1, -1), (-1, -1), (-1, -0.1), (1, -0.1), (1, 1), (-1, 1)],
    "6": [(1, -1), (-1, -1), (-1, 1), (1, 1), (1, 0), (-1, 0)],
    "7": [(-1, -1), (1, -1), (-0.4, 1)],
    "8": [(-1, 0), (-1, -1), (1, -1), (1, 1), (-1, 1), (-1, 0), (1, 0)],
}
_KEEP: list[Stroke] = [[(-0.4, -0.4), (0.4, 0.4)], [(0.4, -0.1), (0.4, 0.4), (-0.1, 0.4)]]
_TURN: list[Stroke] = [[(-0.3, 0.5), (-0.3, -0.2), (0.5, -0.2)], [(0.2, -0.5), (0.5, -0.2), (0.2, 0.1)]]
_CURVE: list[Stroke] = [[(-0.12, 0.5), (-0.12, 0.1), (0.16, -0.1)]]


def _speed(digit: str) -> list[Stroke]:
    places = ((digit, -0.27), ("0", 0.27))
    return [[(shift + 0.16 * x, 0.34 * y) for x, y in _DIGITS[text]] for text, shift in places]


def _flipped(strokes: list[Stroke]) -> list[Stroke]:
    return [[(-x, y) for x, y in stroke] for stroke in strokes]


# name: training images, plate, pictogram
_SIGNS: dict[str, tuple[int, str, list[Stroke]]] = {
    "speed-30": (60, "ring", _speed("3")),
    "speed-50": (90, "ring", _speed("5")),
    "speed-60": (52, "ring", _speed("6")),
    "speed-70": (40, "ring", _speed("7")),
    "speed-80": (70, "ring", _speed("8")),
    "no-vehicles": (24, "ring", []),
    "no-entry": (55, "red", [[(-0.6, -0.06), (0.6, -0.06), (0.6, 0.06), (-0.6, 0.06)]]),
    "keep-right": (64, "blue", _KEEP),
    "keep-left": (36, "blue", _flipped(_KEEP)),
    "turn-right": (44, "blue", _TURN),
    "turn-left": (38, "blue", _flipped(_TURN)),
    "ahead-only": (41, "blue", [[(0, 0.55), (0, -0.55)], [(-0.3, -0.2), (0, -0.55), (0.3, -0.2)]]),
    "curve-right": (35, "warning", _CURVE),
    "curve-left": (30, "warning", _flipped(_CURVE)),
    "danger": (47, "warning", [[(0, -0.22), (0, 0.22)], [(0, 0.48), (0, 0.5)]]),
    "crossroads": (28, "warning", [[(-0.24, 0), (0.24, 0.48)], [(0.24, 0), (-0.24, 0.48)]]),
    "bump": (16, "warning", [[(-0.4, 0.48), (-0.2, 0.48), (0, 0.25), (0.2, 0.48), (0.4, 0.48)]]),
    "give-way": (50, "give-way", []),
    "priority-road": (48, "diamond", []),
    "end-of-limits": (20, "white", [[(0.6, -0.6), (-0.6, 0.6)]]),
}
_SYMMETRIC = "no-vehicles no-entry ahead-only danger crossroads bump give-way priority-road".split()
MIRROR = [(name, name) for name in _SYMMETRIC] + [
    (f"{kind}-left", f"{kind}-right") for kind in ("keep", "turn", "curve")
]
_CIRCLE = [(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 40)]
# plate: outline, its centre's height, rim colour, face colour, face scale, ink colour
_PLATES = {
    "ring": (_CIRCLE, 0, RED, WHITE, 0.76, BLACK),
    "red": (_CIRCLE, 0, WHITE, RED, 0.94, WHITE),
    "blue": (_CIRCLE, 0, WHITE, BLUE, 0.94, WHITE),
    "white": (_CIRCLE, 0, BLACK, WHITE, 0.94, BLACK),
    "warning": ([(0, -0.95), (1, 0.8), (-1, 0.8)], 0.22, RED, WHITE, 0.74, BLACK),
    "give-way": ([(0, 0.95), (1, -0.8), (-1, -0.8)], -0.22, RED, WHITE, 0.68, BLACK),
    "diamond": ([(0, -1), (1, 0), (0, 1), (-1, 0)], 0, WHITE, YELLOW, 0.66, BLACK),
}


def draw(seed: int) -> Reading:
    """20 classes, with 888 training and 200 test images."""
    samples = []
    for number, (name, (count, _, _)) in enumerate(_SIGNS.items()):
        for index in range(count + TEST_PER_CLASS):
            split = "train" if index < count else "test"
            pixels = photograph(name, np.random.default_rng([seed, number, index]))
            path = f"{split}/{name}/{index:03}"
            samples.append(Sample(path, name, split, group=path, pixels=pixels))
    return Reading("demo", samples, mirror=MIRROR)


def photograph(name: str, rng: np.random.Generator, size: int = SIZE) -> np.ndarray:
    """One sign, seen at an angle against clutter, in uneven light, with blur and noise."""
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    angle = rng.uniform(-0.14, 0.14)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = (square - 0.5) @ turn * rng.uniform(0.64, 0.92) + rng.uniform(-0.06, 0.06, (4, 2))
    corners = (corners + 0.5 + rng.uniform(-0.06, 0.06, 2)).astype(np.float32)
    perspective = cv2.getPerspectiveTransform(square * _CANVAS, corners * _CANVAS)
    sign = cv2.warpPerspective(drawing(name), perspective, (_CANVAS, _CANVAS)).astype(np.float32)
    if rng.random() < 0.3:  # a branch or a wire in front
        start, end = rng.integers(_CANVAS, size=(2, 2)).tolist()
        cv2.line(sign, start, end, (*rng.uniform(20, 140, 3), 255), int(rng.integers(2, 9)))
    cover = sign[..., 3:] / 255
    scene = cv2.resize(
        sign[..., :3] + _clutter(rng) * (1 - cover), (size, size), interpolation=cv2.INTER_AREA
    )
    ramp = np.linspace(-1, 1, size)
    light = rng.uniform(-0.25, 0.25) * ramp + rng.uniform(-0.25, 0.25) * ramp[:, None]
    scene = scene * np.exp(light[..., None] + rng.uniform(-1.2, 0.4) + rng.uniform(-0.1, 0.1, 3))
    scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.4, 2) * size / 64)
    return (scene + rng.normal(0, rng.uniform(1, 9), scene.shape)).clip(0, 255).astype(np.uint8)


def drawing(name: str) -> np.ndarray:
    """The clean sign, as RGBA."""
    _, plate, strokes = _SIGNS[name]
    outline, middle, rim, face, scale, ink = _PLATES[plate]
    canvas = np.zeros((_CANVAS, _CANVAS, 4), np.uint8)
    inner = (np.array(outline) - (0, middle)) * scale + (0, middle)
    cv2.fillPoly(canvas, [_pixels(np.array(outline))], (*rim, 255))
    cv2.fillPoly(canvas, [_pixels(inner)], (*face, 255))
    for stroke in strokes:
        cv2.polylines(canvas, [_pixels(np.array(stroke))], False, (*ink, 255), 8)
    return canvas


def _pixels(points: np.ndarray) -> np.ndarray:
    return np.round((points * 0.98 + 1) * (_CANVAS - 1) / 2).astype(np.int32)


def _clutter(rng: np.random.Generator) -> np.ndarray:
    tones = rng.uniform(50, 200, (4, 4, 1)) + rng.uniform(-40, 40, (4, 4, 3))
    scene = cv2.resize(tones.astype(np.uint8), (_CANVAS, _CANVAS), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(3, 9)):
        start, end = rng.integers(-20, _CANVAS + 20, (2, 2)).tolist()
        colour = (rng.uniform(20, 210) + rng.uniform(-45, 45, 3)).tolist()
        cv2.line(scene, start, end, colour, int(rng.integers(1, 14)))
    return scene
