"""Square patches of scenes, which is what the scout trains on: around signs, false alarms and anywhere."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from roadsigns.core.boxes import areas, centres, shared_areas, sides
from roadsigns.core.scenes import UNSCORED, Scene
from roadsigns.finder.pasting import Plates
from roadsigns.predict.close_look import seen_through
from roadsigns.predict.search import LARGEST, SMALLEST
from roadsigns.render.camera import photographed
from roadsigns.render.noise import log_uniform
from roadsigns.render.scene import background

SIZE, SEEN_SIZE = 128, 112
"""A patch is stored at the first, and each step sees another part of it."""

_MOST_BOXES = 12
_MOST_ENLARGED = 2
_LARGE_SHARE = 0.1  # of the real signs are shown too large, so that their parts are not taken for signs
_STRETCH = 0.12  # in log scale
_MADE_UP_SHARE = 0.08  # of the patches from anywhere are no street at all
_EDGE_SHARE = 0.12  # show the photo's edge, past which `search` pads with black
_REPHOTOGRAPHED_SHARE = 0.35
_LEAST_VISIBLE = 0.5  # of a sign that must be found


@dataclass(frozen=True)
class Patches:
    images: np.ndarray
    boxes: np.ndarray
    """As `loss_per_sign` takes them."""

    @classmethod
    def joined(cls, several: list[Patches]) -> Patches:
        images, boxes = zip(*((some.images, some.boxes) for some in several), strict=True)
        return cls(np.concatenate(images), np.concatenate(boxes))

    def sheet(self, rows: np.ndarray) -> tuple[Image.Image, np.ndarray]:
        """Some patches below one another as one photo, and its boxes."""
        boxes = _within(self.boxes[rows], np.array([0, 0, SIZE, SIZE]))
        boxes[..., 1:4:2] += SIZE * np.arange(len(rows))[:, None, None]
        return Image.fromarray(np.vstack(self.images[rows])), boxes[boxes[..., 4] >= 0]

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        left, top = rng.integers(SIZE - SEEN_SIZE + 1, size=2)
        images = self.images[rows, top : top + SEEN_SIZE, left : left + SEEN_SIZE]
        boxes = self.boxes[rows] - np.array([left, top, left, top, 0], np.float32)
        return images, _within(boxes, np.array([0, 0, SEEN_SIZE, SEEN_SIZE]))


@dataclass(frozen=True)
class Cutter:
    plates: Plates | None = None
    pasted: float = 0
    """Signs that it tries to paste into a patch."""

    def cut(
        self, scene: Scene, photo: Image.Image, around: np.ndarray, anywhere: int, rng: np.random.Generator
    ) -> Patches:
        """One patch `around` each of these boxes, and some more."""
        windows = [_window_around(box, rng) for box in around]
        windows += [_any_window(photo.size, rng) for _ in range(anywhere)]
        patches = Patches(
            np.empty((len(windows), SIZE, SIZE, 3), np.uint8),
            np.full((len(windows), _MOST_BOXES, 5), -1, np.float32),
        )
        for at, window in enumerate(windows):
            if self.plates and at >= len(around) and rng.random() < _MADE_UP_SHARE:
                image, boxes = _made_up(rng), np.empty((0, 5))
            else:
                image, boxes = _view(scene, photo, window)
            if self.plates:
                image, boxes = self._changed(self.plates, image, boxes, rng)
            patches.images[at], patches.boxes[at, : len(boxes)] = image, boxes[:_MOST_BOXES]
        return patches

    def _changed(
        self, plates: Plates, image: np.ndarray, boxes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        is_in_photo = image[[0, -1], [0, -1]].any(axis=1).all()
        new = plates.paste_into(image, boxes[:, :4], rng.poisson(self.pasted * is_in_photo), rng)
        boxes = np.vstack([boxes, np.column_stack([new, np.ones(len(new))])])
        if rng.random() < _REPHOTOGRAPHED_SHARE:
            image = photographed(image, SIZE, rng, sign_share=2 * SMALLEST / SIZE)
        if rng.random() < _EDGE_SHARE:
            right, bottom = rng.integers(SIZE // 3, SIZE * 3 // 2, size=2)
            image[bottom:], image[:, right:] = 0, 0
            boxes = _within(boxes, np.array([0, 0, right, bottom]))
        if rng.random() < 0.5:
            image, boxes = (
                image[:, ::-1],
                boxes[:, [2, 1, 0, 3, 4]] * [-1, 1, -1, 1, 1] + [SIZE, 0, SIZE, 0, 0],
            )
        return image, boxes


def flagged_boxes(scene: Scene) -> np.ndarray:
    return np.column_stack([scene.boxes, scene.labels != UNSCORED])


def _window_around(box: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    side = max(sides(box).max(), 1)
    if rng.random() < _LARGE_SHARE and _MOST_ENLARGED * side > LARGEST:
        shown = log_uniform(LARGEST, 2 * LARGEST, rng)
    else:
        shown = log_uniform(SMALLEST + 1, np.clip(_MOST_ENLARGED * side, SMALLEST + 1, LARGEST), rng)
    return _window(centres(box), SIZE * side / shown, rng, stray=0.38)


def _any_window(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Mostly at full resolution, as most of what is searched is."""
    widest = max(min(size) / SIZE, 1)
    return _window(rng.uniform(0, size), SIZE * 0.7 * (widest / 0.7) ** rng.random() ** 2, rng, stray=0)


def _window(centre: np.ndarray, side: float, rng: np.random.Generator, stray: float) -> np.ndarray:
    extent = side * np.exp(rng.uniform(-_STRETCH, _STRETCH, 2))
    start = np.round(centre + extent * (rng.uniform(-stray, stray, 2) - 0.5))
    return np.concatenate([start, start + np.ceil(extent)])


def _view(scene: Scene, photo: Image.Image, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The patch, and the boxes that reach into it."""
    scale = SIZE / np.tile(sides(window), 2)
    [image] = seen_through(photo, window[None], SIZE)
    boxes = (flagged_boxes(scene) - [*np.tile(window[:2], 2), 0]) * [*scale, 1]
    return image, boxes[shared_areas(window[None], scene.boxes)[0] > 0]


def _made_up(rng: np.random.Generator) -> np.ndarray:
    return background(SIZE, rng) if rng.random() < 0.7 else np.full((SIZE, SIZE, 3), 255, np.uint8)


def _within(boxes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Cut to the `frame`. What is mostly outside no longer counts, nor does a part of a large sign."""
    cut = boxes.copy()
    cut[..., :4] = boxes[..., :4].clip(np.tile(frame[:2], 2), np.tile(frame[2:], 2))
    visible = areas(cut) / areas(boxes).clip(1)
    is_large = sides(boxes).max(axis=-1) > LARGEST
    cut[..., 4] = np.where(visible > 0, boxes[..., 4] * (visible >= _LEAST_VISIBLE), -1)
    return np.where((is_large & (visible > 0))[..., None], boxes, cut)
