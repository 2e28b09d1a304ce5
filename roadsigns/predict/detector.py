"""The Python interface for whole photos and video."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, cast, overload

import numpy as np
from PIL import Image

from roadsigns.core.progress import track as with_progress
from roadsigns.core.threads import on_all_cores
from roadsigns.predict.classifier import Candidate, Classifier
from roadsigns.predict.photos import Photo, is_one_photo, load_photo
from roadsigns.predict.runtime import ModelSource
from roadsigns.predict.sighting import Sighting, Spotter
from roadsigns.predict.tracking import Moment, tracks
from roadsigns.predict.video import Frame, Video, is_video

MOST_THREADS = 8  # each holds a whole photo
_SEARCH_INTERVAL = 0.06  # seconds of video between the frames that are searched, at least


@dataclass(frozen=True, slots=True)
class Detection(Candidate):
    box: tuple[int, int, int, int]
    """Left, top, right and bottom, in pixels of the upright photo."""
    crop: Image.Image = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class VideoDetection(Detection):
    """One physical sign. The box and the crop are from its best frame, and times are in seconds."""

    first_time: float
    last_time: float
    best_time: float
    best_frame: int
    trail: np.ndarray = field(repr=False, compare=False)
    """(N, 5): the time and the box, for each frame in which it was found."""


class Detector:
    """Finds signs with a `finder`, and names them with a `model`. Each defaults to the one in the package."""

    def __init__(
        self, model: Classifier | ModelSource | None = None, finder: ModelSource | None = None
    ) -> None:
        self.classifier = model if isinstance(model, Classifier) else Classifier(model)
        self._spotter = Spotter(self.classifier, finder)

    @overload
    def detect(self, photos: Photo, bgr: bool = False) -> list[Detection]: ...  # type: ignore[overload-overlap]
    @overload
    def detect(self, photos: Iterable[Photo], bgr: bool = False) -> list[list[Detection]]: ...

    def detect(
        self, photos: Photo | Iterable[Photo], bgr: bool = False
    ) -> list[Detection] | list[list[Detection]]:
        """The signs in a photo, most confident first, or those in a video. For several, one list each.

        A photo is a path, a Pillow image or a uint8 array. Arrays are RGB; with `bgr`, in OpenCV's order.
        """
        if is_one_photo(photos):
            return self._detect(_taken(photos, bgr))
        taken = (_taken(photo, bgr) for photo in cast(Iterable[Photo], photos))
        return list(on_all_cores(self._detect, taken, MOST_THREADS))

    def signs_in(self, photo: Image.Image) -> list[Detection]:
        """As `detect`, for a photo that is upright RGB already."""
        return [Detection(*self._fields(one)) for one in self._spotter.sightings(photo)]

    def follow(self, video: Video) -> Iterator[VideoDetection]:
        """Each sign as it leaves the picture. Afterwards, `video.fault` says whether all was read."""

        def searched(frame: Frame) -> tuple[Moment, list[Sighting]]:
            picture = frame.upright()
            return Moment(frame.time, frame.number, picture.size), self._spotter.sightings(picture)

        frames = with_progress(video.frames(), "Searching frames", video.length)
        for track in tracks(on_all_cores(searched, _thinned(frames), MOST_THREADS)):
            best, sighting = track.verdict()
            first, last, time = (round(time, 3) for time in (track.times[0], track.times[-1], best.time))
            trail = np.column_stack([track.times, track.boxes])
            yield VideoDetection(*self._fields(sighting), first, last, time, best.frame, trail)

    def _detect(self, source: str | Image.Image) -> list[Detection]:
        if isinstance(source, Image.Image):
            return self.signs_in(source)
        if not is_video(source):
            return self.signs_in(load_photo(source, None))
        video = Video(source)
        signs = sorted(self.follow(video), key=lambda sign: sign.first_time)
        if video.fault:
            warnings.warn(str(video.fault), stacklevel=3)
        return list(signs)

    def _fields(self, seen: Sighting) -> tuple[int, str, float, bool, Any, Image.Image]:
        about, best = self.classifier.metadata, int(seen.probabilities.argmax())
        box = tuple(seen.box.round().astype(int).tolist())
        return about.class_ids[best], about.class_names[best], seen.confidence, seen.accepted, box, seen.crop


def _taken(photo: Photo, bgr: bool) -> str | Image.Image:
    """A path, or a copy, so that the caller may reuse or close what it gave."""
    if isinstance(photo, str | os.PathLike):
        return os.fspath(photo)
    image = load_photo(photo, None)
    return Image.merge("RGB", image.split()[::-1]) if bgr and isinstance(photo, np.ndarray) else image.copy()


def _thinned(frames: Iterable[Frame]) -> Iterator[Frame]:
    last = -np.inf
    for frame in frames:
        if frame.time - last >= _SEARCH_INTERVAL:
            last = frame.time
            yield frame
