"""Copying classified signs into a folder per class, for people to correct and train on."""

import re
from hashlib import file_digest, sha256
from pathlib import Path

from PIL import Image

from roadsigns.core.images import Box
from roadsigns.core.paths import UNACCEPTED_FOLDER
from roadsigns.predict.classifier import Candidate
from roadsigns.predict.output_folder import OutputFolder, encoded, numbered
from roadsigns.predict.video import is_video

_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows
_LONGEST_NAME = 60


class Sorter:
    def __init__(self, folder: Path, searched: list[Path], class_names: list[str]) -> None:
        self._folder = OutputFolder(folder, searched)
        # From every folder, since people move them.
        self._held = {_digest(path) for path in folder.glob("*/*") if path.is_file() and not is_video(path)}
        self._names: dict[str, str] = {}
        taken = {UNACCEPTED_FOLDER}
        for name in class_names:  # two classes never share a folder, even where letter case is ignored
            safe = _NOT_IN_NAMES.sub("_", name[:_LONGEST_NAME]) + "_" * bool(
                _DEVICES.fullmatch(name) or not name
            )
            self._names[name] = next(n for n in numbered(safe) if n.casefold() not in taken)
            taken.add(self._names[name].casefold())

    def add_photo(self, photo: str, answer: Candidate) -> None:
        self._add(Path(photo).name, Path(photo).read_bytes(), answer)

    def add_crop(self, source: str, box: Box, crop: Image.Image, answer: Candidate) -> None:
        self._add(f"{Path(source).stem}_{box[0]:.0f}_{box[1]:.0f}.png", encoded(crop, "PNG"), answer)

    def _add(self, name: str, content: bytes, answer: Candidate) -> None:
        """A file that is already there is neither replaced nor repeated."""
        if (digest := sha256(content).digest()) not in self._held:
            self._held.add(digest)
            self._folder.write(
                Path(self._names[answer.label] if answer.accepted else UNACCEPTED_FOLDER, name), content
            )


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return file_digest(file, sha256).digest()
