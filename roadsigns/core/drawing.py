"""Matplotlib, set up so that names stay plain text and the same figure gives the same bytes."""

import math
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from roadsigns.core.errors import UserError

BLUE, ORANGE = "#2563a8", "#e0812b"

matplotlib.rcParams.update(
    {
        "text.parse_math": False,
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
)


def panels(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes, each `width` by `height` inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((columns * width, rows * height), layout="tight")
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def montage(tiles: np.ndarray, columns: int, gap: float = 255) -> np.ndarray:
    """Tiles (N, H, W, …) as one picture, with thin gaps."""
    edge = max(1, tiles.shape[1] // 32)
    padding = [(0, -len(tiles) % columns), (edge, edge), (edge, edge)] + [(0, 0)] * (tiles.ndim - 3)
    tiles = np.pad(tiles, padding, constant_values=gap)
    return np.vstack([np.hstack(list(row)) for row in np.split(tiles, len(tiles) // columns)])


def show(axes: Axes, picture: np.ndarray, title: str, colors: str = "gray") -> None:
    axes.imshow(picture, cmap=colors)
    axes.set_title(title)
    axes.set_axis_off()


def shortened(text: str, most: int = 28) -> str:
    return text if len(text) <= most else "…" + text[1 - most :]


def check_target(path: Path) -> None:
    """A slip such as `--plot *.png` must not cost the user a photo."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".svg", ".pdf"):
        raise UserError(f"Cannot draw to {path}. End its name in .png, .jpg, .svg or .pdf.")
    if path.exists() and path.stat().st_size and b"Matplotlib" not in path.read_bytes():
        raise UserError(f"{path} exists and is not an earlier plot. Name another file for --plot.")


def save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The other formats name their maker by themselves, which is what `check_target` looks for.
    is_jpeg = path.suffix.lower() in (".jpg", ".jpeg")
    options: dict[str, Any] = {"pil_kwargs": {"comment": "Matplotlib"}} if is_jpeg else {}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # glyphs that the font lacks
        figure.savefig(path, dpi=110, **options)
