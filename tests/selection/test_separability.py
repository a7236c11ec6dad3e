from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GroupKFold, PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from clustersift import SeparabilitySelector


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_search_maximises_the_trace_criterion(rng):
    y = np.arange(120) % 4
    X = rng.uniform(size=(120, 15)) @ rng.normal(size=(15, 15)) + rng.normal(size=(4, 15))[y]
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    means = np.array([Z[y == label].mean(axis=0) for label in range(4)])
    total, between = Z.T @ Z / 120 + 0.3 * np.eye(15), means.T @ means / 4

    def trace(columns):
        cut = np.ix_(columns, columns)
        return np.trace(np.linalg.solve(total[cut], between[cut])) / 3

    taken = []
    for _ in range(8):
        taken.append(max(set(range(15)) - set(taken), key=lambda f: trace([*taken, f])))
    fitted = SeparabilitySelector(8, ridge=0.3, interactions=False).fit(X, y)
    assert fitted.selected_.tolist() == taken
    assert fitted.score_path_ == pytest.approx([trace(taken[:k]) for k in range(1, 9)], rel=1e-4)


@pytest.mark.parametrize("n_noise", [0, 2000])
def test_copies_are_removed_and_named(rng, n_noise):
    a, b, noise = rng.normal(size=(3, 300))
    X = np.column_stack([a, -a, 3 * a + 7, a + 1e-6 * noise, b, rng.normal(size=(300, n_noise))])
    fitted = SeparabilitySelector(2).fit(X, 4 * a + b)
    assert [sorted(group) for group in fitted.groups_] == [[0, 1, 2, 3], [4]]
    assert [group[0] for group in fitted.groups_] == fitted.selected_.tolist()


@pytest.mark.parametrize("repeats", [2, 3, 8, 50])
def test_picks_come_in_order_and_auto_stops(rng, repeats):
    X = np.tile(list(product([0.0, 1.0], repeat=3)), (repeats, 1))
    y = 4 * X[:, 1] + X[:, 0] + 0.01 * rng.normal(size=len(X))
    assert SeparabilitySelector().fit(X, y).selected_.tolist() == [1, 0]


def test_redundant_columns_come_before_noise(rng):
    X, y = rng.normal(size=(2000, 60)), rng.integers(2, size=2000)
    sources = rng.normal(size=(2000, 2)) + y[:, None]
    angles = np.linspace(0, np.pi / 2, 6)
    X[:, :6] = sources @ [np.cos(angles), np.sin(angles)]
    # Two columns span the signal. One noise column beats chance in about one table in twenty.
    assert np.count_nonzero(SeparabilitySelector(6).fit(X, y).selected_ < 6) >= 5


def test_a_column_that_only_cancels_noise_is_found(rng):
    X, y = rng.normal(size=(400, 30)), rng.integers(2, size=400)
    X[:, 3] = X[:, 17] + 0.6 * y + 0.1 * X[:, 3]
    assert SeparabilitySelector().fit(X, y).selected_.tolist() == [3, 17]


@pytest.mark.parametrize("size", [2, "auto"])
@pytest.mark.parametrize("are_bits", [False, True])
def test_exclusive_or_is_found(rng, size, are_bits):
    X = rng.normal(size=(500, 60))
    y = (X[:, 11] > 0) ^ (X[:, 40] > 0)
    fitted = SeparabilitySelector(size).fit(X > 0 if are_bits else X, y)
    assert set(fitted.selected_) == {11, 40}


def test_a_class_in_the_middle_of_a_column_is_found(rng):
    X = rng.normal(size=(400, 30))
    assert SeparabilitySelector(1).fit(X, abs(X[:, 8]) < 0.7).selected_.tolist() == [8]


@pytest.mark.parametrize("n_rows", [16, 200])
@pytest.mark.parametrize("wild", [[1e9], [-1e30], [1e9, 1e5]])
def test_wild_cells_hide_nothing(rng, n_rows, wild):
    X, y = rng.normal(size=(n_rows, 6)), np.arange(n_rows) % 4
    X[:, 2] += 8 * y
    X[[3, 2][: len(wild)], 2] = wild
    assert 2 in SeparabilitySelector(2).fit(X, y).selected_


