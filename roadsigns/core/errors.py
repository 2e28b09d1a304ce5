"""Faults that the user can mend, and how they reach the terminal."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Bad input. The message names the file or parameter, and the remedy."""


@contextmanager
def reported(exit_code: int = 1) -> Iterator[None]:
    """End the process with one message, not a traceback, when the fault is not in our code."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (UserError, OSError) as error:
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG)
        remedy = ". The disk is full: free some space and run the command again." if full else ""
        print(f"Error: {error}{remedy}", file=sys.stderr)
        sys.exit(exit_code)
    except KeyboardInterrupt:
        print("Interrupted. Run the command again to go on.", file=sys.stderr)
        sys.exit(130)
