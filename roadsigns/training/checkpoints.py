"""Snapshots of a long training, kept outside DVC's outputs, which a rerun deletes."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from roadsigns.core.device import DEVICE, fast_dtype

_DIGEST_BYTES = 32


class Checkpoints:
    """A snapshot is used only when it is whole, and every file under `inputs` is as it was.

    One digest at the start of the file covers both its contents and those inputs.
    """

    def __init__(self, folder: Path, inputs: Sequence[Path], seconds: float = 20) -> None:
        self.folder = folder
        self.seconds = seconds
        self._inputs = inputs

    def save(self, name: str, tensors: list[Tensor], progress: dict[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        numbered = {str(at): tensor.detach().contiguous().cpu() for at, tensor in enumerate(tensors)}
        numbered["progress"] = torch.frombuffer(bytearray(json.dumps(progress).encode()), dtype=torch.uint8)
        content, partial = safetensors.torch.save(numbered), self.folder / "partial"
        partial.write_bytes(self._digest(content) + content)
        partial.replace(self._path(name))

    def load(self, name: str, tensors: list[Tensor]) -> dict[str, Any] | None:
        """Fill `tensors` in place and return the progress, if there is a snapshot of this work."""
        if not self._path(name).exists():
            return None
        with self._path(name).open("rb") as file:
            digest, content = file.read(_DIGEST_BYTES), file.read()
        if digest != self._digest(content):
            return None
        saved = safetensors.torch.load(content)
        with torch.no_grad():
            for at, tensor in enumerate(tensors):
                tensor.copy_(saved[str(at)])
        return json.loads(saved["progress"].numpy().tobytes())

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.checkpoint"

    def _digest(self, content: bytes) -> bytes:
        return hashlib.sha256(self._key + content).digest()

    @cached_property
    def _key(self) -> bytes:
        digest = hashlib.sha256(f"{torch.__version__} {DEVICE} {fast_dtype()}".encode())
        for root in self._inputs:
            for path in sorted(root.iterdir()) if root.is_dir() else [root]:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.digest()
