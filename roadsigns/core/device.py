"""Where training runs, and in which precision."""

import ctypes
import os
import platform

import numpy as np
import torch
from torch import Tensor

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _has_fast_bfloat16() -> bool:
    if DEVICE.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


# Emulated bfloat16 is many times slower than float32.
FAST_DTYPE = torch.bfloat16 if _has_fast_bfloat16() else torch.float32


def mixed_precision(enabled: bool = True) -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled and torch.bfloat16 == FAST_DTYPE)


def on_device(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)


def prepare(seed: int) -> None:
    """Make this process repeatable and fast."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    if DEVICE.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.backends.cudnn.allow_tf32 = False  # scores must agree with the exported float32 model
    if platform.libc_ver()[0] == "glibc":
        # glibc hands large freed blocks back to the kernel, and each step would fault them in again.
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
