"""Warm wall-clock time in this process, and peak memory in a fresh one."""

import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

from numba.core import event

LONG_SECONDS = 1.0
REPEAT_SECONDS = 0.3
MAX_REPEATS = 15


class Timed(NamedTuple):
    seconds: float
    result: Any


class Race(NamedTuple):
    ours: Timed
    peer: Timed

    @property
    def speedup(self) -> float:
        return self.peer.seconds / self.ours.seconds


class Footprint(NamedTuple):
    seconds: float
    working_bytes: int  # the peak above what the process held once the input was made
    peak_bytes: int  # the whole process
    result: Any


def timed(call: Callable[[], Any]) -> Timed:
    """Time a long call once, and give a short one's median over repeats after a first call.

    A first call that compiles, or loads compiled code, never counts. Import beforehand.
    """
    with event.install_recorder("numba:compiler_lock") as compiling:
        first = _once(call)
    if first.seconds > LONG_SECONDS and not compiling.buffer:
        return first
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS and len(times) < MAX_REPEATS:
        times.append(_once(call).seconds)
    return Timed(median(times), first.result)


def race(ours: Callable[[], Any], peer: Callable[[], Any]) -> Race:
    """Time both sides, one straight after the other."""
    return Race(timed(ours), timed(peer))


def footprint(make_input: Callable[[], Any], work: Callable[[Any], Any]) -> Footprint:
    """Run `work(make_input())` in a fresh process, and measure `work` alone. Needs Linux.

    Both must pickle: module-level functions or partials of them. To leave imports and compiling
    out, let `make_input` run the work on a small input first.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_footprint_here, make_input, work).result()


def _once(call: Callable[[], Any]) -> Timed:
    start = perf_counter()
    result = call()
    return Timed(perf_counter() - start, result)


def _footprint_here(make_input: Callable[[], Any], work: Callable[[Any], Any]) -> Footprint:
    made = make_input()
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before = _resident_bytes("VmRSS")
    seconds, result = _once(lambda: work(made))
    peak = _resident_bytes("VmHWM")
    return Footprint(seconds, peak - before, peak, result)


def _resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
