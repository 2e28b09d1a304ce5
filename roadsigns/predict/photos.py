"""From whatever a caller holds to a decoded image, as training would have read it."""

import os
from collections.abc import Iterable
from typing import Any, TypeGuard

import numpy as np
from PIL import Image

from roadsigns.core.errors import UserError
from roadsigns.core.images import Box, ImageError, cut, decode, open_image, resize

Photo = str | os.PathLike[str] | Image.Image | np.ndarray


def is_one_photo(given: Any) -> TypeGuard[Photo]:
    """Also for what is no photo at all, which `load_photo` then names."""
    if isinstance(given, np.ndarray):
        return given.ndim < 4
    return isinstance(given, str | bytes) or not isinstance(given, Iterable)


def pixels_of(photo: Photo, box: Box | None, size: int, bgr: bool) -> np.ndarray:
    pixels = np.asarray(resize(load_photo(photo, box, size), size))
    return pixels[..., ::-1] if bgr and isinstance(photo, np.ndarray) else pixels


def load_photo(photo: Photo, box: Box | None, enough: int | None = None) -> Image.Image:
    """Upright RGB, cut to the `box` if there is one. `enough` is as for `decode`."""
    box = None if box is None else _checked_box(box)
    if isinstance(photo, np.ndarray):
        if (
            photo.dtype != np.uint8
            or photo.shape[2:] not in [(), (3,), (4,)]
            or photo.ndim < 2
            or not photo.size
        ):
            raise UserError(f"The array is {photo.dtype} {photo.shape}. Give uint8 (height, width, 3).")
        photo = Image.fromarray(photo)
    if not isinstance(photo, Image.Image | str | os.PathLike):
        raise UserError(f"Cannot classify {type(photo).__name__}. Give a path, a Pillow image or an array.")
    try:
        if isinstance(photo, Image.Image):
            image = _decoded(photo)
        else:
            with open_image(os.fspath(photo)) as opened:
                image = decode(opened, enough if box is None else None)
        return image if box is None else cut(image, box)
    except ImageError as error:
        raise UserError(f"{'The image' if isinstance(photo, Image.Image) else photo}: {error}.") from None


def _decoded(image: Image.Image) -> Image.Image:
    if getattr(image, "tile", None) and getattr(image, "fp", True) is None:
        raise ImageError("its file was closed before it was read; classify it inside the `with` block")
    if not (image.width and image.height):
        raise ImageError("it has no pixels; give a whole one")
    return decode(image)


def _checked_box(box: Any) -> Box:
    try:
        left, top, right, bottom = np.asarray_chkfinite(box, float).reshape(4).tolist()
    except TypeError, ValueError:
        raise UserError(f"The box is {box!r}. Give four numbers: left, top, right and bottom.") from None
    return left, top, right, bottom
