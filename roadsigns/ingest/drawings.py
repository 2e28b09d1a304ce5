"""A catalogue's drawings, each cut from its ground and stretched to a square, as a photo's sign is."""

import io
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import resvg_py
from PIL import Image, ImageOps

from roadsigns.core.dataset import DRAWING_SIZE
from roadsigns.core.errors import UserError
from roadsigns.core.images import ImageError, decode, open_image, resize
from roadsigns.core.threads import on_all_cores
from roadsigns.ingest.files import Files, opened

MAX_DRAWINGS = 10_000
MAX_SVG_BYTES = 32 << 20
_WORKING_SIZE = 512
_SAME_COLOUR = 32  # in any channel; JPEG smears a plain ground by less
_SPECK = 0.002  # as a share of the largest shape's area
_SOLID = 0.9  # of its convex hull, which a plate fills and a pictogram does not
_LIGHT = 200
_OBLONG = 1.3


@dataclass(frozen=True)
class Drawing:
    pixels: np.ndarray
    """RGBA, of `DRAWING_SIZE` a side."""
    proportion: float

    def framings(self) -> list[np.ndarray]:
        """People crop an oblong sign tightly, or leave it in a square."""
        if 1 / _OBLONG < self.proportion < _OBLONG:
            return [self.pixels]
        sides = (max(round(DRAWING_SIZE * min(self.proportion**power, 1)), 1) for power in (1, -1))
        whole = Image.fromarray(self.pixels).resize((next(sides), next(sides)), Image.Resampling.BICUBIC)
        return [self.pixels, np.asarray(ImageOps.pad(whole, (DRAWING_SIZE, DRAWING_SIZE)))]


def read_drawings(source: Path) -> dict[str, Drawing]:
    """By their paths in the folder or archive `source`."""
    with opened(source) as files:
        if not 0 < len(files.images) <= MAX_DRAWINGS:
            raise UserError(
                f"{source} holds {len(files.images):,} drawings. Give a folder with 1 to {MAX_DRAWINGS:,} "
                "PNG, JPEG or SVG files, each named for its class."
            )

        def read(name: str) -> Drawing:
            try:
                return cut_out(_decoded(files, name))
            except ImageError as error:
                raise UserError(f"The drawing {name} in {source}: {error}.") from None

        # Only an archive wraps its files in a folder. A folder's single subfolder is a class.
        above = f"{files.wrapper}/" if files.wrapper and (source / files.wrapper).is_dir() else ""
        return dict(
            zip([above + name for name in files.images], on_all_cores(read, files.images), strict=True)
        )


def _decoded(files: Files, name: str) -> np.ndarray:
    image = open_image(
        io.BytesIO(_as_png(files, name) if name.lower().endswith(".svg") else files.read(name))
    )
    picture = decode(image, _WORKING_SIZE).copy()
    if image.has_transparency_data:
        picture.putalpha(ImageOps.exif_transpose(image).convert("RGBA").getchannel("A"))
    planes = picture.convert("RGBA").split()  # apart, or the white under a clear face would be lost
    for plane in planes:
        plane.thumbnail((_WORKING_SIZE, _WORKING_SIZE))
    return np.asarray(Image.merge("RGBA", planes))


def _as_png(files: Files, name: str) -> bytes:
    if files.size(name) > MAX_SVG_BYTES:
        raise ImageError(f"it is over {MAX_SVG_BYTES >> 20} MiB; save it as PNG")
    try:
        text = files.required_text(name)
        return bytes(resvg_py.svg_to_bytes(text, width=_WORKING_SIZE, height=_WORKING_SIZE, dpi=96))
    except ValueError as error:
        raise ImageError(f"not valid SVG ({error}); save it again, or as PNG") from None


def cut_out(picture: np.ndarray) -> Drawing:
    """From RGBA with any margin. Whatever the sign's outline encloses belongs to it."""
    opaque = picture[..., 3] > 127
    if not opaque.any() or np.ptp(picture[opaque, :3], axis=0).max() < _SAME_COLOUR:
        raise ImageError("it is blank, or of one colour; replace or remove it")
    plate = _without_ground(picture[..., :3]) if opaque.all() else _enclosed(opaque)
    left, top, width, height = cv2.boundingRect(plate)
    sign = np.dstack([picture[..., :3], plate])[top : top + height, left : left + width]
    planes = [resize(plane, DRAWING_SIZE) for plane in Image.fromarray(sign).split()]
    return Drawing(np.asarray(Image.merge("RGBA", planes)), width / height)


def _without_ground(colours: np.ndarray) -> np.ndarray:
    """A mask of the plate. A rectangular sign may fill the picture, and then its face is no ground."""
    whole = np.full(colours.shape[:2], 255, np.uint8)
    corners = colours[[0, 0, -1, -1], [0, -1, 0, -1]].astype(int)
    ground = np.median(corners, axis=0)
    figure = np.abs(colours - ground).max(axis=2) > _SAME_COLOUR
    if np.abs(corners - ground).max() > _SAME_COLOUR or not figure.any():
        return whole
    is_gray = np.ptp(ground) < _SAME_COLOUR
    if is_gray and ground.min() > _LIGHT:
        return _enclosed(figure)
    shapes = _shapes(figure)
    is_plate = len(shapes) == 1 and cv2.contourArea(shapes[0]) > _SOLID * cv2.contourArea(
        cv2.convexHull(shapes[0])
    )
    is_painted = np.mean(np.ptp(colours[figure], axis=1) > 2 * _SAME_COLOUR) > 1 - _SOLID
    return _enclosed(figure) if is_plate and (is_gray or is_painted) else whole


def _enclosed(figure: np.ndarray) -> np.ndarray:
    """Several shapes are the print on a plate that has the ground's colour."""
    shapes, mask = _shapes(figure), np.zeros(figure.shape, np.uint8)
    cv2.fillPoly(mask, shapes if len(shapes) == 1 else [cv2.convexHull(np.vstack(shapes))], 255)
    return mask


def _shapes(figure: np.ndarray) -> list[np.ndarray]:
    outlines, _ = cv2.findContours(figure.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    least = _SPECK * max(map(cv2.contourArea, outlines))
    return [outline for outline in outlines if cv2.contourArea(outline) >= least]
