"""Where training runs, and in which precision."""

import ctypes
import platform
import warnings

import numpy as np
import torch
from torch import Tensor

from roadsigns.core.params import Precision
from roadsigns.core.progress import say


def _choose_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").add(1).item()  # a card without kernels fails only when one runs
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        say(f"torch {torch.__version__} cannot use this GPU ({reason}). Training on the CPU.")
        return torch.device("cpu")
    return torch.device("cuda")


DEVICE = _choose_device()
_precision: Precision = "auto"


def _has_fast_bfloat16() -> bool:
    """Emulated, it is many times slower than float32."""
    if DEVICE.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    has_instructions = features.get("avx512_bf16") or features.get("amx_bf16")
    return bool(has_instructions) and torch.backends.cpu.get_cpu_capability() == "AVX512"


_HAS_FAST_BFLOAT16 = _has_fast_bfloat16()


def fast_dtype() -> torch.dtype:
    return torch.bfloat16 if _HAS_FAST_BFLOAT16 and _precision == "auto" else torch.float32


def mixed_precision(enabled: bool = True) -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled and fast_dtype() == torch.bfloat16)


def on_device(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)


def prepare(seed: int, precision: Precision = "auto") -> None:
    """Make this process repeatable and fast."""
    global _precision
    _precision = precision
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    # Our other operations repeat as they are. torch's general deterministic mode would slow them down.
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False  # scores must agree with the exported float32 model
    if platform.libc_ver()[0] == "glibc":
        # glibc hands large freed blocks back to the kernel, and each step would fault them in again.
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
