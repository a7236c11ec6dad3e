import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, confusion_matrix

from clustersift import WeightedGlobalKMeans
from clustersift.kmeans.lloyd import refine
from clustersift.kmeans.partition import Partition, Points
from clustersift.kmeans.weighted.weights import WeightedUpdate, WeightRule
from tests.kmeans import literal


def test_published_result_on_iris():
    X, species = load_iris(return_X_y=True)
    model = WeightedGlobalKMeans.as_published(n_clusters=3).fit(X)
    assert model.objective_ == pytest.approx(3.4124, abs=5e-5)
    assert confusion_matrix(species, model.labels_).max(axis=0).sum() == 143


def table_with_a_flat_column():
    X, y = make_blobs(60, 3, centers=3, random_state=4)
    X[y == 0, 1] = 0.1
    return X


@pytest.mark.parametrize(
    ("X", "k", "beta"),
    [
        (load_iris().data, 3, 1.8),
        (load_wine().data[::2], 3, 1.8),
        (make_blobs(120, 5, centers=4, cluster_std=2.5, random_state=1)[0], 5, 3.0),
        (table_with_a_flat_column(), 3, 1.8),
    ],
    ids=["iris", "wine", "blobs", "flat column"],
)
def test_published_matches_the_literal_version(X, k, beta):
    labels, centres, weights, objective = literal.weighted_global_kmeans(X, k, beta)
    model = WeightedGlobalKMeans.as_published(n_clusters=k, beta=beta).fit(X)
    assert model.objective_ == pytest.approx(objective, rel=1e-8)
    np.testing.assert_allclose(model.cluster_centers_[model.labels_], centres[labels])
    np.testing.assert_allclose(model.feature_weights_[model.labels_], weights[labels], atol=1e-9)


@given(st.integers(0, 1000), st.integers(2, 5), st.floats(1.2, 6))
def test_published_objective_never_rises_in_a_refinement(seed, k, beta):
    X = np.random.default_rng(seed).normal(size=(80, 4))
    rule = WeightRule(beta, 0.0, np.ones(4), np.ones(4))
    update = WeightedUpdate(rule, tol=0)
    refine(Partition(Points(X), X[:k], np.repeat(rule.even_metric(), k, axis=0)), update, 20)
    assert len(update.objectives) > 1
    assert (np.diff(update.objectives) <= 1e-10).all()


def test_published_says_when_constant_columns_end_the_search():
    X = np.column_stack([np.repeat([0, 50], 20), np.arange(40) / 40])
    with pytest.warns(ConvergenceWarning, match="constant within the clusters"):
        assert WeightedGlobalKMeans.as_published(n_clusters=4).fit(X).n_clusters_ == 2


def test_default_does_not_collapse_on_digits():
    X, digits = load_digits(return_X_y=True)
    assert adjusted_rand_score(digits, WeightedGlobalKMeans(10).fit_predict(X)) > 0.45


def test_shuffled_copies_of_columns_do_not_steer():
    X, cultivars = load_wine(return_X_y=True)
    decoys = np.random.default_rng(0).permuted(np.tile(X, 4), axis=0)
    model = WeightedGlobalKMeans(3).fit(np.hstack([X, decoys]))
    assert adjusted_rand_score(cultivars, model.labels_) > 0.75
    assert (model.feature_weights_[:, :13].sum(axis=1) > 0.9).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_columns", "apart"), [(2, 3), (6, 3), (6, 1.5), (12, 2)])
def test_weights_say_what_makes_a_group(seed, n_columns, apart):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, n_columns))
    X[:200, 0] = rng.normal(apart, 0.05, 200)
    X[200:, 1] = rng.normal(apart, 0.05, 200)
    model = WeightedGlobalKMeans(2).fit(X)
    first, second = (np.bincount(part).argmax() for part in np.split(model.labels_, 2))
    assert model.feature_weights_[[first, second]].argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("n_rows", [200, 1000])
@pytest.mark.parametrize("shared_noise", [0, 1])
@pytest.mark.parametrize("share", [0.5, 0.25])
def test_groups_in_one_column_are_found(n_rows, shared_noise, share):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 21)) + shared_noise * rng.normal(size=(n_rows, 1))
    group = rng.random(n_rows) < share
    X[:, 7] = rng.normal(7 * group)
    model = WeightedGlobalKMeans(2).fit(X)
    assert adjusted_rand_score(group, model.labels_) > 0.95
    assert model.feature_weights_.argmax(axis=1).tolist() == [7, 7]


