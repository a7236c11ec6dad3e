import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GroupKFold

from clustersift.engine.rows import LocalRows
from clustersift.measures.validation.folds import distinct_row_numbers, given_folds, make_folds
from clustersift.selection.separability.estimator import SeparabilitySelector
from clustersift.selection.separability.targets import read_target

X = np.random.default_rng(0).normal(size=(60, 3))


def fold_numbers(folds, n_rows):
    numbers = np.full(n_rows, -1)
    for number, (train, test) in enumerate(folds):
        assert sorted([*train, *test]) == list(range(n_rows))
        numbers[test] = number
    assert numbers.min() == 0
    return numbers


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_equal_rows_share_a_fold(form):
    numbers = fold_numbers(make_folds(form(np.tile(X, (3, 1))), np.arange(180) % 2), 180)
    assert (numbers.reshape(3, 60) == numbers[:60]).all()
    assert np.bincount(numbers).tolist() == [36] * 5


def test_rows_that_differ_in_sign_or_order_are_distinct():
    rows = np.array([[1, 2], [2, 1], [-1, -2], [0.0, 0], [-0.0, 0], [1, 2]])
    assert distinct_row_numbers(rows).tolist() == [0, 1, 2, 3, 3, 0]


def test_classes_are_spread_evenly_however_small():
    y = np.array(["common"] * 54 + ["rare"] * 5 + ["single"])
    assert sorted(
        fold_numbers(make_folds(X, np.unique(y, return_inverse=True)[1]), 60)[y == "rare"]
    ) == [0, 1, 2, 3, 4]


def test_groups_stay_whole_and_are_joined_by_equal_rows():
    table, groups = np.vstack([X[:59], X[0]]), np.arange(60) // 5
    numbers = fold_numbers(make_folds(table, groups=groups), 60)
    assert (numbers[::5] == numbers.reshape(12, 5).T).all()
    assert numbers[0] == numbers[59]
    assert len(make_folds(X, groups=groups % 3)) == 3


def test_splitters_and_generators_are_followed():
    groups = np.arange(60) % 6
    expected = list(GroupKFold(3).split(X, groups=groups))
    for cv in (GroupKFold(3), iter(expected)):
        np.testing.assert_equal(given_folds(cv, X, groups, np.arange(60), groups), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be"),
        ({"cv": "five"}, "cv must be"),
        ({"cv": iter([])}, "no fold with"),
        ({"groups": np.zeros(60)}, "only one value"),
        ({"groups": [1, 2]}, "each of the 60 rows"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SeparabilitySelector(cv=options.get("cv", 5)).fit(X, X[:, 0], options.get("groups"))


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["a", "b", "c", "c"], True),
        ([True, False], True),
        ([0.5, 1.5, 0.5], True),
        (np.arange(100.0) % 5, True),
        (np.arange(400) % 40, True),
        (X[:, 0], False),
        (X[:, 0].astype(object), False),
        (np.arange(12), False),
        (18 + np.arange(600) % 60, False),
        (np.random.default_rng(0).geometric(0.15, 5000), False),
    ],
)
def test_classes_are_told_from_numbers(y, expected):
    assert (
        read_target(y, LocalRows(np.zeros((len(y), 1))), "auto").classes is not None
    ) is expected
