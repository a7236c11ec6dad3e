"""How many clusters the job offers, and what it says of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari

from clustersift import GlobalKMeans, KernelSwarmClustering, cluster_table

METHODS = ["auto", "mixture", "weighted", "kmeans", "kernel"]


def text_of(result):
    return " ".join(result.explain().split())


def accounts(n_rows=1500):
    """A skewed continuum, as of credit cards, with columns that are often 0."""
    rng = np.random.default_rng(0)
    habits = rng.normal(size=(n_rows, 2)) @ rng.normal(size=(2, 8))
    amounts = np.exp(5 + 0.6 * habits + 0.5 * rng.normal(size=habits.shape))
    return pd.DataFrame(amounts * (habits > -1)).add_prefix("amount ")


def test_three_towns_keep_their_shape():
    centres = [[48.2, 3], [48.2, 7.4], [48.2, 9.4]]
    X, town = make_blobs(150, centers=centres, cluster_std=0.03, random_state=0)
    assert ari(town, cluster_table(pd.DataFrame(X, columns=["north", "east"])).labels) == 1


@pytest.mark.parametrize("way", [40, 1000])
def test_a_far_hundredth_does_not_hide_three_groups(way):
    centres = [[0, 0, 0], [9, 0, 0], [0, 9, 0], [way, way, way]]
    X, y = make_blobs([400, 300, 290, 10], centers=centres, random_state=0)
    result = cluster_table(X)
    assert ari(y, result.labels) == 1
    assert result.explanation.verdict.distinct == (0, 1, 2, 3)


@pytest.mark.parametrize("seed", range(3))
def test_blobs_that_touch_are_counted_beside_one_that_lies_apart(seed):
    centres = [[0, 0], [4.4, 0], [0, 4.4], [4.4, 4.4], [14, 12]]
    X, _ = make_blobs(500, centers=centres, random_state=seed)
    assert cluster_table(X).n_clusters == 5


def test_seeds_agree_on_k():
    assert len({cluster_table(accounts(), random_state=seed).n_clusters for seed in range(3)}) == 1


def test_a_mixed_continuum_gets_a_few_sizeable_segments():
    rng, frame = np.random.default_rng(0), accounts(600).iloc[:, :4]
    for j, n_levels in enumerate([2, 2, 3, 9, 14]):
        frame[f"code {j}"] = rng.choice(list("abcdefghijklmn")[:n_levels], 600)
    result = cluster_table(frame)
    assert result.n_clusters <= 8
    assert np.bincount(result.labels).min() >= 18


def test_groups_in_categories_of_many_values_are_counted():
    rng = np.random.default_rng(0)
    group = rng.integers(5, size=3000)
    codes = (rng.integers(50, size=(5, 20))[group] + rng.integers(15, size=(3000, 20))) % 50
    assert ari(group, cluster_table(pd.DataFrame(codes).astype("category")).labels) > 0.98


def test_the_kernel_method_finds_about_ten_digits():
    X, digit = load_digits(return_X_y=True)
    model = KernelSwarmClustering("auto").fit(X)
    assert 8 <= model.n_clusters_ <= 14
    assert ari(digit, model.labels_) > 0.7


NO_GROUPS = {
    "independent categories": lambda rng: pd.DataFrame(rng.choice(list("abc"), (800, 6))),
    "rounded to fives": lambda rng: np.where(
        rng.random((2000, 3)) < 0.4, 5 * np.round((x := rng.normal(50, 9, (2000, 3))) / 5), x
    ),
    "shuffled accounts": lambda rng: (
        accounts(900).assign(plan=rng.choice(list("ab"), 900)).apply(rng.permutation)
    ),
}


@pytest.mark.parametrize("kind", NO_GROUPS)
@pytest.mark.parametrize("k", ["auto", 3])
def test_categories_and_ties_are_not_groups(kind, k):
    result = cluster_table(NO_GROUPS[kind](np.random.default_rng(0)), k)
    assert not result.grouped
    assert "real group" not in text_of(result)


def test_a_true_gap_in_one_column_is_named():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 4)), columns=["a", "b", "fee", "d"])
    result = cluster_table(frame.assign(fee=frame.fee + 9 * rng.integers(2, size=600)))
    assert (result.n_clusters, result.grouped) == (2, True)
    assert result.to_dict()["follows_column"] == "fee"
    assert "follow fee alone" in result.html


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_the_verdict_says_which_clusters_are_distinct(method):
    X, _ = make_blobs(
        [900, 100], centers=[[0, 0, 0], [9, 9, 9]], cluster_std=[2, 0.5], random_state=0
    )
    result = cluster_table(X, 3, method=method)
    assert [each["distinct"] for each in result.to_dict()["clusters"]] == [False, False, True]
    assert "Cluster 2 stands apart" in text_of(result)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("k", ["auto", 3])
def test_no_cluster_is_below_the_least_size(method, k):
    centres = [[0, 0], [12, 0], [0, 12], [40, 40]]
    X, y = make_blobs([300, 250, 200, 15], centers=centres, random_state=0)
    result = cluster_table(X, k, method=method, min_size=0.05)
    assert np.bincount(result.labels).min() >= 0.05 * len(X)
    assert k == "auto" or ari(y[y < 3], result.labels[y < 3]) == 1
    np.testing.assert_array_equal(result.predict(X), result.labels)


def test_a_least_size_that_cannot_hold_is_refused_or_warned_of():
    X, _ = make_blobs([950, 50], centers=[[0, 0], [30, 30]], cluster_std=[0, 1], random_state=0)
    with pytest.raises(ValueError, match="cannot each hold 40%"):
        cluster_table(X, 3, min_size=0.4)
    with pytest.warns(ConvergenceWarning, match="too small"):
        assert cluster_table(X, 2, min_size=0.2).n_clusters == 1


def test_strays_use_up_no_cluster():
    X, y = make_blobs(300, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    for k in ("auto", 3):
        result = cluster_table(np.vstack([X, [[900, 0], [0, -1e9]]]), k)
        assert ari(y, result.labels[:300]) == 1
        assert result.n_clusters == 3
        assert result.unusual[-2:].all()


@pytest.mark.parametrize("method", ["auto", "weighted"])
def test_at_gives_the_runner_up_that_the_page_shows(method, tmp_path):
    pd.DataFrame(make_blobs([170, 110, 75, 45], 3, random_state=1)[0]).to_csv(tmp_path / "t.csv")
    result = cluster_table(tmp_path / "t.csv", method=method)
    (tmp_path / "t.csv").unlink()
    second = result.explanation.alternatives[1]
    other = result.at(second.n_clusters)
    assert other.n_clusters == second.n_clusters != result.n_clusters
    assert abs(pd.crosstab(result.labels, other.labels).to_numpy() - second.moves).sum() <= 20
    assert f"How the rows move with {second.n_clusters}" in result.html


def test_a_given_k_is_fitted_once(monkeypatch):
    fits, fit = [], GlobalKMeans.fit
    monkeypatch.setattr(GlobalKMeans, "fit", lambda *given: fits.append(1) or fit(*given))
    cluster_table(make_blobs(random_state=0)[0], 3, method="kmeans")
    assert len(fits) == 1


def test_a_frame_around_blocks_is_one_cluster_though_a_mixture_tiles_it():
    rng = np.random.default_rng(0)
    square = rng.uniform(-10, 10, (12_000, 2))
    frame = square[np.abs(square).max(axis=1) > 9.2]
    blocks = [rng.uniform(-2.5, 2.5, (250, 2)) + np.array([a, b]) for a in (-4, 4) for b in (-4, 4)]
    result = cluster_table(np.vstack([frame, *blocks]))
    assert ari(np.repeat(range(5), [len(frame), *[250] * 4]), result.labels) > 0.99
    assert result.grouped


def test_the_values_of_one_category_are_no_groups():
    table = pd.DataFrame({"colour": np.random.default_rng(0).choice(list("abcd"), 300)})
    assert not cluster_table(table).grouped
