"""Running a model file. Export, robustness tests and prediction all go through here."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.core.model_file import Metadata, not_our_model

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library loads
import onnxruntime

T = TypeVar("T")
R = TypeVar("R")
BATCH_SIZE = 32


class Model:
    def __init__(self, file: Path | bytes) -> None:
        name = str(file) if isinstance(file, Path) else "The model"
        if isinstance(file, Path) and not file.is_file():
            raise UserError(f"{file} is not a file. `dvc repro` writes data/export/model.onnx.")
        options = onnxruntime.SessionOptions()
        # The networks are small: one batch per core beats sharing each batch between cores.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            content = file.read_bytes() if isinstance(file, Path) else file
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception:  # ONNX Runtime's errors share no base class
            raise not_our_model(name) from None
        self.metadata = Metadata.decode(self._session.get_modelmeta().custom_metadata_map, name)
        self._input = self._session.get_inputs()[0].name
        self.outputs = [output.name for output in self._session.get_outputs()]

    def run(self, images: np.ndarray, output: str) -> np.ndarray:
        """One output for RGB `images` at the model's `data_size`."""

        def run_batch(batch: np.ndarray) -> np.ndarray:
            return self._session.run([output], {self._input: self.metadata.model_input(batch)})[0]

        if len(images) <= BATCH_SIZE:
            return run_batch(images)
        batches = (images[at : at + BATCH_SIZE] for at in range(0, len(images), BATCH_SIZE))
        return np.concatenate(list(on_all_cores(run_batch, batches)))


def on_all_cores(work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """Results in order. Unlike `Executor.map`, it takes `tasks` only as fast as it finishes them."""
    cores = os.cpu_count() or 1
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(cores) as pool:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > 2 * cores:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
