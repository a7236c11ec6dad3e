"""Columns' names, from one or several rows of a header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from clustersift.tables.names import tidy
from clustersift.tables.read.grid.cells import IS_FILLER, Row, n_filled


def header_names(rows: Sequence[Row]) -> list[str]:
    """Take names from the top header row, and from lower ones where it is blank or repeats."""
    width = max(map(len, rows))
    grid = [["" if IS_FILLER.fullmatch(cell) else tidy(cell) for cell in row] for row in rows]
    grid = [row + [""] * (width - len(row)) for row in grid]
    names = grid[0]
    if all(re.fullmatch("'.*'", name) for name in names):  # no cell below shows these quotes
        names = [name[1:-1] for name in names]
    if names[0].startswith("# ") and names[0][2:].isidentifier():
        names[0] = names[0][2:]
    for lower in grid[1:]:
        for j in range(1, width):  # a question spans the items below it
            if not names[j] and lower[j] and lower[j - 1]:
                names[j] = names[j - 1]
        uses = Counter(names)
        names = [
            tidy(f"{name} {below}") if not name or uses[name] > 1 else name
            for name, below in zip(names, lower, strict=True)
        ]
    return names


def under_groups(names: list[str], above: Row) -> list[str]:
    """Tell repeated names apart by the merged cells above them."""
    if n_filled(above) < 2:
        return names
    uses = Counter(names)
    cells: list[str] = [*above, *[""] * len(names)]
    groups: Iterator[str] = accumulate(cells, lambda last, cell: cell.strip() or last)
    pairs = zip(groups, names, strict=False)
    return [tidy(f"{group} {name}") if name and uses[name] > 1 else name for group, name in pairs]
