"""A folder, an archive, or a folder with archives, as one list of files."""

import io
import json
import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import charset_normalizer

from roadsigns.core.errors import UserError
from roadsigns.core.images import NOT_IMAGES, SUFFIXES, is_image
from roadsigns.core.paths import is_hidden
from roadsigns.ingest import archives
from roadsigns.ingest.image_index import ImageIndex, suffix
from roadsigns.ingest.labels import label_key
from roadsigns.ingest.sample import Reading
from roadsigns.ingest.split_names import SplitNames
from roadsigns.ingest.walking import walk

MAX_ARCHIVE_DEPTH = 3
MAX_TEXT_BYTES = 512 << 20
_LARGEST_UNKNOWN_TEXT = 64 << 20
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".xml", ".json", ".jsonl", ".ndjson", ".yaml", ".yml")

Places = dict[str, str | archives.Member]


@contextmanager
def opened(source: Path, without: Path | None = None, one_class_suffices: bool = False) -> Iterator[Files]:
    """Names are relative, without wrapper folders. An archive counts as a folder of its stem.

    `without` is a folder or file to leave out, should it lie inside. With `one_class_suffices`, the
    only folder of images is no wrapper.
    """
    with archives.Archives() as opener:
        places: Places = {}
        if source.is_dir():
            inner = (
                os.path.relpath(without.resolve(), source.resolve()).replace(os.sep, "/") if without else ".."
            )
            names = (name for name in walk(source) if not f"{name}/".startswith(f"{inner}/"))
            places.update((name, f"{source}/{name}") for name in names)
            _mount_archives(places, list(places), opener, depth=1)
        else:
            _mount(
                places,
                opener.members(str(source), opener.enter_context(source.open("rb"))),
                "",
                opener,
                depth=1,
            )
        wrapper = posixpath.commonpath(set(map(posixpath.dirname, places or [""])))
        if one_class_suffices and all(
            posixpath.dirname(name) == wrapper and suffix(name) in SUFFIXES for name in places
        ):
            wrapper = posixpath.dirname(wrapper)
        start = len(wrapper) + bool(wrapper)
        yield Files(source, {name[start:]: places[name] for name in sorted(places)}, wrapper)


def _mount_archives(places: Places, names: list[str], opener: archives.Archives, depth: int) -> None:
    for name in filter(archives.SUFFIX.search, names):
        if depth > MAX_ARCHIVE_DEPTH:
            raise UserError(f"{name} nests more than {MAX_ARCHIVE_DEPTH} archives. Unpack it first.")
        place = places.pop(name)
        if isinstance(place, str):
            file: IO[bytes] = opener.enter_context(open(place, "rb"))  # noqa: SIM115
        else:  # an archive needs random access, which a compressed member lacks
            file = opener.scratch_file()
            file.write(_content(name, place))
        _mount(places, opener.members(name, file), archives.SUFFIX.sub("", name), opener, depth)


def _mount(
    places: Places, members: list[archives.Member], folder: str, opener: archives.Archives, depth: int
) -> None:
    members = [member for member in members if not any(map(is_hidden, member.name.split("/")))]
    if all(posixpath.join(posixpath.dirname(folder), member.name) in places for member in members):
        return  # already unpacked beside the archive
    mounted = {posixpath.join(folder, member.name): member for member in members}
    added = [name for name in mounted if places.setdefault(name, mounted[name]) is mounted[name]]
    _mount_archives(places, added, opener, depth + 1)


def _content(name: str, place: str | archives.Member) -> bytes:
    try:
        return Path(place).read_bytes() if isinstance(place, str) else place.read()
    except (OSError, *archives.FAULTS) as error:
        raise UserError(f"{name} cannot be read ({error}). Replace or remove it.") from None


