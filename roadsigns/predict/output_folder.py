"""A folder that a command adds files to, and never replaces one in."""

import io
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from PIL import Image

from roadsigns.core.errors import UserError

_JPEG_QUALITY = 90
_LONGEST_STEM = 230  # bytes. A name may have 255, with its number and suffix


class OutputFolder:
    def __init__(self, path: Path, searched: list[Path]) -> None:
        if any(place.is_dir() and path.resolve().is_relative_to(place.resolve()) for place in searched):
            raise UserError(
                f"{path} is inside the photos' folder, which is never written to. Choose another."
            )
        if path.is_file():
            raise UserError(f"{path} is a file. Give a folder to write into.")
        path.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._free_names: dict[Path, Iterator[str]] = {}

    def create(self, name: Path) -> IO[bytes]:
        """A new file. Where the `name` is taken, it gets a number."""
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        while len(os.fsencode(name.stem)) > _LONGEST_STEM:
            name = name.with_stem(name.stem[:-1])
        paths = (
            self.path / name.with_stem(stem)
            for stem in self._free_names.setdefault(name, numbered(name.stem))
        )
        return next(path for path in paths if not os.path.lexists(path)).open("xb")

    def write(self, name: Path, content: bytes) -> None:
        with self.create(name) as file:
            file.write(content)


def numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))


def encoded(image: Image.Image, kind: str) -> bytes:
    """Without the photo's own metadata, which may say where it was taken."""
    image.save(buffer := io.BytesIO(), kind, quality=_JPEG_QUALITY, exif=b"", xmp=b"", comment=b"")
    return buffer.getvalue()
