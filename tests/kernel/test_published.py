import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs
from sklearn.decomposition import KernelPCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

from benchmarks.kernel_shapes import patent_rings
from clustersift import KernelSwarmClustering

published = KernelSwarmClustering.as_published
IRIS, SPECIES = load_iris(return_X_y=True)


def literal_components(X, kernel, count, end):
    n = len(X)
    centring = np.eye(n) - 1 / n
    centred = centring @ np.array([[kernel(a, b) for b in X] for a in X]) @ centring
    values, vectors = np.linalg.eigh(centred)
    non_zero = [i for i in range(n) if values[i] >= 1e-9 * values[-1]]
    kept = (non_zero[::-1] if end == "largest" else non_zero)[:count]
    components = centred @ vectors[:, kept] / np.sqrt(values[kept])
    return components / components.std(axis=0)


def literal_swarm(points, k, n_particles, n_steps, seed):
    def distances(centres):
        return np.array([np.linalg.norm(points - centre, axis=1) for centre in centres])

    def fitness(centres):
        return distances(centres).min(axis=0).sum()

    rng = np.random.default_rng(seed)
    limit = 0.2 * (points.max(axis=0) - points.min(axis=0))
    x = [points[rng.choice(len(points), k, replace=False)] for _ in range(n_particles)]
    v, own = [0] * n_particles, list(x)
    best = min(own, key=fitness)
    history = [fitness(best)]
    for _ in range(n_steps):
        r1, r2 = rng.random((2, n_particles, *best.shape))
        for i in range(n_particles):
            v[i] = 0.72 * v[i] + 2 * r1[i] * (own[i] - x[i]) + 2 * r2[i] * (best - x[i])
            v[i] = np.clip(v[i], -limit, limit)
            x[i] = x[i] + v[i]
            own[i] = min(own[i], x[i], key=fitness)
        best = min(own, key=fitness)
        history.append(fitness(best))
    return distances(best).argmin(axis=0), history


def assert_same_up_to_sign(ours, theirs, atol=1e-7):
    signs = np.sign((ours * theirs).sum(axis=0))
    np.testing.assert_allclose(ours * signs, theirs, atol=atol)


@pytest.mark.parametrize(
    ("options", "kernel"),
    [
        ({}, lambda a, b: np.exp(-((a - b) ** 2).sum() / 4)),
        (
            {"kernel": "poly", "degree": 2, "components": "smallest"},
            lambda a, b: (a @ b / 4 + 1) ** 2,
        ),
    ],
)
def test_matches_the_literal_method(options, kernel):
    X = IRIS[::2] - IRIS.mean(axis=0)
    model = published(n_clusters=3, n_particles=8, max_iter=30, random_state=5, **options).fit(X)
    components = literal_components(X, kernel, 3, model.components)
    labels, history = literal_swarm(components, 3, 8, 30, seed=5)
    assert_same_up_to_sign(model.embedding_, components)
    np.testing.assert_allclose(model.fitness_history_, history, rtol=1e-6)
    assert adjusted_rand_score(labels, model.labels_) == 1


@pytest.mark.parametrize("n_rows", [60, 600])  # the full solver, and the iterative one
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid", "linear"])
def test_projections_match_scikit_learn(kernel, n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows + 20, 4)) * [1, 0.8, 0.6, 0.4]
    old, new = X[:n_rows], X[n_rows:]
    ours = published(n_clusters=3, kernel=kernel, rescale=False, max_iter=1).fit(old)
    theirs = KernelPCA(3, kernel=kernel, eigen_solver="dense").fit(old)
    assert_same_up_to_sign(ours.embedding_, theirs.transform(old))
    assert_same_up_to_sign(ours.transform(new), theirs.transform(new))


def test_finds_the_patents_rings_for_every_seed():
    for seed in range(20):
        rings = patent_rings(seed)
        options = {"kernel": "poly", "degree": 2, "components": "smallest", "random_state": seed}
        labels = published(n_clusters=2, **options).fit_predict(rings.X)
        assert adjusted_rand_score(rings.y, labels) == 1


@pytest.mark.parametrize("optimizer", ["swarm", "kmeans"])
@pytest.mark.parametrize("kernel", ["rbf", None])
def test_the_four_compared_methods_cluster_iris(kernel, optimizer):
    model = published(n_clusters=3, kernel=kernel, optimizer=optimizer, rescale=False).fit(IRIS)
    assert adjusted_rand_score(SPECIES, model.labels_) > 0.65
    np.testing.assert_array_equal(model.predict(IRIS), model.labels_)


