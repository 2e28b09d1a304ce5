"""`roadsigns upgrade`: the installed release's pipeline in an older project. Nothing is deleted."""

import io
import itertools
import re
import shutil
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from roadsigns.core.errors import UserError
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import PACKAGE, TEMPLATE
from roadsigns.core.plugins import plugin_names
from roadsigns.core.progress import say
from roadsigns.project import layout
from roadsigns.project.init import advise_on_requirements, requirement, write_files

_REPLACED = (*layout.PIPELINE_FILES, ".github/workflows/review.yml")
# Only in pipeline 1: its copy of the library, the stand-ins for two sources, and three stages' outputs.
_RETIRED = (
    "roadsigns",
    "demo/README.md",
    "gtsrb/README.md",
    "data/plan",
    "data/augment",
    "data/extract",
    "data/reduce",
)


def upgrade(folder: Path) -> None:
    own, current = layout.pipeline_version(folder), layout.pipeline_version(TEMPLATE)
    if own is None or current is None:
        raise UserError(f"{folder} holds no roadsigns project. Run this in a project's folder.")
    if own > current:
        layout.require_current_pipeline(folder)
    has_copy = (folder / "roadsigns/local_data.py").exists()  # also after pulling someone else's upgrade
    if own == current and not has_copy:
        say("The project is up to date.")
        return
    if (folder / "roadsigns").resolve() == PACKAGE or any(folder.glob("roadsigns/**/ready")):
        raise UserError(f"{folder} is a clone of roadsigns itself. Upgrade it with `git pull`.")
    _require_room_for_outputs(folder)
    params, added = _with_new_params(folder / "params.yaml")
    edited = {"params.yaml": params} | _other_edits(folder) if own < current else {}
    replaced = _REPLACED if own < current else ()
    _rescue_plugins(folder)
    backup = _move_aside(folder, [*(_RETIRED if own == 1 or has_copy else ()), *edited, *replaced])
    write_files(folder, edited | layout.template_files(*replaced))
    if added:
        say(f"Added to params.yaml: {', '.join(added)}. Your values are as they were.")
    say(
        f"All that was replaced is in {backup}, with any edits of yours to dvc.yaml, stages/ or the workflow."
    )
    if edited:
        advise_on_requirements(folder)
    say("Next: run `dvc repro`, and commit.")


def _require_room_for_outputs(folder: Path) -> None:
    old, new = ((place / "dvc.yaml").read_text(encoding="utf-8") for place in (folder, TEMPLATE))
    for path in layout.output_paths(folder):
        name = path.relative_to(folder).as_posix()
        if path.exists() and name in new and name not in old:
            raise UserError(f"The new pipeline writes to {path}. Move that away. Nothing was changed.")


def _move_aside(folder: Path, names: list[str]) -> Path:
    backup = next(path for n in itertools.count(1) if not (path := folder / f"before-upgrade-{n}").exists())
    write_files(backup, {".gitignore": "*\n"})
    for name in (name for name in names if (folder / name).exists()):
        # Under their own names, git and DVC would go on obeying these two.
        target = backup / (f"{name}.old" if name in ("dvc.yaml", ".gitignore") else name)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / name, target)
    for emptied in (folder / name for name in ("demo", "gtsrb")):
        if emptied.is_dir() and not any(emptied.iterdir()):
            emptied.rmdir()
    return backup


def _with_new_params(path: Path) -> tuple[str, list[str]]:
    defaults, yaml, added = ParamsFile(TEMPLATE / "params.yaml").values, YAML(), []
    ParamsFile(path)  # says what is wrong with it
    yaml.preserve_quotes = True
    values: Any = yaml.load(path.read_bytes()) or {}
    for name, section in defaults.items():
        if name not in values and name not in plugin_names("models"):
            added.append(name)
            values[name] = section
        elif isinstance(section, dict) and name in values and name != "extract":
            values[name] = {} if values[name] is None else values[name]
            if not isinstance(values[name], dict):
                raise UserError(
                    f"{path}: `{name}` is {values[name]!r}, but must be a section with keys such as "
                    f"`{next(iter(section))}`. Correct it. Nothing was changed."
                )
            added += [f"{name}.{key}" for key in section if key not in values[name]]
            values[name].update({key: value for key, value in section.items() if key not in values[name]})
    text = io.StringIO()
    yaml.dump(values, text)
    return text.getvalue(), added


def _rescue_plugins(folder: Path) -> None:
    """Models and feature types that were added to the copy of the library now belong to the project."""
    for kind in ("models", "features"):
        for path in (folder / "roadsigns" / kind).glob("*.py"):
            is_ours = (PACKAGE / kind / path.name).exists() or (PACKAGE / kind / path.stem).is_dir()
            if not is_ours and not (folder / kind / path.name).exists():
                (folder / kind).mkdir(exist_ok=True)
                shutil.copy(path, folder / kind)
                say(f"Your {path.name} is now {kind}/{path.name}.")


def _other_edits(folder: Path) -> dict[str, str]:
    def text_of(name: str) -> str:
        return (folder / name).read_text(encoding="utf-8") if (folder / name).exists() else ""

    ignored = text_of(".gitignore").splitlines()
    if layout.pipeline_version(folder) == 1:
        ignored += ["/data/augment/", "/data/extract/", "/data/reduce/"]
    ignored += [
        line for line in layout.template_files(".gitignore")[".gitignore"].splitlines() if line not in ignored
    ]
    pins = re.sub(
        r"(?m)^roadsigns\b(\[.*?\])?.*$",
        lambda line: requirement(line[1] or "[train]"),
        text_of("requirements.txt") or "roadsigns\n",
    )
    return {".gitignore": "\n".join(ignored) + "\n", "requirements.txt": pins}
