"""Faults in what the user gave, and how a message names the option that mends them."""

from collections.abc import Callable
from contextvars import ContextVar


class InputError(ValueError):
    """A fault in the user's data or options. Any other ValueError is a fault of ours."""


class EdgeWarning(UserWarning):
    """`n_clusters="auto"` may have been held back by `max_clusters`."""


def _as_keyword(name: str, value: object) -> str:
    return f"{name}={'...' if value is None else repr(value)}"


# The command line puts its own speller here, which gives flags.
option_speller: ContextVar[Callable[[str, object], str]] = ContextVar(
    "speller", default=_as_keyword
)


def option(name: str, value: object = None) -> str:
    """Spell a job function's option, with a value if given, as the caller would type it."""
    return option_speller.get()(name, value)


def missing_extra(what: str, extra: str) -> InputError:
    """Give the error for a feature whose optional libraries are not installed."""
    return InputError(
        f'{what} needs the {extra} extra. In clustersift\'s folder, run: pip install ".[{extra}]"'
    )
