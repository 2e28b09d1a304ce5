"""`roadsigns predict`: from paths to rows."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from roadsigns.cli.output import BOX_COLUMNS, print_rows, printable
from roadsigns.core.errors import UserError
from roadsigns.core.images import Box, is_image, open_image, shrunk
from roadsigns.core.progress import say, track
from roadsigns.ingest.walking import walk
from roadsigns.predict.classifier import Candidate, Classifier, Prediction
from roadsigns.predict.photos import load_photo
from roadsigns.predict.sorting import Sorter
from roadsigns.predict.video import is_video

MAX_PLOTTED = 48
_PLOTTED_CANDIDATES = 5
_SCENE_SIDE, _SCENE_ASPECT = 400, 1.3  # a crop of one sign is mostly smaller than the first, and squarer

Sign = tuple[str, Box | None]


def run(
    paths: list[Path],
    model: Path | None,
    top: int,
    style: str,
    boxes: Path | None,
    columns: dict[str, str],
    plot: Path | None,
    sort_into: Path | None,
) -> int:
    """Print the results, and return how many signs could not be classified."""
    if plot:
        from roadsigns.core.drawing import check_target

        check_target(plot)
    classifier = Classifier(model)
    introduce(classifier, model)
    photos = [photo for path in paths for photo in files_under(path, is_image)]
    if not photos:
        raise UserError(
            f"No images in {', '.join(map(str, paths))}. Give image files, or folders that hold some."
        )
    signs = _with_boxes(photos, boxes, columns) if boxes else [(photo, None) for photo in photos]
    sorter = Sorter(sort_into, paths, classifier.metadata.class_names) if sort_into else None
    plotted: list[tuple[Sign, Prediction]] = []
    scenes: list[str] = []
    failures = 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal failures
        results = classifier.stream(signs, max(top, _PLOTTED_CANDIDATES) if plot else top)
        for (path, box), result in zip(signs, track(results, "Classifying", len(signs)), strict=True):
            if isinstance(result, UserError):
                video = f"{path} is a video. To find the signs in it, run `roadsigns detect`."
                say(f"Error: {printable(video if is_video(path) else str(result))}")
                failures += 1
                continue
            if plot and len(plotted) < MAX_PLOTTED:
                plotted.append(((path, box), result))
            if sorter and box:
                sorter.add_crop(path, box, load_photo(path, box), result)
            elif sorter:
                sorter.add_photo(path, result)
            if not (box or result.accepted or scenes) and _looks_like_scene(path):
                scenes.append(path)
            for candidate in result.candidates[:top]:
                yield _row((path, box), candidate, style, bool(boxes))

    print_rows(rows(), style)
    if scenes:
        say(f"{printable(scenes[0])} may be a whole scene. To find the signs in it, run `roadsigns detect`.")
    if sort_into:
        say(f"Sorted {len(signs) - failures:,} signs into {sort_into}")
    if plot and plotted:
        _draw(plotted, plot)
        say(f"Drew {len(plotted)} of {len(signs)} signs to {plot}")
    return failures


def introduce(classifier: Classifier, model: Path | None) -> None:
    about = classifier.metadata
    say(f"Model: {model or 'the ready GTSRB model'} ({about.name}, {len(about.class_names)} classes)")


def files_under(path: Path, is_wanted: Callable[[str, Path], bool]) -> list[str]:
    if not path.is_dir():
        return [str(path)]
    prefix = "" if path == Path() else os.path.join(path, "")
    return [prefix + name for name in walk(path) if is_wanted(name, path / name)]


def _looks_like_scene(photo: str) -> bool:
    with open_image(photo) as image:
        short, long = sorted(image.size)
    return long >= _SCENE_SIDE or (long >= _SCENE_SIDE / 2 and long >= _SCENE_ASPECT * short)


def _with_boxes(photos: list[str], annotations: Path, columns: dict[str, str]) -> list[Sign]:
    """Each box of the given photos; a photo without one is classified whole."""
    from roadsigns.ingest.boxes import boxes_of

    boxes = boxes_of(photos, annotations, columns)
    return [(photo, box) for photo in photos for box in boxes.get(photo) or [None]]  # type: ignore[list-item]


def _row(sign: Sign, candidate: Candidate, style: str, with_boxes: bool) -> dict[str, Any]:
    path, box = sign
    answer = asdict(candidate) | {"confidence": round(candidate.confidence, 6)}
    if style == "json":
        return {"path": path} | ({"box": box} if box else {}) | answer
    corners = [int(edge) if edge == int(edge) else edge for edge in box] if box else [""] * 4
    box_columns = dict(zip(BOX_COLUMNS, corners, strict=True)) if with_boxes else {}
    return {"path": path} | answer | box_columns


def _draw(plotted: list[tuple[Sign, Prediction]], path: Path) -> None:
    import numpy as np

    from roadsigns.core.drawing import BLUE, panels, save, shortened, show

    figure, axes = panels(2 * len(plotted), 2 if len(plotted) < 5 else 4, 3.2, 1.9)
    for ((photo, box), prediction), left, right in zip(plotted, axes[::2], axes[1::2], strict=True):
        image = shrunk(load_photo(photo, box, 200), 400)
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
