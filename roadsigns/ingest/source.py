"""Where `data.source` is, and whether its contents have changed."""

import hashlib
import json
from pathlib import Path

from roadsigns.core.errors import UserError
from roadsigns.core.fingerprint import digest
from roadsigns.ingest.walking import walk

BUILT_IN = ("demo", "gtsrb")


def locate(source: str) -> Path:
    """The folder or archive of a source that is not built in."""
    path = Path(source)
    # A queued experiment runs in a copy of the tracked files, under the project's `.dvc/tmp`.
    project = next((p.parents[1] for p in Path.cwd().parents if p.parts[-2:] == (".dvc", "tmp")), None)
    if project and not path.is_absolute() and not _is_whole_in_copy(path, project):
        path = project / path
    if not path.exists():
        raise UserError(
            f"data.source is {source!r}, which does not exist. Give `demo`, `gtsrb`, or the path "
            "of a folder or archive: absolute (without ~), or relative to the project."
        )
    return path


def _is_whole_in_copy(path: Path, project: Path) -> bool:
    if not path.exists() or ".." in path.parts:
        return False
    is_in_dvc = any(Path(f"{above}.dvc").is_file() for above in (path, *path.parents))
    return is_in_dvc or not path.is_dir() or set(walk(project / path)) <= set(walk(path))


def listing_digest(path: Path) -> str:
    """Quick, and changes whenever a file is written; but differs between machines."""
    stats = ((name, file.stat()) for name, file in _files(path))
    return digest(json.dumps([(n, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for n, s in stats]).encode())


def content_digest(path: Path) -> str:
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
