"""Running git and DVC."""

import os
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from roadsigns.core.errors import UserError


def git(*arguments: str | Path, cwd: Path = Path()) -> str:
    return _run(["git", *map(str, arguments)], cwd)


def committed(path: Path, revision: str = "HEAD") -> str | None:
    """A file's text at a git revision, if it is there."""
    try:
        return git("show", f"{revision}:./{path.as_posix()}")
    except UserError:
        return None


def dvc(*arguments: str | Path, cwd: Path = Path(), unset: Collection[str] = ()) -> str:
    """`unset` names environment variables that it must not see."""
    return _run([sys.executable, "-m", "dvc", *map(str, arguments)], cwd, unset)


def _run(command: list[str], cwd: Path, unset: Collection[str] = ()) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    # A stage's `python` is whatever is on PATH, and it must be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    done = subprocess.run(
        command,
        cwd=cwd,
        env=environment | {"PATH": path, "DVC_NO_ANALYTICS": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        lines = (done.stderr.strip() or done.stdout.strip()).splitlines()
        raise UserError("\n".join(lines[-6:]))
    return done.stdout
