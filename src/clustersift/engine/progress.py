"""Long loops say how far they are. Nothing is shown unless a caller listens."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Listener = Callable[[str, int, int], None]  # what is being done, steps done, steps in all

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send this thread's progress to `listener`; None silences inner work."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def tracked(description: str, items: Iterable[Item], total: int) -> Iterator[Item]:
    """Yield the items, and report each as a step."""
    listener = _listener.get()
    for done, item in enumerate(items):
        if listener is not None:
            listener(description, done, total)
        yield item


def quietly(function: Callable[[Item], Result], item: Item) -> Result:
    """Run one of many steps, whose own progress would only flicker."""
    with listening(None):
        return function(item)
