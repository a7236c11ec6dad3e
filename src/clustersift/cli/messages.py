"""Notes and progress, on standard error."""

import sys
import time
import warnings
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import Any, Self

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from clustersift.engine.compiling import has_cache
from clustersift.engine.progress import listening
from clustersift.report.text import printable

QUIET_SECONDS = 0.5  # work that ends sooner shows no bar
LOG_SECONDS = 10.0  # between lines of progress where there is no terminal


class Narrator(event.Listener):
    """While it is entered, shows progress, compilation and warnings. Each note is said once."""

    def __init__(self) -> None:
        self._progress = _Bar() if sys.stderr.isatty() else _Log()
        self._said: set[str] = set()
        self._has_compiled = False
        self._contexts = ExitStack()

    def __enter__(self) -> Self:
        if isinstance(self._progress, _Bar):
            self._contexts.enter_context(self._progress)
        self._contexts.enter_context(listening(self._progress.show))
        self._contexts.enter_context(event.install_listener("numba:compile", self))
        self._contexts.enter_context(warnings.catch_warnings())
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_: self.note([str(message)])
        return self

    def __exit__(self, *error: Any) -> None:
        self._contexts.close()

    def step(self, description: str) -> None:
        """Name work whose length is unknown."""
        self._progress.show(description, 0, 1)

    def note(self, sentences: Iterable[str]) -> None:
        """Print each sentence as a note."""
        for sentence in sentences:
            if sentence not in self._said:
                self._said.add(sentence)
                self.say(f"Note: {sentence}")

    def say(self, line: str) -> None:
        """Print a line."""
        _tell(line)

    def on_start(self, event: event.Event) -> None:
        """Numba calls this only for a function that is not in its cache."""
        if not self._has_compiled:
            later = " Later runs skip this step." * has_cache(event.data["dispatcher"])
            self.say(f"Note: Compiling for this machine.{later}")
        self._has_compiled = True

    def on_end(self, event: event.Event) -> None:
        """Numba requires this."""


def _tell(line: str) -> None:
    with suppress(OSError):  # the work goes on, even if nobody listens
        print(printable(line), file=sys.stderr, flush=True)


class _Bar(Progress):
    """One line that shows the step at hand, and is wiped at the end."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        super().__init__(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            console=Console(file=sys.stderr, soft_wrap=True),
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,
        )
        self.step = self.add_task("Working", total=None)

    def start(self) -> None:
        super().start()
        self.console.show_cursor(True)  # Ctrl-C leaves no chance to bring it back

    def show(self, description: str, done: int, total: int) -> None:
        self.update(self.step, description=printable(description), completed=done)
        self.tasks[0].total = total if total > 1 else None  # None makes the bar pulse

    def get_renderables(self) -> Iterable[Any]:
        if time.monotonic() - self.began > QUIET_SECONDS:
            yield from super().get_renderables()


class _Log:
    """A plain line now and then."""

    def __init__(self) -> None:
        self.last = time.monotonic()

    def show(self, description: str, done: int, total: int) -> None:
        if time.monotonic() - self.last > LOG_SECONDS:
            self.last = time.monotonic()
            share = f": {done / total:.0%}" if total > 1 else "..."
            _tell(description + share)
