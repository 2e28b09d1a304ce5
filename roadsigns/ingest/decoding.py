"""From samples to pixels, on all cores."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np
from PIL import Image

from roadsigns.core.dataset import THUMBNAIL_SIZE
from roadsigns.core.errors import UserError
from roadsigns.core.images import Box, cut, decode, open_image, orientation_of, resize
from roadsigns.core.progress import track
from roadsigns.core.sampling import spread
from roadsigns.core.threads import on_all_cores
from roadsigns.ingest.files import Files
from roadsigns.ingest.sample import Sample

_PHOTOS_PER_TASK = 64
_TINY_FILE = 8000  # bytes
# Thumbnails are halved from this size. It is the usual `data.size`, so one resize often serves for both.
_BEFORE_THUMBNAIL = 2 * THUMBNAIL_SIZE

Photo = Sequence[Sample]
"""The signs of one file."""


@dataclass(slots=True)
class Decoded:
    sample: Sample
    id: str
    """Of the file's bytes and the box, whatever its name."""
    extent: tuple[int, int]
    box: Box | None
    pixels: bytes
    before_thumbnail: bytes


@dataclass
class Batch:
    signs: list[Decoded] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)

    def images(self, size: int) -> np.ndarray:
        return _stacked([sign.pixels for sign in self.signs], size)

    def thumbnails(self) -> np.ndarray:
        images = _stacked([sign.before_thumbnail for sign in self.signs], _BEFORE_THUMBNAIL)
        strip = images.reshape(-1, _BEFORE_THUMBNAIL, 3)
        halved = (
            cv2.resize(strip, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) if self.signs else strip
        )
        return halved.reshape(len(images), THUMBNAIL_SIZE, THUMBNAIL_SIZE, 3)


def _stacked(images: list[bytes], size: int) -> np.ndarray:
    return np.frombuffer(b"".join(images), np.uint8).reshape(-1, size, size, 3)


def decode_all(photos: Sequence[Photo], files: Files | None, size: int) -> Iterator[Batch]:
    tasks = [photos[at : at + _PHOTOS_PER_TASK] for at in range(0, len(photos), _PHOTOS_PER_TASK)]
    each = map if _are_tiny(photos, files, size) else on_all_cores
    batches = each(partial(_decode, files=files, size=size), tasks)
    return track(batches, f"Decoding {len(photos):,} images, batch", len(tasks))


def _are_tiny(photos: Sequence[Photo], files: Files | None, size: int) -> bool:
    """Then most of the time goes to Python, and threads only queue for its lock."""
    some = [photos[at][0] for at in spread(np.arange(len(photos)), _PHOTOS_PER_TASK)]
    sizes = [files.size(sample.path) for sample in some if files and sample.pixels is None]
    return size <= _BEFORE_THUMBNAIL and np.median(sizes or [0]).item() < _TINY_FILE


def _decode(photos: Sequence[Photo], files: Files | None, size: int) -> Batch:
    batch = Batch()
    for signs in photos:
        try:
            _add_photo(batch, signs, files, size)
        except UserError as error:
            batch.broken.append(f"{signs[0].path}: {error}")
    return batch


def _add_photo(batch: Batch, signs: Photo, files: Files | None, size: int) -> None:
    if signs[0].pixels is not None:
        content, stored = signs[0].pixels.tobytes(), Image.fromarray(signs[0].pixels)
    else:
        assert files is not None
        content = files.read(signs[0].path)
        stored = open_image(io.BytesIO(content))
    extent, has_boxes = stored.size, any(sample.box for sample in signs)
    orientation = orientation_of(stored) if has_boxes else 1
    photo = for_thumbnail = decode(stored, None if has_boxes else size)
    if stored.format in ("JPEG", "MPO") and not has_boxes and size != _BEFORE_THUMBNAIL:
        # A JPEG is decoded at a scale that suits `size`, on which the thumbnail must not depend.
        again = open_image(io.BytesIO(content))
        again.draft(None, (2 * _BEFORE_THUMBNAIL,) * 2)
        if sorted(again.size) != sorted(photo.size):
            for_thumbnail = decode(again)
    digest = hashlib.sha256(content)
    for sample in signs:
        identity, sign, small = digest.copy(), photo, for_thumbnail
        if box := sample.box and sample.box_in(photo.size, orientation):
            try:
                sign = small = cut(photo, box)
            except UserError as error:
                batch.broken.append(f"{sample.path}: {error}")
                continue
            identity.update(str([round(edge) for edge in box]).encode())
        pixels = resize(sign, size).tobytes()
        before_thumbnail = pixels if size == _BEFORE_THUMBNAIL else resize(small, _BEFORE_THUMBNAIL).tobytes()
        seen = sign.size if sample.box else extent
        batch.signs.append(Decoded(sample, identity.hexdigest()[:16], seen, box, pixels, before_thumbnail))
