"""The cosine metric, a warm start, and rows of weight 0."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_distances
from sklearn.preprocessing import normalize

import clustersift
from clustersift import GlobalKMeans, WeightedGlobalKMeans
from clustersift.errors import InputError

IRIS = load_iris().data
BOTH = pytest.mark.parametrize("make", [GlobalKMeans, WeightedGlobalKMeans])
FORMS = pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, (len(X) // 3, -1))]
)


def rays(n_rows, n_groups=4):
    X, y = make_blobs(n_rows, 8, centers=n_groups, random_state=0)
    return X * np.random.default_rng(0).lognormal(0, 2, (n_rows, 1)), y


@FORMS
@pytest.mark.parametrize(("n_rows", "k"), [(600, 4), (20_000, 4), (6000, 140)])
def test_cosine_clusters_directions(form, n_rows, k):
    X, y = rays(n_rows, k)
    model = GlobalKMeans(k, metric="cosine").fit(form(X))
    labels, distances = np.asarray(model.labels_), cosine_distances(X, model.cluster_centers_)
    assert adjusted_rand_score(y, labels) > 0.95
    np.testing.assert_array_equal(labels, distances.argmin(axis=1))
    np.testing.assert_allclose(model.transform(form(X)), distances, atol=1e-7)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum(), rel=1e-4)
    means = normalize(np.eye(k)[labels].T @ normalize(X))
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-6 if k == 4 else 0.05)
    np.testing.assert_allclose(np.linalg.norm(model.at(3).cluster_centers_, axis=1), 1)


@pytest.mark.parametrize("n_rows", [600, 20_000])
def test_cosine_ignores_each_rows_length(n_rows):
    X, _ = rays(n_rows)
    lengths = 2.0 ** np.random.default_rng(1).integers(-600, 600, (n_rows, 1))
    plain, stretched = (GlobalKMeans(7, metric="cosine").fit(rows) for rows in (X, X * lengths))
    np.testing.assert_array_equal(plain.labels_, stretched.labels_)


def test_a_row_of_zeros_moves_no_centre_and_is_at_distance_one():
    X, _ = rays(600)
    padded = np.vstack([X, np.zeros((300, 8))])
    plain, model = (GlobalKMeans(4, metric="cosine").fit(rows) for rows in (X, padded))
    assert adjusted_rand_score(plain.labels_, model.labels_[:600]) == 1
    assert model.inertia_ == pytest.approx(plain.inertia_ + 300)
    assert (model.transform(padded[-1:]) == 1).all()


def test_cosine_survives_the_model_file(tmp_path):
    table = pd.DataFrame(rays(400)[0]).add_prefix("x")
    result = clustersift.cluster_table(table, 4, method=GlobalKMeans(metric="cosine"))
    result.save(tmp_path / "rays.model")
    model = clustersift.load(tmp_path / "rays.model")
    assert model.assigner.space.unit_length
    np.testing.assert_array_equal(model.predict(table), result.labels)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("method", ["predict", "transform", "score"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("k", [1, 3])
def test_a_bad_cell_in_new_rows_is_named(metric, method, bad, k):
    spoilt = IRIS.copy()
    spoilt[70, 2] = bad
    with pytest.raises(InputError, match=r"in column 2\."):
        getattr(GlobalKMeans(k, metric=metric).fit(IRIS), method)(spoilt)


@FORMS
@pytest.mark.parametrize("n_rows", [900, 30_000])
def test_a_warm_start_stays_in_its_local_optimum(form, n_rows):
    X, _ = make_blobs(n_rows, centers=[[0, 0], [0, 10], [30, 0], [30, 10]], random_state=0)
    start = np.array([[15.0, 0], [15, 10]])
    model = GlobalKMeans(2, init=start).fit(form(X))
    peer = KMeans(2, init=start, n_init=1, tol=0).fit(X)
    assert model.inertia_ == pytest.approx(peer.inertia_)
    assert model.inertia_ > 2 * GlobalKMeans(2).fit(X).inertia_


@pytest.mark.parametrize(
    "make", [GlobalKMeans, WeightedGlobalKMeans, WeightedGlobalKMeans.as_published]
)
def test_a_warm_start_from_a_fit_gives_its_clusters(make):
    X, _ = make_blobs(600, 4, centers=6, random_state=0)
    first = make(n_clusters=3).fit(X)
    again = make(n_clusters=3, init=first.cluster_centers_).fit(X)
    assert adjusted_rand_score(first.labels_, again.labels_) > 0.9
    with pytest.raises(InputError, match=r"holds 3 to 3 clusters; got 2\. Fit without init"):
        again.at(2)


@BOTH
@pytest.mark.parametrize("k", [5, 150])
def test_missing_and_idle_centres_are_made_up(make, k):
    X, y = make_blobs(40 * k, 10, centers=k, random_state=0)
    means = np.array([X[y == h].mean(axis=0) for h in range(k)])
    for start in (
        means[:-1],
        np.vstack([means[:-1], means[:1]]),
        np.vstack([means[1:], [1e6] * 10]),
    ):
        assert adjusted_rand_score(y, make(k, init=start).fit_predict(X)) > 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": IRIS[:4]}, r"got shape \(4, 4\)"),
        ({"init": IRIS[:3, :2]}, "of 4 columns"),
        ({"init": IRIS[:3] * np.nan}, "NaN"),
        ({"init": "k-means++"}, "init must hold"),
        ({"init": IRIS[:3], "n_clusters": "auto"}, "Give a number"),
        ({"metric": "manhattan"}, "metric must be"),
        ({"tol": "tight"}, "tol must be"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        GlobalKMeans(**{"n_clusters": 3} | options).fit(IRIS)


@BOTH
@FORMS
def test_rows_of_weight_zero_are_as_if_absent(make, form):
    X = load_wine().data
    strays = np.random.default_rng(0).normal(size=(200, 13)) * 10.0 ** np.arange(13)
    weights = np.r_[np.zeros(200), np.ones(len(X))]
    plain, model = make(4).fit(X), make(4).fit(form(np.vstack([strays, X])), sample_weight=weights)
    np.testing.assert_array_equal(np.asarray(model.labels_)[200:], plain.labels_)
    np.testing.assert_allclose(model.cluster_centers_, plain.cluster_centers_, rtol=1e-5)


@BOTH
def test_rows_of_weight_zero_do_not_change_the_sample(make):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(40_000, 3)), rng.integers(3, size=40_000)
    model = make(5).fit(X, sample_weight=weights)
    plain = make(5).fit(X[weights > 0], sample_weight=weights[weights > 0])
    np.testing.assert_array_equal(model.cluster_centers_, plain.cluster_centers_)
