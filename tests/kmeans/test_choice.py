import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score

from benchmarks.harness.noise import noise_tables
from clustersift.kmeans.choice import ClusterChoice, choose_clusters
from clustersift.kmeans.choice_scores import judge_path
from clustersift.kmeans.partition import Points
from clustersift.kmeans.search.path import centre_path


def choose(X, max_k=15, weights=None, form=np.asarray):
    X = np.asarray(X, np.float32)
    path = centre_path(X, max_k, np.random.default_rng(0), weights)
    return choose_clusters(form(X), weights, path, np.random.default_rng(0))


def grid_blobs(sizes, spacing=8):
    centres = [[spacing * (i % 6), spacing * (i // 6)] for i in range(len(sizes))]
    return make_blobs(sizes, centers=centres, random_state=0)[0]


@pytest.mark.parametrize("sizes", [[80] * 2, [30] * 5, [950, 50], [600, 600, 40, 40], [60] * 24])
def test_plain_groups_are_counted(sizes):
    choice = choose(grid_blobs(sizes, spacing=10), max_k=40)
    assert (choice.best, choice.grouped, choice.at_edge) == (len(sizes), True, False)
    assert choice.sizes == tuple(range(2, 41))
    assert choice.sizes[np.argmax(choice.scores)] == choice.ranked[0] == choice.n_clusters


def test_the_silhouette_is_close_to_the_exact_one():
    X = make_blobs(400, 10, centers=4, cluster_std=3, random_state=0)[0].astype(np.float32)
    for trial in judge_path(Points(X), centre_path(X, 4, np.random.default_rng(0)))[1:]:
        assert trial.silhouette == pytest.approx(silhouette_score(X, trial.labels), abs=0.03)


def test_noise_is_one_cluster_but_still_gets_a_few_segments():
    choices = [choose(X) for _, X in noise_tables(seed=7) if len(X) <= 500]
    assert np.mean([choice.n_clusters == 1 for choice in choices]) >= 0.9
    assert min(choice.best for choice in choices) == 2
    assert np.median([choice.best for choice in choices]) <= 4


def test_more_groups_than_allowed_is_the_edge():
    choice = choose(grid_blobs([40] * 12, spacing=40), max_k=7)
    assert (choice.best, choice.at_edge) == (7, True)


def test_repeated_rows_end_the_curve_and_are_no_edge():
    choice = choose(np.repeat(np.random.default_rng(0).normal(size=(6, 3)), 20, axis=0))
    assert (choice.n_clusters, choice.sizes[-1], choice.at_edge) == (6, 6, False)


def test_equal_rows_leave_nothing_to_choose():
    choice = choose(np.ones((5, 2)))
    assert choice == ClusterChoice(1, False, (), (), False)
    assert choice.ranked == (1,)


def test_rows_of_no_weight_do_not_count():
    X = grid_blobs([100] * 4)
    assert choose(X).best == 4
    assert choose(X, weights=1.0 * (X[:, 0] < 20)).best == 3


def test_sparse_scores_as_dense():
    X = np.maximum(make_blobs(300, 60, centers=5, random_state=0)[0], 0)
    dense, stored = choose(X), choose(X, form=sparse.csr_array)
    assert dense.n_clusters == stored.n_clusters == 5
    assert stored.scores == pytest.approx(dense.scores, rel=1e-3)
