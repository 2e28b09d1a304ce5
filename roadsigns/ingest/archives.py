"""The members of zip and tar archives. None is ever written under its own name."""

import bz2
import gzip
import lzma
import posixpath
import re
import tarfile
import tempfile
import threading
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from roadsigns.core.errors import UserError
from roadsigns.ingest.walking import MAX_FOLDER_DEPTH

MAX_UNPACKED_BYTES = 64 << 30
MAX_FILE_BYTES = 1 << 30
MAX_MEMBERS = 5_000_000
# A compressed tar does not state its size, so what it may grow to depends on its own.
MAX_TAR_GROWTH, TAR_ALLOWANCE = 100, 256 << 20
SUFFIX = re.compile(r"\.(zip|tar|tar\.(gz|bz2|xz)|tgz|tbz2|txz)$", re.IGNORECASE)
FAULTS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    gzip.BadGzipFile,
    EOFError,
    RuntimeError,
)
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}
_UTF8_FLAG = 0x800
_DOUBLE_BYTES = re.compile(r"([^\0-\x7f].){3}|[^\0-\x7f]{3}|(^|/)([^\0-\x7f].){2}/")


@dataclass(slots=True)
class Member:
    name: str
    size: int
    read: Callable[[], bytes]


class Archives(ExitStack):
    """Opens archives, and holds all of them together to the limits."""

    def __init__(self) -> None:
        super().__init__()
        self._bytes = self._members = 0

    def members(self, name: str, file: IO[bytes]) -> list[Member]:
        try:
            is_tar = not name.lower().endswith(".zip") and (
                SUFFIX.search(name) or not zipfile.is_zipfile(file)
            )
            return list(self._of_tar(name, file) if is_tar else self._of_zip(name, file))
        except UnicodeDecodeError:  # a zip that only claims UTF-8
            raise _unknown_encoding(name) from None
        except FAULTS as error:
            raise UserError(
                f"{name} is not a whole zip or tar archive ({error}). Replace it.".replace("\n", " ")
            ) from None

    def scratch_file(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile())

    def _of_zip(self, name: str, file: IO[bytes]) -> Iterator[Member]:
        archive = self.enter_context(zipfile.ZipFile(file))
        for info in archive.infolist():
            inside = self._admit(name, _zip_name(name, info), info.file_size)
            if not info.is_dir():
                yield Member(inside, info.file_size, partial(archive.read, info))

    def _of_tar(self, name: str, file: IO[bytes]) -> Iterator[Member]:
        archive = self.enter_context(
            tarfile.TarFile(fileobj=self._decompressed(name, file), encoding="utf-8")
        )
        lock = threading.Lock()  # the members share one position in the file

        def read(info: tarfile.TarInfo) -> bytes:
            with lock:
                content = archive.extractfile(info)
                assert content is not None
                return content.read()

        members, links = {}, {}
        for info in archive:
            if re.search("[\udc80-\udcff]", info.name):
                raise _unknown_encoding(name)
            inside = self._admit(name, info.name, info.size)
            if info.isfile():
                members[inside] = Member(inside, info.size, partial(read, info))
            elif info.issym() or info.islnk():
                start = posixpath.dirname(inside) if info.issym() else ""
                links[inside] = self._admit(name, posixpath.join(start, info.linkname), 0)
        yield from members.values()
        for link, target in links.items():
            if (member := members.get(links.get(target, target))) is None:
                raise UserError(
                    f"{name} links {link} to {target}, which is no file in it. Pack it with `tar -h`."
                )
            yield Member(self._admit(name, link, member.size), member.size, member.read)

    def _decompressed(self, name: str, file: IO[bytes]) -> IO[bytes]:
        """Images are read in another order than they were packed, which a compressed stream cannot follow."""
        most = min(TAR_ALLOWANCE + MAX_TAR_GROWTH * file.seek(0, 2), MAX_UNPACKED_BYTES)
        file.seek(0)
        start = file.read(tarfile.BLOCKSIZE)
        file.seek(0)
        if start[:2] not in _DECOMPRESSORS or start[257:262] == b"ustar":
            return file
        plain = self.scratch_file()
        with _DECOMPRESSORS[start[:2]](file) as stream:
            while block := stream.read(1 << 20):
                plain.write(block)
                if plain.tell() > most:
                    raise UserError(
                        f"{name} unpacks to more than {most >> 20:,} MiB, the limit for its size. Unpack it "
                        "first."
                    )
        plain.seek(0)
        return plain

    def _admit(self, archive: str, written: str, size: int) -> str:
        """The member's name, if it is within the limits."""
        name = posixpath.normpath(written.replace("\\", "/"))
        self._bytes, self._members = self._bytes + size, self._members + 1
        if f"{name}/".startswith(("/", "../")):
            problem = f"holds {written!r}, a path outside the archive. Pack it again"
        elif size > MAX_FILE_BYTES:
            problem = f"holds {name}, which is over {MAX_FILE_BYTES >> 30} GiB. Unpack it first"
        elif self._bytes > MAX_UNPACKED_BYTES:
            problem = f"unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Unpack it first"
        elif self._members > MAX_MEMBERS:
            problem = f"holds more than {MAX_MEMBERS:,} files. Unpack it first"
        elif name.count("/") > MAX_FOLDER_DEPTH:
            problem = f"nests more than {MAX_FOLDER_DEPTH} folders. Flatten it"
        else:
            return name
        raise UserError(f"{archive} {problem}.")


def _zip_name(archive: str, info: zipfile.ZipInfo) -> str:
    """Without the flag for UTF-8, zipfile reads code page 437, which only Western Windows writes."""
    if info.flag_bits & _UTF8_FLAG or info.filename.isascii():
        return info.filename
    with suppress(UnicodeError):
        return info.filename.encode("cp437").decode()  # as macOS writes it
    # Western names have an accented letter here and there. Others come out as symbols, or as runs of letters.
    is_latin = all(letter.isascii() or "LATIN" in unicodedata.name(letter, "") for letter in info.filename)
    if not is_latin or _DOUBLE_BYTES.search(info.filename):
        raise _unknown_encoding(archive)
    return info.filename


def _unknown_encoding(archive: str) -> UserError:
    return UserError(
        f"The names in {archive} are not UTF-8, and it does not say which encoding they have, such as "
        "Chinese Windows' GBK. Unpack it with that encoding, as in `unzip -O gbk`, and give the folder."
    )
