"""The one thread pool. Decoders, Numba's loops and ONNX Runtime all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[T], R], tasks: Iterable[T], most: int | None = None) -> Iterator[R]:
    """Results in order. Unlike `Executor.map`, it takes `tasks` only as fast as it finishes them.

    `most` bounds the threads, for tasks that need much memory.
    """
    cores = min(usable_cores(), most or usable_cores())
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(cores) as pool:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > 2 * cores:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
