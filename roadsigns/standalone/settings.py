"""The params of a command that runs without a project: the defaults, and its few options."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roadsigns.core.errors import UserError
from roadsigns.core.params import ParamsFile
from roadsigns.core.paths import TEMPLATE
from roadsigns.ingest.source import BUILT_IN, SOURCE_KEYS, sources

Folder = str | os.PathLike[str] | None


def default_params(data: Folder, options: Mapping[str, Any], drawings: Folder = None) -> ParamsFile:
    """`options` are by their dotted key in `params.yaml`."""
    if data is None and drawings is None:
        raise UserError("There is nothing to learn from. Give a folder of photos, of drawings, or both.")
    params = ParamsFile(TEMPLATE / "params.yaml", title="Options")
    for key, given in zip(SOURCE_KEYS, (data, drawings), strict=True):
        if given is not None and os.path.exists(given):
            given = os.path.abspath(given)
        elif given is not None and (key != "data.source" or given not in BUILT_IN):
            raise UserError(f"{given} does not exist. Give the folder or archive that holds your signs.")
        params.set(key, given)
    for key, value in options.items():
        params.set(key, value)
    return params


def require_outside(target: Path, params: ParamsFile) -> None:
    if any(target.resolve().is_relative_to(Path(path).resolve()) for path in sources(params).values()):
        raise UserError(f"{target} is inside the data, which is never written to. Choose another place.")