def test_a_constant_column_has_no_weight():
    X = np.column_stack([np.ones(150), load_iris().data])
    weights = WeightedGlobalKMeans(3).fit(X).feature_weights_
    assert not weights[:, 0].any()
    np.testing.assert_allclose(weights.sum(axis=1), 1)


@pytest.mark.parametrize("make", [WeightedGlobalKMeans, WeightedGlobalKMeans.as_published])
def test_objective_transform_and_score_agree_at_every_k(make):
    X = load_iris().data
    model = make(n_clusters=4).fit(X)
    for k in range(1, 5):
        smaller = model.at(k)
        costs = smaller.transform(X) ** 2
        assert smaller.feature_weights_.shape == (k, 4)
        np.testing.assert_array_equal(costs.argmin(axis=1), smaller.labels_)
        assert costs.min(axis=1).sum() == pytest.approx(smaller.objective_, rel=1e-5)
        assert smaller.score(X) == pytest.approx(-smaller.objective_, rel=1e-5)


@pytest.mark.parametrize(
    "options", [{"beta": 1.8}, {"shrinkage": 0}, {"standardize": False}, {"weighted_search": True}]
)
def test_each_option_alone_finds_clear_groups(options):
    X, y = make_blobs(300, 4, centers=3, random_state=3)
    assert adjusted_rand_score(y, WeightedGlobalKMeans(3, **options).fit_predict(X)) == 1


def test_a_table_larger_than_the_sample_is_refined_on_all_rows():
    X, y = make_blobs(40_000, 3, centers=4, random_state=7)
    model = WeightedGlobalKMeans(4).fit(X)
    assert adjusted_rand_score(y, model.labels_) > 0.99
    means = [X[model.labels_ == h].mean(axis=0) for h in range(4)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=2e-3)


@pytest.mark.parametrize("wrong", [{"beta": 1}, {"shrinkage": 2}, {"screen": "yes"}, {"atol": -1}])
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        WeightedGlobalKMeans(2, **wrong).fit(load_iris().data)


@pytest.mark.parametrize("seed", range(8))
def test_small_blobs_are_found_before_a_large_one_is_halved(seed):
    rng = np.random.default_rng(seed)
    y = np.repeat(range(6), [1600, 200, 80, 60, 40, 20])
    corners = rng.permutation(27)[:6, None] // [1, 3, 9] % 3
    X = rng.normal(15 * corners[y])
    assert adjusted_rand_score(y, WeightedGlobalKMeans(6).fit_predict(X)) > 0.99


@pytest.mark.parametrize("n_rows", [300, 3000])
@pytest.mark.parametrize("centres", [[[0, 0], [10, 0], [5, 9]], [[0, 0], [7, 7], [14, 14]]])
def test_correlated_columns_without_groups_do_not_steer(n_rows, centres):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n_rows)
    bundle = rng.normal(0.7**0.5 * rng.normal(size=(n_rows, 1)), 0.3**0.5, (n_rows, 6))
    X = np.hstack([rng.normal(np.array(centres)[y]), bundle])
    assert adjusted_rand_score(y, WeightedGlobalKMeans(3).fit_predict(X)) > 0.99


@pytest.mark.parametrize("k", [2, 3, 4])
def test_a_two_valued_column_does_not_become_the_clusters(k):
    rng = np.random.default_rng(0)
    y = rng.integers(k, size=600)
    measurements = rng.normal(4.5 * np.eye(4)[y])
    X = np.column_stack([measurements, rng.integers(2, size=600)])
    assert adjusted_rand_score(y, WeightedGlobalKMeans(k).fit_predict(X)) > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_yes_no_answers_outweigh_an_unrelated_age(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(220) % 2
    answers = (rng.random((220, 8)) < 0.2) ^ (y[:, None] == np.arange(8) % 2)
    X = np.column_stack([answers, rng.integers(18, 80, 220)])
    assert adjusted_rand_score(y, WeightedGlobalKMeans(2).fit_predict(X)) > 0.7


@pytest.mark.parametrize(("n_rows", "n_far", "distance"), [(20_000, 20, 50), (1_000_000, 10, 2000)])
def test_a_few_far_rows_are_a_cluster(n_rows, n_far, distance):
    X = np.random.default_rng(0).normal(size=(n_rows, 4))
    X[:n_far, 0] += distance
    assert np.flatnonzero(WeightedGlobalKMeans(2).fit_predict(X)).tolist() == list(range(n_far))
