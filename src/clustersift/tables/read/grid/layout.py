"""Where the table starts: titles above it, and the rows that name its columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from clustersift.errors import InputError, option
from clustersift.tables.names import loose, tidy
from clustersift.tables.options import ReadOptions
from clustersift.tables.read.grid.cells import (
    GAP,
    NUMBER,
    WORDS,
    Row,
    cell_kind,
    column_kinds,
    filled_places,
    has_content,
    has_hashed_rows,
    n_filled,
    word_share,
)
from clustersift.tables.read.grid.headings import header_names, under_groups
from clustersift.tables.wording import counted, with_cells

HEAD_ROWS = 200
_JUDGED_COLUMNS = 200

_IS_UNIT = re.compile(r"|-|[%\u00b0$\u20ac\u00a3]\w?|[(\[]\D.*[)\]]")


class Layout(NamedTuple):
    """The header's cells (None without one), the first data row, and what was passed over."""

    header: list[str] | None
    start: int
    notes: list[str]
    header_rows: Sequence[Row] = ()


def find_layout(head: Sequence[Row], options: ReadOptions, known: Sequence[str] = ()) -> Layout:
    """Find the header among a file's first rows. `known` are names that a saved model expects."""
    numbers = [
        i for i, row in enumerate(head) if i >= (options.skip_rows or 0) and has_content(row)
    ]
    if not numbers:
        raise InputError("There is no table: " + _why_empty(options))
    head = [_uncommented(row, head[numbers[-1]]) for row in head]
    rows = [head[i][:_JUDGED_COLUMNS] for i in numbers]
    kinds = column_kinds(rows)
    first = 0 if options.skip_rows is not None else _count_titles(rows, kinds)
    if first and options.skip_rows is None and _continues(rows[first - 1 :], kinds):
        first -= 1
    n_header = options.header_rows
    if n_header and first:  # what looked like a title may be the upper row of the header
        end = first + _count_header_rows(rows[first:], kinds, known, head[numbers[first]])
        first = min(first, max(end - n_header, 0)) if end > first else first
    if n_header is None:
        n_header = _count_header_rows(rows[first:], kinds, known, head[numbers[first]])
        for i in range(first + n_header - 1, first, -1) if options.skip_rows is None else ():
            # Export details are as wide as a table of two columns, but a gap sets them off.
            if numbers[i] > numbers[i - 1] + 1 and n_filled(rows[i - 1]) == 2:
                first, n_header = i, first + n_header - i
                break
    notes = []
    if first:
        titles = [tidy(" ".join(row)) for row in rows[:first]]
        way_out = f" {option('skip_rows')} changes that."
        notes.append(
            with_cells(f"Skipped {counted(first, 'row')} above the table", titles, way_out)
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
    names = plain = header_names([head[i] for i in at])
    if first and numbers[first - 1] == at[0] - 1:
        names = under_groups(names, head[at[0] - 1])
    below = head[at[-1] + 1] if at[-1] < numbers[-1] else []
    if (
        options.header_rows is None
        and (len(at) > 1 or names != plain)
        and _names_index(below, names)
    ):
        names, at = header_names([names, below]), [*at, at[-1] + 1]
    return Layout(names, at[-1] + 1, notes, [head[i] for i in at])


def _names_index(row: Row, names: Row) -> bool:
    """Tell the row in which pandas names the index, below a header of several levels."""
    filled = filled_places(row)
    return bool(filled) and filled == [j for j, name in enumerate(names) if not name]


def _uncommented(row: Row, data: Row) -> Row:
    """Join the # of "# x y", which NumPy puts above space-separated data, to the first name."""
    if len(row) == len(data) + 1 > 1 and row[0] == "#":
        return [f"# {row[1]}", *row[2:]]
    return row


def _why_empty(options: ReadOptions) -> str:
    if options.skip_rows:
        return f"{option('skip_rows', options.skip_rows)} leaves nothing."
    return f"the first {HEAD_ROWS} rows are empty. If it starts lower, give {option('skip_rows')}."


def _count_titles(rows: Sequence[Row], kinds: Sequence[int]) -> int:
    """Count the rows above the header or, without one, above the data."""
    used = [j for j, kind in enumerate(kinds) if kind != GAP] or [0]
    for i, row in enumerate(rows[:-1]):
        if not _is_title(row, rows[i + 1 : i + 30], kinds, used):
            return i
    return len(rows) - 1 if len(used) > 1 else 0


def _is_title(row: Row, below: Sequence[Row], kinds: Sequence[int], used: Sequence[int]) -> bool:
    filled = filled_places(row)
    if len(filled) == 1 and len(used) > 1 and filled[0] <= used[0]:
        return cell_kind(row[filled[0]]) != NUMBER or _header_follows(row, below, kinds)
    is_cell = (
        re.match(r"#[^\s#]", row[0]) and len(row) > 1 and has_hashed_rows(below[-5:], len(kinds))
    )
    if row[0].startswith(("#", "!")) and not is_cell:  # a comment, unless as wide as the data below
        after = below[0]
        is_remark = re.match(r"[#!](\s|#)", after[0]) or (word_share(after, kinds) or 0) > 0.5
        if is_remark or len(row) != len(after) or len(row) < len(kinds) - 1:
            return True
    # Space-separated titles can have as many words as the table has columns, or more.
    odd_length = len(row) != len(kinds) == len(below[0])
    if odd_length and word_share(below[0], kinds) == 1 and n_filled(below[0]) >= len(used) - 1:
        return True
    return _header_follows(row, below, kinds)


def _header_follows(row: Row, below: Sequence[Row], kinds: Sequence[int]) -> bool:
    """Tell whether a fuller row of words comes before any row of data."""
    n_own = n_filled(row)
    n_used = sum(kind != GAP for kind in kinds)
    for lower in below if n_own < n_used else ():
        wordiness = word_share(lower, kinds)
        if n_filled(lower) > n_own and 2 * n_filled(lower) > n_used:
            if wordiness is None:
                return 2 * n_own <= n_used
            return wordiness > 0.5 or _is_axis(lower, below)
        if n_own >= n_used - 1 and n_filled(lower) >= n_used - 1 > 2:
            return False
    return False


def _count_header_rows(
    rows: Sequence[Row], kinds: Sequence[int], known: Sequence[str], whole_first: Row
) -> int:
    count = 1 + _continues(rows, kinds)
    if count == 1 and not _is_header(rows, kinds, known, whole_first):
        return 0
    n_numeric = sum(GAP < kind < WORDS for kind in kinds)
    for row in rows[count:-1]:
        over_numbers = sum(cell_kind(c) > kind > GAP for c, kind in zip(row, kinds, strict=False))
        # One word among numbers is a stray cell, but [kg] and a row of dashes are units.
        wordy = word_share(row, kinds) == 1 and over_numbers >= min(2, n_numeric + 1)
        if not wordy and not all(_IS_UNIT.fullmatch(cell.strip()) for cell in row):
            break
        count += 1
    return count


def _continues(rows: Sequence[Row], kinds: Sequence[int]) -> bool:
    """Tell a survey's second header row: blank below the first name, and unlike any answer."""
    if len(rows) < 4 or n_filled(rows[0]) < 2:
        return False
    upper, lower, *below = rows
    if lower[0].strip() or not all(row[0].strip() for row in (upper, *below)):
        return False
    n_foreign = 0
    for j in filled_places(lower[: len(kinds)]):
        cells = [row[j] for row in below if row[j:] and row[j].strip()]
        values, is_wordier = set(cells), cell_kind(lower[j]) > kinds[j]
        if (lower[j] in values and len(values) > 1) or cell_kind(lower[j]) == kinds[j] == NUMBER:
            return False
        n_foreign += is_wordier or 2 * len(values) < len(cells)
    return n_foreign > 1


def _is_header(rows: Sequence[Row], kinds: Sequence[int], known: Sequence[str], whole: Row) -> bool:
    first, below = rows[0], rows[1:]
    if known and not all(name.isdigit() for name in known):
        return True
    if len(known) > 2 and [cell.strip() for cell in whole if cell.strip() in known] == [*known]:
        return True
    if known and not {*known} <= {loose(cell) for cell in whole}:
        return (word_share(first, kinds) or 0) >= 0.5
    if not below:
        return all(cell_kind(cell) != NUMBER for cell in first)
    wordiness = word_share(first, kinds)
    if (wordiness or 0) >= 0.5 or _is_axis(first, below):
        return True
    others = [row for row in below if row != first]
    recur = [
        any(row[j : j + 1] == [cell] for row in others)
        for j, (cell, kind) in enumerate(zip(first, kinds, strict=False))
        if kind == WORDS and cell_kind(cell) != GAP and not _heads_ticks(first, others, j)
    ]
    if wordiness is None:
        return 2 * sum(recur) <= len(recur)
    if wordiness > 0:  # a name among numbers such as years, or else a stray word in a data row
        return not any(recur) and all(_is_whole(c) for c in first if cell_kind(c) == NUMBER)
    corner_is_blank = not first[0].strip() and all(row[0].strip() for row in below)
    return len(below[0]) == len(first) + 1 == len(below[-1]) or (corner_is_blank and len(below) > 4)


def _heads_ticks(first: Row, others: Sequence[Row], j: int) -> bool:
    """Tell a survey's option, which recurs below its own name wherever it was ticked."""
    values = {row[j] if row[j:] else "" for row in others}
    return values == {first[j], ""} and len(set(first) - {""}) == len(first)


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
    fractions = [not _is_whole(cell) for o in others for cell in o if cell_kind(cell) == NUMBER]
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
        values = [float(cell.replace(",", ".")) for cell in row if cell_kind(cell) == NUMBER]
    except ValueError:
        return None
    ordered = sorted(set(values))
    return (
        values
        if len(values) > 1 and values in (ordered, ordered[::-1]) and ordered[-1] < 1e9
        else None
    )
