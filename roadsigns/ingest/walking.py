"""Listing the files in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from roadsigns.core.errors import UserError
from roadsigns.core.paths import is_hidden

MAX_FOLDER_DEPTH = 32


def walk(root: Path, folder: str = "", above: tuple[str, ...] = ()) -> Iterator[str]:
    """The visible files under `root`, as relative paths with forward slashes. Follows links."""
    real = os.path.realpath(root / folder)
    if real in above:
        return
    if len(above) > MAX_FOLDER_DEPTH:
        raise UserError(f"{root} nests more than {MAX_FOLDER_DEPTH} folders. Flatten it.")
    for entry in sorted(os.scandir(real), key=lambda entry: entry.name):
        if is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from walk(root, f"{folder}{entry.name}/", (*above, real))
        else:
            yield folder + entry.name
