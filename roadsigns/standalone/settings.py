"""The params of a command that runs without a project: the defaults, and its few options."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roadsigns.core.errors import UserError
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import TEMPLATE
from roadsigns.ingest.source import BUILT_IN


def default_params(data: str | os.PathLike[str], options: Mapping[str, Any]) -> ParamsFile:
    """`options` are by their dotted key in `params.yaml`."""
    source = os.fspath(data)
    if source not in BUILT_IN and not os.path.exists(source):
        raise UserError(f"{source} does not exist. Give the folder or archive that holds your signs.")
    params = ParamsFile(TEMPLATE / "params.yaml", title="Options")
    params.set("data.source", os.path.abspath(source) if os.path.exists(source) else source)
    for key, value in options.items():
        params.set(key, value)
    return params


def require_outside(target: Path, params: ParamsFile) -> None:
    if target.resolve().is_relative_to(Path(params.get("data.source", str)).resolve()):
        raise UserError(f"{target} is inside the data, which is never written to. Choose another place.")
