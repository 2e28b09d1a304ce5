"""The `train.p`, `valid.p` and `test.p` that courses hand out.

The unpickler resolves no real class or function, not even NumPy's. It records what the file asks
for, and the arrays are then built from their raw bytes.
"""

import io
import pickle
from typing import Any

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.ingest.files import Files
from roadsigns.ingest.sample import Reading, Sample

_ARRAY_PARTS = {"_reconstruct", "_frombuffer", "ndarray", "dtype"}


class _Recorded:
    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Recorder(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] == "numpy" and name in _ARRAY_PARTS:
            return type(name, (_Recorded,), {})
        if (module, name) == ("_codecs", "encode"):  # how protocol 2 spells bytes
            return lambda text, _encoding: text.encode("latin-1")
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not plain data")


def read(files: Files) -> Reading:
    reading = Reading("course pickles")
    for name in files.with_suffix(".p", ".pkl", ".pickle"):
        if split := files.splits.of_file(name):
            images, labels = _load(files, name)
            reading.samples += [
                Sample(f"{name}/{index:05}", str(label), split, pixels=pixels)
                for index, (pixels, label) in enumerate(zip(images, labels, strict=True))
            ]
    return reading


def _load(files: Files, name: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        content = _Recorder(io.BytesIO(files.read(name)), encoding="latin-1").load()
        images, labels = _array(content["features"]), _array(content["labels"])
        if images.dtype != np.uint8 or images.shape[3:] != (3,) or labels.shape != images.shape[:1]:
            raise ValueError(f"it holds {images.dtype} {images.shape} and labels {labels.shape}")
    except Exception as error:  # a malformed pickle can raise nearly anything
        raise UserError(
            f"{name} cannot be used: {error}. It must hold only a dict with `features` "
            "(N x H x W x 3, uint8) and `labels` (N). If it is not your data, set data.layout."
        ) from None
    return images, labels


def _array(value: Any) -> np.ndarray:
    if isinstance(value, list):
        return np.array(value, dtype=str)
    if value.state:
        _, shape, kind, fortran, raw = value.state
    else:
        raw, kind, shape, order = value.arguments
        fortran = order == "F"
    dtype = np.dtype(kind.arguments[0]).newbyteorder(kind.state[1])
    raw = raw.encode("latin-1") if isinstance(raw, str) else raw
    return np.frombuffer(raw, dtype).reshape(shape, order="F" if fortran else "C")
