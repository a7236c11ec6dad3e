"""Where the table starts: titles above it, and the rows that name its columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from clustersift.errors import InputError, option
from clustersift.tables.names import loose, tidy
from clustersift.tables.options import ReadOptions
from clustersift.tables.text import MISSING_AMOUNT
from clustersift.tables.wording import counted, listed

HEAD_ROWS = 200
_JUDGED_COLUMNS = 200

Row = Sequence[str]

# How wordy a cell is. A header cell is wordier than the cells below it.
_GAP, _NUMBER, _DIGITS_FIRST, _WORDS = range(4)
_IS_NUMBER = re.compile(r"\W{0,3}\d[\d.,' \xa0\u202f]*([eE][-+]?\d+)?\W{0,2}|[-+]?inf")
_STARTS_WITH_DIGITS = re.compile(r"\W{0,3}\d")
FILLER = r"[\s,;|]*"
RULE = r"[-=_*+~:|\s]*[-=_*~]{3}[-=_*+~:|\s]*|```\w*"
_IS_UNIT = re.compile(r"|-|[%\u00b0$\u20ac\u00a3]\w?|[(\[]\D.*[)\]]")
_IS_FILLER, _IS_RULE = re.compile(FILLER), re.compile(RULE)


class Layout(NamedTuple):
    """The header's cells (None without one), the first data row, and what was passed over."""

    header: list[str] | None
    start: int
    notes: list[str]
    header_rows: Sequence[Row] = ()


def find_layout(head: Sequence[Row], options: ReadOptions, known: Sequence[str] = ()) -> Layout:
    """Find the header among a file's first rows. `known` are names that a saved model expects."""
    numbers = [
        i for i, row in enumerate(head) if i >= (options.skip_rows or 0) and _has_content(row)
    ]
    if not numbers:
        raise InputError("There is no table: " + _why_empty(options))
    head = [_uncommented(row, head[numbers[-1]]) for row in head]
    rows = [head[i][:_JUDGED_COLUMNS] for i in numbers]
    kinds = _column_kinds(rows)
    first = 0 if options.skip_rows is not None else _count_titles(rows, kinds)
    n_header = options.header_rows
    if n_header is None:
        n_header = _count_header_rows(rows[first:], kinds, known, head[numbers[first]])
        for i in range(first + n_header - 1, first, -1) if options.skip_rows is None else ():
            # Export details are as wide as a table of two columns, but a gap sets them off.
            if numbers[i] > numbers[i - 1] + 1 and _n_filled(rows[i - 1]) == 2:
                first, n_header = i, first + n_header - i
                break
    notes = []
    if first:
        titles = [tidy(" ".join(row)) for row in rows[:first]]
        notes.append(
            f"Skipped {counted(first, 'row')} above the table: {listed(titles)}. "
            f"{option('skip_rows')} changes that."
        )
    if n_header == 0:
        if options.header_rows is None:
            notes.append(
                f"Found no header, so columns are numbered from 0. "
                f"{option('header_rows', 1)} takes one."
            )
        return Layout(None, numbers[first], notes)
    at = numbers[first : first + n_header]
    if len(at) > 1:
        notes.append(f"Took {len(at)} rows as the header. {option('header_rows')} changes that.")
    names = _names([head[i] for i in at])
    if first and numbers[first - 1] == at[0] - 1:
        names = _under_groups(names, head[at[0] - 1])
    return Layout(names, at[-1] + 1, notes, [head[i] for i in at])


def _uncommented(row: Row, data: Row) -> Row:
    """Join the # of "# x y", which NumPy puts above space-separated data, to the first name."""
    if len(row) == len(data) + 1 > 1 and row[0] == "#":
        return [f"# {row[1]}", *row[2:]]
    return row


def _why_empty(options: ReadOptions) -> str:
    if options.skip_rows:
        return f"{option('skip_rows', options.skip_rows)} leaves nothing."
    return f"the first {HEAD_ROWS} rows are empty. If it starts lower, give {option('skip_rows')}."


def _has_content(row: Row) -> bool:
    return any(not _IS_FILLER.fullmatch(cell) and not _IS_RULE.fullmatch(cell) for cell in row)


