import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

from clustersift import GlobalKMeans
from clustersift.engine.inputs import as_rows
from clustersift.kmeans import all_rows
from clustersift.kmeans.coreset import draw_coreset
from clustersift.kmeans.lloyd import refine, refine_from
from clustersift.kmeans.partition import Partition, Points
from clustersift.kmeans.search.candidates import best_row

IRIS = load_iris().data
LEAST_ERRORS = [152.348, 78.851, 57.228, 46.446, 39.040, 34.298, 29.989, 27.786, 25.834]


@pytest.mark.parametrize(("k", "least"), list(enumerate(LEAST_ERRORS, 2)))
def test_reaches_the_known_optimum_on_iris(k, least):
    assert GlobalKMeans(k).fit(IRIS).inertia_ == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("n_rows", [500, 40_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_attributes_agree_with_plain_arithmetic_at_every_k(n_rows, dtype):
    X = make_blobs(n_rows, 3, centers=5, cluster_std=2, random_state=0)[0].astype(dtype)
    model = GlobalKMeans(6).fit(X)
    for k in range(1, 7):
        smaller = model.at(k)
        distances = cdist(X, smaller.cluster_centers_)
        assert smaller.cluster_centers_.dtype == dtype
        np.testing.assert_array_equal(smaller.labels_, smaller.predict(X))
        np.testing.assert_array_equal(smaller.labels_, distances.argmin(axis=1))
        np.testing.assert_allclose(smaller.transform(X), distances, atol=1e-5)
        assert smaller.inertia_ == pytest.approx((distances.min(axis=1) ** 2).sum(), rel=1e-6)
        assert smaller.inertia_ == model.inertia_path_[k - 1]
    assert (np.diff(model.inertia_path_) < 0).all()
    assert model.score(X) == pytest.approx(-model.inertia_, rel=1e-12)


def test_centres_are_exact_means():
    model = GlobalKMeans(3).fit(IRIS)
    means = [IRIS[model.labels_ == h].mean(axis=0) for h in range(3)]
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=1e-13)


def test_is_no_worse_than_ten_restarts():
    X = load_digits().data
    assert GlobalKMeans(30).fit(X).inertia_ < KMeans(30, n_init=10, random_state=0).fit(X).inertia_


def test_weights_act_as_repeats():
    counts = np.random.default_rng(0).integers(0, 4, len(IRIS))
    weighted = GlobalKMeans(3).fit(IRIS, sample_weight=counts)
    repeated = GlobalKMeans(3).fit(np.repeat(IRIS, counts, axis=0))
    assert weighted.inertia_ == pytest.approx(repeated.inertia_, rel=2e-3)
    assert weighted.score(IRIS, sample_weight=counts) == pytest.approx(-weighted.inertia_)


def test_lloyd_matches_scikit_learn_from_the_same_centres():
    X = make_blobs(3000, 2, centers=6, cluster_std=1.5, random_state=2)[0]
    peer = KMeans(6, init=X[:6], n_init=1, tol=0).fit(X)
    partition = Partition(Points(X), X[:6])

    def with_no_bounds(clusters):
        fall = clusters.move_centres()
        clusters.forget_bounds()
        return fall == 0

    refine(partition, with_no_bounds, 300)
    np.testing.assert_allclose(partition.centres, peer.cluster_centers_)


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(2, 9))
def test_error_never_rises_and_ends_at_a_fixed_point(seed, n_columns, k):
    X = np.random.default_rng(seed).normal(size=(300, n_columns))
    errors = []

    def recording(partition):
        errors.append(partition.costs().sum())
        fall = partition.move_centres()
        errors.append(partition.costs().sum())
        assert errors[-2] - errors[-1] == pytest.approx(fall, abs=1e-8)
        return fall == 0

    refine(Partition(Points(X), X[:k]), recording, 50)
    assert (np.diff(errors) <= 1e-9).all()
    labels, centres = refine_from(X, X[:k], tol=0)
    np.testing.assert_array_equal(labels, cdist(X, centres).argmin(axis=1))


def test_exact_search_takes_the_row_with_the_greatest_gain():
    rng = np.random.default_rng(0)
    X, costs, weights = rng.normal(size=(700, 3)), 3 * rng.random(700), rng.random(700)
    gains = np.maximum(costs - cdist(X, X, "sqeuclidean"), 0) @ weights
    np.testing.assert_array_equal(best_row(Points(X, weights), costs), X[[gains.argmax()]])
    assert GlobalKMeans(3, n_candidates="all").fit(IRIS).inertia_ == pytest.approx(78.851, abs=1e-3)


def test_fine_structure_in_groups_far_apart():
    X, y = make_blobs(600, centers=[[0, 0], [9, 0], [1e9, 0], [1e9, 9]], random_state=0)
    assert adjusted_rand_score(y, GlobalKMeans(4).fit_predict(X)) == 1


def test_groups_in_thousands_of_sparse_columns_are_not_lost_to_single_rows():
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=2000)
    chances = 0.02 + 0.2 * (np.arange(3000) // 80 == groups[:, None])
    X = sparse.csr_array(rng.random(chances.shape) < chances)
    assert adjusted_rand_score(groups, GlobalKMeans(4).fit_predict(X)) > 0.95


def test_the_sample_keeps_a_small_cluster_and_the_total_weight():
    X = np.random.default_rng(0).normal(size=(200_000, 5))
    X[1000:1020] += 6
    sample = draw_coreset(as_rows(X), 2000, np.random.default_rng(0))
    small = (sample.indices >= 1000) & (sample.indices < 1020)
    assert len(sample.indices) == 2000
    assert small.sum() >= 10
    assert sample.weights[small].sum() == pytest.approx(20, rel=0.5)
    assert sample.weights.sum() == pytest.approx(len(X), rel=0.1)


def test_the_model_does_not_keep_the_rows():
    X = np.random.default_rng(0).normal(size=(3000, 40))
    assert len(pickle.dumps(GlobalKMeans(4).fit(X))) < X.nbytes / 10


def test_past_the_limit_a_smaller_k_predicts_but_has_no_labels(monkeypatch):
    monkeypatch.setattr(all_rows, "MOST_LABELLED_LEVELS", 2)
    model = GlobalKMeans(5).fit(IRIS)
    assert np.isnan(model.inertia_path_).tolist() == [False, False, True, True, False]
    assert model.at(3).labels_ is None
    assert set(model.at(3).predict(IRIS)) == {0, 1, 2}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GlobalKMeans(151).fit(IRIS), "more than the number of rows"),
        (lambda: GlobalKMeans(2.5).fit(IRIS), "n_clusters must be a whole number"),
        (lambda: GlobalKMeans(2).fit(IRIS[:0]), "0 sample"),
        (lambda: GlobalKMeans(2).fit(IRIS, sample_weight=-np.ones(150)), "not negative"),
        (lambda: GlobalKMeans(2).fit(IRIS).at(3), "holds 1 to 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("seed", range(8))
def test_two_clusters_of_indicators_are_no_worse_than_ten_restarts(seed):
    rng = np.random.default_rng(seed)
    kinds = rng.integers(3, size=(12, 20))[rng.choice(12, 5000, p=rng.dirichlet(np.ones(12)))]
    answers = np.where(rng.random(kinds.shape) < 0.2, rng.integers(3, size=kinds.shape), kinds)
    X = np.eye(3)[answers].reshape(5000, -1)
    peer = KMeans(2, n_init=10, random_state=0).fit(X)
    assert GlobalKMeans(2).fit(X).inertia_ < 1.002 * peer.inertia_
