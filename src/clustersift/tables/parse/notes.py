"""What the user is told about how cells were read."""

from collections.abc import Mapping, Sequence

import pyarrow.compute as pc

from clustersift.errors import option
from clustersift.tables.columns import NUMBER, Scale, Spelling
from clustersift.tables.parse.numbers import STEP_LABEL
from clustersift.tables.parse.spellings import SURVEYED_CELLS, Draft
from clustersift.tables.parse.values import kind_of
from clustersift.tables.text import as_text, matching, spread
from clustersift.tables.wording import counted, listed, quoted, with_cells

_MOST_COLUMNS = 10


def spelling_notes(drafts: Sequence[Draft]) -> list[str]:
    """Name each way of reading that is not the plain one. The drafts still hold their text."""
    written = [draft for draft in drafts if kind_of(draft.cells) == "O"]
    amounts = [d for d in written if d.spelling.kind == NUMBER and not d.spelling.scale]
    worded = [
        d for d in amounts if d.spelling.shorthand and _holds(d, r"^\s*[<>≤≥~b]|\d.*[a-z+*†‡\]]")
    ]
    ways = {
        "Read a comma as the decimal mark in {}.": [
            d.name for d in amounts if d.spelling.decimal == "," and not d.spelling.ticked
        ],
        "Left out the words after the ratings in {}.": [
            d.name for d in worded if _holds(d, rf"\d{STEP_LABEL}$")
        ],
        "Read the numbers in {} without their sign or unit.": [
            d.name for d in amounts if d.spelling.unit
        ],
        "Read percentages as fractions in {}, whose other cells are such.": [
            d.name for d in amounts if d.spelling.fractions
        ],
        "Read bounds such as <5 or 100+ as their number, and <LOD as 0, in {}.": [
            d.name for d in worded if _holds(d, r"^\s*([<>≤≥~]|bdl)|\d\w?\+\s*$")
        ],
        "Multiplied out thousands and millions, and left out flags, after the numbers in {}.": [
            d.name
            for d in worded
            if not d.spelling.unit[-1:].isalpha()
            and _holds(d, r"\d( ?[kmb]n?| \(?[a-z]+|[*†‡]| ?\[\w+)\W*$")
        ],
        "Read the dates in {} with the day first.": [
            d.name for d in written if d.spelling.day_first and (d.shows_day_first or d.doubtful)
        ],
        f"Kept NA as a value in {{}}; {option('missing', 'NA')} makes it a gap.": [
            d.name
            for d in written
            if d.spelling.real_words and pc.any(pc.equal(d.cells, "NA")).as_py()
        ],
    }
    return [way.format(listed(names)) for way, names in ways.items() if names]


def _holds(draft: Draft, pattern: str) -> bool:
    return bool(matching(spread(as_text(draft.cells), SURVEYED_CELLS), pattern).any())


def stray_notes(drafts: Sequence[Draft]) -> list[str]:
    """Quote the cells that could not be read."""
    spoilt = [draft for draft in drafts if draft.strays]
    notes = [
        with_cells(
            f"In column {quoted(draft.name)}, {counted(len(draft.strays), 'cell')} held no "
            f"{_wanted(draft.spelling)} and counted as missing",
            draft.strays,
        )
        for draft in spoilt[:_MOST_COLUMNS]
    ]
    if rest := spoilt[_MOST_COLUMNS:]:
        notes.append(f"So did cells in {listed(draft.name for draft in rest)}.")
    return notes


def _wanted(spelling: Spelling) -> str:
    return f"{spelling.kind} in {spelling.unit}" if spelling.unit else spelling.kind


def merge_notes(gone: Mapping[str, list[str]]) -> list[str]:
    """Quote the spellings that were merged with a commoner one."""
    names = [name for name, cells in gone.items() if cells]
    cells = (cell for name in names for cell in gone[name])
    gist = f"In {listed(names)}, merged values with a commoner spelling of them"
    return [with_cells(gist, cells)] if names else []


def answer_notes(drafts: Sequence[Draft]) -> list[str]:
    """Name the scales and the tick boxes."""
    users: dict[Scale, list[str]] = {}
    for draft in drafts:
        if draft.spelling.scale:
            users.setdefault(draft.spelling.scale, []).append(draft.name)
    notes = [
        f"Read {listed(names)} as a scale from 1 to {len(scale)}, with {quoted(scale[1][0])} as 2. "
        f"{option('roles', {'NAME': 'category'})} drops the order."
        for scale, names in users.items()
    ]
    if boxes := [draft.name for draft in drafts if draft.spelling.ticked]:
        notes.append(f"Read {listed(boxes)} as tick boxes, where a blank means no.")
    return notes
