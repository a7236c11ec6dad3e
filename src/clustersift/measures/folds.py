"""Folds for honest validation, and telling a target of classes from one of numbers."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from clustersift.engine.parameters import check_whole, generator
from clustersift.engine.rows import Block, LocalRows

Fold = tuple[np.ndarray, np.ndarray]  # training rows, test rows

FEW_VALUES = 20
MAX_CLASSES = 1000


def is_class_target(y: Any) -> bool:
    """Say whether a target without missing values names classes rather than measures an amount."""
    series = pd.Series(y if isinstance(y, pd.Series) else np.ravel(y)).infer_objects()
    if series.dtype.kind not in "iuf":
        return True
    return are_classes(*np.unique(series.to_numpy(np.float64), return_counts=True))


def are_classes(values: np.ndarray, counts: np.ndarray) -> bool:
    """Decide from a target's distinct values, in ascending order, and their counts.

    Text and any two values are classes. So are a few whole numbers that repeat, and longer runs
    of codes from 0 or 1 that are about equally common, which counts and ages are not.
    """
    if values.dtype.kind not in "iuf" or len(values) <= 2:
        return True
    if len(values) > MAX_CLASSES or (values != np.round(values)).any() or counts.mean() < 2:
        return False
    are_codes = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    return len(values) <= FEW_VALUES or bool(are_codes and counts.max() <= 2 * counts.min())


def make_folds(
    X: Any,
    y: Any = None,
    cv: Any = 5,
    groups: Any = None,
    *,
    classes: bool | None = None,
    random_state: Any = 0,
) -> list[Fold]:
    """Give (training rows, test rows) for a frame, an array or a sparse matrix.

    With a number for `cv`, equal rows and rows of one group share a fold, and classes are spread
    evenly, however small. There are fewer folds if there are too few rows or groups. A splitter
    or an iterable of folds is followed as given. `classes` overrides `is_class_target(y)`.
    """
    if groups is not None and len(groups) != X.shape[0]:
        raise ValueError(f"groups has {len(groups)} entries, but there are {X.shape[0]} rows.")
    if cv is not None and not isinstance(cv, Integral):
        return _given_folds(X, y, cv, groups)
    n_folds = 5 if cv is None else int(cv)
    check_whole("cv", n_folds, 2)
    if classes is None:
        classes = y is not None and is_class_target(y)
    strata = _codes(y) if classes else np.zeros(X.shape[0], np.intp)
    fold_of = _deal(_units(X, groups, n_folds), strata, n_folds, generator(random_state))
    return [
        (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(fold_of.max() + 1)
    ]


def distinct_row_numbers(X: Any) -> np.ndarray:
    """Number the distinct rows in order of first appearance, by a 64-bit hash of each."""
    if isinstance(X, pd.DataFrame):
        return _codes(pd.util.hash_pandas_object(X, index=False))
    rows = LocalRows(sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X))
    salts = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    return _codes(rows.per_row(_hash_rows, salts, dtype=np.uint64))


def scrambled(bits: np.ndarray) -> np.ndarray:
    """Mix 64-bit integers one to one, so that near values end far apart. Zero stays zero."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(31))


def _hash_rows(block: Block, salts: np.ndarray) -> np.ndarray:
    values = block if isinstance(block, np.ndarray) else block.data
    bits = scrambled(np.add(values, 0.0, dtype=np.float64).view(np.uint64))  # -0.0 becomes 0.0
    if isinstance(block, np.ndarray):
        return bits @ salts
    return sparse.csr_array((bits, block.indices, block.indptr), shape=block.shape) @ salts


def _codes(values: Any) -> np.ndarray:
    return pd.factorize(np.ravel(values), use_na_sentinel=False)[0]


def _given_folds(X: Any, y: Any, cv: Any, groups: Any) -> list[Fold]:
    if isinstance(cv, str) or not (hasattr(cv, "split") or hasattr(cv, "__iter__")):
        raise ValueError(
            f"cv must be a number of folds, a splitter or a list of folds; got {cv!r}."
        )
    numbers = np.arange(X.shape[0])
    pairs = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    folds = [(numbers[train], numbers[test]) for train, test in pairs]
    if not folds:
        raise ValueError("cv gave no folds. A generator serves only one fit; pass a list instead.")
    return folds


def _units(X: Any, groups: Any, n_folds: int) -> np.ndarray:
    """Number the sets of rows that must not be parted."""
    if X.shape[0] < 2:
        raise ValueError("Validation needs at least 2 rows; got n_samples=1 or none.")
    copies = distinct_row_numbers(X)
    if groups is None:
        # So few distinct rows are a table of categories, not records entered twice.
        return copies if copies.max() + 1 >= n_folds else np.arange(len(copies))
    from scipy.sparse.csgraph import connected_components

    groups = _codes(groups)
    if groups.max() == 0:
        raise ValueError("groups has only one value; validation needs at least 2 groups.")
    size = groups.max() + copies.max() + 2
    links = sparse.coo_array((np.ones(len(groups)), (groups, size - 1 - copies)), (size, size))
    joined = _codes(connected_components(links, directed=False)[1][groups])
    # Rows that happen to be equal can chain most groups together; then the groups alone decide.
    return joined if np.bincount(joined).max() <= len(joined) / 2 else groups


def _deal(
    units: np.ndarray, strata: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Deal the units out like cards: class by class, large ones first, otherwise at random."""
    sizes = np.bincount(units)
    stratum = np.empty(len(sizes), np.intp)
    stratum[units] = strata
    order = np.lexsort((rng.random(len(sizes)), -sizes, stratum))
    fold_of = np.empty(len(sizes), np.intp)
    fold_of[order] = np.arange(len(sizes)) % n_folds
    return fold_of[units]
