"""The thread pool, and keeping BLAS from competing with it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import copy_context
from functools import cache, partial
from numbers import Integral
from typing import TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads the BLAS that compiled code calls, so that it is limited too)
from threadpoolctl import ThreadpoolController

from clustersift.engine.progress import quietly
from clustersift.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


def thread_count(n_jobs: int | None) -> int:
    """Turn `n_jobs` into threads: -1 means all usable cores, and -2 all but one.

    None means all too, up to `OMP_NUM_THREADS`, by which joblib also tells its workers their share.
    """
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return min(_usable_cores(), (limit.isdecimal() and int(limit)) or _usable_cores())
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or a whole number other than 0; got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _usable_cores() + 1 + int(n_jobs))


def in_order(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> Iterator[Result]:
    """Yield `function(item)` for each item in order, computed on up to `n_threads` threads.

    Only a few results wait at a time. A call from inside the pool runs inline.
    """
    if n_threads == 1 or len(items) < 2 or getattr(_this_thread, "in_pool", False):
        yield from map(partial(quietly, function), items)
        return
    # Work may queue only where the pool's own size keeps it to `n_threads`.
    most = 2 * n_threads + 1 if n_threads >= _usable_cores() else n_threads
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(_submit(function, item))
            if len(waiting) == most:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def at_once(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Give `function(item)` for a few items, each on a thread of its own.

    The caller works too, which spares it a sleep and a wake-up on passes too short to afford them.
    """
    if len(items) < 2 or getattr(_this_thread, "in_pool", False):
        return [function(item) for item in items]
    others = [_submit(function, item) for item in items[1:]]
    return [function(items[0]), *(future.result() for future in others)]


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, as a `with` block or as a decorator of `fit` and `predict`.

    Our pool already fills the cores, and serial BLAS rounds alike on any number of them.
    """
    _blas.hold()
    try:
        yield
    finally:
        _blas.release()


def serial_openmp() -> AbstractContextManager[object]:
    """Hold scikit-learn to this thread: GNU OpenMP's own threads do not survive a fork."""
    return _libraries("openmp").limit(limits=1)


class _BlasLimit:
    """The limit is process-wide, so the first holder sets it and the last one lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limits = ExitStack()

    def hold(self) -> None:
        with self.lock:
            if self.holders == 0:
                self.limits.callback(_libraries("blas").limit(limits=1).restore_original_limits)
                _give_up_control()
            self.holders += 1

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self.limits.close()
                _give_up_control()


_blas = _BlasLimit()


def _give_up_control() -> None:
    """threadpoolctl ignores other threads until the one that set a limit leaves a `with` block."""
    with _libraries("blas").limit():
        pass


@cache
def _libraries(kind: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=kind)


@cache
def _usable_cores() -> int:
    return joblib.cpu_count()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(
        _usable_cores(), "clustersift", initializer=lambda: setattr(_this_thread, "in_pool", True)
    )


def _submit(function: Callable[[Item], Result], item: Item) -> Future[Result]:
    return _pool().submit(copy_context().run, quietly, function, item)


def _forget_parents_threads() -> None:
    _pool.cache_clear()
    _blas.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_threads)
