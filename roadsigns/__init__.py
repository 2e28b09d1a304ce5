"""Train, compare and ship road-sign classifiers."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadsigns.core.errors import UserError
    from roadsigns.predict import Classifier, Prediction

__all__ = ["Classifier", "Prediction", "UserError"]


def __getattr__(name: str) -> Any:
    # On demand, so that `roadsigns --help` and the stages do not load ONNX Runtime.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from roadsigns import predict

    return getattr(predict, name)
