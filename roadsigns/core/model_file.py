"""What a model file says about itself, and how images become its input."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from roadsigns.core.errors import UserError
from roadsigns.core.images import resize_all

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Metadata:
    """Stored in the ONNX file's metadata, one JSON value per field."""

    name: str
    class_names: list[str]
    class_ids: list[int]
    data_size: int
    """Images were first resized to this side, as `data.size`…"""
    input_size: int
    """…and then to this one."""
    color: str
    features: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For a feature model, the settings of each feature in its input, in order."""
    threshold: float = 0.0

    def encode(self) -> dict[str, str]:
        values = {"format_version": FORMAT_VERSION, **asdict(self)}
        return {key: json.dumps(value) for key, value in values.items()}

    @classmethod
    def decode(cls, stored: dict[str, str], file: str) -> "Metadata":
        try:
            version = int(stored["format_version"])
            if version > FORMAT_VERSION:
                raise UserError(
                    f"{file} has format version {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade roadsigns."
                )
            return cls(**{key: json.loads(stored[key]) for key in cls.__dataclass_fields__})
        except (KeyError, ValueError):
            raise not_our_model(file) from None

    def model_input(self, images: np.ndarray) -> np.ndarray:
        """From RGB images at `data_size` to what the graph takes."""
        images = resize_all(images, self.input_size, np.arange(len(images)))
        if not self.features:
            return images
        from roadsigns.core.kernels import compute_feature

        return np.hstack(
            [compute_feature(name, how, self.color, images) for name, how in self.features.items()]
        )


def not_our_model(file: str) -> UserError:
    return UserError(f"{file} is not a roadsigns model. Use a project's data/export/model.onnx.")
