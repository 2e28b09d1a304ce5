"""Copying classified signs into a folder per class, for people to correct and train on."""

import io
import itertools
import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from roadsigns.core.errors import UserError
from roadsigns.core.images import Box
from roadsigns.core.paths import UNACCEPTED_FOLDER
from roadsigns.predict.classifier import Prediction
from roadsigns.predict.photos import load_photo

_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows
_LONGEST_NAME = 60


class Sorter:
    def __init__(self, folder: Path, searched: list[Path], class_names: list[str]) -> None:
        if any(path.is_dir() and folder.resolve().is_relative_to(path.resolve()) for path in searched):
            raise UserError(
                f"{folder} is inside the photos' folder, which is never written to. Choose another."
            )
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._free_names: dict[tuple[Path, str], Iterator[str]] = {}
        # From every folder, since people move them.
        self._earlier = {sha256(path.read_bytes()).digest() for path in folder.glob("*/*") if path.is_file()}
        self._names: dict[str, str] = {}
        taken = {UNACCEPTED_FOLDER}
        for name in class_names:  # two classes never share a folder, even where letter case is ignored
            safe = _NOT_IN_NAMES.sub("_", name[:_LONGEST_NAME]) + "_" * bool(
                _DEVICES.fullmatch(name) or not name
            )
            self._names[name] = next(n for n in _numbered(safe) if n.casefold() not in taken)
            taken.add(self._names[name].casefold())

    def add(self, photo: str, box: Box | None, prediction: Prediction) -> None:
        """A whole photo is copied as it is. A file that is already there is neither replaced nor repeated."""
        folder = self._folder / (self._names[prediction.label] if prediction.accepted else UNACCEPTED_FOLDER)
        folder.mkdir(exist_ok=True)
        if box is None:
            stem, suffix, content = Path(photo).stem, Path(photo).suffix, Path(photo).read_bytes()
        else:
            load_photo(photo, box).save(buffer := io.BytesIO(), "PNG")
            stem, suffix, content = f"{Path(photo).stem}_{box[0]:.0f}_{box[1]:.0f}", ".png", buffer.getvalue()
        if sha256(content).digest() in self._earlier:
            return
        names = self._free_names.setdefault((folder, stem), _numbered(stem))
        target = next(path for name in names if not os.path.lexists(path := folder / f"{name}{suffix}"))
        with target.open("xb") as file:
            file.write(content)


def _numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
