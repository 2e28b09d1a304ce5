"""What a model file says about itself."""

import json
import re
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

from roadsigns.core.errors import UserError

WHERE_MODELS_ARE = "Give a file from `roadsigns train`, or a project's data/export/model.onnx."
FORMAT_VERSION = 1
_UNSEALED = '"crc32 00000000 of 000000000000 bytes"'
_SEAL = re.compile(rb'"crc32 ([0-9a-f]{8}) of ([0-9]{12}) bytes"')
_SEAL_WITHIN = 256  # bytes from the end, as it is the last of the metadata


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
        return {key: json.dumps(value) for key, value in values.items()} | {"checksum": _UNSEALED}

    @classmethod
    def decode(cls, stored: dict[str, str], file: str) -> Metadata:
        try:
            version = int(stored["format_version"])
            if version > FORMAT_VERSION:
                raise UserError(
                    f"{file} has format version {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade roadsigns."
                )
            return cls(**{key: json.loads(stored[key]) for key in cls.__dataclass_fields__})
        except KeyError, ValueError:
            raise not_our_model(file) from None


def sealed(content: bytes) -> bytes:
    """A model file with its checksum filled in."""
    before, _, after = content.rpartition(_UNSEALED.encode())
    return before + b'"crc32 %08x of %012d bytes"' % (zlib.crc32(content), len(content)) + after


def check_seal(content: bytes, file: str) -> None:
    """A file of another length was converted on purpose, and one without a checksum cannot tell."""
    seal = _SEAL.search(content, max(len(content) - _SEAL_WITHIN, 0))
    if seal and int(seal[2]) == len(content):
        unsealed = content[: seal.start()] + _UNSEALED.encode() + content[seal.end() :]
        if zlib.crc32(unsealed) != int(seal[1], 16):
            raise damaged_model(file)


def damaged_model(file: str) -> UserError:
    return UserError(f"{file} is damaged. Copy it again, or restore it with `dvc checkout --force`.")


def not_our_model(file: str) -> UserError:
    return UserError(f"{file} is not a roadsigns model. {WHERE_MODELS_ARE}")
