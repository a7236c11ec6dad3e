import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from msgspec.structs import replace
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, make_blobs, make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness.figures import ari
from benchmarks.kernel_shapes import generated_shapes, patent_rings
from clustersift import KernelSwarmClustering
from clustersift.engine.inputs import as_rows

MOONS, SIDES = make_moons(600, noise=0.06, random_state=0)


def test_finds_the_patents_rings_for_every_seed_and_scale():
    for seed, scale in enumerate(np.logspace(-3, 3, 20)):
        rings = patent_rings(seed)
        labels = KernelSwarmClustering(2, random_state=seed).fit_predict(rings.X * scale)
        assert ari(rings.y, labels) == 1


def test_finds_shapes():
    scores = {
        shape.name: ari(shape.y, KernelSwarmClustering(shape.k).fit_predict(shape.X))
        for shape in generated_shapes(0)
    }
    # Touching clouds inside a thin curve are a limit of the method, which its page states.
    assert {name for name, score in scores.items() if score < 0.9} <= {"cup"}


def test_clusters_a_wide_table():
    X, y = load_digits(return_X_y=True)
    assert ari(y, KernelSwarmClustering(10).fit_predict(X)) > 0.75


def test_says_what_it_picked():
    model = KernelSwarmClustering(2, n_landmarks=300).fit(MOONS)
    assert "nearest neighbours at sharpness" in model.kernel_description_
    assert "300 landmark rows" in model.kernel_description_


def test_ties_do_not_let_units_or_order_in():
    X = load_iris().data
    labels = KernelSwarmClustering(5).fit_predict(X)
    for scale in (1e-150, 1e-3, 1e3, 1e150):
        assert ari(labels, KernelSwarmClustering(5).fit_predict(X * scale)) == 1
    assert ari(labels[::-1], KernelSwarmClustering(5).fit_predict(X[::-1])) == 1


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_landmarks"),
    [(500, 2, "auto"), (500, 2, 200), (500, 30, "auto"), (500, 30, 200), (2500, 12, "auto")],
)
def test_training_rows_get_their_own_labels_and_places(n_rows, n_columns, n_landmarks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)).round(1)
    model = KernelSwarmClustering(4, n_landmarks=n_landmarks).fit(X)
    part = rng.permutation(n_rows)[:170]
    assigner = pickle.loads(pickle.dumps(model.assigner_))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(assigner.predict(as_rows(X[part])), model.labels_[part])
    np.testing.assert_allclose(model.transform(X[part]), model.embedding_[part], atol=1e-6)
    nearest = np.linalg.norm(model.embedding_[:, None] - model.embedding_centers_, axis=2).argmin(1)
    np.testing.assert_array_equal(nearest, model.labels_)


def test_new_rows_follow_the_shapes():
    model = KernelSwarmClustering(2).fit(MOONS)
    X, y = make_moons(2000, noise=0.06, random_state=1)
    assert ari(y, model.predict(X)) > 0.99
    far = np.array([[1e300, -1e300], [50, 50]])
    np.testing.assert_allclose(
        np.linalg.norm(model.transform(np.vstack([X, far])), axis=1), 1, 1e-5
    )


def test_copies_of_rows_change_no_shape():
    counts = np.random.default_rng(0).integers(1, 12, len(MOONS))
    labels = KernelSwarmClustering(2).fit_predict(np.repeat(MOONS, counts, axis=0))
    assert ari(np.repeat(SIDES, counts), labels) == 1


