"""`roadsigns detect`: from photos and video to rows, drawings and crops."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from roadsigns.cli.output import BOX_COLUMNS, print_rows, printable
from roadsigns.cli.predict import files_under, introduce
from roadsigns.core.errors import UserError
from roadsigns.core.images import is_image
from roadsigns.core.progress import say, track
from roadsigns.core.threads import on_all_cores
from roadsigns.predict.classifier import Candidate
from roadsigns.predict.detector import MOST_THREADS, Detection, Detector
from roadsigns.predict.marking import mark, marked_frames
from roadsigns.predict.output_folder import OutputFolder, encoded
from roadsigns.predict.photos import load_photo
from roadsigns.predict.sorting import Sorter
from roadsigns.predict.video import Video, is_video, write_video

_ANSWER_COLUMNS = tuple(field.name for field in fields(Candidate))
_VIDEO_COLUMNS = ("first_time", "last_time", "best_time", "best_frame")

Found = Iterator[tuple[str, Detection] | UserError]


def run(
    paths: list[Path],
    model: Path | None,
    finder: Path | None,
    style: str,
    draw: Path | None,
    crops: Path | None,
) -> int:
    """Print the signs, and return how many files could not be read whole."""
    detector = Detector(model, finder)
    introduce(detector.classifier, model)
    names = {
        file: Path(file).relative_to(path if path.is_dir() else path.parent)
        for path in paths
        for file in files_under(path, lambda name, place: is_video(name) or is_image(name, place))
    }
    if not names:
        raise UserError(
            f"No images or videos in {', '.join(map(str, paths))}. Give such files, or their folders."
        )
    sorter = Sorter(crops, paths, detector.classifier.metadata.class_names) if crops else None
    search = _Search(detector, names, OutputFolder(draw, paths) if draw else None)
    columns = ("path", *_ANSWER_COLUMNS, *BOX_COLUMNS, *_VIDEO_COLUMNS * any(map(is_video, names)))
    failures = signs = accepted = 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal failures, signs, accepted
        for found in search.everything():
            if isinstance(found, UserError):
                say(f"Error: {printable(str(found))}")
                failures += 1
                continue
            file, sign = found
            signs, accepted = signs + 1, accepted + sign.accepted
            if sorter:
                sorter.add_crop(file, sign.box, sign.crop, sign)
            row = _row(file, sign)
            yield row | {"box": sign.box} if style == "json" else {key: row.get(key, "") for key in columns}

    print_rows(rows(), style, columns)
    say(f"Signs: {signs:,}, of which {accepted:,} accepted. Files: {len(names):,}.")
    for what, folder in [("Drawings", draw), ("Crops", crops)]:
        if folder:
            say(f"{what}: {folder}")
    return failures


def _row(file: str, sign: Detection) -> dict[str, Any]:
    answer = {key: getattr(sign, key) for key in _ANSWER_COLUMNS} | {"confidence": round(sign.confidence, 6)}
    times = {key: getattr(sign, key) for key in _VIDEO_COLUMNS if hasattr(sign, key)}
    return {"path": file} | answer | dict(zip(BOX_COLUMNS, sign.box, strict=True)) | times


@dataclass(frozen=True)
class _Search:
    detector: Detector
    names: dict[str, Path]
    """Each file, and its place under the folder that was searched."""
    drawings: OutputFolder | None

    def everything(self) -> Found:
        for are_videos, files in itertools.groupby(self.names, is_video):
            if are_videos:
                yield from itertools.chain.from_iterable(map(self._in_video, files))
            else:
                yield from self._in_photos(list(files))

    def _in_photos(self, files: list[str]) -> Found:
        def searched(file: str) -> tuple[list[Detection], bytes] | UserError:
            try:
                photo = load_photo(file, None)
            except UserError as error:
                return error
            signs = self.detector.signs_in(photo)
            return signs, encoded(mark(photo, signs), "JPEG") if self.drawings else b""

        results = track(on_all_cores(searched, files, MOST_THREADS), "Searching photos", len(files))
        for file, result in zip(files, results, strict=True):
            if isinstance(result, UserError):
                yield result
                continue
            signs, drawing = result
            if self.drawings:
                self.drawings.write(self.names[file].with_suffix(".jpg"), drawing)
            yield from ((file, sign) for sign in signs)

    def _in_video(self, file: str) -> Found:
        try:
            video, signs = Video(file), []
            for sign in self.detector.follow(video):
                signs += [sign] if self.drawings else []
                yield file, sign
            if self.drawings:
                with self.drawings.create(self.names[file].with_suffix(".mp4")) as target:
                    frames = track(marked_frames(video, signs), "Drawing frames", video.length)
                    write_video(target, frames, video.rate)
            if video.fault:
                yield video.fault
        except UserError as error:
            yield error
