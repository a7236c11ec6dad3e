"""Evidence that a column takes part in groups: it depends on others, or has modes of its own."""

from typing import NamedTuple

import numpy as np

MOST_PAIRED_COLUMNS = 600
N_COMPONENTS = 16
# About one independent column in this many shows a dependence by chance.
ODDS_AGAINST_CHANCE = 10


class Dependence(NamedTuple):
    """For each column: the evidence from 0 to 1, and how many columns' worth moves with it."""

    evidence: np.ndarray
    bulk: np.ndarray


def dependence(values: np.ndarray, two_valued: np.ndarray, rng: np.random.Generator) -> Dependence:
    """Add up each column's squared correlations that chance cannot explain.

    `values` are float32, standardised and light-tailed. Distances from the middle are compared
    too, which sees groups that differ in spread. A wide table's columns are compared with its
    principal components in place of one another. Two-valued columns that are never high together
    may be one category's indicators, so that proves nothing.
    """
    n_rows, n_columns = values.shape
    if n_columns > MOST_PAIRED_COLUMNS:
        links, bar = _firm_correlations(values, _components(values, rng))
        bulk = np.full(n_columns, (links**2).sum(axis=0).max(initial=1.0))
    else:
        both = np.hstack([values, _spreads(values)])
        paired, bar = _firm_correlations(both, both)
        paired = paired.reshape(2, n_columns, 2, n_columns)
        paired[:, np.arange(n_columns), :, np.arange(n_columns)] = 0
        flags = np.flatnonzero(two_valued)
        high = (values[:, flags] > 0).astype(np.float32)
        first, second = np.nonzero(high.T @ high == 0)
        paired[0, flags[first], 0, flags[second]] = 0
        bulk = 1 + np.abs(paired[0, :, 0]).sum(axis=1)
        links = paired.transpose(1, 0, 2, 3).reshape(n_columns, -1)
    strength = (links**2).sum(axis=1, dtype=np.float64) * n_rows / bar
    return Dependence(np.clip((strength - 1) / 3, 0, 1), bulk)


def has_modes(ordered: np.ndarray) -> np.ndarray:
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


def standardised(values: np.ndarray, least_deviation: float = 0.0) -> np.ndarray:
    """Turn columns into z-scores in place. One that hardly varies becomes 0."""
    values -= values.mean(axis=0)
    deviation = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
    values /= np.where(deviation > least_deviation, deviation, np.inf)
    return values


def _spreads(values: np.ndarray) -> np.ndarray:
    """Give the distances from the middle, less what the values themselves explain."""
    spreads = standardised(np.abs(values), 1e-3)
    spreads -= values * (np.einsum("ij,ij->j", spreads, values) / len(values))
    return standardised(spreads, 0.05)


def _firm_correlations(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, float]:
    """Give correlations, with 0 for those within chance, and the bar on their squared t."""
    n_rows = len(left)
    bar = 2 * np.log(ODDS_AGAINST_CHANCE * right.shape[1])
    sums = left.T @ right
    squares = left * left
    # A product's own variance, so that two rare values which meet once prove nothing.
    variances = np.maximum(squares.T @ (squares if right is left else right * right), n_rows)
    return np.where(sums * sums > bar * variances, sums / n_rows, 0), bar


def _components(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give the rows' standardised scores on the leading principal components."""
    basis = rng.standard_normal((len(values), N_COMPONENTS), dtype=np.float32)
    for _ in range(4):
        basis = np.linalg.qr(values @ (values.T @ basis))[0]
    loadings = values.T @ basis
    return standardised(basis @ np.linalg.eigh(loadings.T @ loadings)[1], 1e-6)
