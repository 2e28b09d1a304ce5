"""Faults that the user can mend, and how they reach the terminal."""

import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

_INTERRUPTED = "Interrupted. Run the command again to go on."
_INTERRUPTED_CODE = 130


class UserError(Exception):
    """Bad input. The message names the file or parameter, and the remedy."""


def require_training_extra() -> None:
    if not (find_spec("dvc") and find_spec("torch")):
        raise UserError(
            "This needs the training libraries. In roadsigns' folder, run `pip install '.[train]'`."
        )


def exit_at_once_on_interrupt() -> None:
    """For a program's start: there is nothing to clean up yet, and imports garble `KeyboardInterrupt`."""
    signal.signal(signal.SIGINT, _exit_at_once)


def _exit_at_once(*_: object) -> None:
    print(_INTERRUPTED, file=sys.stderr, flush=True)
    os._exit(_INTERRUPTED_CODE)


@contextmanager
def reported(exit_code: int = 1) -> Iterator[None]:
    """End the process with one message, not a traceback, when the fault is not in our code."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException as error:
        if interrupted:  # a library may have wrapped it in an error of its own
            print(_INTERRUPTED, file=sys.stderr)
            sys.exit(_INTERRUPTED_CODE)
        if isinstance(error, BrokenPipeError) or not isinstance(error, UserError | OSError):
            raise
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG)
        remedy = ". The disk is full: free some space and run the command again." if full else ""
        print(f"Error: {error}{remedy}", file=sys.stderr)
        sys.exit(exit_code)
    finally:
        signal.signal(signal.SIGINT, before)
