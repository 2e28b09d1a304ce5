"""How many cores to use, and the one thread pool. Decoders, Numba and ONNX Runtime all release the GIL."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # of its versions 2 and 1
# A waiting thread sleeps after some microseconds. By default it spins for many milliseconds, and beside any
# other work it then takes the core from the very thread that it waits for.
_SHORT_WAITS = {"GOMP_SPINCOUNT": "300", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "16"}


def usable_cores() -> int:
    """Those that this process may run on, within its container's quota."""
    return math.ceil(min(_allowed_cores(), _quota(_CGROUP)))


def share_cores() -> None:
    """Defaults for the libraries' own threads. Each reads them once, as it is imported."""
    limit = str(usable_cores())
    limits = {"OMP_NUM_THREADS": limit, "OPENCV_FOR_THREADS_NUM": limit}
    for name, value in (_SHORT_WAITS | (limits if usable_cores() < _allowed_cores() else {})).items():
        os.environ.setdefault(name, value)


def _allowed_cores() -> int:
    return os.process_cpu_count() or 1


@cache
def _quota(cgroup: Path) -> float:
    for names in _QUOTA_FILES:
        if (cgroup / names[0]).exists():
            time, period = " ".join((cgroup / name).read_text() for name in names).split()
            return int(time) / int(period) if time.isdigit() else math.inf
    return math.inf


def on_all_cores[T, R](work: Callable[[T], R], tasks: Iterable[T], most: int | None = None) -> Iterator[R]:
    """Results in order. It takes `tasks` only as fast as it finishes them.

    `most` bounds the threads, for tasks that need much memory.
    """
    cores = min(usable_cores(), most or usable_cores())
    with ThreadPoolExecutor(cores) as pool:
        yield from pool.map(work, tasks, buffersize=2 * cores)


def at_once[T, R](work: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    """For a task per core that takes milliseconds, which is as long as starting a thread takes."""
    others = _waiting_threads(os.getpid()).map(work, tasks[1:])
    return [work(tasks[0]), *others]


@cache
def _waiting_threads(process: int) -> ThreadPoolExecutor:
    """Per `process`, as a fork inherits no threads."""
    return ThreadPoolExecutor(usable_cores())
