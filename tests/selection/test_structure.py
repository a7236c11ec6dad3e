import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine, make_circles

from clustersift import StructureSelector


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_shuffled_decoys_are_kept_out(rng, load):
    X = load().data[:600]
    table = np.hstack([X, rng.permuted(np.tile(X, 4), axis=0)])
    for size in (X.shape[1] // 2, "auto"):
        assert StructureSelector(size).fit(table).selected_.max() < X.shape[1]


@pytest.mark.parametrize("share", [0.5, 0.15])
def test_groups_in_one_column_are_found(rng, share):
    X = rng.normal(size=(400, 21))
    X[:, 13] += 7 * (rng.random(400) < share)
    assert StructureSelector(3).fit(X).selected_[0] == 13
    assert StructureSelector().fit(X).selected_.tolist() == [13]


def test_two_groupings_each_get_a_pick(rng):
    X = rng.normal(size=(400, 20))
    X[:, :6] += 8 * rng.integers(2, size=(400, 1))
    X[:, 9] += 8 * rng.integers(2, size=400)
    fitted = StructureSelector(2).fit(X)
    assert sorted(sorted(group) for group in fitted.groups_) == [[0, 1, 2, 3, 4, 5], [9]]


def test_copies_are_removed_and_named(rng):
    a, b, noise = rng.normal(size=(3, 300))
    fitted = StructureSelector(2).fit(np.column_stack([a, -a, 3 * a + 7, a + 1e-6 * noise, b]))
    assert [sorted(group) for group in fitted.groups_] == [[0, 1, 2, 3], [4]]


def test_uncorrelated_rings_are_found(rng):
    rings = make_circles(600, noise=0.04, factor=0.5, random_state=0)[0]
    fitted = StructureSelector(2).fit(np.hstack([rng.normal(size=(600, 10)), rings]))
    assert set(fitted.selected_) == {10, 11}


def test_a_few_columns_are_found_among_thousands(rng):
    X = rng.normal(size=(150, 3000))
    X[:, :30] += 1.5 * rng.normal(size=(3, 30))[np.arange(150) % 3]
    assert StructureSelector(10).fit(X).selected_.max() < 30


@pytest.mark.parametrize("n_telling", [1, 3])
def test_a_wild_cell_hides_nothing(rng, n_telling):
    X = rng.normal(size=(400, 10))
    X[:, :n_telling] += (
        9 * np.array([[0, 0, 1], [1, 2, 0], [2, 3, 3], [3, 1, 2]])[np.arange(400) % 4, :n_telling]
    )
    X[5, 0] = 1e9
    assert set(StructureSelector(n_telling).fit(X).selected_) == set(range(n_telling))


def test_a_small_cluster_survives_the_sample(rng):
    X = rng.normal(size=(20_000, 12))
    X[:, :4] += 6 * (np.arange(20_000) % 2)[:, None]
    X[:100, 8:] += 12
    assert StructureSelector(2).fit(X).selected_.max() >= 8


def test_a_categorys_indicators_are_no_evidence_for_one_another(rng):
    numbers = rng.normal(size=(500, 3)) + 3 * rng.normal(size=(4, 3))[np.arange(500) % 4]
    X = np.hstack(
        [np.eye(2)[rng.integers(2, size=500)], np.eye(5)[rng.integers(5, size=500)], numbers]
    )
    fitted = StructureSelector().fit(X, column_sources=np.repeat(np.arange(5), [2, 5, 1, 1, 1]))
    assert fitted.selected_sources_.min() >= 2
