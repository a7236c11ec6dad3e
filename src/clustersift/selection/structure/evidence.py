"""Which columns carry structure: those that others predict, and those with modes of their own."""

from typing import Any, NamedTuple

import numpy as np

from clustersift.engine.compiling import compiled
from clustersift.engine.rows import Block
from clustersift.measures.axes import Standardised, principal_axes
from clustersift.measures.dependence import MOST_PAIRED_COLUMNS, dependence, has_modes, standardised
from clustersift.selection.search import Candidates

N_COMPONENTS = 20
EDGE_MARGIN = 4.0  # in Tracy-Widom deviations of the largest variance that noise gives
DOUBTFUL, SURE = 2.0, 6.0  # z-scores of a column's dependence on the others
LIKELY = 0.5  # the merit from which a column counts as carrying structure
PAIR_WORK, PAIR_ROWS = 2**25, 400  # rows times pairs of columns, and the fewest rows
FLAT = 2.3  # kurtosis less squared skewness: 3 for a normal column, 1 for two values
UNIFORM = 1.8
MOST_TESTED = 64
FEW_LONE = 3
# Columns without evidence are picked only when nothing else is left.
LONE_MERIT, NOISE_MERIT = 1e-4, 1e-8


class Shape(NamedTuple):
    """Columns as z-scores, with their mean absolute value, and kurtosis less squared skewness."""

    table: Standardised
    evenness: np.ndarray
    peakedness: np.ndarray


def describe(columns: Block, usable: np.ndarray) -> Shape:
    """Standardise scaled columns; unusable ones become zero."""
    n_rows = columns.shape[0]
    mean = np.ones(n_rows, columns.dtype) @ columns / np.float64(n_rows)
    powers = np.zeros((4, len(mean)))
    if isinstance(columns, np.ndarray):
        _add_powers(columns, mean, powers)
    else:
        at, gaps = columns.indices, columns.data - mean[columns.indices]
        n_zeros = n_rows - np.bincount(at, minlength=len(mean))
        stored, unstored = np.ones(len(gaps)), n_zeros
        for power in range(4):
            stored, unstored = stored * gaps, unstored * -mean
            sign = np.abs if power == 0 else np.asarray
            powers[power] = np.bincount(at, sign(stored), len(mean)) + sign(unstored)
    first, second, third, fourth = powers / n_rows
    varies = usable & (second > 1e-9 * mean**2)
    scale = varies / np.sqrt(np.where(varies, second, 1))
    peakedness = np.where(varies, fourth * scale**4 - (third * scale**3) ** 2, np.inf)
    return Shape(Standardised(columns, mean, scale), first * scale, peakedness)


def column_merits(
    shape: Shape, weights: np.ndarray, candidates: Candidates, rng: np.random.Generator
) -> np.ndarray:
    """Rate from 0 to 1 how surely each column carries structure. With no evidence, all get 1."""
    scores = _dependence(shape.table, candidates, rng)
    merits = np.clip((scores - DOUBTFUL) / (SURE - DOUBTFUL), 0, 1) ** 2
    if 1 < candidates.count <= MOST_PAIRED_COLUMNS and merits[candidates.usable].min() < LIKELY:
        merits = np.maximum(merits, _paired_evidence(shape, weights, candidates, rng) ** 2)
    is_shared = merits >= LIKELY
    if lone := _with_modes(shape, ~is_shared):
        # Many unrelated columns with modes cut the rows into a grid, not into a few groups.
        n_shared = len(_with_modes(shape, is_shared))
        are_few = n_shared == 0 or len(lone) <= max(n_shared, FEW_LONE)
        counts = are_few & ((shape.peakedness[lone] < UNIFORM) | ~is_shared.any())
        merits[lone] = np.where(counts, 1, np.maximum(merits[lone], LONE_MERIT))
    if merits[candidates.usable].max() < LIKELY:
        return np.ones(len(merits))
    return np.maximum(merits, NOISE_MERIT)


