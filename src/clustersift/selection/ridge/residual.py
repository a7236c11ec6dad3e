"""What a search left unexplained, and whether its picks did better than chance."""

import numpy as np
from scipy.special import chdtri

from clustersift.engine.arrays import Array
from clustersift.selection.ridge.correlations import HeldRows
from clustersift.selection.ridge.scatter import RidgeScatter

DIRECTIONS = 2  # of a response with many
FALSE_ALARMS = 0.01  # the share of tables in which some noise column passes a test
WORTHWHILE = 0.002  # of what the earlier picks left; on enough rows, any trifle is significant


class Residual:
    """The largest directions of what the picks that beat chance leave of some rows' response.

    `left` and `response` are centred, and multiplied by the rows' `shares` of the weight.
    """

    def __init__(self, rows: HeldRows, fitted: RidgeScatter) -> None:
        self.terms, self.moments = rows.terms, fitted.moments
        self.usable = fitted.candidates.usable & fitted.moments.varies
        directions, loadings, response = fitted.fitted_parts(rows, fitted.n_sure_terms)
        self.shares = rows.weights / rows.weights.sum()
        self.response, self.left = (
            ((values - self.shares @ values) * self.shares[:, None]).astype(np.float32)
            for values in (response, response - directions @ loadings)
        )
        if self.left.shape[1] > DIRECTIONS:
            self.left = self.left @ np.linalg.eigh(self.left.T @ self.left)[1][:, -DIRECTIONS:]

    def scores(self, columns: Array) -> Array:
        """Give some columns as z-scores."""
        picked = self.terms.pick(columns)
        picked -= self.moments.mean[columns].astype(picked.dtype)
        picked *= self.moments.per_deviation[columns].astype(picked.dtype)
        return picked


def proven_picks(rows: HeldRows, fitted: RidgeScatter) -> Array:
    """Tell the picks that surely add something worth having, and the partners that they need.

    Each term is judged against the spread of its own rows, which neither a heavy-tailed target nor
    a rare level can flatter.
    """
    directions, loadings, left = fitted.fitted_parts(rows.with_shapes(fitted.shapes))
    shares = (rows.weights / rows.weights.sum())[:, None]
    n_directions, level = fitted.n_directions, FALSE_ALARMS / fitted.candidates.count
    bent = set(fitted.candidates.source_of[fitted.shapes.bent].tolist())
    proven = np.zeros(len(fitted.steps), bool)
    for at, step in enumerate(fitted.steps):
        own, weighted = directions[:, step.terms], left * shares
        squares = np.square(own.T @ weighted) / (np.square(own).T @ np.square(weighted) + 1e-300)
        statistics = squares.mean(axis=1) * n_directions
        if len(statistics):
            # A straight line need not pay for the bends that came with it.
            is_real = statistics.sum() > chdtri(len(statistics) * n_directions, level)
            is_real |= statistics.max() > chdtri(n_directions, level / len(statistics))
            is_real |= step.beats_chance and step.source in bent  # a bend has passed its own test
            proven[at] = is_real and step.gain > WORTHWHILE * step.unexplained
        left = left - own @ loadings[step.terms]
    sources = np.array([step.source for step in fitted.steps])
    for pair in fitted.parents:
        places = np.flatnonzero(np.isin(sources, pair))
        proven[places] |= len(places) == 2 and proven[places[-1]]
    proven[: len(fitted.candidates.forced)] = True
    return proven
