"""The Python interface to an exported model."""

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import cast, overload

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.core.images import Box
from roadsigns.core.model_file import damaged_model, not_our_model
from roadsigns.core.threads import on_all_cores
from roadsigns.predict.photos import Photo, is_one_photo, pixels_of
from roadsigns.predict.runtime import BATCH_SIZE, READY, Model, ModelSource

READY_MODEL = READY / "gtsrb.onnx"
_ROUNDING = 0.05
_SMALL_FILE = 16 << 10  # bytes. Decoding one is mostly Python, so threads would only wait for each other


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


Sign = tuple[Photo, Box | None]
_Taken = Sign | np.ndarray | UserError
"""A file that is still to be read, or what became of a photo."""


class Classifier:
    """An exported model, from its path or its bytes; without either, the GTSRB model in the package."""

    def __init__(self, model: ModelSource | None = None) -> None:
        self._model = Model(READY_MODEL if model is None else model)
        if "maps" in self._model.outputs:
            raise UserError(f"{self._model.name} finds signs, but cannot name them. Give it as the finder.")
        if "probabilities" not in self._model.outputs:
            raise not_our_model(self._model.name)
        self.path, self.metadata = self._model.path, self._model.metadata

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, photos: Photo, top: int = 1, box: Box | None = None, bgr: bool = False
    ) -> Prediction: ...
    @overload
    def predict(
        self, photos: Iterable[Photo], top: int = 1, box: Box | None = None, bgr: bool = False
    ) -> list[Prediction]: ...

    def predict(
        self, photos: Photo | Iterable[Photo], top: int = 1, box: Box | None = None, bgr: bool = False
    ) -> Prediction | list[Prediction]:
        """Classify a path, a Pillow image or a uint8 array; or several, as a list or a 4-D array.

        Arrays are RGB. With `bgr`, they are in OpenCV's order.
        """
        if is_one_photo(photos):
            return self._classify([self.prepare(photos, box, bgr)], top)[0]
        predictions = []
        for result in self.stream(((photo, box) for photo in cast(Iterable[Photo], photos)), top, bgr):
            if isinstance(result, UserError):
                raise result
            predictions.append(result)
        return predictions

    def stream(
        self, signs: Iterable[Sign], top: int = 1, bgr: bool = False
    ) -> Iterator[Prediction | UserError]:
        """One result per sign, in order and in bounded memory. A bad image yields its error.

        Images and arrays are read before the next is asked for, so the caller may reuse or close them.
        """

        def take(sign: Sign) -> _Taken:
            if not (isinstance(sign, tuple | list) and len(sign) == 2):
                return UserError(
                    f"Cannot classify {type(sign).__name__} in a stream. Give (photo, box or None) pairs."
                )
            photo, box = sign
            can_wait = _is_large_file(photo) and (box is None or isinstance(box, tuple))
            return (photo, box) if can_wait else self._prepared_or_error(photo, box, bgr)

        def work(batch: tuple[_Taken, ...]) -> list[Prediction | UserError]:
            prepared = [
                self._prepared_or_error(*one, bgr) if isinstance(one, tuple) else one for one in batch
            ]
            answers = iter(self._classify([p for p in prepared if isinstance(p, np.ndarray)], top))
            return [p if isinstance(p, UserError) else next(answers) for p in prepared]

        if not isinstance(signs, Iterable):
            raise UserError(f"Cannot stream {type(signs).__name__}. Give (photo, box or None) pairs.")
        batches = itertools.batched(map(take, signs), BATCH_SIZE, strict=False)
        return itertools.chain.from_iterable(on_all_cores(work, batches))

    def prepare(self, photo: Photo, box: Box | None = None, bgr: bool = False) -> np.ndarray:
        """The pixels that training would have stored for this photo."""
        return pixels_of(photo, box, self.metadata.data_size, bgr)

    def probabilities(self, prepared: np.ndarray) -> np.ndarray:
        """(N, classes) for N `prepared` images."""
        probabilities = self._model.run(prepared, "probabilities")
        if np.abs(probabilities.sum(axis=1) - 1).max() > _ROUNDING:  # a ReLU can turn NaN into 0
            raise damaged_model(self._model.name)
        return probabilities

    def _prepared_or_error(self, photo: Photo, box: Box | None, bgr: bool) -> np.ndarray | UserError:
        try:
            return self.prepare(photo, box, bgr)
        except UserError as error:
            return error

    def _classify(self, images: list[np.ndarray], top: int) -> list[Prediction]:
        if not isinstance(top, int | np.integer) or top < 1:
            raise UserError(f"top is {top!r}. Ask for at least 1 candidate.")
        if not images:
            return []
        probabilities = self.probabilities(np.stack(images))
        ranks = np.argsort(-probabilities, axis=1, kind="stable")[:, :top]
        confidences = np.take_along_axis(probabilities, ranks, axis=1)
        return list(map(self._prediction, ranks.tolist(), confidences.tolist(), strict=False))

    def _prediction(self, classes: list[int], confidences: list[float]) -> Prediction:
        about = self.metadata
        candidates = tuple(
            Candidate(about.class_ids[at], about.class_names[at], p, rank == 0 and p >= about.threshold)
            for rank, (at, p) in enumerate(zip(classes, confidences, strict=True))
        )
        best = candidates[0]
        return Prediction(best.class_id, best.label, best.confidence, best.accepted, candidates)


def _is_large_file(photo: Photo) -> bool:
    is_file = isinstance(photo, str | os.PathLike) and os.path.isfile(photo)
    return is_file and os.path.getsize(cast(str, photo)) > _SMALL_FILE
