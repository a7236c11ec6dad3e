"""How clearly each row belongs to its cluster."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from clustersift.engine.inputs import as_rows
from clustersift.engine.rows import Block, Rows

BORDERLINE = 0.1


def row_clarity(estimator: Any, matrix: Any) -> Any:
    """Give each prepared row 1 - (distance to its centre) / (distance to the next centre).

    0 is on a border and 1 is at the centre. The result is lazy for a Dask matrix.
    """
    rows = matrix if isinstance(matrix, Rows) else as_rows(matrix, estimator.n_jobs)
    return rows.per_row(_block_clarity, estimator, dtype=np.float64)


def centre_distances(estimator: Any, block: Block) -> np.ndarray:
    """Give the distance from each row to each centre, as the method itself measures it."""
    found = np.asarray(estimator.transform(block), float)
    # The kernel method's `transform` gives places in its embedding, not distances.
    centres = getattr(estimator, "embedding_centers_", None)
    return found if centres is None else cdist(found, centres)


def clarity_of(distances: np.ndarray) -> np.ndarray:
    """Turn rows' distances to all centres into their clarity."""
    if distances.shape[1] < 2:
        return np.ones(len(distances))
    own, second = np.partition(distances, 1, axis=1)[:, :2].T
    return 1 - np.divide(own, second, out=np.ones_like(own), where=second > 0)


def _block_clarity(block: Block, estimator: Any) -> np.ndarray:
    return clarity_of(centre_distances(estimator, block))