def test_a_wild_target_hides_nothing(rng):
    X = rng.normal(size=(200, 20))
    y = np.append(X[:-1, 4], 1e9)
    assert SeparabilitySelector(1).fit(X, y).selected_.tolist() == [4]


@pytest.mark.parametrize("sample_size", ["auto", 200])
def test_a_rare_class_gets_its_column(rng, sample_size):
    y = np.repeat([0, 1, 2], [990, 990, 20])
    X = rng.normal(size=(2000, 20))
    X[:, :8] += 1.5 * (y == 1)[:, None]
    X[:, 15] += 3 * (y == 2)
    assert 15 in SeparabilitySelector(2, sample_size=sample_size).fit(X, y).selected_


def test_any_splitter_serves():
    X, y = load_wine(return_X_y=True)
    labels, groups = np.array(["x", "y", "z", "single"])[[3, *y[1:]]], np.arange(len(y)) % 9
    folds = list(GroupKFold(3).split(X, groups=groups))
    numbers = sum(number * np.isin(np.arange(len(y)), fold[1]) for number, fold in enumerate(folds))
    expected = SeparabilitySelector(cv=folds).fit(X, labels).validation_
    for cv in (iter(folds), GroupKFold(3), PredefinedSplit(numbers)):
        np.testing.assert_equal(
            SeparabilitySelector(cv=cv).fit(X, labels, groups).validation_, expected
        )


def test_sizes_are_scored_as_a_pipeline_would_score_them():
    X, y = load_iris(return_X_y=True)
    folds = list(GroupKFold(3).split(X, groups=np.arange(150) % 3))
    options = {"cv": folds, "scoring": "f1_macro"}
    fitted = SeparabilitySelector(estimator=KNeighborsClassifier(), ridge=0.1, **options).fit(X, y)
    for size, score in zip(*fitted.validation_[:2], strict=True):
        steps = make_pipeline(SeparabilitySelector(size, ridge=0.1), KNeighborsClassifier())
        assert score == pytest.approx(cross_val_score(steps, X, y, **options).mean())


@pytest.mark.parametrize("copies", [1, 4])
def test_noise_scores_near_chance(rng, copies):
    X, y = (
        np.tile(rng.normal(size=(100, 2000)), (copies, 1)),
        np.tile(rng.integers(2, size=100), copies),
    )
    fitted = SeparabilitySelector(scoring="accuracy", max_features=4).fit(X, y)
    assert fitted.validation_.scores.max() < 0.65
    assert SeparabilitySelector(max_features=10).fit(X, y).validation_.scores.max() < 0.05


def test_a_category_counts_as_one_column(rng):
    level, many, x = rng.integers(6, size=600), rng.integers(60, size=600), rng.normal(size=600)
    X = np.column_stack([x, np.eye(6)[level], np.eye(60)[many], level % 2, 2 * x])
    sources = np.repeat(np.arange(5), [1, 6, 60, 1, 1])
    y = np.array([0, 2, 1, -2, -1, 0.5])[level] + 0.3 * x + rng.normal(size=600)
    fitted = SeparabilitySelector(2).fit(X, y, column_sources=sources)
    assert fitted.selected_sources_.tolist() == [1, 0]
    assert fitted.selected_.tolist() == [1, 2, 3, 4, 5, 6, 0]
    assert fitted.groups_[1].tolist() == [0, 4]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 6, "only one class"),
        ([1, 2, np.nan, 1, 2, np.inf], "in 2 rows"),
        (["a", None, "b", "a", "b", "a"], "missing"),
        (pd.array([1, 0, None, 1, 0, 1], dtype="Int64"), "missing"),
        (list("abcdef"), "too many classes"),
        ([0, 1], "each of the 6 rows"),
        (None, "requires y"),
    ],
)
def test_bad_targets_are_named(rng, y, message):
    with pytest.raises(ValueError, match=message):
        SeparabilitySelector(1).fit(rng.normal(size=(6, 2)), y)
