"""Finding the plate in a drawing, on a transparent or a plain ground."""

import cv2
import numpy as np

_SAME_COLOUR = 32  # in any channel; JPEG smears a plain ground by less
_LIGHT = 200
_OPAQUE = 0.999  # of a picture whose ground is painted
_SOLID = 0.9  # of its convex hull, which a plate fills and a pictogram does not
_MAIN_SHAPE = 0.8  # of all shapes' area. The rest is a caption, or specks
_SPANNING = 0.9  # of the picture's sides
_LEAST_PAINT = 0.1  # of a plate that stands on a coloured ground


def plate_mask(picture: np.ndarray) -> np.ndarray:
    """255 on the plate, for RGBA that is white where it is clear. All that the outline encloses counts."""
    opaque = picture[..., 3] > 127
    if opaque.mean() > _OPAQUE:
        outline = _outline_on_ground(picture[..., :3])
    else:
        shapes = _shapes(opaque)
        outline = _main_shape(shapes) if shapes else None
        outline = cv2.convexHull(np.vstack(shapes)) if shapes and outline is None else outline
    if outline is None:
        return np.full(opaque.shape, 255, np.uint8)
    return cv2.fillPoly(np.zeros(opaque.shape, np.uint8), [outline], 255)


def is_blank(colours: np.ndarray) -> bool:
    return np.ptp(colours, axis=0).max() < _SAME_COLOUR


def _outline_on_ground(colours: np.ndarray) -> np.ndarray | None:
    """None for a rectangular sign that fills the picture, whose face is no ground."""
    corners = colours[[0, 0, -1, -1], [0, -1, 0, -1]].astype(int)
    ground = np.median(corners, axis=0)
    figure = np.abs(colours - ground).max(axis=2) > _SAME_COLOUR
    if np.abs(corners - ground).max() > _SAME_COLOUR or not figure.any():
        return None
    is_gray, shapes = np.ptp(ground) < _SAME_COLOUR, _shapes(figure)
    main = _main_shape(shapes)
    if main is not None and cv2.contourArea(main) > _SOLID * cv2.contourArea(cv2.convexHull(main)):
        is_painted = np.mean(np.ptp(colours[figure], axis=1) > 2 * _SAME_COLOUR) > _LEAST_PAINT
        return main if is_gray or is_painted else None
    # On white paper, a white plate shows only as its print and a broken border.
    hull = cv2.convexHull(np.vstack(shapes))
    spans = np.min(np.array(cv2.boundingRect(hull)[2:]) / figure.shape[::-1]) > _SPANNING
    return hull if is_gray and ground.min() > _LIGHT and spans else None


def _shapes(figure: np.ndarray) -> list[np.ndarray]:
    return list(cv2.findContours(figure.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _main_shape(shapes: list[np.ndarray]) -> np.ndarray | None:
    areas = np.array([cv2.contourArea(shape) for shape in shapes])
    return shapes[areas.argmax()] if areas.max() > _MAIN_SHAPE * areas.sum() else None
