"""Running a model file. Export, robustness tests, prediction and detection all go through here."""

import os
from pathlib import Path

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.core.images import resize_all
from roadsigns.core.model_file import WHERE_MODELS_ARE, Metadata, check_seal, damaged_model, not_our_model
from roadsigns.core.plugins import load_plugin
from roadsigns.core.threads import on_all_cores
from roadsigns.features import extract

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library loads
import onnxruntime

BATCH_SIZE = 32
READY = Path(__file__).parent / "ready"

ModelSource = str | os.PathLike[str] | bytes


class Session:
    """Any model file, from its path or its bytes."""

    def __init__(self, file: ModelSource) -> None:
        self.path = None if isinstance(file, bytes) else Path(file)
        self.name = str(self.path or "The model")
        if self.path and not self.path.is_file():
            raise UserError(f"{self.name} is not a file. {WHERE_MODELS_ARE}")
        content = file if isinstance(file, bytes) else Path(file).read_bytes()
        check_seal(content, self.name)
        options = onnxruntime.SessionOptions()
        # The networks are small: one batch per core beats sharing each batch between cores.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            stored = self._session.get_modelmeta().custom_metadata_map
        except Exception:  # ONNX Runtime's errors share no base class
            raise not_our_model(self.name) from None
        self.metadata = Metadata.decode(stored, self.name)
        self.outputs = [output.name for output in self._session.get_outputs()]
        self.inputs = [given.name for given in self._session.get_inputs()]

    def infer(self, output: str, *inputs: np.ndarray) -> np.ndarray:
        try:
            [values] = self._session.run([output], dict(zip(self.inputs, inputs, strict=True)))
        except Exception:
            raise damaged_model(self.name) from None
        if not np.isfinite(values).all():
            raise damaged_model(self.name)
        return values


class Model(Session):
    """A model that classifies."""

    def __init__(self, file: ModelSource) -> None:
        super().__init__(file)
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
        return self.infer(output, inputs)