def test_a_precomputed_or_called_kernel_is_the_named_one():
    named = published(n_clusters=3).fit(IRIS)
    called = published(n_clusters=3, kernel=rbf_kernel).fit(IRIS)
    given = published(n_clusters=3, kernel="precomputed").fit(rbf_kernel(IRIS))
    for model in (called, given):
        np.testing.assert_allclose(model.embedding_, named.embedding_, atol=1e-8)
    new = IRIS[::7] + 0.1
    np.testing.assert_array_equal(given.predict(rbf_kernel(new, IRIS)), named.predict(new))


def test_far_from_the_origin_is_as_good_as_near():
    X = np.round(IRIS * 8) / 8
    near, far = (published(n_clusters=3).fit(X + shift) for shift in (0, 1e9))
    np.testing.assert_array_equal(near.embedding_, far.embedding_)


def test_components_are_at_most_the_rank():
    model = published(n_clusters=3, kernel="linear").fit([[0, 0], [1, 1], [3, 3]])
    assert model.embedding_.shape == (3, 1)
    assert model.labels_.tolist() == [0, 1, 2]


def test_an_indefinite_kernel_gives_its_positive_components():
    noise = np.random.default_rng(0).normal(size=(30, 30))
    model = published(n_clusters=2, kernel="precomputed", components="smallest")
    assert np.isfinite(model.fit(noise + noise.T).embedding_).all()
    assert model.n_clusters_ == 2


def test_a_kernel_without_positive_components_is_named():
    with pytest.warns(ConvergenceWarning, match="precomputed kernel"):
        model = published(n_clusters=2, kernel="precomputed").fit(-np.eye(5))
    assert not model.labels_.any()


@pytest.mark.parametrize("scale", [1e-150, 1e150])
@pytest.mark.parametrize("kernel", ["rbf", "linear", None])
def test_extreme_units_give_a_result(kernel, scale):
    model = published(n_clusters=2, kernel=kernel, max_iter=5).fit(IRIS * scale)
    assert np.isfinite(model.embedding_).all()
    assert model.n_clusters_ == 2


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"kernel": "poly", "degree": 9}, IRIS * 1e60, "poly kernel .* infinity"),
        ({"kernel": "precomputed"}, IRIS, "must be square"),
        ({"kernel": "precomputed"}, np.tri(9), "precomputed kernel is not symmetric"),
        ({"kernel": lambda a, b: np.sum(a)}, IRIS, "must take two matrices"),
        ({"kernel": None}, sparse.csr_array(IRIS), 'kernel="linear"'),
        ({"kernel": "cosine"}, IRIS, "kernel must be"),
        ({"n_clusters": "auto", "kernel": "precomputed"}, np.eye(9), "must be a number"),
        ({"n_landmarks": 2}, IRIS, "too few"),
        ({"n_landmarks": None}, np.zeros((200_000, 1)), "320.0 GB.*n_landmarks"),
    ],
)
def test_faults_are_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        published(**{"n_clusters": 3} | options).fit(X)


@pytest.mark.parametrize("kernel", ["rbf", laplacian_kernel])
def test_landmarks_approximate_the_whole_kernel(kernel):
    X, y = make_blobs(1200, centers=[(0, 0), (8, 0), (0, 8)], random_state=0)
    model = published(n_clusters=3, kernel=kernel, gamma=0.1, n_landmarks=150, rescale=False).fit(X)
    assert adjusted_rand_score(y, model.labels_) > 0.98
    assert "150 landmark rows" in model.kernel_description_


def test_auto_chooses_k_for_a_dense_kernel():
    X, y = make_blobs(300, centers=[(0, 0), (4, 0), (0, 4)], cluster_std=0.4, random_state=0)
    model = published(n_clusters="auto", rescale=False).fit(X)
    assert model.choice_.best == 3
    assert adjusted_rand_score(y, model.labels_) > 0.9


def test_a_large_table_gets_landmarks_unasked():
    X, _ = make_blobs(5001, random_state=0)
    model = published(n_clusters=2, kernel="linear", max_iter=1).fit(X)
    assert len(model.assigner_.embedder.kernel) == 2000
