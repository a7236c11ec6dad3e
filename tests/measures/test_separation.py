import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.decomposition import PCA

from clustersift.measures.separation import apart_clusters, has_groups, view_of

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def grouped(X, weights=None, form=np.asarray):
    X = np.asarray(X, float)
    sizes = [k for k in (2, 4, 8) if k <= max(len(X) // 3, 2)]
    partitions = [KMeans(k, random_state=0).fit_predict(X) for k in sizes]
    return has_groups(
        form(X),
        np.ones(len(X)) if weights is None else weights,
        partitions,
        np.random.default_rng(0),
    )


def test_only_the_cluster_beyond_a_gap_stands_apart():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(600, 3)), 8 + rng.normal(size=(100, 3))])
    labels = np.r_[X[:600, 0] > 0, np.full(100, 2)].astype(int)
    assert apart_clusters(view_of(X, np.ones(700), rng), labels).tolist() == [False, False, True]


@pytest.mark.parametrize("n_columns", [6, 80])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_axes_are_principal_components(form, n_columns):
    rng = np.random.default_rng(0)
    X = 5 + rng.normal(size=(300, n_columns)) * np.append([9, 5], np.ones(n_columns - 2))
    view = view_of(form(X), np.ones(300), rng)
    for axis, component in zip(view.axes.T[:2], PCA(2).fit_transform(X).T, strict=True):
        assert abs(np.corrcoef(axis, component)[0, 1]) > 0.9999


def _with_spike(values, rng, spike, share):
    return np.where(rng.random(values.shape) < share, spike, values)


NOISE = {
    "normal": lambda rng: rng.normal(size=(500, 4)),
    "uniform": lambda rng: rng.random((2000, 2)),
    "heavy tails": lambda rng: rng.standard_t(2, (800, 3)),
    "skewed mix": lambda rng: rng.exponential(size=(800, 4)) @ rng.normal(size=(4, 4)),
    "wide": lambda rng: rng.normal(size=(60, 500)),
    "tiny": lambda rng: rng.normal(size=(9, 2)),
    "bits": lambda rng: rng.integers(2, size=(1000, 3)),
    "ratings": lambda rng: rng.integers(5, size=(1000, 2)),
    "logged counts": lambda rng: np.log1p(rng.poisson(2, (1000, 3))),
    "mostly zero": lambda rng: _with_spike(rng.lognormal(0, 0.4, (600, 5)), rng, 0, 0.7),
    "filled with medians": lambda rng: _with_spike(rng.exponential(size=(900, 3)), rng, 0.69, 0.15),
    "entered twice": lambda rng: np.tile(rng.normal(size=(300, 3)), (2, 1)),
    "one wild row": lambda rng: np.vstack([rng.normal(size=(300, 3)), [1e9, 0, 0]]),
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_has_no_groups(kind):
    assert sum(grouped(NOISE[kind](np.random.default_rng(seed))) for seed in range(6)) <= 1


def _latent_classes(rng):
    return (rng.random((3, 24)) < 0.5)[rng.integers(3, size=600)] ^ (rng.random((600, 24)) < 0.05)


GROUPS = {
    "moons": lambda rng: make_moons(400, noise=0.06, random_state=0)[0],
    "rings": lambda rng: make_circles(400, noise=0.04, factor=0.5, random_state=0)[0],
    "one column": lambda rng: (
        np.c_[rng.normal(size=(400, 20)), rng.choice([-3, 3], 400)]
        + rng.normal(size=(400, 21)) * 0.7
    ),
    "a small far group": lambda rng: make_blobs(
        [1500, 15], centers=[[0, 0], [14, 0]], random_state=0
    )[0],
    "overlapping": lambda rng: rng.normal(size=(300, 30)) + rng.choice([-0.4, 0.4], (300, 1)),
    "six rows": lambda rng: [[0, 0], [0, 1], [1, 0], [9, 9], [9, 10], [10, 9]],
    "eight rows": lambda rng: np.repeat([[0, 0], [9, 9]], 4, axis=0) + rng.random((8, 2)),
    "four tight triples": lambda rng: make_blobs(
        12, 3, centers=4, cluster_std=0.05, random_state=0
    )[0],
    "repeated rows": lambda rng: np.repeat(rng.normal(size=(5, 3)), 20, axis=0),
    "bits that agree": _latent_classes,
    "a wild row besides": lambda rng: np.vstack([make_blobs(200, random_state=1)[0], [1e9, 0]]),
}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", GROUPS)
def test_groups_of_any_shape_count(kind, form):
    assert grouped(GROUPS[kind](np.random.default_rng(0)), form=form)


def test_weights_undo_a_biased_sample():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 2))
    chances = np.where(np.abs(X[:, 0]) < 0.7, 0.05, 0.5)
    kept = rng.random(8000) < chances
    assert grouped(X[kept])
    assert not grouped(X[kept], 1 / chances[kept])
