"""Finding pairs of columns whose product explains what no sum of columns does."""

import numpy as np

from clustersift.selection.moments import HeldRows, Moments
from clustersift.selection.scatter import RidgeScatter
from clustersift.selection.search import highest

FEWEST_ROWS = 60
MOST_ROWS = 4000
MOST_PAIRS = 24
SHORTLIST = 48
DIRECTIONS = 2  # of a response with many
FEWEST_ANCHORS = 16
WORK = 2**28  # multiplications to spend on trying more anchors than that


def find_pairs(rows: HeldRows, fitted: RidgeScatter) -> np.ndarray:
    """Give the pairs whose products correlate, beyond doubt, with what a search left unexplained.

    The anchors, which are tried against every column, are all columns if the work allows and
    otherwise those that say most on their own. A column paired with itself is its square.
    """
    moments, usable = fitted.moments, fitted.candidates.usable & fitted.moments.varies
    n_rows, n_columns = rows.terms.columns.shape
    if n_rows < max(FEWEST_ROWS, n_columns / 4) or not fitted.taken:
        return np.empty((0, 2), np.intp)
    rows = rows.part(slice(None, None, -(-n_rows // MOST_ROWS)))
    left = _unexplained(rows, fitted)
    n_anchors = max(FEWEST_ANCHORS, WORK // (left.size * n_columns))
    alone = np.where(usable, np.square(moments.cross).sum(axis=0), -1)
    anchors = np.sort(highest(alone, min(n_anchors, usable.sum())))
    pairs = _strongest_pairs(rows, fitted, left, anchors, usable)
    first, second = (moments.standardised(rows, side)[0] for side in pairs.T)
    evidence = _evidence(first * second, left)
    n_tests = max(len(anchors) * n_columns * left.shape[1], 1)
    evidence *= _beat_their_columns(first, second, rows, moments)
    best = np.argsort(-evidence, kind="stable")[:MOST_PAIRS]
    return pairs[best[evidence[best] > np.sqrt(2 * np.log(n_tests)) + 1.25]]


def _unexplained(rows: HeldRows, fitted: RidgeScatter) -> np.ndarray:
    """Give the largest directions of the weighted residual."""
    directions, loadings, response = fitted.fitted_parts(rows)
    left = (response - directions @ loadings) * rows.weights[:, None]
    left -= left.mean(axis=0)
    if left.shape[1] > DIRECTIONS:
        left = left @ np.linalg.eigh(left.T @ left)[1][:, -DIRECTIONS:]
    return left


def _strongest_pairs(
    rows: HeldRows, fitted: RidgeScatter, left: np.ndarray, anchors: np.ndarray, usable: np.ndarray
) -> np.ndarray:
    """Match each column with its best anchor, and keep the strongest matches."""
    moments = fitted.moments
    anchored = moments.standardised(rows, anchors)[0].astype(np.float32)
    strength = np.zeros((len(anchors), len(usable)))
    for direction in left.T.astype(np.float32):
        vectors = anchored * direction[:, None]
        strength += np.square(rows.terms.sums(vectors - vectors.mean(axis=0)))
    strength *= usable * moments.per_deviation**2
    columns = highest(strength.max(axis=0), min(SHORTLIST, usable.sum()))
    pairs = np.column_stack([anchors[strength[:, columns].argmax(axis=0)], columns])
    return np.unique(np.sort(pairs, axis=1), axis=0)


def _beat_their_columns(
    first: np.ndarray, second: np.ndarray, rows: HeldRows, moments: Moments
) -> np.ndarray:
    """Tell the products that say more than either factor. Others only bend a plain effect."""
    response = moments.standardised(rows, [0])[1]
    response = (response - response.mean(axis=0)) * rows.weights[:, None]
    product, *alone = (
        np.square(term.T @ response).sum(axis=1) / np.maximum(term.var(axis=0), 1e-30)
        for term in (first * second, first, second)
    )
    return product > np.maximum(*alone)


def _evidence(products: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Give each product's z-score against its own spread, which heavy tails cannot inflate."""
    products = products - products.mean(axis=0)
    spread = np.sqrt(np.square(products).T @ np.square(left))
    return (np.abs(products.T @ left) / np.maximum(spread, 1e-30)).max(axis=1)
