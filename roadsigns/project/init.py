"""`roadsigns init`: a DVC project that holds only its owner's files, and runs the installed library."""

import json
import os
import re
from importlib import metadata
from pathlib import Path

from roadsigns.core.errors import UserError, require_training_extra
from roadsigns.core.progress import say
from roadsigns.project import layout
from roadsigns.project.commands import dvc, git


def init(folder: Path, data: Path | None, drawings: Path | None = None) -> None:
    """Write what `folder` lacks. A file that exists is never changed."""
    require_training_extra()
    files = _project_files(data, drawings)
    for path in filter(None, (data, drawings)):
        _require_apart(folder, path)
    if layout.pipeline_version(folder):
        layout.require_current_pipeline(folder)
    else:
        _require_room(folder, files)
    was_empty = not (folder.exists() and any(folder.iterdir()))
    kept = [name for name in files if os.path.lexists(folder / name)]
    write_files(folder, {name: text for name, text in files.items() if name not in kept})
    if not (folder / ".git").exists():
        git("init", "--initial-branch=main", cwd=folder)
    if not (folder / ".dvc").exists():
        dvc("init", cwd=folder)
        dvc("config", "core.analytics", "false", cwd=folder)
        dvc("config", "core.check_update", "false", cwd=folder)
    if ".gitignore" in kept:
        _exclude(folder, files[".gitignore"])
    if kept:
        say(f"Kept as they were: {', '.join(kept)}")
    advise_on_requirements(folder)
    say(f"The project is ready. Next: cd into {folder} and run `dvc repro`.")
    if not (was_empty and _commit(folder)):
        say("Commit its files before you use `dvc exp run` or `roadsigns sweep`.")


def advise_on_requirements(folder: Path) -> None:
    pins = (folder / "requirements.txt").read_bytes()
    if not re.search(rb"(?m)^roadsigns\b", pins):
        say(f"For CI, requirements.txt must install this release, as a wheel or with: {requirement()}")
    elif b"@ file:" in pins:
        say(
            "requirements.txt names a path on this machine. For CI, put a git URL or a wheel in the "
            "project there."
        )


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


def _require_apart(folder: Path, data: Path) -> None:
    if not data.exists():
        raise UserError(f"{data} does not exist. Give the folder or archive that holds your signs.")
    if folder.resolve().is_relative_to(data.resolve()):
        raise UserError(f"{folder} is inside the data, which is never written to. Choose another folder.")
    if any(path.resolve().is_relative_to(data.resolve()) for path in layout.output_paths(folder)):
        raise UserError(f"The pipeline writes to {data}. Move the signs, or choose another folder.")


def _require_room(folder: Path, files: dict[str, str]) -> None:
    overwritten = [str(path) for path in layout.output_paths(folder) if os.path.lexists(path)]
    if overwritten:
        raise UserError(
            f"The pipeline would delete or replace {', '.join(overwritten)}. "
            "Move that away, or choose another folder. Nothing was written."
        )
    needed = [name for name in files if name.startswith((*layout.PIPELINE_FILES, "params.yaml"))]
    taken = [
        name
        for name in needed
        if (folder / name).exists() and (folder / name).read_bytes() != files[name].encode()
    ]
    taken += [name for name in ("roadsigns.py", "roadsigns/__init__.py") if (folder / name).exists()]
    if taken:
        raise UserError(
            f"{folder} has its own {', '.join(taken)}, and the pipeline needs that name. "
            "Move it away, or choose another folder. Nothing was written."
        )


def _exclude(folder: Path, patterns: str) -> None:
    """Plots show the user's images, so git must ignore them whatever the user's own `.gitignore` says."""
    excludes = folder / git("rev-parse", "--git-path", "info/exclude", cwd=folder).strip()
    excludes.parent.mkdir(exist_ok=True)
    if not (excludes.exists() and patterns.encode() in excludes.read_bytes()):
        with excludes.open("a", encoding="utf-8", newline="\n") as file:
            file.write(f"\n{patterns}")


def _commit(folder: Path) -> bool:
    try:
        git("add", "--all", cwd=folder)
        git("commit", "--message", "Start a roadsigns project", cwd=folder)
    except UserError:  # git does not know who the user is
        return False
    return True


def _project_files(data: Path | None, drawings: Path | None) -> dict[str, str]:
    files = layout.template_files(*layout.PIPELINE_FILES, *layout.OTHER_FILES)
    files["requirements.txt"] = f"{requirement()}\n"
    for key, path in {"source": data, "drawings": drawings}.items() if data or drawings else ():
        value = json.dumps(path and path.resolve().as_posix(), ensure_ascii=False)
        before, after = re.split(rf"(?<=  {key}: )\w+ +", files["params.yaml"], maxsplit=1)
        files["params.yaml"] = f"{before}{value}  {after}"
    return files


def requirement(extras: str = "[train]") -> str:
    """How to install this very release again, from wherever pip took it."""
    origin = json.loads(metadata.distribution("roadsigns").read_text("direct_url.json") or "{}")
    if not origin:
        return f"roadsigns{extras}=={metadata.version('roadsigns')}"
    if control := origin.get("vcs_info"):
        return f"roadsigns{extras} @ {control['vcs']}+{origin['url']}@{control['commit_id']}"
    return f"roadsigns{extras} @ {origin['url']}"
