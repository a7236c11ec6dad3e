"""Tables on which a plain method finds the wrong clusters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score as ari

from clustersift import GlobalKMeans, GlobalMixture, KernelSwarmClustering, cluster_table, load

each_way = pytest.mark.parametrize(
    "labels_of",
    [lambda X, k: cluster_table(X, k).labels, lambda X, k: GlobalMixture(k).fit_predict(X)],
    ids=["default", "mixture"],
)
each_seed = pytest.mark.parametrize("seed", range(3))


def answers(chances, rng, words=("No", "Yes")):
    cells = np.array(words)[(rng.random(chances.shape) < chances) * 1]
    return pd.DataFrame(cells).add_prefix("q")


@each_way
@each_seed
def test_blobs_of_very_unequal_shares(labels_of, seed):
    sizes = [1600, 200, 80, 60, 40, 20]
    X, y = make_blobs(sizes, 2 + 3 * seed, center_box=(-60, 60), random_state=seed)
    assert ari(y, labels_of(X, 6)) > 0.999


@pytest.mark.parametrize(("sizes", "width"), [([950, 40, 10], 2), ([900, 50, 30, 20], 15)])
def test_small_groups_near_a_large_one_do_not_get_it_halved(sizes, width):
    for seed in range(8):
        axes = np.linalg.qr(np.random.default_rng(seed).normal(size=(width, width)))[0]
        steps = np.array([[0, 0], [13, 0], [25, 6], [0, 15]])[: len(sizes)]
        X, y = make_blobs(sizes, centers=steps @ axes[:2], random_state=seed)
        assert ari(y, cluster_table(X, len(sizes)).labels) > 0.99


@each_way
@each_seed
def test_groups_in_two_columns_beside_correlated_noise(labels_of, seed):
    rng = np.random.default_rng(seed)
    X, y = make_blobs(900, centers=[[0, 0], [10, 0], [5, 9]], random_state=seed)
    noise = 0.7**0.5 * rng.normal(size=(900, 1)) + 0.3**0.5 * rng.normal(size=(900, 6))
    assert ari(y, labels_of(np.c_[X, noise], 3)) > 0.99


@each_way
@each_seed
def test_who_skipped_does_not_decide_the_clusters(labels_of, seed):
    rng = np.random.default_rng(seed)
    traits = np.repeat(rng.normal(size=(1200, 5)), 5, axis=1)
    items = np.clip(np.round(4 + traits + rng.normal(size=traits.shape)), 1, 6)
    skipped = rng.random(1200) < 0.4
    items[skipped, 10:] = np.nan
    assert ari(skipped, labels_of(pd.DataFrame(items), 4)) < 0.03


@each_way
@each_seed
def test_a_blank_that_follows_from_an_answer_is_an_answer(labels_of, seed):
    rng, group = np.random.default_rng(seed), np.arange(180) % 3
    frame = answers(np.where(group[:, None] == 1, 0.9, 0.1) * np.ones(8), rng, ("Poor", "Good"))
    frame[group == 0] = None
    frame["uses_app"] = np.where(group == 0, "No", "Yes")
    assert ari(group, labels_of(frame, 3)) > 0.95


@each_way
@each_seed
def test_yes_and_no_outweigh_an_unrelated_number(labels_of, seed):
    rng, group = np.random.default_rng(seed), np.arange(220) % 2
    frame = answers(np.where(group[:, None] == np.arange(8) % 2, 0.85, 0.15), rng)
    assert ari(group, labels_of(frame.assign(age=rng.integers(18, 80, 220)), 2)) >= 0.75


@each_way
@pytest.mark.parametrize("n_columns", [1, 2, 5])
@pytest.mark.parametrize("sizes", [[350, 150], [200, 200, 100]])
def test_a_two_valued_column_does_not_become_the_clusters(labels_of, n_columns, sizes):
    centres = np.outer(np.arange(len(sizes)), np.full(n_columns, 6 / n_columns**0.5))
    X, y = make_blobs(sizes, centers=centres, random_state=0)
    frame = pd.DataFrame(X).assign(sex=np.random.default_rng(0).choice(["f", "m"], len(X)))
    assert ari(y, labels_of(frame, len(sizes))) > 0.95


@each_way
@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_far", "way", "k"),
    [(20_000, 6, 20, 50, 2), (20_000, 30, 20, 50, 4), (300_000, 4, 10, 2000, 4)],
)
def test_a_few_far_rows_that_agree_are_a_cluster(labels_of, n_rows, n_columns, n_far, way, k):
    X, y = make_blobs(n_rows, n_columns - 1, centers=k - 1, random_state=1)
    X = np.c_[X, np.random.default_rng(0).normal(size=n_rows)]
    X[:n_far, -1] += way
    labels = labels_of(X, k)
    assert np.flatnonzero(labels == k - 1).tolist() == list(range(n_far))
    assert k == 2 or ari(y[n_far:], labels[n_far:]) > 0.99


def spirals(n_rows=1000):
    turns, arm = np.tile(np.linspace(9, 480, n_rows // 2), 2) ** 0.5, np.repeat([0, 1], n_rows // 2)
    X = np.c_[np.cos(turns), np.sin(turns)] * (turns * (2 * arm - 1))[:, None]
    return X + np.random.default_rng(0).normal(size=X.shape) / 8, arm


def test_many_shuffled_copies_of_columns_hide_no_groups():
    X, y = make_blobs(600, 14, centers=5, cluster_std=4, random_state=0)
    decoys = np.random.default_rng(0).permuted(np.tile(X, 4), axis=0)
    assert ari(y, cluster_table(np.c_[X, decoys], 5).labels) > 0.97 * ari(
        y, cluster_table(X, 5).labels
    )


def test_constant_columns_change_no_shape():
    X, arm = spirals()
    padded = np.c_[X, np.ones((len(X), 7))]
    labels = KernelSwarmClustering(2).fit_predict(padded)
    np.testing.assert_array_equal(labels, KernelSwarmClustering(2).fit_predict(X))
    assert ari(arm, labels) == ari(arm, cluster_table(padded, 2).labels) == 1


def test_the_default_kernel_uses_or_refuses_each_setting():
    X, y = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    model = KernelSwarmClustering(3, n_components=2).fit(X)
    assert (model.transform(X).shape, ari(y, model.labels_)) == ((300, 2), 1)
    with pytest.raises(ValueError, match=r"gamma.*kernel='rbf'"):
        KernelSwarmClustering(3, gamma=2.0).fit(X)


def test_an_estimators_own_settings_hold_unless_the_call_overrides_them():
    X, _ = make_blobs(200, random_state=0)
    result = cluster_table(X, method=GlobalKMeans(7, random_state=3))
    assert (result.n_clusters, result.estimator.random_state) == (7, 3)
    assert cluster_table(X, 2, method=GlobalKMeans(7)).n_clusters == 2


@pytest.mark.parametrize("method", ["kernel", "mixture"])
def test_the_default_says_what_won_and_its_model_holds_no_row(method, tmp_path):
    X, y = spirals() if method == "kernel" else make_blobs(300, 4, random_state=0)
    result = cluster_table(X, y.max() + 1)
    assert result.method == result.to_dict()["method"] == method
    assert result.reason in " ".join(result.explain().split())
    assert ari(y, result.labels) == 1
    result.save(tmp_path / "model")
    model = load(tmp_path / "model")
    np.testing.assert_array_equal(model.predict(X), result.labels)
    if method == "kernel":
        points = model.assigner.space.points(X)
        assert model.assigner.index.nearest(points, 1)[0].min() > 0
        assert len(model.assigner.prototypes) <= len(X) / 3


@pytest.mark.parametrize("method", ["auto", "mixture", "weighted", "kmeans", "kernel"])
@pytest.mark.parametrize("shape", ["blobs", "rings"])
@pytest.mark.filterwarnings("ignore:.*outside the training")
def test_a_row_that_fits_no_cluster_is_unusual(method, shape):
    def draw(seed):
        if shape == "rings":
            return 8 * make_circles(800, noise=0.03, factor=0.4, random_state=seed)[0]
        return make_blobs(800, centers=[[-9, -9], [9, 9]], random_state=seed)[0]

    later = cluster_table(draw(0), 2, method=method).model.apply(np.vstack([draw(1), [25, -25]]))
    assert later.unusual[-1]
    assert later.unusual[:-1].mean() < 0.05
    assert any("unusual" in note for note in later.notes)


@pytest.mark.parametrize("method", ["auto", "kernel"])
def test_rows_off_every_topic_are_the_least_clear(method):
    X, _ = make_blobs(900, 96, centers=5, cluster_std=3, random_state=0)
    X[:10] = np.random.default_rng(0).normal(size=(10, 96))
    clarity = cluster_table(X / np.linalg.norm(X, axis=1, keepdims=True), 5, method=method).clarity
    assert set(np.argsort(clarity)[:10]) == set(range(10))


@each_way
@pytest.mark.parametrize("k", [3, "auto"])
def test_a_large_group_is_not_halved_to_join_two_small_ones(labels_of, k):
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [2850, 120, 30])
    centres = np.array([[0.0] * 8, [5.0] * 8, [5.0] * 4 + [11.0] * 4])
    assert np.array_equal(labels_of(centres[truth] + rng.normal(size=(3000, 8)), k), truth)


@pytest.mark.parametrize("k", [2, "auto"])
def test_a_far_group_outlives_a_sample_that_misses_it(k):
    X = np.random.default_rng(0).normal(size=(400_000, 3))
    X[:5, 1] += 2000
    assert np.flatnonzero(cluster_table(X, k).labels).tolist() == [0, 1, 2, 3, 4]


def test_few_rows_in_many_columns_get_their_number_of_groups():
    rng, truth = np.random.default_rng(0), np.arange(60) % 4
    result = cluster_table(3 * rng.normal(size=(4, 20))[truth] + rng.normal(size=(60, 20)))
    assert ari(truth, result.labels) == 1


def test_a_category_that_shifts_every_group_a_little_does_not_double_them():
    rng, truth, sex = np.random.default_rng(0), np.arange(1200) % 3, np.arange(1200) % 2
    values = 7 * np.eye(3)[truth] + rng.normal(size=(1200, 3)) + 0.7 * sex[:, None]
    table = pd.DataFrame(values, columns=list("abc")).assign(sex=np.array(["f", "m"])[sex])
    assert ari(truth, cluster_table(table).labels) > 0.98


@pytest.mark.parametrize("n_correlated", [4, 12, 25])
def test_a_correlated_bundle_does_not_hide_two_groups_from_the_mixture(n_correlated):
    rng, truth = np.random.default_rng(0), np.arange(2000) % 2
    bundle = rng.normal(size=(2000, 1)) + rng.normal(size=(2000, n_correlated))
    X = np.c_[6 * truth[:, None] + rng.normal(size=(2000, 2)), bundle]
    assert ari(truth, GlobalMixture(2).fit_predict(X)) > 0.99
