"""Models and feature types are modules, found by their names."""

import importlib
import pkgutil
from types import ModuleType
from typing import Literal

from roadsigns.core.errors import UserError


def load_plugin(kind: Literal["models", "features"], name: str) -> ModuleType:
    known = plugin_names(kind)
    if name not in known:
        raise UserError(f"{name!r} is not among the {kind}. Choose from {', '.join(known)}.")
    return importlib.import_module(f"roadsigns.{kind}.{name}")


def plugin_names(kind: Literal["models", "features"]) -> list[str]:
    package = importlib.import_module(f"roadsigns.{kind}")
    return [module.name for module in pkgutil.iter_modules(package.__path__)]
