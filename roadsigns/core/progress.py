"""Messages and progress, on standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator

SECONDS_BETWEEN_LINES = 5


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track[T](items: Iterable[T], title: str, total: int, note: Callable[[], str] = str) -> Iterator[T]:
    """Yield `items` under a bar on a terminal; elsewhere print a line every few seconds."""
    return (_under_bar if sys.stderr.isatty() else _with_lines)(items, title, total, note)


def _with_lines[T](items: Iterable[T], title: str, total: int, note: Callable[[], str]) -> Iterator[T]:
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last > SECONDS_BETWEEN_LINES:
            say(f"{title}: {done:,}/{total:,} {note()}".rstrip())
            last = time.monotonic()


def _under_bar[T](items: Iterable[T], title: str, total: int, note: Callable[[], str]) -> Iterator[T]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(title), total=total)
        for item in items:
            yield item
            bar.update(task, advance=1, description=escape(f"{title} {note()}"))
