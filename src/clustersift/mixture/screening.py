"""Learn from a sample how each column is modelled, and which columns may steer."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy import linalg

from clustersift.engine.arrays import Array
from clustersift.engine.sampling import uniform_rows
from clustersift.errors import InputError
from clustersift.measures.axes import principal_axes
from clustersift.measures.relevance import column_relevance, has_modes
from clustersift.measures.scaling import Standardised
from clustersift.measures.wild import GAP
from clustersift.mixture.far import FarRows
from clustersift.mixture.model import Prior
from clustersift.mixture.space import Coding, TableSpace, Warp

# In median absolute deviations: where the warp of a long tail, and of any other column, bends.
TAIL_REACH, PLAIN_REACH, LINEAR_REACH = 3, 100, 1e9
HEAVY_KURTOSIS, SURE_KURTOSIS = 4, 30
MOST_AXES, MOST_GAPPY_COLUMNS, RARE_GAPS = 20, 48, 0.01
MOST_PLAIN_COLUMNS = 200
FEWEST_SCREENED, SCREEN_ROWS, LEAST_RELEVANCE = 4, 2000, 0.1
POOLED_ROWS_PER_COLUMN = 2
LEAST_VARIANCE, TIE_VARIANCE = 0.005, 0.3
SKIP_AGREEMENT, FEWEST_SKIPS = 0.9, 10


class Screened(NamedTuple):
    """The space, the prior that suits it, and the sample's steering columns without gaps."""

    space: TableSpace
    prior: Prior
    numbers: Array
    indicators: Array
    relevance: Array  # of the numbers, then of the indicators


def screen(
    sample: Array, n_levels: Array, far: FarRows, robust: bool, rng: np.random.Generator
) -> Screened:
    """`n_levels` is 0 for a number. Unless `robust`, the model is the textbook's."""
    ordered = np.sort(sample.T, axis=1)
    n_values = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + ~np.isnan(ordered[:, 0])
    is_flag = (n_levels == 0) & (n_values == 2) & robust
    is_flag[far.columns] = False
    numeric = np.flatnonzero((n_levels == 0) & (n_values > 1) & ~is_flag)
    if not robust and len(numeric) > MOST_PLAIN_COLUMNS:
        raise InputError(
            f"Full covariances take at most {MOST_PLAIN_COLUMNS} columns; got {len(numeric):,}. "
            "Leave robust=True, which models their principal components."
        )
    warp = _fit_warp(len(n_levels), numeric, ordered[numeric], robust)
    coding = _fit_coding(sample, n_levels, is_flag, n_values > 1, robust)

    values, codes, levels = warp.values(sample), coding.codes(sample), coding.common_levels
    numbers, owners = _filled(values, np.isnan(values), rng), coding.categories[levels]
    indicators = (_filled(codes, codes < 0, rng)[:, owners] == levels) * 1.0
    sources = np.r_[np.arange(warp.width), warp.width + owners]
    relevance = np.ones(warp.width + len(coding.columns))
    if robust and len(relevance) > 1 and (len(relevance) >= FEWEST_SCREENED or len(owners)):
        relevance = _relevance(np.c_[numbers, indicators], sources, warp.width, rng)
    steers = relevance > LEAST_RELEVANCE
    has_gaps = np.isnan(values).sum() > RARE_GAPS * values.size
    if has_gaps:  # components need every cell, so the model is made smaller by columns
        steers[np.argsort(-relevance[: warp.width], kind="stable")[MOST_GAPPY_COLUMNS:]] = False
    steers[np.searchsorted(numeric, far.columns)] = True

    by_number, by_category = np.split(steers, [warp.width])
    steering = warp.part(by_number), coding.part(by_category)
    space = TableSpace(*steering, warp.part(~by_number), coding.part(~by_category))
    numbers, indicators = numbers[:, by_number], indicators[:, by_category[owners]]
    if robust and not has_gaps and space.width > MOST_AXES:
        space = _with_axes(space, numbers, far, rng)
    prior = _prior(space, ordered[space.numbers.columns], robust)
    return Screened(space, prior, numbers, indicators, relevance[sources][steers[sources]])


def _with_axes(
    space: TableSpace, numbers: Array, far: FarRows, rng: np.random.Generator
) -> TableSpace:
    """Let clusters differ only along the main components, and in the columns of far groups."""
    table = Standardised(numbers, np.zeros(space.width), np.ones(space.width))
    axes, _ = principal_axes(table, MOST_AXES, rng)
    if len(far.columns):
        axes = linalg.orth(np.c_[axes, space.numbers.columns[:, None] == far.columns])
    left = np.square(numbers).sum() - np.square(numbers @ axes).sum()
    residual = left / len(numbers) / max(space.width - axes.shape[1], 1)
    return replace(space, axes=axes, residual=max(float(residual), LEAST_VARIANCE))


def _prior(space: TableSpace, ordered: Array, robust: bool) -> Prior:
    shares, categories = space.categories.shares, space.categories.categories
    if not robust:
        return Prior(0, np.full(space.width, 1e-6), shares * 1e-9, categories)
    # Rows that tie in a column would otherwise make a cluster of endless likelihood.
    floor = LEAST_VARIANCE + TIE_VARIANCE * _tie_chances(ordered)
    floor = floor if space.axes is None else floor @ space.axes**2
    return Prior(POOLED_ROWS_PER_COLUMN * space.width, floor, shares, categories)


