"""The quick models by which sets of columns are compared.

Each gives numbers for a numeric target, and for class codes a merit for each class. Every class
counts the same.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from clustersift.engine.arrays import Array, Block, is_sparse
from clustersift.engine.threads import serial_openmp

Predictor = Callable[[Block, Array, Array, Block], Array]  # training rows, y, weights, test rows

FEWEST_BOOSTED_ROWS, MOST_BOOSTED_CLASSES, MOST_BOOSTED_COLUMNS = 500, 4, 500
N_TREES = 40


def linear(train: Block, y: Array, weights: Array, test: Block) -> Array:
    """Predict by ridge regression, or by the discriminant that it leads to."""
    from sklearn.linear_model import Ridge

    (n_rows, n_columns), weights = train.shape, weights / weights.mean()
    # More columns for each row offer more ways to fit by chance.
    ridge = Ridge(n_columns * min(1.0, n_columns / n_rows) + 1e-6 * n_rows)
    if y.dtype.kind != "i":
        return np.clip(ridge.fit(train, y, weights).predict(test), y.min(), y.max())
    present, codes = np.unique(y, return_inverse=True)
    marks = np.eye(len(present))[codes]
    fitted = ridge.fit(train, marks, weights).predict(train)
    means = (marks.T * weights) @ fitted / (weights @ marks)[:, None]
    spread, floor = fitted - means[codes], 1e-4 * fitted.var(axis=0).sum() + 1e-12
    within = (spread.T * weights) @ spread / n_rows + floor * np.eye(len(means))
    directions = np.linalg.solve(within, means.T)
    return _by_code(ridge.predict(test) @ directions - (means.T * directions).sum(axis=0) / 2, y)


def tree_model(train: Block, y: Array) -> Predictor:
    """Give boosted trees, or a forest where they would be slow or have too few rows."""
    is_small = train.shape[1] <= MOST_BOOSTED_COLUMNS and not is_sparse(train)
    has_few_classes = y.dtype.kind != "i" or y.max() < MOST_BOOSTED_CLASSES
    return _boosted if is_small and has_few_classes and len(y) >= FEWEST_BOOSTED_ROWS else _forest


def level_ranks(train: Block, y: Array, groups: Array) -> sparse.csr_array:
    """Give the matrix that turns each group of indicators into its level's rank by mean target.

    Trees then part many levels in one cut. A group of one column stays as it is.
    """
    is_level, factors = np.bincount(groups)[groups] > 1, np.ones(len(groups))
    levels = train[:, np.flatnonzero(is_level)]
    means = (y - y.mean()) @ levels / (np.ones(len(y)) @ levels + 1)
    factors[is_level] = 1 + means.argsort(kind="stable").argsort()
    return sparse.csr_array((factors, (np.arange(len(groups)), groups)))


def _boosted(train: Block, y: Array, weights: Array, test: Block) -> Array:
    """Regress on class indicators too, which a rare class cannot drive to extremes."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    model = HistGradientBoostingRegressor(
        learning_rate=0.2, max_iter=N_TREES, max_leaf_nodes=16, early_stopping=False, random_state=0
    )
    given = None if np.ptp(weights) == 0 else weights
    with serial_openmp():
        if y.dtype.kind != "i":
            return model.fit(train, y, given).predict(test)
        present = np.unique(y)
        chances = [model.fit(train, y == code, given).predict(test) for code in present[1:]]
    return _against_shares(np.column_stack([1 - sum(chances), *chances]), y, weights)


def _forest(train: Block, y: Array, weights: Array, test: Block) -> Array:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    kind = ExtraTreesClassifier if y.dtype.kind == "i" else ExtraTreesRegressor
    tried = min(train.shape[1], max(int(train.shape[1] ** 0.5), 12))
    model = kind(N_TREES, min_samples_leaf=1 + len(y) // 1000, max_features=tried, random_state=0)
    model.fit(_for_trees(train), y, weights)
    if y.dtype.kind != "i":
        return model.predict(_for_trees(test))
    return _against_shares(model.predict_proba(_for_trees(test)), y, weights)


def _for_trees(rows: Block) -> Block:
    if not is_sparse(rows):
        return rows
    places = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return sparse.csr_array((rows.data, *places), rows.shape)


def _against_shares(chances: Array, y: Array, weights: Array) -> Array:
    return _by_code(chances / (np.bincount(y, weights)[np.unique(y)] / weights.sum()), y)


def _by_code(merits: Array, y: Array) -> Array:
    """Put each class in its code's column. One with no training rows is never guessed."""
    placed = np.full((len(merits), y.max() + 1), -np.inf)
    placed[:, np.unique(y)] = merits
    return placed
