"""Running a model file. Export, robustness tests and prediction all go through here."""

import os
from pathlib import Path

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.core.images import resize_all
from roadsigns.core.model_file import Metadata, check_seal, damaged_model, not_our_model
from roadsigns.core.plugins import load_plugin
from roadsigns.core.threads import on_all_cores
from roadsigns.features import extract

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library loads
import onnxruntime

BATCH_SIZE = 32


class Model:
    def __init__(self, file: Path | bytes) -> None:
        self._name = str(file) if isinstance(file, Path) else "The model"
        if isinstance(file, Path) and not file.is_file():
            raise UserError(f"{file} is not a file. `dvc repro` writes data/export/model.onnx.")
        content = file.read_bytes() if isinstance(file, Path) else file
        check_seal(content, self._name)
        options = onnxruntime.SessionOptions()
        # The networks are small: one batch per core beats sharing each batch between cores.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            stored = self._session.get_modelmeta().custom_metadata_map
        except Exception:  # ONNX Runtime's errors share no base class
            raise not_our_model(self._name) from None
        self.metadata = Metadata.decode(stored, self._name)
        self.outputs = [output.name for output in self._session.get_outputs()]
        self._input = self._session.get_inputs()[0].name
        self._features = [
            (load_plugin("features", name), how) for name, how in self.metadata.features.items()
        ]

    def run(self, images: np.ndarray, output: str) -> np.ndarray:
        """One output for RGB `images` at the model's `data_size`."""
        if len(images) <= BATCH_SIZE:
            return self._run_batch(images, output)
        batches = (images[at : at + BATCH_SIZE] for at in range(0, len(images), BATCH_SIZE))
        return np.concatenate(list(on_all_cores(lambda batch: self._run_batch(batch, output), batches)))

    def _run_batch(self, images: np.ndarray, output: str) -> np.ndarray:
        inputs = resize_all(images, self.metadata.input_size, np.arange(len(images)))
        if self._features:
            inputs = np.hstack([extract(*feature, self.metadata.color, inputs) for feature in self._features])
        try:
            [values] = self._session.run([output], {self._input: inputs})
        except Exception:
            raise damaged_model(self._name) from None
        if not np.isfinite(values).all():
            raise damaged_model(self._name)
        return values
