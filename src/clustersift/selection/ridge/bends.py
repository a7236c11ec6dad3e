"""Finding the columns that act in bends, jumps or cycles, alone or two together."""

from itertools import combinations

import numpy as np
from scipy.special import ndtri

from clustersift.engine.arrays import Array, dense, even_spans, read_only
from clustersift.engine.compiling import compiled
from clustersift.engine.sampling import uniform_rows
from clustersift.selection.ridge.residual import FALSE_ALARMS, Residual
from clustersift.selection.ridge.shapes import Bend, Grid, bins_of
from clustersift.selection.search import highest

SCREEN_CELLS, FEWEST_SCREENED_ROWS = 2**21, 400
SCREEN_BINS, SCREEN_REACH = 16, 2.5  # even bins, out to so many deviations
SHORTLIST = 12  # of the picks, and as many of the other columns
MOST_PIECES, MOST_VALUES, KNOT_ROWS = 16, 32, 2000
GRID_BINS, CELL_ROWS = 6, 20


def find_bends(
    residual: Residual, picked: list[int], with_grids: bool = True
) -> tuple[list[Bend], list[Grid]]:
    """Give splines and grids that explain part of the residual beyond doubt.

    Every column is screened in even bins. The best, and the first picks, are tested in bins of
    their own quantiles, one by one and then in pairs.
    """
    n_usable, screened = int(np.count_nonzero(residual.usable)), _screen(residual)
    if n_usable == 0:
        return [], []
    picked, others = picked[:SHORTLIST], highest(screened, min(SHORTLIST, n_usable))
    others = others[np.argsort(-screened[others], kind="stable")].tolist()
    columns = list(dict.fromkeys(picked + others))
    cells = np.ascontiguousarray(residual.terms.pick(columns).T, np.float32)
    ordered = np.sort(cells[:, uniform_rows(cells.shape[1], KNOT_ROWS)], axis=1)
    pieces = int(np.clip(np.sqrt(cells.shape[1]) / 1.2, 4, MOST_PIECES))
    bends, lines = [], _line_surprises(residual, columns)
    for column, values, some, line in zip(columns, cells, ordered, lines, strict=True):
        if len(knots := _knots(some, pieces)) > 2:
            even = np.linspace(knots[0], knots[-1], SCREEN_BINS // 2 + 1, dtype=np.float32)
            surprise = max(
                _surprise_of_bins(bins_of(values, edges), len(edges) + 1, residual.left)
                for edges in ((knots[1:] + knots[:-1]) / 2, even[1:-1])
            )
            if surprise > max(line, _bar(len(picked) if column in picked else n_usable)):
                bends.append(Bend(column, knots))
    if not with_grids:
        return bends, []
    bent = [bend.column for bend in bends]
    paired = list(dict.fromkeys(picked[: SHORTLIST // 2] + bent + columns))[:SHORTLIST]
    places = [columns.index(column) for column in paired]
    return bends, _grids(residual, paired, cells[places], ordered[places])


def _bar(n_tests: int) -> float:
    """Give the z-score that the largest of so many seldom reaches by chance."""
    return float(-ndtri(FALSE_ALARMS / max(n_tests, 1)))


def _line_surprises(residual: Residual, columns: list[int]) -> Array:
    """Give the z-scores of straight lines, which bins must beat to be worth their terms."""
    scores, left = residual.scores(np.array(columns)), residual.left
    squares = np.square(scores.T @ left) / (np.square(scores).T @ np.square(left) + 1e-30)
    return np.sqrt(squares.sum(axis=1))


def _screen(residual: Residual) -> Array:
    columns, moments = residual.terms.columns, residual.moments
    n_rows, n_columns = columns.shape
    rows = uniform_rows(n_rows, max(SCREEN_CELLS // n_columns, FEWEST_SCREENED_ROWS))
    left = residual.left[rows] - residual.left[rows].mean(axis=0)
    slope = (moments.per_deviation * SCREEN_BINS / (2 * SCREEN_REACH)).astype(np.float32)
    shift = (SCREEN_BINS / 2 - moments.mean * slope).astype(np.float32)
    columns, surprises = columns if len(rows) == n_rows else columns[rows], np.empty(n_columns)
    for span in even_spans(n_columns, SCREEN_CELLS // len(rows) // 2 + 1):
        strip = np.ascontiguousarray(dense(columns[:, span]), np.float32)
        _screen_strip(read_only(strip), slope[span], shift[span], left, surprises[span])
    return np.where(residual.usable, surprises, -np.inf)


def _knots(ordered: Array, pieces: int) -> Array:
    """Give every value of a column that has few, or else quantiles with a piece for each tail."""
    is_new = np.append(True, ordered[1:] > ordered[:-1])
    values = ordered[is_new]
    if len(values) <= min(max(pieces, len(ordered) // CELL_ROWS), MOST_VALUES):
        return values
    places = np.linspace(0, len(ordered) - 1, pieces + 1)
    places = np.append(places, [places[1] / 4, places[-1] - places[1] / 4])
    # The values beside one that fills a piece are knots too, so that a jump from zero is sharp.
    common = np.flatnonzero(np.bincount(is_new.cumsum() - 1) > len(ordered) / pieces)
    beside = values[np.clip([common - 1, common + 1], 0, len(values) - 1)]
    knots = np.interp(places, np.arange(len(ordered)), ordered).astype(np.float32)
    return np.union1d(knots, beside)


def _grids(residual: Residual, columns: list[int], cells: Array, ordered: Array) -> list[Grid]:
    n_rows, n_pairs = cells.shape[1], len(columns) * (len(columns) - 1) // 2
    finest = int(np.sqrt(n_rows / CELL_ROWS))
    if finest < 2:
        return []
    edges = [_edges(values, finest) for values in ordered]
    bins = [bins_of(values, own) for values, own in zip(cells, edges, strict=True)]
    grids, bar = [], _bar(n_pairs * residual.left.shape[1])
    for left in np.ascontiguousarray(residual.left.T):
        for a, b in combinations(range(len(columns)), 2):
            table = np.zeros((len(edges[a]) + 1, len(edges[b]) + 1))
            surprise, freedom = _fill_grid(bins[a], bins[b], left, residual.shares, table)
            if surprise > bar:
                pair = columns[a], columns[b]
                grids.append(Grid(pair, (edges[a], edges[b]), table / abs(table).max(), freedom))
    return grids


def _edges(ordered: Array, finest: int) -> Array:
    """Cut between all values of a column that has few, or else at a few quantiles."""
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(steps) >= min(finest, MOST_VALUES):
        count = min(finest, GRID_BINS)
        wanted = np.arange(1, count)[:, None] * len(ordered) / count
        steps = np.unique(steps[np.abs(steps + 1 - wanted).argmin(axis=1)])
    return (ordered[steps] + ordered[steps + 1]) / 2


@compiled
def _z_score(chi_square: float, freedom: float) -> float:
    """Make a chi-square normal, by Wilson and Hilferty's cube root."""
    if freedom < 1:
        return -10.0
    spread = 2 / (9 * freedom)
    return ((chi_square / freedom) ** (1 / 3) - 1 + spread) / np.sqrt(spread)


@compiled
def _surprise(sums: Array, merged: int) -> float:
    """Test bins' sums against their own squares. `sums` is by direction, bin and power."""
    chi_square, freedom = 0.0, -len(sums)
    for m in range(len(sums)):
        for start in range(0, sums.shape[1], merged):
            total = squares = 0.0
            for at in range(start, start + merged):
                total, squares = total + sums[m, at, 0], squares + sums[m, at, 1]
            if squares > 0:
                chi_square, freedom = chi_square + total * total / squares, freedom + 1
    return _z_score(chi_square, freedom)


@compiled
def _surprise_of_bins(bins: Array, n_bins: int, left: Array) -> float:
    sums, shares = np.zeros((left.shape[1], n_bins, 2), np.float32), np.zeros(n_bins)
    for i in range(len(bins)):
        shares[bins[i]] += 1 / len(bins)
    for m in range(left.shape[1]):
        for i in range(len(bins)):
            sums[m, bins[i], 0] += left[i, m]
            sums[m, bins[i], 1] += left[i, m] ** 2
        # A bin that merely lacks a rare class's rows would have next to no spread of its own.
        pooled = sums[m, :, 1].sum()
        for at in range(n_bins):
            sums[m, at, 1] = max(sums[m, at, 1], pooled * shares[at])
    return _surprise(sums, 1)


@compiled
def _screen_strip(strip: Array, slope: Array, shift: Array, left: Array, found: Array) -> None:
    """Rate each column in fine bins, for cycles, and in coarse ones, for one bend."""
    last = np.float32(SCREEN_BINS - 1)
    width = 128  # columns whose sums stay in the cache together
    places = np.empty(width, np.uint32)
    for start in range(0, len(found), width):
        count = min(width, len(found) - start)
        sums = np.zeros((left.shape[1], count * SCREEN_BINS), np.complex64)
        slopes, shifts = slope[start : start + count], shift[start : start + count]
        for i in range(len(strip)):
            row = strip[i, start : start + count]
            for j in range(count):
                place = min(max(row[j] * slopes[j] + shifts[j], np.float32(0)), last)
                places[j] = np.int32(place) + j * SCREEN_BINS
            for m in range(left.shape[1]):
                # One complex addition serves a value and its square.
                both, own = np.complex64(complex(left[i, m], left[i, m] ** 2)), sums[m]
                for j in range(count):
                    own[places[j]] += both
        parts = sums.view(np.float32).reshape(left.shape[1], count, SCREEN_BINS, 2)
        for j in range(count):
            found[start + j] = max(_surprise(parts[:, j], 1), _surprise(parts[:, j], 2))


@compiled
def _fill_grid(
    first: Array, second: Array, left: Array, shares: Array, table: Array
) -> tuple[float, float]:
    """Write each cell's mean beyond its row's and column's. Give a z-score, and the freedom."""
    n_first, n_second = table.shape
    sums = np.zeros((n_first, n_second, 3))
    for i in range(len(left)):
        row, column = np.uint32(first[i]), np.uint32(second[i])
        sums[row, column, 0] += left[i]
        sums[row, column, 1] += left[i] ** 2
        sums[row, column, 2] += shares[i]
    for sweep in range(8):
        lines = sums.transpose((0, 1, 2) if sweep % 2 else (1, 0, 2))
        for a in range(lines.shape[0]):
            total = weight = 1e-30
            for b in range(lines.shape[1]):
                total, weight = total + lines[a, b, 0], weight + lines[a, b, 2]
            for b in range(lines.shape[1]):
                lines[a, b, 0] -= lines[a, b, 2] * total / weight
    chi_square, freedom, pooled = 0.0, 1.0 - n_first - n_second, sums[:, :, 1].sum()
    for a in range(n_first):
        for b in range(n_second):
            total, squares, weight = sums[a, b, 0], sums[a, b, 1], sums[a, b, 2]
            if weight > 0:
                chi_square += total * total / max(squares, pooled * weight, 1e-300)
                freedom += 1
                table[a, b] = total / (weight + CELL_ROWS / 2 / len(left))
    return _z_score(chi_square, freedom), freedom
