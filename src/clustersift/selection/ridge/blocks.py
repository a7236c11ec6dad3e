"""Sources of several terms, such as a category or a spline, and what each would add as a whole."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.compiling import compiled


class Blocks:
    """Keeps each source's own covariance, less what the picks explain, and never all pairs'.

    `within` has the correlations among each source's terms, flattened and end to end.
    """

    def __init__(self, terms_of: dict[int, list[int]], within: Array, ridge: float) -> None:
        self.sources = np.array(list(terms_of), np.intp)
        self.widths = np.array([len(terms) for terms in terms_of.values()], np.intp)
        self.terms = np.concatenate(list(terms_of.values()))
        self.within, self.ridge, self.n_removed = within.copy(), ridge, 0

    def joint_gains(self, factor: Array, cross: Array, is_open: Array) -> Array:
        """Rate the open sources, given the Cholesky rows of the terms taken so far."""
        new = np.ascontiguousarray(factor[self.n_removed :, self.terms], np.float64)
        cross, gains = np.ascontiguousarray(cross[:, self.terms]), np.zeros(len(self.sources))
        _rate(self.within, self.widths, new, cross, is_open[self.sources], self.ridge, gains)
        self.n_removed = len(factor)
        return gains


@compiled
def _rate(
    within: Array,
    widths: Array,
    new: Array,
    cross: Array,
    is_open: Array,
    ridge: float,
    gains: Array,
) -> None:
    first = cell = 0
    for source, width in enumerate(widths):
        if is_open[source]:
            block = within[cell : cell + width * width].reshape(width, width)
            for k in range(len(new)):
                row = new[k, first : first + width]
                for a in range(width):
                    line, own = block[a], row[a]
                    for b in range(a + 1):
                        line[b] -= own * row[b]
            gains[source] = _explained(block, cross[:, first : first + width], ridge)
        first, cell = first + width, cell + width * width


@compiled
def _explained(block: Array, cross: Array, ridge: float) -> float:
    """Give the trace of cross (block + ridge I)^-1 cross', from the block's lower triangle."""
    lower, solved, total = np.zeros(block.shape), np.zeros(cross.shape), 0.0
    for a in range(len(block)):
        for b in range(a + 1):
            left = block[a, b]
            for k in range(b):
                left -= lower[a, k] * lower[b, k]
            lower[a, b] = left / lower[b, b] if b < a else np.sqrt(max(left, 0.0) + ridge)
        for m in range(len(cross)):
            left = np.float64(cross[m, a])
            for k in range(a):
                left -= lower[a, k] * solved[m, k]
            solved[m, a] = left / lower[a, a]
            total += solved[m, a] ** 2
    return total
