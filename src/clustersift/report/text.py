"""Users' text, made safe to show."""

import re

# Control characters, line separators, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """Spell out, as in `\\x1b`, the characters that a terminal or a browser would obey."""
    return _UNPRINTABLE.sub(_spelt, str(text))


def _spelt(found: re.Match[str]) -> str:
    return " " if found[0] in "\t\n\r" else found[0].encode("unicode_escape").decode()
