"""A folder, a zip, or a folder with zips, as one list of files.

Archives are read in place and never unpacked, so no member can be written anywhere.
"""

import io
import itertools
import operator
import os
import posixpath
import shutil
import tempfile
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO

from roadsigns.core.errors import UserError
from roadsigns.core.images import SUFFIXES, ImageError, is_hidden, open_image

MAX_UNPACKED_BYTES = 64 << 30
MAX_FILE_BYTES = 1 << 30
MAX_ARCHIVE_DEPTH = 3
MAX_FOLDER_DEPTH = 32
_ARCHIVE_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError)
_NOT_IMAGES = frozenset(".csv .tsv .txt .xml .json .yaml .yml .md .p .pkl .dvc .zip".split())


def suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def walk(root: Path, folder: str = "", above: tuple[str, ...] = ()) -> Iterator[str]:
    """The visible files under `root`, as relative paths with forward slashes. Follows links."""
    real = os.path.realpath(root / folder)
    if real in above:
        return
    if len(above) > MAX_FOLDER_DEPTH:
        raise UserError(f"{root} nests more than {MAX_FOLDER_DEPTH} folders. Flatten it.")
    for entry in sorted(os.scandir(real), key=lambda entry: entry.name):
        if is_hidden(PurePath(entry.name)):
            continue
        if entry.is_dir():
            yield from walk(root, f"{folder}{entry.name}/", (*above, real))
        else:
            yield folder + entry.name


def is_image(name: str, file: Path | IO[bytes]) -> bool:
    """By the extension, or by the content where the extension says nothing."""
    if suffix(name) in SUFFIXES | _NOT_IMAGES:
        return suffix(name) in SUFFIXES
    try:
        open_image(file).close()
    except ImageError:
        return False
    return True


class Files(ExitStack):
    """Names are relative, without wrapper folders. A zip counts as a folder of its stem."""

    def __init__(self, source: Path) -> None:
        super().__init__()
        self.source = source
        self._unpacked_bytes = 0
        self._places: dict[str, str | tuple[zipfile.ZipFile, zipfile.ZipInfo]] = {}
        if source.is_dir():
            self._places.update((name, f"{source}/{name}") for name in walk(source))
            self._mount_archives(list(self._places), depth=1)
        elif zipfile.is_zipfile(source):
            self._mount(self.enter_context(source.open("rb")), "", depth=1)
        else:
            raise UserError(f"{source} is not a folder or a whole zip. Give the data's folder.")
        self.wrapper = posixpath.commonpath(map(posixpath.dirname, self._places or [""]))
        start = len(self.wrapper) + bool(self.wrapper)
        self._places = {name[start:]: place for name, place in sorted(self._places.items())}

    @property
    def names(self) -> list[str]:
        return list(self._places)

    def with_suffix(self, *suffixes: str) -> list[str]:
        return [name for name in self._places if name.lower().endswith(suffixes)]

    @cached_property
    def images(self) -> list[str]:
        return [name for name in self._places if suffix(name) in SUFFIXES or self._sniff(name)]

    @cached_property
    def finder(self) -> "Finder":
        return Finder(self.images)

    def open(self, name: str) -> IO[bytes]:
        place = self._places[name]
        try:
            if isinstance(place, str):
                return open(place, "rb")
            return io.BytesIO(place[0].read(place[1]))
        except (OSError, *_ARCHIVE_FAULTS) as error:
            raise UserError(f"{name} cannot be read ({error}). Replace or remove it.") from None

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def _sniff(self, name: str) -> bool:
        if suffix(name) in _NOT_IMAGES:
            return False
        with self.open(name) as file:
            return is_image(name, file)

    def _mount_archives(self, names: list[str], depth: int) -> None:
        for name in names:
            if suffix(name) != ".zip":
                continue
            if depth > MAX_ARCHIVE_DEPTH:
                raise UserError(
                    f"{self.source} nests more than {MAX_ARCHIVE_DEPTH} archives. Unpack it first."
                )
            place = self._places.pop(name)
            try:
                if isinstance(place, str):
                    file: IO[bytes] = self.enter_context(open(place, "rb"))  # noqa: SIM115
                else:  # a zip needs random access, which a compressed member lacks
                    file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                    shutil.copyfileobj(place[0].open(place[1]), file)
                self._mount(file, name[: -len(".zip")], depth)
            except _ARCHIVE_FAULTS as error:
                raise UserError(f"{name} is a damaged zip ({error}). Replace it.") from None

    def _mount(self, file: IO[bytes], folder: str, depth: int) -> None:
        archive = self.enter_context(zipfile.ZipFile(file))
        members = {}
        for info in archive.infolist():
            name = posixpath.normpath(_member_name(info).replace("\\", "/"))
            self._check(name, info)
            if not info.is_dir() and not is_hidden(PurePath(name)):
                members[name] = info
        beside = posixpath.dirname(folder)
        if all(posixpath.join(beside, name) in self._places for name in members):
            return  # already unpacked beside the archive
        mounted = {posixpath.join(folder, name): (archive, info) for name, info in members.items()}
        self._places = mounted | self._places
        self._mount_archives(list(mounted), depth + 1)

    def _check(self, name: str, info: zipfile.ZipInfo) -> None:
        self._unpacked_bytes += info.file_size
        if name.startswith(("/", "../")):
            problem = f"holds {info.filename!r}, a path outside the archive. Pack it again"
        elif self._unpacked_bytes > MAX_UNPACKED_BYTES:
            problem = f"unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Unpack it first"
        elif info.file_size > MAX_FILE_BYTES:
            problem = f"holds {name}, which is over {MAX_FILE_BYTES >> 30} GiB. Unpack it first"
        elif name.count("/") > MAX_FOLDER_DEPTH:
            problem = f"nests more than {MAX_FOLDER_DEPTH} folders. Flatten it"
        else:
            return
        raise UserError(f"An archive in {self.source} {problem}.")


