"""The Python interface to an exported model. It never imports torch or DVC."""

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import overload

import numpy as np
from PIL import Image

from roadsigns.core.errors import UserError
from roadsigns.core.images import Box, ImageError, cut, decode, open_image, resize
from roadsigns.core.model_file import not_our_model
from roadsigns.runtime import BATCH_SIZE, Model, on_all_cores

__all__ = ["Candidate", "Classifier", "Photo", "Prediction", "UserError"]

READY_MODEL = Path(__file__).parent / "ready" / "gtsrb.onnx"
Photo = str | os.PathLike[str] | Image.Image | np.ndarray


@dataclass(frozen=True, slots=True)
class Candidate:
    class_id: int
    label: str
    confidence: float
    accepted: bool


@dataclass(frozen=True, slots=True)
class Prediction(Candidate):
    """The best candidate. `accepted` is false where the model does not know."""

    candidates: tuple[Candidate, ...]


class Classifier:
    """An exported model; without a path, the GTSRB model that ships in the package."""

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        self.path = READY_MODEL if model is None else Path(model)
        self._model = Model(self.path)
        if "probabilities" not in self._model.outputs:
            raise not_our_model(str(self.path))
        self.metadata = self._model.metadata

    @overload
    def predict(self, photos: Photo, top: int = 1, box: Box | None = None) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, photos: Iterable[Photo], top: int = 1) -> list[Prediction]: ...

    def predict(
        self, photos: Photo | Iterable[Photo], top: int = 1, box: Box | None = None
    ) -> Prediction | list[Prediction]:
        """Classify a path, a Pillow image or a uint8 RGB array; or several, as a list or a 4-D array."""
        if isinstance(photos, Image.Image | str | os.PathLike) or (
            isinstance(photos, np.ndarray) and photos.ndim < 4
        ):
            return self._classify([self.prepare(photos, box)], top)[0]
        predictions = []
        for result in self.stream(((photo, box) for photo in photos), top):
            if isinstance(result, UserError):
                raise result
            predictions.append(result)
        return predictions

    def stream(
        self, signs: Iterable[tuple[Photo, Box | None]], top: int = 1
    ) -> Iterator[Prediction | UserError]:
        """One result per sign, in order and in bounded memory. A bad image yields its error."""

        def work(batch: list[tuple[Photo, Box | None]]) -> list[Prediction | UserError]:
            prepared = [self._prepared_or_error(*sign) for sign in batch]
            answers = iter(self._classify([p for p in prepared if isinstance(p, np.ndarray)], top))
            return [p if isinstance(p, UserError) else next(answers) for p in prepared]

        remaining = iter(signs)
        batches = iter(lambda: list(itertools.islice(remaining, BATCH_SIZE)), [])
        return itertools.chain.from_iterable(on_all_cores(work, batches))

    def prepare(self, photo: Photo, box: Box | None = None) -> np.ndarray:
        """The pixels that training would have stored for this photo."""
        size = self.metadata.data_size
        return np.asarray(resize(load_photo(photo, box, size), size))

    def _prepared_or_error(self, photo: Photo, box: Box | None) -> np.ndarray | UserError:
        try:
            return self.prepare(photo, box)
        except UserError as error:
            return error

    def _classify(self, images: list[np.ndarray], top: int) -> list[Prediction]:
        if top < 1:
            raise UserError(f"top is {top}. Ask for at least 1 candidate.")
        if not images:
            return []
        probabilities = self._model.run(np.stack(images), "probabilities")
        ranks = np.argsort(-probabilities, axis=1, kind="stable")[:, :top]
        confidences = np.take_along_axis(probabilities, ranks, axis=1)
        return list(map(self._prediction, ranks.tolist(), confidences.tolist()))

    def _prediction(self, classes: list[int], confidences: list[float]) -> Prediction:
        about = self.metadata
        candidates = tuple(
            Candidate(about.class_ids[at], about.class_names[at], p, rank == 0 and p >= about.threshold)
            for rank, (at, p) in enumerate(zip(classes, confidences, strict=True))
        )
        best = candidates[0]
        return Prediction(best.class_id, best.label, best.confidence, best.accepted, candidates)


def load_photo(photo: Photo, box: Box | None, enough: int) -> Image.Image:
    """Decode a photo as training does, and cut out the box if there is one."""
    if isinstance(photo, np.ndarray):
        if (
            photo.dtype != np.uint8
            or photo.shape[2:] not in [(), (3,), (4,)]
            or min(photo.shape[:2], default=0) < 1
            or photo.ndim < 2
        ):
            raise UserError(f"The array is {photo.dtype} {photo.shape}. Give uint8 (height, width, 3).")
        photo = Image.fromarray(photo)
    if isinstance(photo, Image.Image):
        image = decode(photo)
        return image if box is None else cut(image, box)
    if not isinstance(photo, str | os.PathLike):
        raise UserError(f"Cannot classify {type(photo).__name__}. Give a path, a Pillow image or an array.")
    try:
        with open_image(os.fspath(photo)) as opened:
            image = decode(opened, enough if box is None else None)
            return image if box is None else cut(image, box)
    except ImageError as error:
        raise UserError(f"{photo}: {error}.") from None