def _dependence(table: Standardised, candidates: Candidates, rng: np.random.Generator) -> Any:
    """Give each column's z-score for following the components that noise could not have made."""
    n_rows = table.columns.shape[0]
    table = table._replace(scale=table.scale * _shares(table, candidates))
    axes, variances = principal_axes(table, N_COMPONENTS, rng)
    ratio = np.count_nonzero(table.scale) / n_rows
    edge = (1 + np.sqrt(ratio)) ** 2
    deviation = (edge / n_rows) ** (2 / 3) / max(ratio, 1e-9) ** (1 / 6)
    is_real = variances > edge + EDGE_MARGIN * deviation
    if not is_real.any():
        return np.zeros(len(axes))
    axes, variances = axes[:, is_real], variances[is_real]
    # A column's covariance with a component, less the part that its own source put there.
    covariances = axes * (variances - 1)
    for columns in candidates.wide.values():
        own = table.pick(columns)
        left = axes[columns] * variances - own.T @ (own @ axes[columns]) / n_rows
        covariances[columns] = left / np.maximum(own.std(axis=0), 1e-9)[:, None]
    chi_squares = n_rows * (covariances**2 / (variances * _inflation(variances, ratio))).mean(
        axis=1
    )
    spread = 2 / (9 * len(variances))  # Wilson and Hilferty's cube root makes it normal
    return (np.cbrt(chi_squares) - 1 + spread) / np.sqrt(spread)


def _inflation(variances: np.ndarray, ratio: float) -> np.ndarray:
    """Give the factor by which noise columns lean towards a component, since they helped to fit it.

    It follows from the spiked covariance model, with `ratio` columns for each row.
    """
    middle = variances - 1 - ratio
    spike = (middle + np.sqrt(middle**2 - 4 * ratio)) / 2
    return ((spike + ratio + ratio / spike) / (spike + ratio)) ** 2


def _paired_evidence(
    shape: Shape, weights: np.ndarray, candidates: Candidates, rng: np.random.Generator
) -> np.ndarray:
    """Compare few columns pair by pair, which sees links too weak to make a component."""
    faces = [candidates.columns(source)[0] for source in np.flatnonzero(candidates.widths).tolist()]
    # The sample favours remote rows, among which the columns' spreads would seem related.
    rate = min(max(PAIR_WORK // len(faces) ** 2, PAIR_ROWS) / weights.sum(), 1 / weights.max())
    rows = np.flatnonzero(rng.random(len(weights)) < rate * weights)
    evidence = np.zeros(len(shape.evenness))
    if len(rows) > 1:
        values = shape.table._replace(columns=shape.table.columns[rows]).pick(faces)
        values = standardised(values.astype(np.float32), 1e-6)
        evidence[faces] = dependence(values, shape.peakedness[faces] < 1.0001, rng).evidence
    return evidence


def _shares(table: Standardised, candidates: Candidates) -> np.ndarray:
    """Shrink each source of several columns, so that alone it makes no component."""
    shares = np.ones(len(table.scale))
    for columns in candidates.wide.values():
        own = table.pick(columns)
        shares[columns] = max(np.linalg.eigvalsh(own.T @ own / len(own))[-1], 1) ** -0.5
    return shares


def _with_modes(shape: Shape, among: np.ndarray) -> list[int]:
    """Test the flattest of these columns for a valley between two modes."""
    flat = np.flatnonzero(among & (shape.peakedness < FLAT))
    flat = flat[np.argsort(shape.peakedness[flat], kind="stable")[:MOST_TESTED]]
    if not len(flat):
        return []
    return flat[has_modes(np.sort(shape.table.pick(flat).T, axis=1))].tolist()


@compiled
def _add_powers(columns: Any, mean: Any, powers: Any) -> None:
    first, second, third, fourth = powers[0], powers[1], powers[2], powers[3]
    for i in range(columns.shape[0]):
        for j in range(columns.shape[1]):
            gap = columns[i, j] - mean[j]
            first[j] += abs(gap)
            second[j] += gap * gap
            third[j] += gap * gap * gap
            fourth[j] += gap * gap * gap * gap
