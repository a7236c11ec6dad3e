"""Pieces of notes and error messages."""

from collections.abc import Iterable
from typing import Any

_SHOWN = 5
_LONGEST = 60


def listed(items: Iterable[Any]) -> str:
    """Show the first few names or numbers, and count the rest."""
    items = list(items)
    shown = [quoted(item) if isinstance(item, str) else str(item) for item in items[:_SHOWN]]
    shown += [f"{len(items) - _SHOWN:,} more"] * (len(items) > _SHOWN)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(text: str) -> str:
    """Quote a user's text, shortened, with control characters made visible."""
    return repr(str(text) if len(text) <= _LONGEST else text[: _LONGEST - 3] + "...")


def counted(count: int, noun: str) -> str:
    """Give "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def missing_extra(what: str, extra: str) -> ValueError:
    """Give the error for a feature whose optional libraries are not installed."""
    return ValueError(
        f'{what} needs the {extra} extra. In clustersift\'s folder, run: pip install ".[{extra}]"'
    )
