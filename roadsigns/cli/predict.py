"""`roadsigns predict`: from paths to rows."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from roadsigns.cli.output import print_rows, printable
from roadsigns.core.errors import UserError
from roadsigns.core.images import SUFFIXES, Box
from roadsigns.core.progress import say, track
from roadsigns.predict import Classifier, Prediction, load_photo
from roadsigns.sources.files import Finder, is_image, suffix, walk
from roadsigns.sources.tables import read_rows

MAX_PLOTTED = 48
_PLOTTED_CANDIDATES = 5

Sign = tuple[str, Box | None]


def run(
    paths: list[Path], model: Path | None, top: int, style: str, boxes: Path | None, plot: Path | None
) -> int:
    """Print the results, and return how many signs could not be classified."""
    if plot:
        from roadsigns.drawing import check_target

        check_target(plot)
    classifier = Classifier(model)
    about = classifier.metadata
    say(f"Model: {model or 'the ready GTSRB model'} ({about.name}, {len(about.class_names)} classes)")
    photos = [photo for path in paths for photo in _photos_under(path)]
    if not photos:
        raise UserError(
            f"No images in {', '.join(map(str, paths))}. Give image files, or folders that hold some."
        )
    signs = _with_boxes(photos, boxes) if boxes else [(photo, None) for photo in photos]
    plotted: list[tuple[Sign, Prediction]] = []
    failures = 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal failures
        results = classifier.stream(signs, max(top, _PLOTTED_CANDIDATES) if plot else top)
        for (path, box), result in zip(signs, track(results, "Classifying", len(signs)), strict=True):
            if isinstance(result, UserError):
                say(f"Error: {printable(str(result))}")
                failures += 1
                continue
            if plot and len(plotted) < MAX_PLOTTED:
                plotted.append(((path, box), result))
            where = {"path": path, "box": box} if box and style == "json" else {"path": path}
            for candidate in result.candidates[:top]:
                yield where | asdict(candidate) | {"confidence": round(candidate.confidence, 6)}

    print_rows(rows(), style)
    if plot and plotted:
        _draw(plotted, plot)
        say(f"Drew {len(plotted)} of {len(signs)} signs to {plot}")
    return failures


def _photos_under(path: Path) -> list[str]:
    if not path.is_dir():
        return [str(path)]
    prefix = "" if path == Path() else os.path.join(path, "")
    return [prefix + name for name in walk(path) if suffix(name) in SUFFIXES or is_image(name, path / name)]


def _with_boxes(photos: list[str], table: Path) -> list[Sign]:
    """Each box of the given photos; a photo without one is classified whole."""
    rows = read_rows(
        str(table), table.read_bytes(), lambda has: "path" in has and ("x1" in has or "x" in has)
    )
    if not rows:
        raise UserError(
            f"{table} has no boxes. It needs a header with path, x1, y1, x2 and y2, and rows below."
        )
    by_name = {Path(os.path.abspath(photo)).as_posix(): photo for photo in photos}
    finder, home = Finder(by_name), Path(os.path.abspath(table.parent))
    boxes: dict[str, list[Box | None]] = defaultdict(list)
    for row in rows:
        exact = Path(os.path.normpath(home / row["path"].replace("\\", "/")))
        if (
            exact.as_posix() not in by_name
            and exact.is_file()
            and not any(os.path.samefile(exact, name) for name in finder.find(row["path"], home.as_posix()))
        ):
            continue  # it is about a photo that was not asked for, not about a namesake
        matches = finder.find(row["path"], home.as_posix())
        if len(matches) > 1:
            raise row.error(f"{row['path']!r} could be {matches[0]} or {matches[1]}. Write more of its path.")
        for name in matches:
            boxes[by_name[name]].append(row.box())
    if not boxes:
        raise UserError(f"No row of {table} names one of the given photos. Check its path column.")
    unused, whole = len(rows) - sum(map(len, boxes.values())), len(by_name) - len(boxes)
    if unused or whole:
        say(f"{unused} rows of {table} name other photos. {whole} photos without a box are used whole.")
    return [(photo, box) for photo in photos for box in boxes.get(photo, [None])]


def _draw(plotted: list[tuple[Sign, Prediction]], path: Path) -> None:
    import numpy as np

    from roadsigns.drawing import BLUE, panels, save, shortened, show

    figure, axes = panels(2 * len(plotted), 2 if len(plotted) < 5 else 4, 3.2, 1.9)
    for ((photo, box), prediction), left, right in zip(plotted, axes[::2], axes[1::2], strict=True):
        image = load_photo(photo, box, 200)
        image.thumbnail((400, 400))
        show(left, np.asarray(image), shortened(printable(photo)))
        places = range(len(prediction.candidates))
        confidences = [candidate.confidence for candidate in prediction.candidates]
        bars = right.barh(places, confidences, color=BLUE if prediction.accepted else "0.6")
        right.bar_label(bars, [f"{confidence:.1%}" for confidence in confidences], padding=2)
        right.set_yticks(places, [shortened(candidate.label) for candidate in prediction.candidates])
        right.set(xlim=(0, 1.35), xticks=[], title="" if prediction.accepted else "not accepted")
        right.invert_yaxis()
        right.spines["bottom"].set_visible(False)
    save(figure, path)
