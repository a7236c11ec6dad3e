"""Origins, units and wild or bad values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from clustersift import GlobalKMeans, WeightedGlobalKMeans
from tests.promises.cases import (
    ALL,
    DEFAULT_CLUSTERERS,
    DEFAULT_SELECTORS,
    DEFAULTS,
    SELECTORS,
    TELLING,
    Case,
    answer,
    fingerprint,
    for_each,
    four_groups,
    same_groups,
)

FAR = pytest.mark.parametrize(("origin", "dtype"), [(1e9, np.float64), (1e6, np.float32)])
PUBLISHED = [case for case in ALL if case.published]


@FAR
@for_each(DEFAULT_CLUSTERERS)
def test_two_pairs_far_from_the_origin(case, origin, dtype):
    X = (origin + np.array([[0], [1], [10], [11]])).astype(dtype)
    model = case.fit(2, X)
    assert same_groups(model.labels_, [0, 0, 1, 1])
    assert_array_equal(model.predict(X), model.labels_)
    if case.kind is GlobalKMeans:
        assert model.inertia_ == pytest.approx(1)


@FAR
@for_each(ALL)
def test_far_from_the_origin_is_as_good_as_near(case, origin, dtype):
    X, y = four_groups()
    far = (X + origin).astype(dtype)
    near = far - dtype(origin)
    size = 3 if case.selects else 4
    assert_array_equal(answer(case.fit(size, far, y)), answer(case.fit(size, near, y)))


@pytest.mark.parametrize("unit", [1e-150, 1e-3, 1e3, 1e150])
@for_each(DEFAULTS)
def test_units_do_not_matter(case, unit):
    X, y = four_groups()
    for size in (3, "auto"):
        assert_array_equal(answer(case.fit(size, X * unit, y)), answer(case.fit(size, X, y)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("unit", [1e-150, 1e150])
@for_each(PUBLISHED)
def test_the_published_methods_survive_any_unit(case, unit):
    X, y = four_groups()
    model = case.fit(3, X * unit, y)
    assert np.isfinite(model.transform(X * unit)).all()
    assert answer(model).min() >= 0


@for_each([Case(WeightedGlobalKMeans), *DEFAULT_SELECTORS])
def test_nor_do_a_single_columns_units(case):
    X, y = four_groups()
    factors = [1e6, 1e-5, 40, 1, 3e-2, 1e-9]
    assert_array_equal(answer(case.fit(3, X * factors, y)), answer(case.fit(3, X, y)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("column", [0, TELLING[0]])
@for_each(DEFAULT_CLUSTERERS)
def test_one_wild_cell_hides_no_group(case, column, dtype):
    X, y = four_groups()
    X[0, column] = 1e9
    for size in (5, "auto"):
        assert same_groups(case.fit(size, X.astype(dtype)).labels_[1:], y[1:])


@pytest.mark.parametrize("column", TELLING)
@for_each(DEFAULT_SELECTORS)
def test_one_wild_cell_hides_no_column(case, column):
    X, y = four_groups()
    X[0, column] = 1e9
    assert sorted(case.fit(3, X, y).selected_) == list(TELLING)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@for_each(ALL)
def test_bad_values_are_named(case, bad):
    X, y = four_groups()
    frame = pd.DataFrame(X, columns=["a", "b", "c", "income", "e", "f"])
    clean = frame.copy()
    frame.loc[7, "income"] = bad
    if np.isnan(bad) and case.make(3).__sklearn_tags__().input_tags.allow_nan:
        if not case.selects:  # the mixture leaves the cell out
            assert same_groups(case.fit(4, frame).labels_, y)
            return
        clean.loc[7, "income"] = frame["income"].median()
        assert fingerprint(case.fit(3, frame, y)) == fingerprint(case.fit(3, clean, y))
        return
    with pytest.raises(ValueError, match="income"):
        case.fit(3, frame, y)
    with pytest.raises(ValueError, match=r"[Cc]olumn 3"):
        case.fit(3, sparse.csr_array(frame.to_numpy()), y)
    if not case.selects:
        with pytest.raises(ValueError, match="income"):
            case.fit(3, clean).predict(frame)


def _sorted_with_ones():
    X, y = four_groups()
    order = np.argsort(y, kind="stable")
    return np.column_stack([X[order], np.ones(len(X))]), y[order]


@for_each(SELECTORS)
def test_a_constant_column_is_never_picked(case):
    X, y = _sorted_with_ones()
    for size in (1, 4, "auto"):
        assert 6 not in case.fit(size, X, y).selected_


@for_each(DEFAULT_CLUSTERERS)
def test_a_constant_column_changes_no_group(case):
    X, y = _sorted_with_ones()
    model = case.fit(4, X)
    assert same_groups(model.labels_, y)
    if case.kind is WeightedGlobalKMeans:
        assert not model.feature_weights_[:, 6].any()
