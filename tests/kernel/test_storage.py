"""Sparse, memory-mapped and Dask input give what an array gives."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from clustersift import KernelSwarmClustering

OPTIONS = [{"n_landmarks": 400}, {"kernel": "rbf", "gamma": 0.01, "n_landmarks": 200}]


def table(n_columns):
    X, _ = make_blobs(1500, n_columns, centers=4, cluster_std=2, random_state=0)
    return np.maximum(X, 0)


@pytest.mark.parametrize("options", [{}, *OPTIONS])
@pytest.mark.parametrize("n_columns", [5, 30])
def test_sparse_and_mapped_rows(n_columns, options, tmp_path):
    X = table(n_columns)
    np.save(tmp_path / "X.npy", X)
    expected = KernelSwarmClustering(4, **options).fit(X)
    for stored in (sparse.csr_array(X), np.load(tmp_path / "X.npy", mmap_mode="r")):
        model = KernelSwarmClustering(4, **options).fit(stored)
        assert adjusted_rand_score(expected.labels_, model.labels_) > 0.99
        np.testing.assert_array_equal(model.predict(X), model.labels_)
        np.testing.assert_array_equal(expected.predict(stored), expected.labels_)


def test_a_wide_sparse_matrix_is_never_made_dense():
    rng = np.random.default_rng(0)
    n_rows, n_columns, y = 2500, 40_000, np.arange(2500) % 3
    columns = np.c_[rng.integers(40, size=(n_rows, 20)) + 40 * y[:, None], np.arange(n_rows) + 200]
    starts = np.arange(n_rows + 1) * 21
    X = sparse.csr_array((np.ones(columns.size), columns.ravel(), starts), (n_rows, n_columns))
    tracemalloc.start()
    labels = KernelSwarmClustering(3, n_landmarks=2100, n_jobs=1).fit_predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert adjusted_rand_score(y, labels) == 1
    assert peak < 8 * n_rows * n_columns / 4


@pytest.mark.parametrize("options", [{}, *OPTIONS, {"kernel": None}, {"n_clusters": "auto"}])
def test_uneven_empty_and_unknown_chunks(options):
    X, options = table(5), {"n_clusters": 4} | options
    lazy = da.from_array(X, chunks=((700, 0, 1, 799), 5))
    model = KernelSwarmClustering(**options).fit(lazy[lazy[:, 0] > -1])
    expected = KernelSwarmClustering(**options).fit(X)
    np.testing.assert_array_equal(model.labels_.compute(), expected.labels_)
    np.testing.assert_allclose(model.embedding_.compute(), expected.embedding_, atol=1e-6)


def test_predict_and_transform_stay_lazy():
    X = table(5)
    model, lazy, runs = KernelSwarmClustering(4).fit(X), da.from_array(X, chunks=(400, 5)), []
    with Callback(start=runs.append):
        labels, places = model.predict(lazy), model.transform(lazy)
    assert not runs
    np.testing.assert_array_equal(labels.compute(), model.labels_)
    np.testing.assert_array_equal(places.compute(), model.embedding_)


def test_on_worker_processes():
    X = table(30)
    expected = KernelSwarmClustering(4, n_landmarks=400).fit_predict(X)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        model = KernelSwarmClustering(4, n_landmarks=400).fit(da.from_array(X, chunks=(400, 30)))
        np.testing.assert_array_equal(model.labels_.compute(), expected)
