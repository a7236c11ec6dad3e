"""Finding the measures: each suite is a module, and each of its `measure_*` functions a section."""

import importlib
import importlib.util
import inspect
from collections.abc import Callable, Iterable
from typing import NamedTuple

from benchmarks.harness.datasets import Data
from benchmarks.harness.figures import Figure

SUITES = (
    "default",
    "mixture",
    "patents",
    "kmeans",
    "choice",
    "selection",
    "kernel",
    "files",
    "jobs",
    "scale",
    "entries",
)


class Measure(NamedTuple):
    """A function whose docstring is its section's title and, after a blank line, its text."""

    suite: str
    name: str
    function: Callable[[Data], Iterable[Figure]]

    @property
    def key(self) -> str:
        return f"{self.suite}.{self.name}"

    @property
    def title_and_text(self) -> tuple[str, str]:
        title, _, text = (inspect.getdoc(self.function) or self.name).partition("\n\n")
        return title.rstrip("."), text


def measures_of(suite: str) -> list[Measure]:
    """List a suite's measures in the order of its source."""
    if importlib.util.find_spec(f"benchmarks.{suite}") is None:
        return []
    return [
        Measure(suite, name.removeprefix("measure_"), function)
        for name, function in vars(importlib.import_module(f"benchmarks.{suite}")).items()
        if name.startswith("measure_")
    ]