class Files:
    def __init__(self, source: Path, places: Places, wrapper: str = "") -> None:
        self.source = source
        self.wrapper = wrapper
        self._places = places
        self._parsed: dict[str, Any] = {}

    @cached_property
    def images(self) -> list[str]:
        return [name for name in self._places if suffix(name) in SUFFIXES or self._sniff(name)]

    @cached_property
    def others(self) -> list[str]:
        return sorted(self._places.keys() - set(self.images))

    @cached_property
    def folders(self) -> set[str]:
        """Those that hold images."""
        return {name.rpartition("/")[0] for name in self.images}

    @cached_property
    def splits(self) -> SplitNames:
        return SplitNames(self.folders | set(map(posixpath.dirname, self.others)), self.others)

    @cached_property
    def index(self) -> ImageIndex:
        return ImageIndex(self.images, self.splits)

    @cached_property
    def folder_labels(self) -> set[str]:
        """What the folders would be called as classes."""
        return {label_key(posixpath.basename(folder)) for folder in self.folders}

    def with_suffix(self, *suffixes: str) -> list[str]:
        return [name for name in self.others if name.lower().endswith(suffixes)]

    def photo(
        self, written: Sequence[str], near: str, where: str, reading: Reading, split: str = ""
    ) -> str | None:
        """The image that an annotation means by the first of the paths `written` that fits just one."""
        matches: list[str] = []
        for path in written:
            matches = self.index.find(path, near, split) or matches
            if len(matches) == 1:
                return matches[0]
        if matches:
            raise UserError(
                f"{where}: {written[0]!r} could be {matches[0]} or {matches[1]}. Write more of its path."
            )
        reading.lost.append(f"{where}: the image {written[0]!r} is missing")
        return None

    def read(self, name: str) -> bytes:
        return _content(name, self._places[name])

    def document(self, name: str) -> bytes:
        """A file that will be parsed, which takes several times its size in memory."""
        if self.size(name) > MAX_TEXT_BYTES:
            raise UserError(
                f"{name} is over {MAX_TEXT_BYTES >> 20} MiB, the limit for a text file. Split it."
            )
        return self.read(name)

    def text(self, name: str) -> str | None:
        """None where it is not UTF-8, UTF-16 or Windows-1252."""
        match = charset_normalizer.from_bytes(
            self.document(name), cp_isolation=["utf_8", "utf_16", "cp1252"]
        ).best()
        return None if match is None else str(match)

    def required_text(self, name: str) -> str:
        text = self.text(name)
        if text is None:
            raise UserError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        return text

    def is_small_text(self, name: str) -> bool:
        """For a file of an unknown kind, which may well be a video."""
        return 0 < self.size(name) <= _LARGEST_UNKNOWN_TEXT and b"\0" not in self.read(name)

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in (self.text(name) or "").splitlines()]

    def json(self, name: str) -> Any:
        """None where it is not JSON."""
        if name not in self._parsed:
            try:
                self._parsed[name] = json.loads(self.text(name) or "")
            except ValueError, RecursionError:
                self._parsed[name] = None
        return self._parsed[name]

    def xml(self, name: str, root: str) -> ElementTree.Element | None:
        """None where it has another `root` element."""
        text = self.text(name) or ""
        if f"<{root}" not in text:
            return None
        try:
            tree = ElementTree.fromstring(text.lstrip())
        except ElementTree.ParseError as error:
            raise UserError(f"{name} is not valid XML ({error}). Correct it.") from None
        return tree if tree.tag == root else None

    def size(self, name: str) -> int:
        place = self._places[name]
        if not isinstance(place, str):
            return place.size
        return (
            os.path.getsize(place) if os.path.exists(place) else 0
        )  # a broken link is named when it is read

    def _sniff(self, name: str) -> bool:
        place = self._places[name]
        if suffix(name) in NOT_IMAGES:
            return False
        return is_image(name, Path(place) if isinstance(place, str) else io.BytesIO(self.read(name)))


def read_json_files(
    files: Files, layout: str, keys: set[str], add: Callable[[Reading, Files, str, Any], None]
) -> Reading:
    """`add` the content of each JSON file that has these `keys`."""
    reading = Reading(layout)
    for name in files.with_suffix(".json"):
        content = files.json(name)
        if isinstance(content, dict) and keys <= content.keys():
            reading.files.add(name)
            with well_formed(name, layout):
                add(reading, files, name, content)
    return reading


@contextmanager
def well_formed(name: str, kind: str) -> Iterator[None]:
    """Whatever goes wrong in picking a parsed file apart is the file's fault."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"{name} is not valid {kind} ({problem}). Correct it, or export it again.") from None
