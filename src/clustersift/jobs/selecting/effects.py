"""The target as a few numbers for each row, and whether it differs between sets of rows."""

import numpy as np
from scipy.special import fdtrc

from clustersift.engine.arrays import Array, MatrixLike, label_means
from clustersift.engine.vectors import vector_rows
from clustersift.selection.ridge.residual import FALSE_ALARMS
from clustersift.selection.separability.targets import amount_space, read_target

MOST_CLASSES = 8


def outcomes(y: MatrixLike, target_type: str) -> Array:
    """Give an amount with its wild values pulled in, or indicators of the commonest classes."""
    target = read_target(y, vector_rows(np.zeros(len(np.asarray(y)))), target_type)
    values = np.asarray(target.values)[:, None]
    if target.counts is None:
        return amount_space(target.values).points(values)
    common = np.argsort(-target.counts, kind="stable")[:MOST_CLASSES]
    return (values == common[: 1 if len(common) == 2 else None]).astype(float)


def differs(outcomes: Array, levels: Array) -> bool:
    """Tell by an F-test whether the outcomes' means differ between these levels."""
    present, levels = np.unique(levels, return_inverse=True)
    n_between, n_within = len(present) - 1, len(levels) - len(present)
    if min(n_between, n_within) < 1:
        return False
    within = np.square(outcomes - label_means(outcomes, levels)[levels]).mean(axis=0)
    ratios = np.maximum(outcomes.var(axis=0) - within, 0) / (within + 1e-12) * n_within / n_between
    return bool(fdtrc(n_between, n_within, ratios.max()) < FALSE_ALARMS / outcomes.shape[1])
