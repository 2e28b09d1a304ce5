"""The one image decoder and the one resize, shared by training and prediction."""

import io
import os
import struct
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from roadsigns.core.errors import UserError

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels of the upright image."""

FORMATS = ("JPEG", "PNG", "PPM", "BMP", "WEBP", "TIFF", "GIF", "AVIF", "HEIF")
# The second row counts as images, so that they are named as unreadable and not passed over.
SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .ppm .pgm .pnm .bmp .webp .tif .tiff .gif .heic .heif .hif .avif".split()
    + ".dng .cr2 .cr3 .nef .arw .jp2 .jxl .svg".split()
)
NOT_IMAGES = frozenset(".csv .tsv .txt .xml .json .jsonl .yaml .yml .md .p .pkl .dvc .zip".split())
MAX_PIXELS = 150_000_000
LUMA = (0.299, 0.587, 0.114)
BOX_MARGIN = 0.1  # as in GTSRB: a sign's outline needs some background to show against

_BIT_DEPTHS = (8, 10, 12, 14, 16, 24, 32)

pillow_heif.register_heif_opener()
# MAX_PIXELS is our limit; Pillow's warning starts below it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageError(UserError):
    """An image that cannot be used. The caller puts the file's name before the message."""


def open_image(file: Path | str | IO[bytes]) -> Image.Image:
    """Read the header only."""
    too_large = f"more than {MAX_PIXELS:,} pixels; scale it down"
    try:
        image = Image.open(file, formats=FORMATS)
    except Image.DecompressionBombError:
        raise ImageError(too_large) from None
    except UnidentifiedImageError:
        raise ImageError(f"not an image in {', '.join(FORMATS)}; convert or remove it") from None
    except (FileNotFoundError, IsADirectoryError) as error:
        raise ImageError(f"cannot be read ({error.strerror}); give the path of an image file") from None
    except (OSError, ValueError, EOFError, RuntimeError) as error:
        raise ImageError(f"cannot be read ({error}); replace or remove it") from None
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise ImageError(too_large)
    return image


def is_image(name: str, file: Path | IO[bytes]) -> bool:
    """By the extension, or by the content where the extension says nothing."""
    suffix = os.path.splitext(name)[1].lower()
    if suffix in SUFFIXES or suffix in NOT_IMAGES:
        return suffix in SUFFIXES
    try:
        open_image(file).close()
    except ImageError:
        return False
    return True


def decode(image: Image.Image, enough: int | None = None) -> Image.Image:
    """Upright 8-bit RGB, on white where it was transparent.

    A JPEG may come out smaller than it is, but not below twice `enough` pixels a side.
    """
    try:
        if enough:
            image.draft(None, (2 * enough, 2 * enough))
        low_bytes = _with_low_bytes(image)
        image = _upright(image)
        if low_bytes and image.mode == "RGB":
            image = _in_eight_bits(np.asarray(image).astype(np.uint16) << 8 | np.asarray(_upright(low_bytes)))
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise ImageError(f"damaged ({error}); replace or remove it") from None
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits at 255
        image = _in_eight_bits(np.asarray(image).clip(0))
    elif image.mode == "F":
        raise ImageError("holds floating-point pixels; save it with 8 or 16 bits per channel")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _upright(image: Image.Image) -> Image.Image:
    image.load()
    with suppress(struct.error, SyntaxError):  # damaged EXIF does not harm the pixels
        if image.getexif():
            return ImageOps.exif_transpose(image)
    return image


def _with_low_bytes(image: Image.Image) -> Image.Image | None:
    """Of 16-bit colour, Pillow keeps the high bytes. Read in the other byte order, it keeps the low ones."""
    if (
        not isinstance(image, ImageFile.ImageFile)
        or not image.tile
        or "RGB;16" not in str(image.tile[0].args)
    ):
        return None
    assert image.fp is not None
    image.fp.seek(0)
    twin: Any = Image.open(io.BytesIO(image.fp.read()), formats=FORMATS)
    other = "RGB;16L" if "RGB;16B" in str(image.tile[0].args) else "RGB;16B"
    twin.tile = [
        tile._replace(args=other if isinstance(tile.args, str) else (other, *tile.args[1:]))
        for tile in twin.tile
    ]
    return twin


def _in_eight_bits(values: np.ndarray) -> Image.Image:
    """Cameras put 10, 12 or 14 bits into a wider file, so the largest value says what white is."""
    depth = next(bits for bits in _BIT_DEPTHS if int(values.max()) < 1 << bits)
    return Image.fromarray((values >> (depth - 8)).astype(np.uint8))


def orientation_of(image: Image.Image) -> int:
    """The EXIF number of an image that is not yet decoded. From 5 on, its sides swap."""
    with suppress(struct.error, SyntaxError, OSError):
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        return orientation if orientation in range(1, 9) else 1
    return 1


def upright_size(image: Image.Image) -> tuple[int, int]:
    """Of an image that is not yet decoded."""
    return (image.height, image.width) if orientation_of(image) > 4 else image.size


def upright_box(box: Box, size: tuple[float, float], orientation: int) -> Box:
    """Where a box on the stored image, of this `size`, lies once `decode` has turned it."""
    left, top, right, bottom = box
    if orientation in (2, 3, 7, 8):
        left, right = size[0] - right, size[0] - left
    if orientation in (3, 4, 6, 7):
        top, bottom = size[1] - bottom, size[1] - top
    return (top, left, bottom, right) if orientation > 4 else (left, top, right, bottom)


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


def shrunk(image: Image.Image, side: int) -> Image.Image:
    """To fit in a square of this `side`. Pillow's `thumbnail` leaves a very thin image no pixels."""
    scale = min(side / max(image.size), 1)
    width, height = (max(round(scale * length), 1) for length in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)


class Joined:
    """Two arrays of images that are indexed as one, at the size of the first, without a copy of either."""

    def __init__(self, first: np.ndarray, second: np.ndarray) -> None:
        self.first, self.second = first, second
        self.shape = (len(first) + len(second), *first.shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: int | slice | np.ndarray) -> np.ndarray:
        rows = np.arange(*index.indices(len(self))) if isinstance(index, slice) else np.asarray(index)
        return resize_all(self, self.shape[1], np.ravel(rows)).reshape(*np.shape(rows), *self.shape[1:])


def resize_all(images: np.ndarray | Joined, size: int, rows: Sequence[int] | np.ndarray) -> np.ndarray:
    """The chosen `rows` of `images` (N, H, W, 3), as (len(rows), size, size, 3)."""
    if isinstance(images, Joined):
        rows, both = np.asarray(rows), np.empty((len(rows), size, size, 3), np.uint8)
        early = rows < len(images.first)
        both[early] = resize_all(images.first, size, rows[early])
        both[~early] = resize_all(images.second, size, rows[~early] - len(images.first))
        return both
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
