"""Columns that act in bends, jumps, cycles and rare events, and sources of several terms."""

import numpy as np
import pytest
from scipy import sparse

from clustersift import SeparabilitySelector, StructureSelector
from clustersift.selection.ridge.shapes import Bend, Shapes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(300, 100), (200, 2000), (1000, 2000), (3000, 500)])
@pytest.mark.parametrize("curve", [np.square, lambda x: np.cos(3 * x)], ids=["square", "cosine"])
def test_a_curve_is_found_among_many_columns(shape, curve):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=shape)
        y = curve(X[:, 37])
        y += rng.normal(0, 0.3 * y.std(), len(y))
        assert SeparabilitySelector(3).fit(X, y).selected_[0] == 37


def test_a_curve_is_found_beside_a_line_in_a_wide_table(rng):
    X = rng.normal(size=(500, 1000))
    y = 1.5 * X[:, 3] + X[:, 37] ** 2 + rng.normal(0, 0.3, 500)
    assert set(SeparabilitySelector().fit(X, y).selected_) == {3, 37}


def test_columns_that_act_in_jumps_and_only_together_are_found(rng):
    month, day = rng.integers(12, size=12_000), rng.integers(30, size=12_000)
    X = np.column_stack([rng.normal(size=(12_000, 5)), month, day])
    y = 0.3 * X[:, 0] + rng.normal(0, 0.4, (12, 30))[month, day] + rng.normal(size=12_000)
    assert set(SeparabilitySelector().fit(X, y).selected_) == {0, 5, 6}


def test_rare_large_events_are_signal(rng):
    X, events = rng.normal(size=(20_000, 20)), rng.permutation(20_000) < 40
    X[events, 7] += 30
    y = 0.2 * X[:, :4].sum(axis=1) + 23 * events + rng.normal(size=20_000)
    assert SeparabilitySelector().fit(X, y).selected_[0] == 7


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_wild_cell_hides_nothing_in_a_wide_table(rng, form):
    X, y = rng.normal(size=(80, 500)), np.arange(80) % 2
    X[:, 2] += 4 * y
    X[[3, 8], 2] = 1e9, 1e5
    assert SeparabilitySelector(1).fit(form(X), y).selected_.tolist() == [2]


@pytest.mark.parametrize("kind", [SeparabilitySelector, StructureSelector])
def test_z_scores_of_counts_are_searched_as_the_dense_matrix_would_be(rng, kind, monkeypatch):
    y = np.arange(900) % 3
    X = rng.poisson(0.02 + 0.6 * (np.arange(1200) // 5 == y[:, None]))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    quick = kind(8).fit(X, y)
    monkeypatch.setattr("clustersift.selection.storage.MOST_FILLED", 0)
    literal = kind(8).fit(X, y)
    assert quick.selected_.tolist() == literal.selected_.tolist()
    assert quick.scores_ == pytest.approx(literal.scores_, rel=1e-2)


def test_a_rare_class_bends_no_column(rng):
    y = np.repeat([0, 1, 2, 3], [700, 600, 12, 8])
    X = rng.normal(size=(len(y), 12))
    X[:, :3] += 0.8 * (y == 1)[:, None]
    assert set(SeparabilitySelector().fit(X, y).selected_) == {0, 1, 2}


def test_spline_terms_are_hat_functions(rng):
    x, knots = rng.normal(size=(200, 1)), np.array([-1.5, -0.4, 0, 0.3, 2], np.float32)
    terms = Shapes([Bend(0, knots)]).values(lambda columns: x[:, columns])
    expected = [np.interp(x[:, 0], knots, hat) for hat in np.eye(5)[1:-1]]
    np.testing.assert_allclose(terms, expected, atol=1e-5)


def test_sources_are_picked_as_a_literal_ridge_regression_would_pick_them(rng):
    sources = np.repeat(np.arange(8), 3)
    X = rng.uniform(size=(4000, 24)) @ (np.eye(24) + rng.normal(0, 0.2, (24, 24)))
    y = X @ rng.normal(size=24) + rng.uniform(size=4000)
    fitted = SeparabilitySelector(5, ridge=0.1, interactions=False)
    fitted.fit(X, y, column_sources=sources)
    moments = np.corrcoef(np.column_stack([X, y]).T)

    def explained(taken):
        kept = np.flatnonzero(np.isin(sources, taken))
        total = moments[np.ix_(kept, kept)] + 0.1 * np.eye(len(kept))
        return moments[-1, kept] @ np.linalg.solve(total, moments[-1, kept])

    taken = []
    for _ in range(5):
        taken.append(max(set(range(8)) - set(taken), key=lambda s: explained([*taken, s])))
    assert fitted.selected_sources_.tolist() == taken
    assert fitted.score_path_[-1] == pytest.approx(explained(taken), rel=1e-3)


@pytest.mark.parametrize("sample_size", ["auto", 300])
@pytest.mark.parametrize("has_classes", [False, True])
def test_weights_decide_which_rows_count(rng, sample_size, has_classes):
    X, first = rng.normal(size=(2000, 6)), np.arange(2000) < 600
    y = np.where(first, X[:, 1], X[:, 4]) + rng.normal(0, 0.2, 2000)
    y = y > 0 if has_classes else y
    selector = SeparabilitySelector(1, sample_size=sample_size)
    assert selector.fit(X, y).selected_.tolist() == [4]
    assert selector.fit(X, y, sample_weight=np.where(first, 20, 1)).selected_.tolist() == [1]


def test_whole_weights_score_as_repeated_rows_do(rng):
    X, weights = rng.uniform(size=(300, 5)), rng.integers(4, size=300)
    y = X @ [1, 2, 3, 0, 0] + rng.uniform(size=300)
    selector = SeparabilitySelector(3, ridge=0.01, interactions=False)
    expected = selector.fit(X.repeat(weights, axis=0), y.repeat(weights)).scores_
    assert selector.fit(X, y, sample_weight=weights).scores_ == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("sample_size", ["auto", 500])
def test_structure_comes_from_the_rows_that_have_weight(rng, sample_size):
    X, first = rng.normal(size=(2000, 8)), np.arange(2000) < 600
    X[first, :2] += 8 * rng.integers(2, size=(600, 1))
    X[~first, 4:] += 8 * rng.integers(2, size=(1400, 1))
    selector = StructureSelector(1, sample_size=sample_size)
    assert selector.fit(X, sample_weight=first).selected_[0] in (0, 1)


@pytest.mark.parametrize("shape", [(1000, 10), (3000, 40), (20_000, 20)])
@pytest.mark.parametrize("has_groups", [False, True])
def test_structure_finds_a_column_in_which_a_hundredth_of_the_rows_lie_far_out(shape, has_groups):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=shape)
        X[: shape[0] // 100, 5] += 15
        X[:, :3] += 6 * has_groups * rng.integers(2, size=(shape[0], 1))
        assert 5 in StructureSelector(1 + 2 * has_groups).fit(X).selected_
        assert 5 in StructureSelector().fit(X).selected_
