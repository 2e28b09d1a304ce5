"""Models and feature types are modules, found by their names: in the library, or in the project."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path
from types import ModuleType
from typing import Literal

from roadsigns.core.errors import UserError
from roadsigns.core.paths import PACKAGE

Kind = Literal["models", "features"]
_INTERFACES = {"models": ("Params", "train"), "features": ("LETTER", "Params", "compute")}
_SHARED_MODULES = {"reduce"}


def load_plugin(kind: Kind, name: str) -> ModuleType:
    full_name = module_name(kind, name)
    if not full_name.startswith("roadsigns.") and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # the `roadsigns` command does not look there by itself
    try:
        module = importlib.import_module(full_name)
    except ModuleNotFoundError as error:
        raise UserError(
            f"{kind}/{name}.py needs the module {error.name!r}. Install it, or correct the import."
        ) from None
    except ImportError as error:
        raise UserError(
            f"{kind}/{name}.py: {error}. docs/extending.md lists the names that it can use."
        ) from None
    missing = [part for part in _INTERFACES[kind] if not hasattr(module, part)]
    if missing:
        raise UserError(f"{module.__file__} must define {' and '.join(missing)}; see docs/extending.md.")
    return module


def module_name(kind: Kind, name: str) -> str:
    if name in _names_in(PACKAGE / kind):
        return f"roadsigns.{kind}.{name}"
    if name in _names_in(Path(kind)):
        return f"{kind}.{name}"
    raise UserError(
        f"{name!r} is not among the {kind}. Choose from {', '.join(plugin_names(kind))}, or add "
        f"{kind}/{name}.py. Queued experiments and sweeps see that file only after `git add`."
    )


def plugin_names(kind: Kind) -> list[str]:
    return sorted(_names_in(Path(kind)) | _names_in(PACKAGE / kind))


def hidden_plugins(kind: Kind) -> set[str]:
    """The project's files that have the name of one of the library's."""
    return _names_in(Path(kind)) & _names_in(PACKAGE / kind)


def _names_in(folder: Path) -> set[str]:
    return {module.name for module in pkgutil.iter_modules([str(folder.resolve())])} - _SHARED_MODULES
