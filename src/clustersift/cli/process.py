"""What concerns the whole process: Ctrl-C, garbage collection, and the status after a fault."""

import atexit
import errno
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

FAULT = 2
CLOSED_PIPE = 141  # as a shell reports a program that SIGPIPE ended

_STOP_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """Let Ctrl-C end the process on the spot.

    Python's own handler waits for compiled code to return, and Numba's compiler can swallow it.
    """
    with _handling_stops(signal.SIG_DFL):
        yield


@contextmanager
def stopping_tidily() -> Iterator[None]:
    """Let Ctrl-C unwind first, so that a file being written is removed."""
    received: list[int] = []

    def unwind(number: int, frame: Any) -> None:
        if not received:  # a second press must not interrupt the tidying
            received.append(number)
            raise KeyboardInterrupt

    try:
        with _handling_stops(unwind):
            yield
    finally:
        if received:
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])


@contextmanager
def sparing_collections() -> Iterator[None]:
    """Look for garbage less often. Importing the libraries makes many objects, and no garbage."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # spares the last collections, at exit
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def _handling_stops(handler: Any) -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    # A shell starts background jobs with SIGINT ignored, and means it.
    before = {
        number: signal.signal(number, handler)
        for number in _STOP_SIGNALS
        if in_main_thread and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield
    finally:
        for number, old_handler in before.items():
            signal.signal(number, old_handler)


def status_after(error: Exception) -> int:
    """Say what went wrong, on standard error, and give the exit status."""
    if isinstance(error, OSError) and error.errno in (errno.EPIPE, errno.ENOSPC):
        _abandon_standard_output()
    if isinstance(error, BrokenPipeError):
        return CLOSED_PIPE
    from clustersift.report.text import printable

    with suppress(OSError):
        print(f"Error: {printable(_message(error))}", file=sys.stderr, flush=True)
    return FAULT


def _message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return (
            "There is not enough memory for this table. Leave columns out with --ignore, or save "
            "it as Parquet and add --lazy."
        )
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        advice = " Free some space, or write to another disk." * (error.errno == errno.ENOSPC)
        return f"{place}{error.strerror.rstrip('.')}.{advice}"
    return str(error)


def _abandon_standard_output() -> None:
    """Keep Python from failing again when it flushes at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
