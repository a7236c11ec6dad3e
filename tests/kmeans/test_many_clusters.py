"""More than 128 clusters: growth in batches, among near centres."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from clustersift import GlobalKMeans, WeightedGlobalKMeans
from clustersift.kmeans import partition

K = 200
BLOBS, TRUTH = make_blobs(8000, 16, centers=K, random_state=0)
BOTH = pytest.mark.parametrize("make", [GlobalKMeans, WeightedGlobalKMeans])


@BOTH
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, 3000)])
def test_every_blob_is_found(make, form):
    model = make(K).fit(form(BLOBS))
    assert adjusted_rand_score(TRUTH, np.asarray(model.labels_)) > 0.98
    np.testing.assert_array_equal(model.labels_, model.predict(BLOBS))


def test_blobs_that_are_all_equally_far_apart_leave_no_cluster_empty():
    X, y = make_blobs(12_000, 128, centers=390, cluster_std=6, random_state=0)
    model = GlobalKMeans(400).fit(X)
    assert model.n_clusters_ == 400
    assert adjusted_rand_score(y, model.labels_) > 0.95


@pytest.mark.parametrize("n_rows", [5000, 40_000], ids=["all rows", "a sample"])
def test_has_less_error_than_scikit_learn_and_exact_labels(n_rows):
    X = np.random.default_rng(0).lognormal(size=(n_rows, 4))
    model = GlobalKMeans(130).fit(X)
    squares = cdist(X, model.cluster_centers_, "sqeuclidean")
    np.testing.assert_array_equal(model.labels_, squares.argmin(axis=1))
    assert model.inertia_ == pytest.approx(squares.min(axis=1).sum())
    assert model.inertia_ < KMeans(130, random_state=0).fit(X).inertia_


@BOTH
def test_every_smaller_k_is_served(make):
    X = np.random.default_rng(0).random((3000, 3))
    model = make(K).fit(X)
    for k in (1, 16, 17, 60, 128, 129, 170, 199):
        smaller = model.at(k)
        assert smaller.cluster_centers_.shape == (k, 3)
        assert -smaller.score(X) < -1.2 * make(k).fit(X).score(X)
        if k <= 128:
            np.testing.assert_array_equal(smaller.labels_, smaller.predict(X))
    assert model.at(170).at(150).n_clusters_ == 150


def test_weights_act_as_repeats():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2))
    counts = np.where(X[:, 0] < 0.3, 20, 1)
    weighted = GlobalKMeans(K).fit(X, sample_weight=counts)
    repeated = GlobalKMeans(K).fit(X.repeat(counts, axis=0))
    assert weighted.inertia_ == pytest.approx(repeated.inertia_, rel=0.05)


@BOTH
def test_threads_change_nothing(make, monkeypatch):
    monkeypatch.setattr(partition, "THREADED_WORK", 0)
    X = np.random.default_rng(0).normal(size=(20_000, 14))
    one, three = (make(150, n_jobs=n_jobs).fit(X) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.cluster_centers_, three.cluster_centers_)


@BOTH
def test_ends_when_the_distinct_rows_run_out(make):
    X = np.random.default_rng(0).normal(size=(150, 3)).repeat(5, axis=0)
    with pytest.warns(ConvergenceWarning, match="only 150 distinct rows"):
        assert make(K).fit(X).n_clusters_ == 150


def test_as_many_clusters_as_rows():
    assert GlobalKMeans(300).fit(BLOBS[:300]).inertia_ == pytest.approx(0, abs=1e-12)
