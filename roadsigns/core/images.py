"""The one image decoder and the one resize, shared by training and prediction."""

import struct
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from roadsigns.core.errors import UserError

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels of the upright image."""

FORMATS = ("JPEG", "PNG", "PPM", "BMP", "WEBP", "TIFF", "GIF")
# The second row counts as images, so that they are named as unreadable and not passed over.
SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .ppm .pgm .pnm .bmp .webp .tif .tiff .gif".split()
    + ".heic .heif .hif .avif .jp2 .jxl .svg".split()
)
MAX_PIXELS = 150_000_000
LUMA = (0.299, 0.587, 0.114)
BOX_MARGIN = 0.1  # as in GTSRB: a sign's outline needs some background to show against

# MAX_PIXELS is our limit; Pillow's warning starts below it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageError(UserError):
    """An image that cannot be used. The caller puts the file's name before the message."""


def is_hidden(path: PurePath) -> bool:
    litter = ("__macosx", "thumbs.db", "desktop.ini")
    return any(part.startswith(".") or part.lower() in litter for part in path.parts)


def open_image(file: Path | str | IO[bytes]) -> Image.Image:
    """Read the header only."""
    too_large = f"more than {MAX_PIXELS:,} pixels; scale it down"
    try:
        image = Image.open(file, formats=FORMATS)
    except Image.DecompressionBombError:
        raise ImageError(too_large) from None
    except UnidentifiedImageError:
        raise ImageError(f"not an image in {', '.join(FORMATS)}; convert or remove it") from None
    except (OSError, ValueError) as error:
        raise ImageError(f"cannot be read ({error}); replace or remove it") from None
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise ImageError(too_large)
    return image


def decode(image: Image.Image, enough: int | None = None) -> Image.Image:
    """Upright 8-bit RGB, on white where it was transparent.

    A JPEG may come out smaller than it is, but not below twice `enough` pixels a side.
    """
    try:
        if enough:
            image.draft(None, (2 * enough, 2 * enough))
        image.load()
        with suppress(struct.error, SyntaxError):  # damaged EXIF does not harm the pixels
            if image.getexif():
                image = ImageOps.exif_transpose(image)
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise ImageError(f"damaged ({error}); replace or remove it") from None
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits at 255
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F":
        raise ImageError("holds floating-point pixels; save it with 8 or 16 bits per channel")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def cut(image: Image.Image, box: Box) -> Image.Image:
    """The sign in `box`, with a margin."""
    left, top, right, bottom = box
    if not (max(left, 0) < min(right, image.width) and max(top, 0) < min(bottom, image.height)):
        corners = ", ".join(f"{value:g}" for value in box)
        raise ImageError(
            f"the box ({corners}) is empty or outside the {image.width}x{image.height} image; "
            "correct or remove it"
        )
    margin = BOX_MARGIN * np.array([right - left, bottom - top])
    x1, y1 = np.maximum(np.floor([left, top] - margin), 0)
    x2, y2 = np.minimum(np.ceil([right, bottom] + margin), image.size)
    return image.crop((x1, y1, x2, y2))


def resize(image: Image.Image, size: int) -> Image.Image:
    return image.resize((size, size), Image.Resampling.BICUBIC)


def resize_all(images: np.ndarray, size: int, rows: Sequence[int] | np.ndarray) -> np.ndarray:
    """The chosen `rows` of `images` (N, H, W, 3), as (len(rows), size, size, 3)."""
    if images.shape[1:3] == (size, size):
        return images[rows]
    resized = np.empty((len(rows), size, size, 3), np.uint8)
    for index, row in enumerate(rows):
        resized[index] = np.asarray(resize(Image.fromarray(images[row]), size))
    return resized


def to_gray(images: np.ndarray) -> np.ndarray:
    """(N, H, W, 3) to (N, H, W, 1) with the weights in `LUMA`. Gray images pass through."""
    if images.shape[-1] == 1:
        return images
    strip = Image.fromarray(images.reshape(-1, images.shape[2], 3))
    return np.array(strip.convert("L")).reshape(*images.shape[:3], 1)
