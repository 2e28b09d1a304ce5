"""`roadsigns init`: a DVC project outside this repository.

A project's stages depend on files of the library, as ours do. So it gets one more stage, which
runs every time and copies the installed library in. After an upgrade, just what changed reruns.
"""

import filecmp
import hashlib
import json
import re
import shutil
from importlib import metadata
from pathlib import Path

from roadsigns.commands import dvc, git, require_training_extra
from roadsigns.core.errors import UserError, reported
from roadsigns.core.progress import say

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the pipeline's files inside the package; in a checkout they lie beside it.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent
LIBRARY_STAGE = "library"
_PIPELINE = ("dvc.yaml", "stages")
_OTHERS = (
    "params.yaml",
    "demo",
    "gtsrb",
    ".dvcignore",
    ".gitattributes",
    ".gitignore",
    ".github/workflows/review.yml",
)
_STAGE = """stages:
  {name}:
    desc: Copy the installed library here, so that an upgrade reruns what it changes.
    cmd: python -P -m roadsigns.project {digest}
    always_changed: true
    outs:
      - roadsigns:
          persist: true  # untouched files keep their compiled kernels

"""


def init(folder: Path, data: Path | None) -> None:
    """Write what `folder` lacks. A file that exists is never changed."""
    require_training_extra()
    if data and not data.exists():
        raise UserError(f"{data} does not exist. Give the folder or zip that holds your signs.")
    if data and folder.resolve().is_relative_to(data.resolve()):
        raise UserError(f"{folder} is inside the data, which is never written to. Choose another folder.")
    if data and data.resolve() == (folder / "data").resolve():
        raise UserError(f"The pipeline writes to {data}. Move the signs, or choose another folder.")
    if (folder / "roadsigns").exists() and not (folder / "roadsigns/core/plugins.py").exists():
        raise UserError(
            f"{folder / 'roadsigns'} exists, and the pipeline would replace it. Choose another folder."
        )
    was_empty = not (folder.exists() and any(folder.iterdir()))
    kept = []
    for name, text in _project_files(data).items():
        if (folder / name).exists() or (folder / name).is_symlink():
            kept.append(name)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8", newline="\n")
    if not (folder / ".git").exists():
        git("init", "--initial-branch=main", cwd=folder)
    if not (folder / ".dvc").exists():
        dvc("init", cwd=folder)
        dvc("config", "core.analytics", "false", cwd=folder)
        dvc("config", "core.check_update", "false", cwd=folder)
    if kept:
        say(f"Kept as they were: {', '.join(kept)}")
    say(f"The project is ready. Next: cd into {folder} and run `dvc repro`.")
    if not (was_empty and _commit(folder)):
        say("Commit its files before you use `dvc exp run` or `roadsigns sweep`.")


def _commit(folder: Path) -> bool:
    try:
        git("add", "--all", cwd=folder)
        git("commit", "--message", "Start a roadsigns project", cwd=folder)
    except UserError:  # git does not know who the user is
        return False
    return True


def _project_files(data: Path | None) -> dict[str, str]:
    files = {
        name: (TEMPLATE / name).read_text(encoding="utf-8") for name in _files(TEMPLATE, *_PIPELINE, *_OTHERS)
    }
    stage = _STAGE.format(name=LIBRARY_STAGE, digest=_pipeline_digest())
    files["dvc.yaml"] = files["dvc.yaml"].replace("stages:\n", stage, 1)
    files[".gitignore"] += "/roadsigns\n"
    files["requirements.txt"] = f"{_requirement()}\n"
    if data:
        source = f"source: {json.dumps(data.resolve().as_posix(), ensure_ascii=False)} "
        files["params.yaml"] = re.sub(r"source: demo +", lambda _: source, files["params.yaml"], count=1)
    return files


def _requirement() -> str:
    """How to install this very release again, from wherever pip took it."""
    origin = json.loads(metadata.distribution("roadsigns").read_text("direct_url.json") or "{}")
    if not origin:
        return f"roadsigns[train]=={metadata.version('roadsigns')}"
    if control := origin.get("vcs_info"):
        return f"roadsigns[train] @ {control['vcs']}+{origin['url']}@{control['commit_id']}"
    return f"roadsigns[train] @ {origin['url']}"


def _files(root: Path, *names: str) -> list[str]:
    paths = [path for name in names for path in [root / name, *sorted((root / name).rglob("*"))]]
    kept = [path.relative_to(root) for path in paths if path.is_file()]
    kept = [path for path in kept if path.name not in (".DS_Store", "Thumbs.db")]
    return [path.as_posix() for path in kept if not {"__pycache__", "template", "ready"} & set(path.parts)]


def _digest(root: Path, *names: str) -> str:
    digest = hashlib.sha256()
    for name in _files(root, *names):
        digest.update(name.encode() + (root / name).read_bytes())
    return digest.hexdigest()[:12]


def _pipeline_digest() -> str:
    return _digest(TEMPLATE, *_PIPELINE)


def library_digest(package: Path = PACKAGE) -> str:
    return _digest(package, ".")


def library_is_current() -> bool:
    """Whether the project's copy, if it keeps one, is of the installed library."""
    keeps_copy = f"\n  {LIBRARY_STAGE}:\n" in Path("dvc.yaml").read_text(encoding="utf-8")
    return not keeps_copy or library_digest(Path("roadsigns")) == library_digest()


def copy_library(pipeline_digest: str) -> None:
    if pipeline_digest != _pipeline_digest():
        raise UserError(
            "The installed roadsigns has other stages than the release that made this project. "
            "Move dvc.yaml and stages/ away, and run `roadsigns init .` to get the new ones."
        )
    names, copy = _files(PACKAGE, "."), Path("roadsigns")
    for name in set(_files(copy, ".")) - set(names):
        (copy / name).unlink()
    for name in names:
        if not ((copy / name).exists() and filecmp.cmp(PACKAGE / name, copy / name, shallow=False)):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(PACKAGE / name, copy / name)


if __name__ == "__main__":
    import sys

    with reported():
        copy_library(sys.argv[1])
