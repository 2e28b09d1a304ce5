"""Running git and DVC."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from roadsigns.core.errors import UserError


def require_training_extra() -> None:
    if not (find_spec("dvc") and find_spec("torch")):
        raise UserError("This needs the training libraries. Install roadsigns with its [train] extra.")


def git(*arguments: str | Path, cwd: Path = Path()) -> str:
    return _run(["git", *map(str, arguments)], cwd)


def dvc(*arguments: str | Path, cwd: Path = Path()) -> str:
    return _run([sys.executable, "-m", "dvc", *map(str, arguments)], cwd)


def _run(command: list[str], cwd: Path) -> str:
    # A stage's `python` is whatever is on PATH, and it must be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        lines = (done.stderr.strip() or done.stdout.strip()).splitlines()
        raise UserError("\n".join(lines[-6:]))
    return done.stdout
