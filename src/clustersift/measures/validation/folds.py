"""Folds for honest validation, and telling a target of classes from one of numbers."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from clustersift.engine.arrays import Array, Block, is_sparse, with_values
from clustersift.engine.rows import LocalRows
from clustersift.errors import InputError

Fold = tuple[Array, Array]  # training rows, test rows

Splitter: TypeAlias = Any  # as scikit-learn's `cv`

FEW_VALUES = 20
MAX_CLASSES = 1000
FEWEST_OF_A_CLASS = 5


def are_classes(values: Array, counts: Array) -> bool:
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


def stray_classes(counts: Array) -> Array:
    """Tell the classes too small to learn from or to score, such as a mistyped label.

    They have a handful of rows, and under a tenth of the usual class's. Two classes always remain.
    """
    usual = counts.astype(float) @ counts / counts.sum()
    is_stray = (counts < FEWEST_OF_A_CLASS) & (10 * counts < usual)
    return is_stray & (np.count_nonzero(~is_stray) >= 2)


class LaterRows:
    """A splitter that always tests on later rows than it trains on. `groups` are the times."""

    def __init__(self, n_folds: int = 5) -> None:
        self.n_folds = n_folds

    def __repr__(self) -> str:
        return f"LaterRows({self.n_folds})"

    def split(self, X: object, y: object, groups: Array) -> list[Fold]:
        """Cut the later half of the rows into periods. Rows of one time stay together."""
        ordered = np.sort(groups)
        places = np.linspace(len(ordered) / 2, len(ordered), self.n_folds, endpoint=False)
        starts = np.unique(ordered[places.astype(int)])
        if not len(starts := starts[starts > ordered[0]]):
            starts = ordered[ordered > ordered[0]][:1]
        period = np.searchsorted(starts, groups, side="right")
        return [
            (np.flatnonzero(period <= at), np.flatnonzero(period == at + 1))
            for at in range(len(starts))
        ]


def make_folds(
    X: pd.DataFrame | Block,
    classes: Array | None = None,
    n_folds: int = 5,
    groups: Array | None = None,
    rng: np.random.Generator | int = 0,
) -> list[Fold]:
    """Give folds in which equal rows and rows of one group stay together.

    Class codes are spread evenly, however few. There are fewer folds if there are too few rows.
    """
    strata = np.zeros(X.shape[0], np.intp) if classes is None else classes
    fold_of = _deal(_units(X, groups, n_folds), strata, n_folds, np.random.default_rng(rng))
    return [
        (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(fold_of.max() + 1)
    ]


def given_folds(
    cv: Splitter, X: pd.DataFrame | Block, y: Array, numbers: Array, groups: Array | None
) -> list[Fold]:
    """Follow a splitter on the rows with these `numbers`, or folds that number the whole table."""
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(
            f"cv must be a number of folds, a splitter or a list of folds; got {cv!r}."
        )
    if hasattr(cv, "test_fold"):  # PredefinedSplit
        cv = cv.split()
    if hasattr(cv, "split"):
        cv, numbers = cv.split(X, y, groups), np.arange(len(y))
    folds = [(_positions(train, numbers), _positions(test, numbers)) for train, test in cv]
    if not (folds := [(train, test) for train, test in folds if len(train) and len(test)]):
        raise InputError(
            "cv gave no fold with both training and test rows. A generator serves only one fit."
        )
    return folds


def _positions(part: ArrayLike, numbers: Array) -> Array:
    part = np.asarray(part)
    return np.flatnonzero(part[numbers] if part.dtype == bool else np.isin(numbers, part))


def distinct_row_numbers(X: pd.DataFrame | Block) -> Array:
    """Number the distinct rows in order of first appearance, by a 64-bit hash of each."""
    if isinstance(X, pd.DataFrame):
        return _codes(pd.util.hash_pandas_object(X, index=False))
    rows = LocalRows(sparse.csr_array(X) if is_sparse(X) else np.asarray(X))
    salts = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    return _codes(rows.per_row(_hash_rows, salts, dtype=np.uint64))


def _scrambled(bits: Array) -> Array:
    """Mix 64-bit integers one to one, so that near values end far apart. Zero stays zero."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(31))


def _hash_rows(block: Block, salts: Array) -> Array:
    values = block if isinstance(block, np.ndarray) else block.data
    bits = _scrambled(np.add(values, 0.0, dtype=np.float64).view(np.uint64))  # -0.0 becomes 0.0
    if isinstance(block, np.ndarray):
        return bits @ salts
    return with_values(block, bits) @ salts


def _codes(values: ArrayLike) -> Array:
    return pd.factorize(np.ravel(values), use_na_sentinel=False)[0]


def _units(X: pd.DataFrame | Block, groups: Array | None, n_folds: int) -> Array:
    """Number the sets of rows that must not be parted."""
    if X.shape[0] < 2:
        raise InputError("Validation needs at least 2 rows; got n_samples=1 or none.")
    copies = distinct_row_numbers(X)
    if groups is None:
        # So few distinct rows are a table of categories, not records entered twice.
        return copies if copies.max() + 1 >= n_folds else np.arange(len(copies))
    from scipy.sparse.csgraph import connected_components

    groups = _codes(groups)
    if groups.max() == 0:
        raise InputError("groups has only one value; validation needs at least 2 groups.")
    size = groups.max() + copies.max() + 2
    links = sparse.coo_array((np.ones(len(groups)), (groups, size - 1 - copies)), (size, size))
    joined = _codes(connected_components(links, directed=False)[1][groups])
    # Rows that happen to be equal can chain most groups together; then the groups alone decide.
    return joined if np.bincount(joined).max() <= len(joined) / 2 else groups


def _deal(units: Array, strata: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Deal the units out like cards: class by class, large ones first, otherwise at random."""
    sizes = np.bincount(units)
    stratum = np.empty(len(sizes), np.intp)
    stratum[units] = strata
    order = np.lexsort((rng.random(len(sizes)), -sizes, stratum))
    fold_of = np.empty(len(sizes), np.intp)
    fold_of[order] = np.arange(len(sizes)) % n_folds
    return fold_of[units]
