"""Where `data.source` and `data.drawings` are, and whether their contents have changed."""

import hashlib
import json
from pathlib import Path

from roadsigns.core.errors import UserError
from roadsigns.core.fingerprint import digest
from roadsigns.core.params import ParamsFile
from roadsigns.core.store import read_memo, write_memo
from roadsigns.ingest.params import Source
from roadsigns.ingest.walking import walk

BUILT_IN = ("demo", "gtsrb")
SOURCE_KEYS = ("data.source", "data.drawings")


def sources(params: ParamsFile) -> dict[str, str]:
    """Those that are paths, by their key."""
    given = {key: params.get(key, Source) for key in SOURCE_KEYS}
    return {
        key: text for key, text in given.items() if text and not (key == "data.source" and text in BUILT_IN)
    }


def locate(source: str, key: str = "data.source") -> Path:
    """The folder or archive of a source that is not built in."""
    path = Path(source)
    # A queued experiment runs in a copy of the tracked files, under the project's `.dvc/tmp`.
    project = next((p.parents[1] for p in Path.cwd().parents if p.parts[-2:] == (".dvc", "tmp")), None)
    if project and not path.is_absolute() and not _is_whole_in_copy(path, project):
        path = project / path
    if not path.exists():
        built_in = "`demo`, `gtsrb`, or " if key == "data.source" else ""
        raise UserError(
            f"{key} is {source!r}, which does not exist. Give {built_in}the path "
            "of a folder or archive: absolute (without ~), or relative to the project."
        )
    return path


def _is_whole_in_copy(path: Path, project: Path) -> bool:
    if not path.exists() or ".." in path.parts:
        return False
    return bool(dvc_file(path)) or not path.is_dir() or set(walk(project / path)) <= set(walk(path))


def dvc_file(path: Path) -> Path | None:
    """The `.dvc` file in this project that tracks `path` or a folder above it."""
    trackers = (Path(f"{above}.dvc") for above in (path, *path.parents))
    return next(
        (file for file in trackers if file.is_file() and file.resolve().is_relative_to(Path.cwd())), None
    )


def data_digests(params: ParamsFile) -> dict[str, str]:
    return {key: source_digest(source, key) for key, source in sources(params).items()}


def source_digest(source: str, key: str) -> str:
    """Of the contents, which are read again only when a file's size or time has changed."""
    path = locate(source, key)
    listing = f"{path.resolve()} {listing_digest(path)}"
    memo = read_memo(key)
    if memo.get("listing") != listing:
        write_memo(key, memo := {"listing": listing, "content": _content_digest(path)})
    return memo["content"]


def listing_digest(path: Path) -> str:
    """Quick, and changes whenever a file is written; but differs between machines."""
    stats = ((name, file.stat()) for name, file in _files(path))
    return digest(json.dumps([(n, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for n, s in stats]).encode())


def _content_digest(path: Path) -> str:
    whole = hashlib.sha256()
    for name, file in _files(path):
        with file.open("rb", buffering=0) as opened:
            whole.update(json.dumps(name).encode())
            while block := opened.read(1 << 20):
                whole.update(block)
    return whole.hexdigest()[:16]


def _files(path: Path) -> list[tuple[str, Path]]:
    files = [(name, path / name) for name in walk(path)] if path.is_dir() else [("", path)]
    return [(name, file) for name, file in files if file.is_file()]  # `ingest` names broken links