def _fit_warp(n_columns: int, columns: Array, ordered: Array, robust: bool) -> Warp:
    """Give z-scores, after shortening long tails. `ordered` has a row for each column."""
    centre = _medians(ordered)
    offsets = ordered - centre[:, None]
    sizes = np.sort(np.abs(offsets), axis=1)
    unit = _medians(sizes)
    # Where most values are equal, the others set the unit.
    unit = np.where(unit > 0, unit, _medians(np.sort(np.where(sizes > 0, sizes, np.nan), axis=1)))
    offsets /= unit[:, None]
    reach = np.full(len(columns), LINEAR_REACH)
    if robust:
        squares = np.square(np.minimum(sizes / unit[:, None], 1e50))
        kurtosis = _means(squares**2) / _means(squares) ** 2
        is_heavy = kurtosis > HEAVY_KURTOSIS
        # Far groups make a high kurtosis too, and shortening would run them together.
        for j in np.flatnonzero(is_heavy & (kurtosis < SURE_KURTOSIS)):
            is_heavy[j] = not has_modes(ordered[j][~np.isnan(ordered[j])][None])[0]
        reach = np.where(is_heavy, TAIL_REACH, PLAIN_REACH)
    values = np.arcsinh(offsets / reach[:, None])
    mean = _means(values)
    scale = _means(np.square(values - mean[:, None])) ** -0.5
    low, high = (values[:, 0] - mean) * scale, (np.fmax.reduce(values, axis=1) - mean) * scale
    margin = (GAP if robust else 1e50) * (high - low)
    steps = centre, reach * unit, scale, mean * scale, low - margin, high + margin
    return Warp(n_columns, columns, *steps)


def _medians(ordered: Array) -> Array:
    return ordered[np.arange(len(ordered)), np.count_nonzero(~np.isnan(ordered), axis=1) // 2]


def _means(values: Array) -> Array:
    return values.mean(axis=1, where=~np.isnan(values))


def _tie_chances(ordered: Array) -> Array:
    """Give the chance that two of a column's values are equal. Each row is one sorted column."""
    places = np.arange(ordered.shape[1])
    is_new = np.c_[np.ones(len(ordered), bool), ordered[:, 1:] != ordered[:, :-1]]
    earlier = places - np.maximum.accumulate(places * is_new, axis=1)
    return 2 * earlier.sum(axis=1) / np.count_nonzero(~np.isnan(ordered), axis=1) ** 2


def _fit_coding(
    sample: Array, n_levels: Array, is_flag: Array, varies: Array, robust: bool
) -> Coding:
    cuts = np.fmin.reduce(sample) / 2 + np.fmax.reduce(sample) / 2
    sizes = np.where(is_flag, 2, np.maximum(n_levels, 1))
    cuts = np.where(is_flag, cuts, np.finfo(float).max)

    def coding(chosen: Array, blanks: Array) -> Coding:
        steps = (part[chosen] for part in (sizes + blanks, n_levels == 0, cuts, blanks))
        shares = np.ones((sizes + blanks)[chosen].sum())
        draft = Coding(len(chosen), np.flatnonzero(chosen), *steps, shares)  # type: ignore[call-arg]
        codes, categories = draft.codes(sample), draft.categories
        counts = np.bincount(codes[codes >= 0], minlength=len(shares)) + 1 / draft.sizes[categories]
        return replace(draft, shares=counts / np.bincount(categories, counts)[categories])

    chosen = is_flag | ((n_levels > 0) & varies)
    plain = coding(chosen, np.zeros(len(chosen), bool))
    skipped = _follow_an_answer(np.isnan(sample), plain.codes(sample)) & robust
    return coding(chosen | skipped, skipped) if skipped.any() else plain


def _follow_an_answer(is_gap: Array, codes: Array) -> Array:
    """Tell the columns that are blank just where a category has one level, or has not."""
    n_gaps, found = is_gap.sum(axis=0), np.zeros(is_gap.shape[1], bool)
    totals = np.bincount(codes.ravel() + 1)[1:]
    for j in np.flatnonzero(np.minimum(n_gaps, len(codes) - n_gaps) >= FEWEST_SKIPS):
        rarer = is_gap[:, j] ^ (2 * n_gaps[j] > len(codes))
        both = np.bincount(codes[rarer].ravel() + 1, minlength=len(totals) + 1)[1:]
        found[j] = (both >= SKIP_AGREEMENT * (totals + rarer.sum() - both)).any()
    return found


def _filled(values: Array, is_gap: Array, rng: np.random.Generator) -> Array:
    """Fill gaps with random cells of their column. One value for all would look like a group."""
    filled = values.copy()
    for j in np.flatnonzero(is_gap.any(axis=0)):
        filled[is_gap[:, j], j] = rng.choice(values[~is_gap[:, j], j], is_gap[:, j].sum())
    return filled


def _relevance(table: Array, sources: Array, n_numbers: int, rng: np.random.Generator) -> Array:
    """A column without evidence gets the benefit of the doubt if no other has any.

    So does a number if most others have some, since a shape may escape the test.
    """
    table = table[uniform_rows(len(table), SCREEN_ROWS, rng)]
    found, _ = column_relevance(
        Standardised.of(table), np.ones(len(table)), sources, rng, favour_modes=True
    )
    evidence = np.zeros(sources.max() + 1)
    np.maximum.at(evidence, sources, found)
    floor = np.full(len(evidence), (1 - evidence.max()) ** 2)
    doubt = 1 if len(evidence) < FEWEST_SCREENED else evidence.mean() ** 3
    floor[:n_numbers] = np.maximum(floor[:n_numbers], doubt)
    relevance = evidence + (1 - evidence) * floor
    return relevance / relevance.max()
