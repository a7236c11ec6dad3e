"""Steps that the spaces of wide data share."""

import numpy as np

from clustersift.engine.arrays import Array, Block, is_sparse, squared_lengths, with_values
from clustersift.measures.axes import principal_axes
from clustersift.measures.scaling import Standardised

N_COMPONENTS, SWEEPS = 50, 4
SMALLEST = 1e-300


def rows_over(block: Block, divisors: Array) -> Block:
    """Divide each row by its own number, in float64. A row of zeros may have the divisor 0."""
    factors = 1 / np.maximum(divisors, SMALLEST, dtype=np.float64)
    if is_sparse(block):
        return with_values(block, block.data * np.repeat(factors, np.diff(block.indptr)))
    return block * factors[:, None]


def squares_about(block: Block, centre: Array) -> Array:
    """Give each row's squared distance from a point, and leave sparse rows sparse."""
    if is_sparse(block):
        return squared_lengths(block) - 2 * (block @ centre) + centre @ centre
    return squared_lengths(block - centre)


def signal_axes(values: Block, mean: Array, weights: Array, least_variance: float) -> Array:
    """Give the leading axes, each shortened to the share of its spread that is not noise.

    The first axis left out tells how much noise there is. The rows' projections are of order 1,
    or all 0 if no axis has `least_variance`.
    """
    table = Standardised(values, mean, np.ones(len(mean)))
    # The axes depend on the rows alone, so the iteration's start should not vary with the seed.
    axes, variances = principal_axes(
        table, N_COMPONENTS + 1, np.random.default_rng(0), weights, SWEEPS
    )
    if variances.max(initial=0) < least_variance:
        return np.zeros((len(mean), 1), np.float32)
    noise = variances[N_COMPONENTS:].sum()
    axes, variances = axes[:, :N_COMPONENTS], variances[:N_COMPONENTS]
    signal = np.maximum(variances - noise, 1e-6 * variances)
    return np.ascontiguousarray(axes * np.sqrt(signal / variances / signal.sum()), np.float32)