def test_more_pieces_than_clusters_group_by_nearness():
    centres = [(0, 0), (3, 0), (0, 3), (30, 0), (33, 0), (30, 3)]
    X, y = make_blobs(600, centers=centres, cluster_std=0.1, random_state=0)
    assert ari(y // 3, KernelSwarmClustering(2).fit_predict(X)) == 1


@pytest.mark.parametrize("n_columns", [2, 20])
def test_a_wild_row_gets_a_cluster_only_if_one_is_spare(n_columns):
    centres = np.pad([(0, 0), (12, 0), (0, 12), (12, 12)], ((0, 0), (0, n_columns - 2)))
    X, y = make_blobs(400, centers=centres, random_state=0)
    X[0, 1] = 1e9
    for k in (4, 5):
        labels = KernelSwarmClustering(k).fit_predict(X)
        assert ari(y[1:], labels[1:]) == 1
        assert (labels[0] in labels[1:]) == (k == 4)


def test_a_small_cluster_survives_the_sampling():
    X, y = make_blobs([30_000, 30_000, 25], centers=[(0, 0), (9, 0), (0, 14)], random_state=0)
    labels = KernelSwarmClustering(3, n_landmarks=1000).fit_predict(X)
    np.testing.assert_array_equal(labels == 2, y == 2)


def test_threads_change_nothing():
    X, _ = make_blobs(4500, 10, centers=6, cluster_std=4, random_state=0)
    one, four = (KernelSwarmClustering(6, n_jobs=n).fit(X) for n in (1, 4))
    np.testing.assert_array_equal(one.embedding_, four.embedding_)
    np.testing.assert_array_equal(one.embedding_centers_, four.embedding_centers_)


def test_equal_rows_stay_together():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        model = KernelSwarmClustering(3).fit([[5], [0], [0], [0], [5], [5]])
    assert model.labels_.tolist() == [0, 1, 1, 1, 0, 0]


def test_too_many_clusters_are_refused():
    with pytest.raises(ValueError, match="at most 500 clusters"):
        KernelSwarmClustering(501).fit(MOONS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(
    arrays(
        float, array_shapes(min_dims=2, max_dims=2, max_side=14), elements=st.floats(-1e30, 1e30)
    ),
    st.sampled_from([1, 2, 3, "auto"]),
    st.sampled_from(["neighbours", "rbf", "linear", None]),
)
def test_any_small_table_gives_a_valid_result(X, k, kernel):
    options = {"kernel": "neighbours", "n_clusters": k}
    if k != "auto":
        options = {"kernel": kernel, "n_clusters": min(k, len(X))}
    model = KernelSwarmClustering(**options).fit(X)
    sizes = np.bincount(model.labels_)
    assert np.isfinite(model.embedding_).all()
    assert len(sizes) == model.n_clusters_
    assert sizes.all()
    assert (np.diff(sizes) <= 0).all()


def atom():
    """A dense core inside a sparse shell."""
    rng = np.random.default_rng(0)
    shell = rng.normal(size=(400, 3))
    shell *= rng.uniform(45, 50, (400, 1)) / np.linalg.norm(shell, axis=1, keepdims=True)
    return np.vstack([shell, rng.normal(0, 4, (400, 3))]), np.repeat([0, 1], 400)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (MOONS, SIDES),
        (patent_rings(0).X, patent_rings(0).y),
        make_circles(800, noise=0.04, factor=0.5, random_state=0),
        atom(),
        make_blobs(700, 10, centers=7, random_state=0),
        (np.repeat(np.eye(3), 20, axis=0), np.repeat([0, 1, 2], 20)),
    ],
    ids=["moons", "rings", "circles", "atom", "blobs", "copies"],
)
def test_auto_finds_k(X, y):
    model = KernelSwarmClustering("auto").fit(X)
    assert ari(y, model.labels_) == 1
    assert not model.choice_.at_edge
    np.testing.assert_array_equal(
        KernelSwarmClustering(model.n_clusters_).fit_predict(X), model.labels_
    )


@pytest.mark.parametrize("n_columns", [2, 10])
def test_auto_finds_no_groups_in_noise(n_columns):
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(1000, n_columns))
    for X in (normal, np.exp(0.7 * normal + 0.7 * rng.normal(size=(1000, 1)))):
        model = KernelSwarmClustering("auto").fit(X)
        assert (model.n_clusters_, model.choice_.grouped) == (1, False)
        assert model.choice_.best >= 2
        assert not model.predict(X).any()


@pytest.mark.parametrize("n_groups", [8, 60])
def test_auto_notes_the_edge(n_groups):
    X, _ = make_blobs(40 * n_groups, 5, centers=n_groups, cluster_std=0.05, random_state=1)
    with pytest.warns(UserWarning, match="edge of the range, max_clusters=5"):
        model = KernelSwarmClustering("auto", max_clusters=5).fit(X)
    assert (model.n_clusters_, model.choice_.at_edge) == (5, True)


def test_a_model_whose_parts_do_not_fit_is_refused():
    assigner = KernelSwarmClustering(2).fit(MOONS).assigner_
    embedder, landmarks = assigner.embedder, assigner.embedder.landmarks
    wild_column = {"values": np.ones(1), "columns": np.array([7]), "starts": np.array([0, 1])}
    for part, changes in (
        (assigner, {"numbers": np.array([0, 2])}),
        (assigner, {"centres": np.ones((2, 3))}),
        (embedder, {"places": embedder.places[1:]}),
        (landmarks, {"values": landmarks.values * np.nan}),
        (landmarks, {"origin": np.zeros(3)}),
        (landmarks, {"origin": np.zeros(2)} | wild_column),
    ):
        with pytest.raises(ValueError, match="wrong"):
            replace(part, **changes)
    with pytest.raises(ValueError, match="wrong columns"):
        assigner.predict(as_rows(np.ones((3, 5))))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_cosine_clusters_by_direction_whatever_the_lengths(form):
    X, y = make_blobs(400, 30, centers=4, random_state=0)
    lengths = np.random.default_rng(0).lognormal(0, 3, (400, 1))
    model = KernelSwarmClustering(4, metric="cosine").fit(form(X * lengths))
    assert ari(y, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(form(X / lengths)), model.labels_)
