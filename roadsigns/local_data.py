"""Data at a relative path, which DVC's experiments would otherwise commit, lose or see only in part."""

import re
from pathlib import Path

from roadsigns.commands import git
from roadsigns.core.errors import UserError
from roadsigns.core.progress import say

_NEW_FILES = ("ls-files", "--others", "--exclude-standard", "--")


def is_untracked(source: Path) -> bool:
    """Whether it is a relative path that neither git nor DVC would bring into a copy of the project."""
    if source.is_absolute() or any(Path(f"{path}.dvc").is_file() for path in (source, *source.parents)):
        return False
    return not _git_says("ls-files", "--", source)


def prepare(source: Path) -> None:
    if source.is_absolute():
        return
    # A queued experiment runs in a copy of the tracked files, under the project's `.dvc/tmp`.
    scratch = next((p for p in Path.cwd().parents if p.parts[-2:] == (".dvc", "tmp")), None)
    if scratch:
        _bring_into_copy(source, scratch.parents[1], scratch)
    if source.exists() and is_untracked(source) and _git_says(*_NEW_FILES, source):
        _hide_from_git(source)


def _bring_into_copy(source: Path, project: Path, scratch: Path) -> None:
    remedy = "Give data.source as an absolute path, or track the data with `dvc add`."
    original, link = (project / source).resolve(), source.resolve()
    if source.exists():
        if _git_says("ls-files", "--", source) and _git_says(*_NEW_FILES, source, cwd=project):
            raise UserError(f"git tracks only a part of {source}, and this run would miss the rest. {remedy}")
    elif original.exists() and link.is_relative_to(scratch):
        link.parent.mkdir(parents=True, exist_ok=True)
        try:
            link.symlink_to(original)
        except OSError as error:
            raise UserError(f"Cannot link {source} into this run ({error}). {remedy}") from None


def _hide_from_git(source: Path) -> None:
    """DVC commits an experiment's dependencies, and applying it would then overwrite the data."""
    name = git("rev-parse", "--show-prefix").strip() + source.as_posix()
    excludes = Path(git("rev-parse", "--git-path", "info/exclude").strip())
    excludes.parent.mkdir(exist_ok=True)
    with excludes.open("a", encoding="utf-8") as file:
        file.write("\n/" + re.sub(r"([*?\[\\])", r"\\\1", name) + "\n")
    say(f"Listed {source} in {excludes}, so that experiments do not commit your data.")


def _git_says(*arguments: str | Path, cwd: Path = Path()) -> str:
    try:
        return git("--literal-pathspecs", *arguments, cwd=cwd)
    except UserError:  # no repository, or a path outside it
        return ""
