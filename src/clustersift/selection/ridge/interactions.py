"""Finding pairs of columns whose product explains what no sum of columns does."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.sampling import uniform_rows
from clustersift.selection.ridge.correlations import HeldRows
from clustersift.selection.ridge.scatter import RidgeScatter
from clustersift.selection.search import highest

FEWEST_ROWS, MOST_ROWS = 60, 4000
SHORTLIST = 32
DIRECTIONS = 2  # of a response with many
FEWEST_ANCHORS = 16  # over all directions
# Multiplications to spend on anchors: always, and where sums of columns explain little.
QUICK_WORK, THOROUGH_WORK = 2**24, 2**30
LITTLE = 0.3  # of one direction
MARGIN = 1.25  # z-scores above the largest that chance gives


def find_pairs(rows: HeldRows, fitted: RidgeScatter, least_gain: float) -> Array:
    """Give the pairs whose products correlate, beyond doubt, with what a search left unexplained.

    The anchors, which are tried against every column, are all columns if the work allows and
    otherwise those that say most on their own. A column paired with itself is its square.
    """
    n_rows, n_columns = rows.terms.columns.shape
    pairs = np.empty((0, 2), np.intp)
    if n_rows < max(FEWEST_ROWS, n_columns / 4):
        return pairs
    if n_rows > MOST_ROWS:
        rows = rows.part(uniform_rows(n_rows, MOST_ROWS))
    screen, n_tried = _Screen(rows, fitted), 0
    work_each = screen.left.size * n_columns
    for work in (QUICK_WORK, THOROUGH_WORK):
        count = min(max(FEWEST_ANCHORS // screen.left.shape[1], work // work_each), screen.n_usable)
        if count > max(n_tried, screen.n_usable // 8 if n_tried else 0):
            pairs, n_tried = screen.sure_pairs(count, least_gain), count
        if len(pairs) or fitted.explained * len(fitted.cross) > LITTLE:
            break
    return pairs


class _Screen:
    """Tests products against the largest directions of a search's weighted residual."""

    def __init__(self, rows: HeldRows, fitted: RidgeScatter) -> None:
        self.terms, self.moments = rows.terms, fitted.moments
        self.usable = fitted.candidates.usable & fitted.moments.varies
        self.n_usable = int(np.count_nonzero(self.usable))
        directions, loadings, response = fitted.fitted_parts(rows)
        weights = (rows.weights / rows.weights.sum())[:, None]
        self.response, self.left = (
            ((values - weights.T @ values) * weights).astype(np.float32)
            for values in (response, response - directions @ loadings)
        )
        if self.left.shape[1] > DIRECTIONS:
            self.left = self.left @ np.linalg.eigh(self.left.T @ self.left)[1][:, -DIRECTIONS:]

    def sure_pairs(self, n_anchors: int, least_gain: float) -> Array:
        """Keep the products that are real, say more than either factor, and could win a place."""
        alone = np.where(self.usable, np.square(self.moments.cross).sum(axis=0), -1)
        pairs = self._strongest(np.sort(highest(alone, n_anchors)))
        products = self._scores(pairs[:, 0]) * self._scores(pairs[:, 1])
        products -= products.mean(axis=0)
        squares, sums = np.square(products), products.T @ self.left
        variance = np.maximum(squares.mean(axis=0), 1e-12)
        # Each product is judged against its own spread, which heavy tails cannot inflate.
        bar = np.sqrt(2 * np.log(n_anchors * self.n_usable * self.left.shape[1])) + MARGIN
        is_real = (np.square(sums) > bar**2 * (squares.T @ np.square(self.left))).any(axis=1)
        said = np.square(products.T @ self.response).sum(axis=1) / variance
        can_win = np.square(sums).sum(axis=1) / variance > least_gain
        return pairs[is_real & can_win & (said > alone[pairs].max(axis=1))]

    def _scores(self, columns: Array) -> Array:
        picked = self.terms.pick(columns)
        picked -= self.moments.mean[columns].astype(picked.dtype)
        picked *= self.moments.per_deviation[columns].astype(picked.dtype)
        return picked

    def _strongest(self, anchors: Array) -> Array:
        """Match each column with its best anchor, and keep the strongest matches."""
        scores = self._scores(anchors)
        vectors = np.hstack([scores * direction[:, None] for direction in self.left.T])
        vectors -= vectors.mean(axis=0)
        sums = self.terms.sums(vectors).reshape(self.left.shape[1], len(anchors), -1)
        strength = np.square(sums).sum(axis=0)
        best = np.where(self.usable, strength.max(axis=0) * self.moments.per_deviation**2, -1)
        columns = highest(best, min(SHORTLIST, self.n_usable))
        partners = anchors[strength[:, columns].argmax(axis=0)]
        pairs = zip(partners.tolist(), columns.tolist(), strict=True)
        return np.array(sorted({(min(pair), max(pair)) for pair in pairs}))
