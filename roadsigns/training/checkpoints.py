"""Snapshots of a long training, kept outside DVC's outputs, which a rerun deletes."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from roadsigns.training.device import DEVICE, FAST_DTYPE


class Checkpoints:
    """A snapshot is used only when `settings` and every file under `inputs` are as they were."""

    def __init__(self, folder: Path, settings: str, inputs: Sequence[Path], seconds: float = 20) -> None:
        self.folder = folder
        self.seconds = seconds
        self._settings = settings
        self._inputs = inputs

    def save(self, name: str, tensors: list[Tensor], progress: dict[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        numbered = {str(at): tensor.detach().contiguous().cpu() for at, tensor in enumerate(tensors)}
        partial = self.folder / "partial"
        partial.write_bytes(save(numbered, {"key": self._key, "progress": json.dumps(progress)}))
        partial.replace(self._path(name))

    def load(self, name: str, tensors: list[Tensor]) -> dict[str, Any] | None:
        """Fill `tensors` in place and return the progress, if there is a snapshot of this work."""
        try:
            with safe_open(self._path(name), "pt") as file, torch.no_grad():
                if file.metadata()["key"] != self._key:
                    return None
                for at, tensor in enumerate(tensors):
                    tensor.copy_(file.get_tensor(str(at)))
                return json.loads(file.metadata()["progress"])
        except (FileNotFoundError, SafetensorError):
            return None

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.safetensors"

    @cached_property
    def _key(self) -> str:
        digest = hashlib.sha256(f"{self._settings} {torch.__version__} {DEVICE} {FAST_DTYPE}".encode())
        for root in self._inputs:
            for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
                if path.is_file() and "__pycache__" not in path.parts:
                    with path.open("rb") as file:
                        digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()
