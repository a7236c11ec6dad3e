"""The clusters' profiles as the rows of a sheet."""

import math

import numpy as np

from clustersift.explain.clusters.description import Description, Figure
from clustersift.tables.write.spreadsheet import Rounded, Share, Sheets


def profile_sheets(description: Description) -> Sheets:
    """Give the sheets that follow the rows in a workbook."""
    return {"Profiles": profile_rows(description)}


def profile_rows(description: Description) -> list[list[object]]:
    """Give a heading, then a row for each figure, with a cell for each cluster."""
    clusters = [f"{h}: {name}" for h, name in enumerate(description.names)]
    weighted = "weighted " * (description.weight is not None)
    rows: list[list[object]] = [
        ["Column", "Figure", *clusters, "All rows", "Higher in", "Lower in"],
        ["Rows", "count", *description.sizes, sum(description.sizes)],
        ["Rows", f"{weighted}share", *map(Share, description.shares), Share(1)],
    ]
    for figure in description.figures:
        what = "average" if figure.level is None else f"share with {figure.level}"
        marked = [np.flatnonzero(np.equal(figure.marks, mark)).tolist() for mark in (1, -1)]
        told = [", ".join(map(str, numbers)) or None for numbers in marked]
        rows.append([figure.column, weighted + what, *_cells(figure), *told])
    for total in description.totals:
        sums = [
            int(x) if x.is_integer() and x < 10_000 else Rounded(x)
            for x in (*total.values, total.overall)
        ]
        several = f" of {len(total.columns)} columns" * (len(total.columns) > 1)
        rows.append([total.label, f"{weighted}total{several}", *sums])
        rows.append([total.label, "share of the total", *map(Share, total.shares), Share(1)])
    return [row + [None] * (len(rows[0]) - len(row)) for row in rows]


def _cells(figure: Figure) -> list[object]:
    if figure.is_date:
        return [*figure.texts, figure.overall_text]
    kind = Rounded if figure.level is None else Share
    return [None if math.isnan(x) else kind(x) for x in (*figure.values, figure.overall)]
