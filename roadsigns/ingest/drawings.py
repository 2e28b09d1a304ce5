"""A catalogue's drawings, each cut from its ground and stretched to a square, as a photo's sign is."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import resvg_py
from PIL import Image, ImageOps

from roadsigns.core.dataset import DRAWING_SIZE
from roadsigns.core.errors import UserError
from roadsigns.core.images import ImageError, decode, open_image, resize, shrunk
from roadsigns.core.paths import sans_font
from roadsigns.core.threads import on_all_cores
from roadsigns.ingest.cutting_out import is_blank, plate_mask
from roadsigns.ingest.files import Files, opened

MAX_DRAWINGS = 10_000
MAX_SVG_BYTES = 32 << 20
_WORKING_SIZE = 512
_OBLONG = 1.3
_LINKED_IMAGE = re.compile(r"""<(\w+:)?image\b[^<>]*?href\s*=\s*["'](?!data:|#)""")
_SANS = "DejaVu Sans"  # for text whose font is missing, which would otherwise get serifs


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


def read_drawings(source: Path) -> tuple[dict[str, Drawing], list[str]]:
    """The drawings by their paths in the folder or archive `source`, and its other files."""
    with opened(source, one_class_suffices=True) as files:
        if not 0 < len(files.images) <= MAX_DRAWINGS:
            raise UserError(
                f"{source} holds {len(files.images):,} drawings. Give a folder with 1 to {MAX_DRAWINGS:,} "
                "PNG, JPEG or SVG files, each named for its class."
            )

        def read(name: str) -> Drawing:
            try:
                return _cut_out(_decoded(files, name))
            except ImageError as error:
                raise UserError(f"The drawing {name} in {source}: {error}.") from None

        return dict(zip(files.images, on_all_cores(read, files.images), strict=True)), files.others


def _decoded(files: Files, name: str) -> np.ndarray:
    image = open_image(
        io.BytesIO(_as_png(files, name) if name.lower().endswith(".svg") else files.read(name))
    )
    picture = decode(image, _WORKING_SIZE).copy()
    if image.has_transparency_data:
        picture.putalpha(ImageOps.exif_transpose(image).convert("RGBA").getchannel("A"))
    planes = picture.convert("RGBA").split()  # apart, or the white under a clear face would be lost
    return np.asarray(Image.merge("RGBA", [shrunk(plane, _WORKING_SIZE) for plane in planes]))


def _as_png(files: Files, name: str) -> bytes:
    if files.size(name) > MAX_SVG_BYTES:
        raise ImageError(f"it is over {MAX_SVG_BYTES >> 20} MiB; save it as PNG")
    text = files.required_text(name)
    if _LINKED_IMAGE.search(text):
        raise ImageError("it links to another image; embed that, or save it as PNG")
    fonts: dict[str, Any] = {"font_files": [str(sans_font())], "font_family": _SANS, "serif_family": _SANS}
    try:
        return bytes(resvg_py.svg_to_bytes(text, width=_WORKING_SIZE, height=_WORKING_SIZE, dpi=96, **fonts))
    except ValueError as error:
        raise ImageError(f"not valid SVG ({error}); save it again, or as PNG") from None


def _cut_out(picture: np.ndarray) -> Drawing:
    plate = plate_mask(picture)
    if is_blank(picture[plate > 0, :3]):
        raise ImageError("it is blank, or of one colour; give a drawing of the whole sign")
    left, top, width, height = cv2.boundingRect(plate)
    sign = np.dstack([picture[..., :3], plate])[top : top + height, left : left + width]
    planes = [resize(plane, DRAWING_SIZE) for plane in Image.fromarray(sign).split()]
    return Drawing(np.asarray(Image.merge("RGBA", planes)), width / height)