def _member_name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so, and zipfile then reads code page 437."""
    with suppress(UnicodeError):
        if not info.flag_bits & 0x800:
            return info.filename.encode("cp437").decode()
    return info.filename


class Finder:
    """Finds the image that a table or an annotation means, however it spells the path."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)

    def find(self, written: str, near: str) -> list[str]:
        """The best matches for the path `written` in a file of folder `near`; one if it is clear.

        Best is the longest common ending, then the same extension, then the closest folder.
        """
        written = written.strip().replace("\\", "/")
        beside = posixpath.normpath(posixpath.join(near, written))
        if beside in self._names:
            return [beside]
        wanted, home = _folded(written).split("/"), _folded(near).split("/")
        stem = _stem(wanted[-1]) if suffix(written) in SUFFIXES else wanted[-1]
        is_foreign = written.startswith(("/", "../")) or written[1:2] == ":"
        ranked = defaultdict(list)
        for name in self._by_stem.get(stem, ()):
            parts = _folded(name).split("/")
            ending = _common(parts[-2::-1], wanted[-2::-1])
            # `stop/1.jpg` is never `yield/1.jpg`, but a path from another machine may be cut short.
            may_be_cut = (is_foreign or len(parts) == 1) and len(self._by_stem[stem]) == 1
            if ending or len(wanted) == 1 or (may_be_cut and wanted[-2] not in self._folders):
                ranked[ending, parts[-1] == wanted[-1], _common(parts, home)].append(name)
        return sorted(ranked[max(ranked)]) if ranked else []

    @cached_property
    def _folders(self) -> set[str]:
        return {_folded(posixpath.basename(folder)) for folder in set(map(posixpath.dirname, self._names))}

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self._names:
            index[_stem(_folded(posixpath.basename(name)))].append(name)
        return index


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _common(first: list[str], second: list[str]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, first, second)))
