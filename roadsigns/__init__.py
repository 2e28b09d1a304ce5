"""Train, compare and ship road-sign classifiers."""

TYPE_CHECKING = False  # importing `typing` for it would delay the handler of Ctrl-C
if TYPE_CHECKING:
    from typing import Any

    from roadsigns.core.errors import UserError
    from roadsigns.predict.classifier import Classifier, Prediction
    from roadsigns.predict.detector import Detection, Detector, VideoDetection
    from roadsigns.standalone.training import train

__all__ = ["Classifier", "Detection", "Detector", "Prediction", "UserError", "VideoDetection", "train"]
_HOMES = {
    "Classifier": "predict.classifier",
    "Detection": "predict.detector",
    "Detector": "predict.detector",
    "VideoDetection": "predict.detector",
    "Prediction": "predict.classifier",
    "UserError": "core.errors",
    "train": "standalone.training",
}


def __getattr__(name: str) -> Any:
    # On demand, so that `roadsigns --help` and the stages do not load ONNX Runtime.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"roadsigns.{_HOMES[name]}"), name)
