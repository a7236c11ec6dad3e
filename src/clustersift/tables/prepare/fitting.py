"""Learning a recipe from a table's rows."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import astuple, replace

from clustersift.engine.arrays import Array, even_spans
from clustersift.engine.frames import sample_numbers
from clustersift.engine.rows import LocalRows
from clustersift.engine.threads import in_order
from clustersift.measures.moments import summarise_columns
from clustersift.measures.wild import GAP, Ends
from clustersift.tables.columns import NUMBER, Column
from clustersift.tables.parse.roles import MOST_LEVELS
from clustersift.tables.parse.values import as_levels, raw_numbers, without_codes
from clustersift.tables.prepare.recipe import Levels, NumberSteps, Recipe
from clustersift.tables.text import CellColumn
from clustersift.tables.wording import counted, listed

LOG_ABOVE_SKEW = 2
_BLOCK_CELLS = 2**19
_LARGEST = 1e300  # ranges of values up to this size do not overflow
_NO_LIMIT = np.finfo(np.float64).max


def fit_recipe(
    cells: Mapping[str, CellColumn],
    columns: Sequence[Column],
    scaling: str,
    coded: bool,
    n_threads: int,
) -> tuple[Recipe, list[str]]:
    """Give the recipe for these used columns, and notes on what it does."""
    numeric = [column for column in columns if column.role == NUMBER]
    levels = {c.name: _fit_levels(cells[c.name], c) for c in columns if c.role != NUMBER}
    rows = sample_numbers(len(cells[columns[0].name]))

    def fit_block(span: slice) -> tuple[NumberSteps, Array]:
        whole = [raw_numbers(cells[column.name], column.spelling) for column in numeric[span]]
        return _fit_numbers(whole, rows)

    spans = even_spans(len(numeric), max(1, _BLOCK_CELLS // len(rows)))
    blocks = list(in_order(fit_block, spans, n_threads))
    steps = NumberSteps(*np.hstack([np.empty((6, 0)), *(astuple(part) for part, _ in blocks)]))
    has_gaps, has_wild, size = np.hstack([np.empty((3, 0)), *(facts for _, facts in blocks)])
    names = np.array([column.name for column in numeric], dtype=object)
    if coded:
        gappy = [column.name for column in columns if column.n_missing]
        notes = _note("Left the gaps in {} unfilled: a row is placed by the cells it has.", gappy)
        return Recipe(tuple(columns), steps, tuple(levels.values()), coded), notes
    notes = _note("Filled the gaps in {} with the median.", names[has_gaps > 0])
    if scaling == "none" or (scaling == "unless_shared" and _share_a_unit(size, len(levels))):
        steps = _filling_only(steps)
        notes += ["Left the numbers unscaled, as they seem to share one unit."] * (
            scaling != "none"
        )
    else:
        notes += _note("Capped a few extreme values in {}.", names[has_wild > 0])
        notes += _note("Took logarithms to shorten the long tail of {}.", names[steps.log_unit > 0])
        if numeric:
            notes.append(f"Put {counted(len(numeric), 'number column')} on one scale.")
    notes += _note("Turned the categories of {} into 0/1 columns.", list(levels))
    return Recipe(tuple(columns), steps, tuple(levels.values())), notes


def _note(sentence: str, names: Array | list[str]) -> list[str]:
    return [sentence.format(listed(names))] if len(names) else []


def _fit_levels(cells: CellColumn, column: Column) -> Levels:
    keys, spelt, rows = as_levels(cells, column.spelling)
    counts: Counter[str] = Counter()
    labels: dict[str, str] = {}
    for key, label, count in zip(keys, spelt, np.bincount(rows).tolist(), strict=True):
        if key is not None:
            counts[key] += count
            labels.setdefault(key, label.strip())
    commonest = sorted(counts, key=lambda key: (-counts[key], key))
    if len(counts) == 2:
        shown = [max(counts)]  # the other value is this column's 0
    else:
        # A value seen once would set its row apart, and say nothing of any group.
        shown = sorted(key for key in commonest[:MOST_LEVELS] if counts[key] > 1) or commonest[:1]
    return Levels(
        (*shown, *sorted(set(counts) - set(shown))),
        tuple(labels[key] for key in shown),
        np.array([counts[key] / counts.total() for key in shown]),
    )


def _fit_numbers(whole: list[Array], rows: Array) -> tuple[NumberSteps, Array]:
    """Fit a block of columns. The facts are: has gaps, has wild values, and greatest size."""
    ordered = np.sort(_sampled(whole, rows), axis=1)
    n_filled = np.count_nonzero(~np.isnan(ordered), axis=1)
    ordered[n_filled == 0] = 0
    np.clip(ordered, -_LARGEST, _LARGEST, out=ordered)
    last = np.maximum(n_filled - 1, 0)
    median = _at(ordered, last // 2) / 2 + _at(ordered, (last + 1) // 2) / 2
    least, greatest = ordered[:, 0], _at(ordered, last)

    ends = Ends.of_sorted(ordered, n_filled)
    low, high = _limits(ends)
    zeros, ones = np.zeros(len(ordered)), np.ones(len(ordered))
    steps = NumberSteps(median, low, high, zeros, zeros, ones)
    flags = (ordered == least[:, None]) | (ordered == greatest[:, None]) | np.isnan(ordered)
    is_flag = flags.all(axis=1) & (last >= 5)
    # A long tail is not wild, so only values that lie much farther out are left out of the skew.
    tails = NumberSteps(median, *_limits(ends, 4 * GAP), zeros, zeros, ones)
    logged = (least >= 0) & ~is_flag & (_skew(tails.apply(ordered.copy())) > LOG_ABOVE_SKEW)
    if logged.any():
        steps = _with_logs(steps, ordered, last, logged)

    summary = summarise_columns(LocalRows(steps.apply(ordered.copy()).T))
    # Z-scores would blow up the few rows that differ in a nearly constant column.
    by_range = is_flag | np.equal(*ends.inner)
    steps = replace(
        steps,
        centre=np.where(by_range, summary.low, summary.mean),
        scale=np.where(by_range & summary.varies, summary.high - summary.low, summary.units),
    )
    has_wild = (least < steps.low) | (greatest > steps.high)
    return steps, np.array([n_filled < len(rows), has_wild, np.maximum(-least, greatest)])


def _sampled(whole: list[Array], rows: Array) -> Array:
    if len(rows) == len(whole[0]):
        return without_codes(np.array(whole, dtype=np.float64), ())
    sample = without_codes(np.array([column[rows] for column in whole], dtype=np.float64), ())
    for values, column in zip(sample, whole, strict=True):
        if not np.fmax.reduce(values) > np.fmin.reduce(values):  # the sample missed the rare values
            finite = without_codes(column, ())
            values[:2] = np.fmin.reduce(finite), np.fmax.reduce(finite)
    return sample


def _at(ordered: Array, places: Array) -> Array:
    return ordered[np.arange(len(ordered)), places]


def _limits(ends: Ends, gap: float = GAP) -> tuple[Array, Array]:
    """Give the last tame value at an end that has wild ones, and else the limit of tameness."""
    low, high = ends.tame_range(gap)
    margin = gap * (high - low) * np.not_equal(*ends.inner)
    return low - margin * (low == ends.lowest[0]), high + margin * (high == ends.highest[0])


def _skew(values: Array) -> Array:
    values /= np.maximum(np.abs(values).max(axis=1, keepdims=True), np.finfo(float).tiny)
    values -= values.mean(axis=1, keepdims=True)
    squares = values * values
    return (squares * values).mean(axis=1) / np.maximum(squares.mean(axis=1) ** 1.5, 1e-300)


def _with_logs(steps: NumberSteps, ordered: Array, last: Array, logged: Array) -> NumberSteps:
    """Add logarithms. What is wild in a long tail is judged after them."""
    ordered, last = ordered[logged], last[logged]
    n_zeros = np.count_nonzero(ordered == 0, axis=1)
    # The lowest tenth of the positive values takes the place of log1p's 1, so units do not matter.
    unit = _at(ordered, n_zeros + (last - n_zeros) // 10)
    unit = np.maximum(unit, _at(ordered, last) * 1e-100)
    ends = _limits(Ends.of_sorted(np.log1p(ordered / unit[:, None]), last + 1))
    log_unit, low, high = steps.log_unit.copy(), steps.low.copy(), steps.high.copy()
    log_unit[logged] = unit
    with np.errstate(over="ignore"):
        low[logged], high[logged] = (np.clip(np.expm1(end) * unit, 0, _LARGEST) for end in ends)
    return replace(steps, log_unit=log_unit, low=low, high=high)


def _share_a_unit(sizes: Array, n_categories: int) -> bool:
    """Tell pixels, counts or expression levels: very many columns, or many of one size."""
    if len(sizes) < 16 or 10 * n_categories > len(sizes):
        return False
    small, large = np.quantile(sizes, [0.1, 0.9])
    return len(sizes) >= 500 or bool(large <= 4 * small and sizes.max() <= 30 * small)


def _filling_only(steps: NumberSteps) -> NumberSteps:
    ones = np.ones(len(steps.fill))
    return NumberSteps(steps.fill, -_NO_LIMIT * ones, _NO_LIMIT * ones, 0 * ones, 0 * ones, ones)