def _kind(cell: str) -> int:
    cell = cell.strip().lower()
    if cell in MISSING_AMOUNT or _IS_FILLER.fullmatch(cell):
        return _GAP
    if _IS_NUMBER.fullmatch(cell):
        return _NUMBER
    return _DIGITS_FIRST if _STARTS_WITH_DIGITS.match(cell) else _WORDS


def _column_kinds(rows: Sequence[Row]) -> list[int]:
    """Give the commonest kind of cell in each column, in the rows that are surely data."""
    widest = sorted(map(_n_filled, rows))[-2:][0]
    full = [row for row in rows if 2 * _n_filled(row) > widest] or rows
    body = full[len(full) // 2 :][-40:]
    usual_length = sorted(map(len, body))[len(body) // 2]
    body = [row for row in body if len(row) <= usual_length]
    counts: list[Counter[int]] = [Counter() for _ in range(max(map(len, body)))]
    for row in body:
        for count, cell in zip(counts, row, strict=False):
            count[_kind(cell)] += 1
    return [max({*c} - {_GAP} or {_GAP}, key=lambda k: (c[k], -k)) for c in counts]


def _filled(row: Row) -> list[int]:
    return [j for j, cell in enumerate(row) if not _IS_FILLER.fullmatch(cell)]


def _n_filled(row: Row) -> int:
    return len(_filled(row))


def _wordiness(row: Row, kinds: Sequence[int]) -> float | None:
    """Give the share of a row's cells over number columns that are words, if it has such cells."""
    pairs = [(_kind(cell), kind) for cell, kind in zip(row, kinds, strict=False)]
    wordier = [own > kind for own, kind in pairs if own != _GAP and _GAP < kind < _WORDS]
    return sum(wordier) / len(wordier) if wordier else None


def _count_titles(rows: Sequence[Row], kinds: Sequence[int]) -> int:
    """Count the rows above the header or, without one, above the data."""
    used = [j for j, kind in enumerate(kinds) if kind != _GAP] or [0]
    for i, row in enumerate(rows[:-1]):
        if not _is_title(row, rows[i + 1 : i + 30], kinds, used):
            return i
    return len(rows) - 1 if len(used) > 1 else 0


def _is_title(row: Row, below: Sequence[Row], kinds: Sequence[int], used: Sequence[int]) -> bool:
    filled = _filled(row)
    if len(filled) == 1 and len(used) > 1 and filled[0] <= used[0]:
        return _kind(row[filled[0]]) != _NUMBER or _header_follows(row, below, kinds)
    if row[0].startswith(("#", "!")):  # a comment, unless it is the last line above the data
        after = below[0]
        if (after[0].startswith(row[0][0]) and row[0] != "#") or (
            _wordiness(after, kinds) or 0
        ) > 0.5:
            return True
        if len(row) != len(after):
            return True
    # Space-separated titles can have as many words as the table has columns, or more.
    odd_length = len(row) != len(kinds) == len(below[0])
    if odd_length and _wordiness(below[0], kinds) == 1 and _n_filled(below[0]) >= len(used) - 1:
        return True
    return _header_follows(row, below, kinds)


def _header_follows(row: Row, below: Sequence[Row], kinds: Sequence[int]) -> bool:
    """Tell whether a fuller row of words comes before any row of data."""
    n_filled = _n_filled(row)
    n_used = sum(kind != _GAP for kind in kinds)
    for lower in below if n_filled < n_used else ():
        wordiness = _wordiness(lower, kinds)
        if _n_filled(lower) > n_filled and 2 * _n_filled(lower) > n_used:
            if wordiness is None:
                return 2 * n_filled <= n_used
            return wordiness > 0.5 or _is_axis(lower, below)
        if n_filled >= n_used - 1 and _n_filled(lower) >= n_used - 1 > 2:
            return False
    return False


def _count_header_rows(
    rows: Sequence[Row], kinds: Sequence[int], known: Sequence[str], whole_first: Row
) -> int:
    if not _is_header(rows, kinds, known, whole_first):
        return 0
    n_numeric = sum(_GAP < kind < _WORDS for kind in kinds)
    count = 1
    for row in rows[1:-1]:
        over_numbers = sum(_kind(c) > kind > _GAP for c, kind in zip(row, kinds, strict=False))
        # One word among numbers is a stray cell, but [kg] and a row of dashes are units.
        wordy = _wordiness(row, kinds) == 1 and over_numbers >= min(2, n_numeric + 1)
        if not wordy and not all(_IS_UNIT.fullmatch(cell.strip()) for cell in row):
            break
        count += 1
    return count


def _is_header(rows: Sequence[Row], kinds: Sequence[int], known: Sequence[str], whole: Row) -> bool:
    first, below = rows[0], rows[1:]
    if known and not all(name.isdigit() for name in known):
        return True
    if len(known) > 2 and [cell.strip() for cell in whole if cell.strip() in known] == [*known]:
        return True
    if known and not {*known} <= {loose(cell) for cell in whole}:
        return (_wordiness(first, kinds) or 0) >= 0.5
    if not below:
        return all(_kind(cell) != _NUMBER for cell in first)
    wordiness = _wordiness(first, kinds)
    if (wordiness or 0) >= 0.5 or _is_axis(first, below):
        return True
    others = [row for row in below if row != first]
    recur = [
        any(row[j : j + 1] == [cell] for row in others)
        for j, (cell, kind) in enumerate(zip(first, kinds, strict=False))
        if kind == _WORDS and _kind(cell) != _GAP
    ]
    if wordiness is None:
        return 2 * sum(recur) <= len(recur)
    if wordiness > 0:  # a name among numbers such as years, or else a stray word in a data row
        return not any(recur) and all(_is_whole(c) for c in first if _kind(c) == _NUMBER)
    corner_is_blank = not first[0].strip() and all(row[0].strip() for row in below)
    return len(below[0]) == len(first) + 1 == len(below[-1]) or (corner_is_blank and len(below) > 4)


def _is_whole(cell: str) -> bool:
    return cell.strip().removeprefix("-").isdigit()


def _is_axis(row: Row, below: Sequence[Row]) -> bool:
    """Tell numbers that name columns, such as years or wavelengths, by their order."""
    values = _ordered_numbers(row)
    if values is None:
        return False
    years = all(1800 <= value <= 2200 and value % 1 == 0 for value in values)
    counting = values == list(range(int(values[0]), int(values[0]) + len(values))) and values[0] < 2
    others = [other for other in below[:20] if other is not row]
    if years:
        return not any(1800 <= x <= 2200 for o in others[:3] for x in _ordered_numbers(o) or [])
    fractions = [not _is_whole(cell) for o in others for cell in o if _kind(cell) == _NUMBER]
    if (
        len(values) > 2
        and all(map(float.is_integer, values))
        and sum(fractions) > 0.8 * len(fractions)
    ):
        return True
    in_order = sum(_ordered_numbers(other) is not None for other in others)
    return len(values) >= (
        3 if counting and values[0] == 0 and len(others) > 9 else 7
    ) and 2 * in_order < len(others)


def _ordered_numbers(row: Row) -> list[float] | None:
    try:
        values = [float(cell.replace(",", ".")) for cell in row if _kind(cell) == _NUMBER]
    except ValueError:
        return None
    ordered = sorted(set(values))
    return (
        values
        if len(values) > 1 and values in (ordered, ordered[::-1]) and ordered[-1] < 1e9
        else None
    )


def _names(rows: Sequence[Row]) -> list[str]:
    """Take names from the top header row, and from lower ones where it is blank or repeats."""
    width = max(map(len, rows))
    grid = [["" if _IS_FILLER.fullmatch(cell) else tidy(cell) for cell in row] for row in rows]
    grid = [row + [""] * (width - len(row)) for row in grid]
    names = grid[0]
    if all(re.fullmatch("'.*'", name) for name in names):  # no cell below shows these quotes
        names = [name[1:-1] for name in names]
    if names[0].startswith("# ") and names[0][2:].isidentifier():
        names[0] = names[0][2:]
    for lower in grid[1:]:
        uses = Counter(names)
        names = [
            tidy(f"{name} {below}") if not name or uses[name] > 1 else name
            for name, below in zip(names, lower, strict=True)
        ]
    return names


def _under_groups(names: list[str], above: Row) -> list[str]:
    """Tell repeated names apart by the merged cells above them."""
    if _n_filled(above) < 2:
        return names
    uses = Counter(names)
    cells: list[str] = [*above, *[""] * len(names)]
    groups: Iterator[str] = accumulate(cells, lambda last, cell: cell.strip() or last)
    pairs = zip(groups, names, strict=False)
    return [tidy(f"{group} {name}") if name and uses[name] > 1 else name for group, name in pairs]
