"""Column names: making them distinct, and finding them again."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from clustersift.errors import InputError
from clustersift.tables.wording import listed, quoted

UNNAMED = "Unnamed: "


def tidy(text: str) -> str:
    """Give text without padding, line breaks or differences that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())


def loose(text: str) -> str:
    """Give what two spellings of one name have in common."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def distinct_names(header: Iterable[Any]) -> list[str]:
    """Name blank and repeated columns as pandas would: "Unnamed: 0", and "a", "a.1"."""
    names = [str(name) or f"{UNNAMED}{j}" for j, name in enumerate(header)]
    taken = set(names)
    repeats: dict[str, int] = {}
    for j, name in enumerate(names):
        if name not in repeats:
            repeats[name] = 0
            continue
        while names[j] in taken:
            repeats[name] += 1
            names[j] = f"{name}.{repeats[name]}"
        taken.add(names[j])
    return names


def matches(wanted: Sequence[Any], names: Sequence[str]) -> list[int | None]:
    """Find each wanted name as it is, or else as the only one that differs in case or spacing."""
    exact = {name: j for j, name in enumerate(names)}
    found = [exact.get(str(name)) for name in wanted]
    if None not in found:
        return found
    near: dict[str, int | None] = {}
    for j in set(range(len(names))) - set(found):
        key = loose(names[j])
        near[key] = None if key in near else j
    return [
        near.pop(loose(str(name)), None) if j is None else j
        for name, j in zip(wanted, found, strict=True)
    ]


def positions(wanted: Sequence[Any], names: Sequence[str]) -> list[int]:
    """Find each wanted name, or say which are missing."""
    found = matches(wanted, names)
    absent = [str(name) for name, j in zip(wanted, found, strict=True) if j is None]
    if len(absent) == 1:
        others = [name for j, name in enumerate(names) if j not in found]
        near = difflib.get_close_matches(absent[0], others, n=1)
        hint = f"Did you mean {quoted(near[0])}?" if near else f"It has {listed(names)}."
        raise InputError(f"The table has no column {quoted(absent[0])}. {hint}")
    if absent:
        raise InputError(f"The table lacks the columns {listed(absent)}. It has {listed(names)}.")
    return [j for j in found if j is not None]


def as_names(wanted: Iterable[str] | str | None) -> tuple[str, ...]:
    """Take one name, any collection of them, or none."""
    if wanted is None:
        return ()
    return (wanted,) if isinstance(wanted, str) else tuple(map(str, wanted))


def picked(wanted: Sequence[str], names: Sequence[str]) -> dict[str, bool]:
    """Find columns by names or patterns, and tell of each whether it was named in full.

    In a pattern, * stands for any text and ? for one character. A column's own name is no pattern.
    """
    found: dict[str, bool] = {}
    exact = set(names)
    for text in as_names(wanted):
        if text in exact:
            found[text] = True
        elif not is_pattern(text) or matches([text], names) != [None]:
            found[names[positions([text], names)[0]]] = True
        elif matched := like(text, names):
            found = found | {name: False for name in matched if name not in found}
        else:
            raise InputError(f"No column matches {quoted(text)}. The table has {listed(names)}.")
    return found


def is_pattern(text: str) -> bool:
    """Tell whether a text has a wildcard."""
    return "*" in text or "?" in text


def like(pattern: str, names: Sequence[str]) -> list[str]:
    """Give the names that match a pattern in its own case or, failing that, in any."""
    spelt = re.escape(re.sub(r"\*+", "*", pattern)).replace(r"\*", ".*").replace(r"\?", ".")
    for flags in (re.DOTALL, re.DOTALL | re.IGNORECASE):
        if found := list(filter(re.compile(spelt, flags).fullmatch, names)):
            return found
    return []
