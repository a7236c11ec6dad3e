"""Two quick models by which a set of columns is judged, and the scores of their predictions.

Class targets are codes from 0, and every class counts equally, however small.
"""

from typing import Any

import numpy as np
from scipy import sparse

from clustersift.engine.rows import dense

N_NEIGHBOURS = 15
MAX_NEIGHBOUR_ROWS = 2_000


def score(truth: np.ndarray, guesses: np.ndarray, classes: bool) -> float:
    """Give the balanced accuracy of classes, or the R² of numbers."""
    if classes:
        counts = np.bincount(truth)
        return float(np.mean(np.bincount(truth, truth == guesses)[counts > 0] / counts[counts > 0]))
    return float(1 - np.mean((truth - guesses) ** 2) / max(truth.var(), 1e-300))


def trivial(y: np.ndarray, classes: bool) -> float:
    """Give the best guess that uses no column: the commonest class, or the mean."""
    return np.bincount(y).argmax().item() if classes else float(y.mean())


def standardised(train: Any, test: Any) -> tuple[Any, Any]:
    """Scale both parts by the training rows. A sparse matrix is not centred."""
    if sparse.issparse(train):
        train, test = (sparse.csr_array(part, dtype=float) for part in (train, test))
    else:
        origin = train.mean(axis=0, dtype=float)
        train, test = train - origin, test - origin
    size = np.maximum(dense(abs(train).max(axis=0)).ravel(), 1e-300)
    unit = train * (1 / size)
    deviation = np.sqrt(np.maximum((unit * unit).mean(axis=0) - unit.mean(axis=0) ** 2, 0))
    factors = 1 / np.where(deviation > 1e-9, deviation * size, np.inf)
    if sparse.issparse(train):
        return (train * factors).tocsr(), (test * factors).tocsr()
    return train * factors, test * factors


def linear(train: Any, y: np.ndarray, test: Any, classes: bool) -> np.ndarray:
    """Predict by ridge regression, or for classes by the linear discriminant that it leads to."""
    if not classes:
        return np.clip(_ridge(train, y[:, None], test)[1][:, 0], y.min(), y.max())
    present, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    members = np.eye(len(present))[codes]
    fitted, predicted = _ridge(train, members, test)
    means = members.T @ fitted / counts[:, None]
    spread = fitted - means[codes]
    floor = 1e-4 * fitted.var(axis=0).sum() + 1e-12
    within = spread.T @ spread / len(y) + floor * np.eye(len(present))
    directions = np.linalg.solve(within, means.T)
    return present[(predicted @ directions - (means.T * directions).sum(axis=0) / 2).argmax(axis=1)]


def neighbours(train: Any, y: np.ndarray, test: Any, classes: bool) -> np.ndarray:
    """Predict from the nearest training rows, which also sees curves and interactions."""
    kept = np.random.default_rng(0).permutation(len(y))[:MAX_NEIGHBOUR_ROWS]
    train, y = train[kept], y[kept]
    count = min(N_NEIGHBOURS, int(np.sqrt(len(y)) / 2) + 1)
    distances = (train * train).sum(axis=1) - 2 * dense(test @ train.T)
    near = y[np.argpartition(distances, count - 1, axis=1)[:, :count]]
    if not classes:
        return near.mean(axis=1)
    votes = np.zeros((len(near), y.max() + 1))
    np.add.at(votes, (np.arange(len(near))[:, None], near), 1 / np.bincount(y)[near])
    return votes.argmax(axis=1)


def _ridge(train: Any, responses: np.ndarray, test: Any) -> tuple[np.ndarray, np.ndarray]:
    """Give the fitted values of the training rows and the predictions for the test rows."""
    n_rows, n_columns = train.shape
    # More columns for each row offer more ways to fit by chance.
    penalty = n_columns * min(1.0, n_columns / n_rows) + 1e-6 * n_rows
    origin, mean = train.mean(axis=0), responses.mean(axis=0)
    if n_columns <= n_rows:
        gram = dense(train.T @ train) - n_rows * np.outer(origin, origin)
        slopes = np.linalg.solve(gram + penalty * np.eye(n_columns), train.T @ (responses - mean))
    else:
        gram = dense(train @ train.T)
        gram = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
        slopes = train.T @ np.linalg.solve(gram + penalty * np.eye(n_rows), responses - mean)
    offset = mean - origin @ slopes
    return train @ slopes + offset, test @ slopes + offset
