"""What every clusterer's answer looks like, and when it admits doubt."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

from clustersift import KernelSwarmClustering
from tests.promises.cases import CLUSTERERS, DEFAULT_CLUSTERERS, for_each, four_groups, same_groups


@pytest.mark.parametrize("k", [2, 4, 7])
@for_each(CLUSTERERS)
def test_clusters_are_numbered_by_falling_size(case, k):
    X, _ = four_groups()
    model = case.fit(k, X)
    sizes = np.bincount(model.labels_)
    assert len(sizes) == model.n_clusters_
    assert sizes.tolist() == sorted(sizes, reverse=True)
    assert sizes[-1] > 0
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1], [1, 2, 0]])
@for_each(DEFAULT_CLUSTERERS)
def test_equal_sizes_follow_the_documented_tie_rule(case, order):
    """The kernel method goes by first row, and k-means by centre, first column first."""
    centres = np.array([[-20, 40], [0, 0], [30, 20]])
    X = np.repeat(centres[order], 20, axis=0) + np.random.default_rng(0).normal(size=(60, 2))
    numbers = [0, 1, 2] if case.kind is KernelSwarmClustering else order
    assert_array_equal(case.fit(3, X).labels_, np.repeat(numbers, 20))


@for_each(CLUSTERERS)
def test_equal_rows_stay_together(case):
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        model = case.fit(3, np.array([[0.0], [0], [0], [5], [5], [5]]))
    assert model.n_clusters_ == 2
    assert same_groups(model.labels_, [0, 0, 0, 1, 1, 1])
    if hasattr(model, "cluster_centers_"):  # equal sizes go by their centres
        assert_array_equal(model.labels_, [0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize("shape", [(300, 2), (600, 8)])
@pytest.mark.parametrize("skewed", [False, True])
@for_each(DEFAULT_CLUSTERERS)
def test_auto_says_one_cluster_for_noise(case, skewed, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    model = case.fit("auto", np.exp(0.6 * X + 0.8 * rng.normal(size=(len(X), 1))) if skewed else X)
    assert model.n_clusters_ == 1
    assert not model.labels_.any()
    assert not model.choice_.grouped
    assert model.choice_.best >= 2


@for_each(DEFAULT_CLUSTERERS)
def test_auto_finds_clear_groups(case):
    X, y = four_groups()
    model = case.fit("auto", X)
    assert same_groups(model.labels_, y)
    assert model.choice_.grouped
    assert not model.choice_.at_edge


@pytest.mark.parametrize("n_columns", [2, 10])
@for_each(DEFAULT_CLUSTERERS)
def test_auto_says_when_the_best_k_is_at_the_edge(case, n_columns):
    X, _ = make_blobs(400, n_columns, centers=8, cluster_std=0.1, random_state=1)
    with pytest.warns(UserWarning, match="edge of the range, max_clusters=5"):
        model = case.fit("auto", X, max_clusters=5)
    assert model.n_clusters_ == 5
    assert model.choice_.at_edge
