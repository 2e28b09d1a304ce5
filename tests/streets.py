"""Drawn street scenes, whose signs and boxes are known."""

import cv2
import numpy as np

from roadsigns.augment.affine import draw_transforms, warp
from roadsigns.ingest import demo


def street(signs, size=(640, 400), seed=0, slant=0):
    """`signs` are (name, left, top, side). Returns the pixels, and the box of what shows of each sign."""
    (width, height), rng = size, np.random.default_rng(seed)
    picture = cv2.resize(_backdrop(rng), size, interpolation=cv2.INTER_AREA)
    for _, left, top, side in signs:
        foot = (left + side // 2, max(top + 3 * side, height * 2 // 3))
        cv2.line(picture, (foot[0], top + side // 2), foot, (105, 108, 112), max(side // 14, 1))
    boxes = []
    for name, left, top, side in signs:
        smooth = cv2.GaussianBlur(demo.drawing(name), (0, 0), 0.8)
        smooth = warp(
            np.pad(smooth, [(slant, slant)] * 2 + [(0, 0)]),
            draw_transforms(1, rng, slant, shear=slant / 80)[0],
        )
        plate = cv2.resize(smooth, (side, side), interpolation=cv2.INTER_AREA)
        x, y = max(left, 0), max(top, 0)
        plate = plate[y - top : height - top, x - left : width - left]
        behind = picture[y : y + plate.shape[0], x : x + plate.shape[1]]
        behind[:] = (plate[..., :3] + behind * (1 - plate[..., 3:] / 255)).clip(0, 255)
        inner = cv2.boundingRect((plate[..., 3] > 127).astype(np.uint8))
        boxes.append((x + inner[0], y + inner[1], x + inner[0] + inner[2], y + inner[1] + inner[3]))
    return picture, np.reshape(boxes, (-1, 4))


def _backdrop(rng):
    picture = np.linspace((140, 180, 225), (240, 240, 235), 1000)[:, None].repeat(1600, 1).astype(np.uint8)
    picture[600:] = (112, 140, 88)
    for left in range(-40, 1600, 190):
        top, wall = int(rng.integers(330, 480)), rng.uniform(150, 210) + rng.uniform(-14, 14, 3)
        cv2.rectangle(picture, (left, top), (left + 165, 600), wall.tolist(), cv2.FILLED)
        for x, y in np.ndindex(3, (600 - top - 30) // 60):
            corner = np.array([left + 20 + 48 * x, top + 24 + 60 * y])
            cv2.rectangle(picture, corner, corner + (28, 36), (wall * 0.72).tolist(), cv2.FILLED)
    for x in rng.integers(1600, size=7).tolist():
        cv2.line(picture, (x, 540), (x, 625), (84, 66, 50), 12)
        for dx, dy in rng.integers(-42, 42, (14, 2)).tolist():
            cv2.circle(picture, (x + dx, 490 + dy), 30, rng.normal((62, 104, 60), 5).tolist(), cv2.FILLED)
    cv2.fillPoly(picture, [np.array([(740, 600), (860, 600), (1400, 1000), (200, 1000)])], (92, 92, 96))
    for top in (620, 690, 790, 930):
        cv2.line(picture, (800, top), (800, top + (top - 560) // 5), (230, 230, 225), (top - 560) // 30)
    return picture
