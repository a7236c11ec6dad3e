"""Pieces of notes and error messages."""

from collections.abc import Iterable, Sequence
from typing import Any

_SHOWN = 6
_LONGEST = 60


def joined(words: Sequence[str], most: int = 5) -> str:
    """Write "a, b and c", or "a, b and 7 more" when there are more than `most`."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def listed(items: Iterable[Any]) -> str:
    """Show the first few names, in quotes, or numbers, and count the rest."""
    return joined([quoted(item) if isinstance(item, str) else str(item) for item in items], _SHOWN)


def quoted(text: str) -> str:
    """Quote a user's text, shortened, with control characters made visible."""
    return repr(str(text) if len(text) <= _LONGEST else text[: _LONGEST - 3] + "...")


def counted(count: int, noun: str) -> str:
    """Give "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class CellNote(str):
    """A note that quotes cells. A page, which is made to be passed on, shows only its `gist`."""

    gist: str


def with_cells(gist: str, cells: Iterable[str], after: str = "") -> str:
    """End a note with the cells that it is about."""
    note = CellNote(f"{gist}: {listed(dict.fromkeys(cells))}.{after}")
    note.gist = f"{gist}.{after}"
    return note
