"""Finding pairs of columns whose product explains what no sum of columns does."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.selection.ridge.residual import Residual
from clustersift.selection.ridge.shapes import Product
from clustersift.selection.search import highest

SHORTLIST = 32
FEWEST_ANCHORS = 16  # over all directions
# Multiplications to spend on anchors: always, and where sums of columns explain little.
QUICK_WORK, THOROUGH_WORK = 2**24, 2**30
MARGIN = 1.25  # z-scores above the largest that chance gives


def find_products(residual: Residual, least_gain: float, thorough: bool) -> list[Product]:
    """Give the products that correlate, beyond doubt, with what a search left unexplained.

    The anchors, which are tried against every column, are all columns if the work allows and
    otherwise those that say most on their own.
    """
    n_usable, n_tried = int(np.count_nonzero(residual.usable)), 0
    work_each, pairs = residual.left.size * len(residual.usable), []
    for work in (QUICK_WORK, THOROUGH_WORK):
        count = min(max(FEWEST_ANCHORS // residual.left.shape[1], work // work_each), n_usable)
        if count > max(n_tried, n_usable // 8 if n_tried else 1):
            pairs, n_tried = _sure_pairs(residual, count, least_gain).tolist(), count
        if pairs or not thorough:
            break
    return [Product((a, b), residual.moments.mean[[a, b]]) for a, b in pairs]


def _sure_pairs(residual: Residual, n_anchors: int, least_gain: float) -> Array:
    """Keep the products that are real, say more than either factor, and could win a place."""
    left, n_usable = residual.left, np.count_nonzero(residual.usable)
    alone = np.where(residual.usable, np.square(residual.moments.cross).sum(axis=0), -1)
    pairs = _strongest(residual, np.sort(highest(alone, n_anchors)))
    products = residual.scores(pairs[:, 0]) * residual.scores(pairs[:, 1])
    products -= products.mean(axis=0)
    squares, sums = np.square(products), products.T @ left
    variance = np.maximum(squares.mean(axis=0), 1e-12)
    # Each product is judged against its own spread, which heavy tails cannot inflate.
    bar = np.sqrt(2 * np.log(n_anchors * n_usable * left.shape[1])) + MARGIN
    is_real = (np.square(sums) > bar**2 * (squares.T @ np.square(left))).any(axis=1)
    said = np.square(products.T @ residual.response).sum(axis=1) / variance
    can_win = np.square(sums).sum(axis=1) / variance > least_gain
    return pairs[is_real & can_win & (said > alone[pairs].max(axis=1))]


def _strongest(residual: Residual, anchors: Array) -> Array:
    """Match each column with its best anchor, and keep the strongest matches."""
    scores, usable = residual.scores(anchors), residual.usable
    vectors = np.hstack([scores * direction[:, None] for direction in residual.left.T])
    vectors -= vectors.mean(axis=0)
    sums = residual.terms.sums(vectors).reshape(residual.left.shape[1], len(anchors), -1)
    strength = np.square(sums).sum(axis=0)
    strength[np.arange(len(anchors)), anchors] = -1  # a square is a bend
    best = np.where(usable, strength.max(axis=0) * residual.moments.per_deviation**2, -1)
    columns = highest(best, min(SHORTLIST, int(np.count_nonzero(usable))))
    partners = anchors[strength[:, columns].argmax(axis=0)]
    pairs = zip(partners.tolist(), columns.tolist(), strict=True)
    return np.array(sorted({(min(pair), max(pair)) for pair in pairs}))
