"""What each stage's result depends on beyond its input files: its code, its params and the raw data.

DVC gives all members of a matrix the same deps, and cannot watch an installed library. So each stage
depends on one small file from here, which changes only with what that stage really uses.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from roadsigns.core.errors import UserError
from roadsigns.core.fingerprint import code_digests, digest, module_file, resources
from roadsigns.core.params import Needs, ParamsFile
from roadsigns.core.paths import PACKAGE, PLAN
from roadsigns.core.plugins import module_name
from roadsigns.core.stage import plan_file
from roadsigns.core.store import read_memo, write_json, write_memo
from roadsigns.ingest import source
from roadsigns.project.layout import output_paths, require_current_pipeline

# The params that each stage but `train` reads. `dvc.yaml` lists the same.
STAGE_PARAMS = {
    "ingest": ["data", "finder.train"],
    "split": ["data.seed", "split"],
    "render": ["seed", "data.seed", "render"],
    "rank": ["models", "colors"],
    "refit": ["refit"],
    "export": ["export"],
    "finder": ["seed", "precision", "finder"],
    "detect": ["check.split"],
    "evaluate": ["seed", "augment", "extract.hog", "check.split"],
    "robustness": [],
    "report": [],
}


def write_plan(params: ParamsFile) -> None:
    for path, entry in make_plan(params).items():
        write_json(path, entry)
    chosen = {plan_file("train", model) for model in params.models()}
    for path in set((PLAN / "train").glob("*.json")) - chosen:
        path.unlink()


def make_plan(params: ParamsFile) -> dict[Path, dict[str, Any]]:
    """The content of each stage's file. Unless nothing changed, this checks all params."""
    require_current_pipeline()
    memo = read_memo("plan")
    if memo.get("key") != _key(params, memo.get("entries", {})):
        entries = {path.as_posix(): entry for path, entry in _entries(params).items()}
        write_memo("plan", memo := {"key": _key(params, entries), "entries": entries})
    plan = {Path(path): entry for path, entry in memo["entries"].items()}
    for key, data in source.sources(params).items():
        _require_apart_from_outputs(key, data)
    plan[plan_file("ingest")]["data"] = source.data_digests(params)
    return plan


def _entries(params: ParamsFile) -> dict[Path, dict[str, Any]]:
    from roadsigns.project.validation import check_params  # slow, and mostly not needed

    def entry(modules: Iterable[str], keys: Iterable[str]) -> dict[str, Any]:
        return {"params": {key: params.plain(key) for key in keys}, "code": code_digests(modules)}

    def model_entry(model: str, needs: Needs) -> dict[str, Any]:
        features = (module_name("features", name) for name in needs.features)
        return entry(
            ["stages.train", module_name("models", model), *features],
            ["seed", "precision", model, *needs.keys()],
        )

    for model in params.models():
        code_digests([module_name("models", model)])  # names a syntax error before the import meets it
    models = {
        plan_file("train", model): model_entry(model, needs) for model, needs in check_params(params).items()
    }
    return {
        plan_file(stage): entry([f"stages.{stage}"], keys) for stage, keys in STAGE_PARAMS.items()
    } | models


def _key(params: ParamsFile, entries: dict[str, Any]) -> str:
    """Changes with the params, any file of the library, and any module that the `entries` name."""
    modules = (module_file(module) for entry in entries.values() for module in entry["code"])
    files = {path for module in modules if module for path in (module, *resources(module))}
    files |= {
        *PACKAGE.rglob("*.py"),
        *(path for folder in ("models", "features") for path in Path(folder).glob("*.py")),
    }
    code = sorted({*files, *Path().glob("dvc.yaml")})
    names = json.dumps([params.values, list(map(str, code))], default=str)
    return digest(names.encode(), *map(Path.read_bytes, code))


def _require_apart_from_outputs(key: str, data: str) -> None:
    path = source.locate(data, key).resolve()
    shared = [
        out
        for out in map(Path.resolve, output_paths())
        if out.is_relative_to(path) or path.is_relative_to(out)
    ]
    if shared:
        raise UserError(f"{key} is {data!r}, but the pipeline overwrites {shared[0]}. Move the signs.")
