"""How surely a column takes part in groups: it depends on others, or has modes of its own."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.rows import LocalRows
from clustersift.engine.sampling import weighted_rows
from clustersift.measures.axes import principal_axes
from clustersift.measures.scaling import Standardised

MOST_PAIRED_COLUMNS = 600
PAIR_ROWS, FEWEST_PAIR_ROWS, PAIR_WORK = 2000, 400, 2**27  # the last is rows times pairs
# About one independent column in this many shows a dependence by chance.
ODDS_AGAINST_CHANCE = 10
N_COMPONENTS = 20
EDGE_MARGIN = 4.0  # in Tracy-Widom deviations of the largest variance that noise gives
DOUBTFUL, SURE = 2.0, 6.0  # z-scores of a column's dependence on the components
LIKELY, FEW_LONE = 0.5, 3
MOST_TESTED_FOR_MODES = 64  # of a table too wide for pairs


class Relevance(NamedTuple):
    """Each column's evidence of groups, from 0 to 1, and its mean absolute z-score."""

    evidence: Array
    evenness: Array


def column_relevance(
    table: Standardised,
    weights: Array,
    sources: Array,
    rng: np.random.Generator,
    favour_modes: bool = False,
) -> Relevance:
    """Judge columns whose wild cells are pulled in. Those of one source prove nothing together.

    A shuffled copy of a real column has its modes too, so the modes of an independent column count
    only where the dependent columns show none, or hardly more than they do. With `favour_modes`,
    a bundle of columns without modes that has no link to any with modes counts for less than one.
    """
    evenness, usable = _mean_sizes(table), np.flatnonzero(table.scale)
    evidence, bulk = np.zeros(len(sources)), np.ones(len(sources))
    size = int(np.clip(PAIR_WORK // len(usable) ** 2, FEWEST_PAIR_ROWS, PAIR_ROWS))
    # A coreset favours remote rows, among which the columns' spreads would seem related.
    plain = table._replace(columns=table.columns[weighted_rows(weights, size, rng)])
    is_paired = len(usable) <= MOST_PAIRED_COLUMNS
    tested = usable if is_paired else np.argsort(-evenness, kind="stable")[:MOST_TESTED_FOR_MODES]
    scores = plain.pick(tested)
    if is_paired:
        evidence[usable], bulk[usable], linked = _paired(scores, sources[usable])
    if not is_paired or len(usable) > len(scores):
        evidence = np.maximum(evidence, _follows_components(table, sources, rng))
    modal = tested[has_modes(np.sort(scores.T, axis=1))]
    lone = modal[evidence[modal] <= LIKELY]
    if len(lone) == len(modal) > 0 and is_paired:  # the dependent columns are one continuum
        evidence /= np.maximum(bulk, 2)
    elif favour_modes and len(modal) and is_paired:
        is_anchor = (np.isin(usable, modal) | is_two_valued(scores)) & (evidence[usable] > LIKELY)
        apart = usable[~(is_anchor | linked[:, is_anchor].any(axis=1))]
        evidence[apart] /= bulk[apart] ** 2
    if len(lone) == len(modal) or len(lone) <= max(len(modal) - len(lone), FEW_LONE):
        evidence[lone] = 1
    return Relevance(evidence, evenness)


def _paired(scores: Array, sources: Array) -> tuple[Array, Array, Array]:
    """Give the evidence from correlations, how many columns' worth moves with each, and the links.

    Distances from the middle are compared too, which sees groups that differ in spread.
    Two-valued columns that are never high together may be one category's indicators.
    """
    n_rows, n_columns = scores.shape
    values = _z_scores(np.arcsinh(scores).astype(np.float32), 1e-6)
    spreads = _z_scores(np.abs(values), 1e-3)
    spreads -= values * (np.einsum("ij,ij->j", spreads, values) / n_rows)
    links, bar = _firm_correlations(np.hstack([values, _z_scores(spreads, 0.05)]))
    links = links.reshape(2, n_columns, 2, n_columns) * (sources[:, None] != sources)[:, None]
    flags = np.flatnonzero(is_two_valued(scores))
    high = (values[:, flags] > 0).astype(np.float32)
    first, second = np.nonzero(high.T @ high == 0)
    links[0, flags[first], 0, flags[second]] = 0
    strength = np.square(links).sum(axis=(0, 2, 3), dtype=np.float64) * n_rows / bar
    bulk = 1 + np.abs(links[0, :, 0]).sum(axis=1)
    return np.clip((strength - 1) / 3, 0, 1), bulk, links.any(axis=(0, 2))


def is_two_valued(cells: Array) -> Array:
    """Tell the columns that have no value between their least and their greatest."""
    return ((cells == cells.min(axis=0)) | (cells == cells.max(axis=0))).all(axis=0)


def _z_scores(values: Array, least_deviation: float) -> Array:
    _, mean, scale = Standardised.of(values)
    return (values - mean.astype(np.float32)) * np.float32(scale * (scale < 1 / least_deviation))


def _firm_correlations(values: Array) -> tuple[Array, float]:
    """Give correlations, with 0 for those within chance, and the bar on their squared t."""
    bar = 2 * np.log(ODDS_AGAINST_CHANCE * values.shape[1])
    sums, squares = values.T @ values, values * values
    # A product's own variance, so that two rare values which meet once prove nothing.
    variances = np.maximum(squares.T @ squares, len(values))
    return np.where(sums * sums > bar * variances, sums / len(values), 0), bar


def _follows_components(table: Standardised, sources: Array, rng: np.random.Generator) -> Array:
    """Give the evidence from principal components that noise could not have made."""
    n_rows = table.columns.shape[0]
    # Each source has a variance of 1 at most, so that alone it makes no component.
    table = table._replace(scale=table.scale / np.sqrt(np.bincount(sources)[sources]))
    axes, variances = principal_axes(table, N_COMPONENTS, rng)
    ratio = np.count_nonzero(table.scale) / n_rows
    edge = (1 + np.sqrt(ratio)) ** 2
    is_real = variances > edge + EDGE_MARGIN * (edge / n_rows) ** (2 / 3) / ratio ** (1 / 6)
    if not is_real.any():
        return np.zeros(len(axes))
    axes, variances = axes[:, is_real], variances[is_real]
    # A column's covariance with a component, less the part that it put there itself.
    squares = (axes * (variances - 1)) ** 2 / (variances * _inflation(variances, ratio))
    chi_squares = n_rows * squares.mean(axis=1) * np.bincount(sources)[sources]
    spread = 2 / (9 * len(variances))  # Wilson and Hilferty's cube root makes it normal
    scores = (np.cbrt(chi_squares) - 1 + spread) / np.sqrt(spread)
    return np.clip((scores - DOUBTFUL) / (SURE - DOUBTFUL), 0, 1)


def _inflation(variances: Array, ratio: float) -> Array:
    """Give the factor by which noise columns lean towards a component, since they helped to fit it.

    It follows from the spiked covariance model, with `ratio` columns for each row.
    """
    middle = variances - 1 - ratio
    spike = (middle + np.sqrt(middle**2 - 4 * ratio)) / 2
    return ((spike + ratio + ratio / spike) / (spike + ratio)) ** 2


def has_modes(ordered: Array) -> Array:
    """Tell the columns with a clear valley between two peaks. Each row is one sorted column.

    A run of equally many values spans more where they are thin. The step between a column's
    values is added to every span, so that merely being discrete makes no valley.
    """
    n_columns, n_rows = ordered.shape
    found = np.zeros(n_columns, bool)
    if n_rows < 32:
        return found
    gaps = np.sort(np.diff(ordered, axis=1), axis=1)
    n_ties = np.minimum((gaps == 0).sum(axis=1), n_rows - 2)
    step = gaps[np.arange(n_columns), (n_ties + n_rows - 2) // 2][:, None]
    for run in {max(n_rows // 10, 8), max(n_rows // 30, 8)}:
        marks = ordered[:, :: run // 2]
        spans = marks[:, 2:] - marks[:, :-2] + step
        left = np.minimum.accumulate(spans, axis=1)
        right = np.minimum.accumulate(spans[:, ::-1], axis=1)[:, ::-1]
        depth = max(2.5, np.exp(4.5 * np.sqrt(2 / run)))
        found |= (spans > depth * np.maximum(left, right)).any(axis=1)
    return found


def _mean_sizes(table: Standardised) -> Array:
    """Give each column's mean absolute value, which is small if it is mostly one value."""
    columns, mean = table.columns, table.mean.astype(table.columns.dtype)
    if isinstance(columns, np.ndarray):
        return LocalRows(columns).summarise(_offsets, mean) / len(columns) * table.scale
    at = columns.indices
    changes = np.bincount(at, np.abs(columns.data - mean[at]) - np.abs(mean[at]), len(mean))
    return (np.abs(mean) + changes / columns.shape[0]) * table.scale


def _offsets(block: Array, mean: Array) -> Array:
    return np.ones(len(block), block.dtype) @ np.abs(block - mean)
