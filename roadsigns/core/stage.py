"""Running a stage so that DVC never records a result under params or code that did not make it.

DVC notes a stage's params when the stage ends, and `dvc exp run -S` rewrites them even when it is
then refused. So a stage compares what the plan noted for it with the files, before and after its work.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from roadsigns.core.errors import UserError, reported
from roadsigns.core.fingerprint import code_digests
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import PLAN
from roadsigns.core.store import read_json


def plan_file(stage: str, model: str | None = None) -> Path:
    return PLAN / stage / f"{model}.json" if model else PLAN / f"{stage}.json"


DataDigests = Callable[[ParamsFile], dict[str, str]]


def run_stage(main: Callable[..., None], data_digests: DataDigests | None = None) -> None:
    """Call `main` with the params and the command's arguments, of which the first names a model.

    A stage that reads `data.source` gives the function that tells whether that has changed.
    """
    stage, arguments = Path(sys.argv[0]).stem, sys.argv[1:]
    with reported():
        path = plan_file(stage, *arguments[:1])
        if not path.exists():
            raise UserError(f"{path} is missing. Run `dvc repro`, which starts with the `plan` stage.")
        planned = read_json(path)
        main(as_planned(planned, path, data_digests), *arguments)
        as_planned(planned, path, data_digests)


def as_planned(planned: dict[str, Any], path: Path, data_digests: DataDigests | None = None) -> ParamsFile:
    """The params, if they, the code and the data are what was `planned` in the file at `path`."""
    params, code = ParamsFile(), code_digests(planned["code"])
    changed = [key for key, value in planned["params"].items() if params.plain(key) != value]
    changed += [
        module for module in code | planned["code"] if code.get(module) != planned["code"].get(module)
    ]
    if not changed and data_digests and data_digests(params) != planned["data"]:
        changed = ["The data"]
    if not changed and read_json(path) != planned:
        changed = [str(path)]
    if changed:
        raise UserError(
            f"{', '.join(changed)} changed during this run, so the stage's result is not kept. "
            "Check params.yaml, which even a refused `dvc exp run -S` rewrites, and run `dvc repro` again."
        )
    return params
