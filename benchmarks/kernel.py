"""`KernelSwarmClustering`: answers, the patent's comparison, speed and memory."""

import contextlib
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from statistics import mean

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.datasets import load_iris, make_blobs, make_circles, make_moons

from benchmarks.harness.datasets import Data, Labelled
from benchmarks.harness.figures import Figure, ari, geometric_mean
from benchmarks.harness.timing import footprint, race, timed
from benchmarks.kernel_shapes import generated_shapes, patent_rings
from clustersift import KernelSwarmClustering
from clustersift.engine.threads import thread_count
from clustersift.kernel.swarm.flight import Swarm, fly, on_random_rows

N_SEEDS = 30
SWARM_SIZES = ((150, 4, 3), (1000, 2, 2), (2000, 8, 8), (5000, 3, 3), (2000, 30, 5), (20_000, 5, 5))
# The kernels that suit the patent's two examples.
RING_KERNEL = {"kernel": "poly", "degree": 2, "components": "smallest"}
IRIS_KERNEL = {"kernel": "rbf", "rescale": False}


def measure_answers(data: Data) -> Iterator[Figure]:
    """Kernel clustering: answers

    Mean ARI with k given, over three seeds. Shapes are scaled as a whole; tables are z-scored, with
    at most 2,000 rows. The default's kernels were chosen with `shapes/` in view, so the generated
    shapes (15 kinds, 3 draws of each) are the fairer guide to other data.
    """
    from genieclust import Genie

    peers = {"Genie": Genie, "spectral": _spectral, "KMeans": _kmeans}
    shapes = (shape.scaled_as_a_whole() for shape in data.sets("shapes"))
    yield _mean_scores("Shapes", shapes, peers, 0.92)
    generated = (shape for seed in (101, 102, 103) for shape in generated_shapes(seed))
    yield _mean_scores("Generated shapes", generated, peers, None)
    tables = (table.at_most(2000).z_scored() for table in data.sets("tables"))
    yield _mean_scores("Tables", tables, {"KMeans": _kmeans}, "KMeans")


def measure_patent(data: Data) -> Iterator[Figure]:
    """Kernel clustering: the patent's comparison

    Mean ARI over 30 seeds, each method from one random start. The rings use a polynomial kernel of
    degree 2 and its smallest components; Iris uses an RBF kernel and its largest, unscaled.
    """
    for name, runs in patent_comparison().items():
        for method, scores in runs.items():
            spread = f"worst {min(scores):.3f}, best {max(scores):.3f}"
            yield Figure(f"{name}: {method}", mean(scores), method=spread)


def measure_swarm_gain(data: Data) -> Iterator[Figure]:
    """Kernel clustering: what the swarm adds to the default

    Means over the shapes, against the same embedding clustered by global k-means alone.
    """
    falls, gains = [], []
    for shape in data.sets("shapes"):
        swarm = KernelSwarmClustering(shape.k).fit(shape.X)
        seed = KernelSwarmClustering(shape.k, optimizer="kmeans").fit(shape.X)
        falls.append((seed.fitness_history_[0] - swarm.fitness_history_[-1]) / len(shape.X))
        gains.append(ari(shape.y, swarm.labels_) - ari(shape.y, seed.labels_))
    yield Figure("Fall in a row's mean distance to its centre", mean(falls), form="{:.4f}")
    yield Figure("Gain in ARI", mean(gains), form="{:+.4f}")


def measure_speed(data: Data) -> Iterator[Figure]:
    """Kernel clustering: speed

    The geometric mean over six inputs of 30,000 rows, against `SpectralClustering` with
    `affinity="nearest_neighbors"` on all cores.
    """
    detail = []
    for table in _speed_inputs(data):
        ours, peer = KernelSwarmClustering(table.k), _spectral(table.k)
        with warnings.catch_warnings(action="ignore"):  # the peer's graph is often in pieces
            times = race(partial(ours.fit_predict, table.X), partial(peer.fit_predict, table.X))
        scores = {
            "ARI": ari(table.y, times.ours.result),
            "its ARI": ari(table.y, times.peer.result),
        }
        size = {"input": table.name, "columns": table.X.shape[1], "k": table.k}
        detail.append(size | {"seconds": times.ours.seconds, "speed-up": times.speedup} | scores)
    ratio = geometric_mean(row["speed-up"] for row in detail)
    yield Figure("Against spectral clustering", ratio, at_least=15, form="{:.1f}x", detail=detail)


def measure_swarm_speed(data: Data) -> Iterator[Figure]:
    """Kernel clustering: the swarm's speed

    The same 30 particles fly 100 steps here and in pyswarms, whose fitness is one call of SciPy's
    `cdist` for all particles. A whole fit with `kernel=None` also checks and labels the rows.
    """
    detail = []
    for n, d, k in SWARM_SIZES:
        X, _ = make_blobs(n, d, centers=k, random_state=0)
        starts = on_random_rows(X, k, 30, np.random.default_rng(0))
        # pyswarms writes a log file into the working folder.
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            times = race(partial(_our_swarm, X, starts), partial(_pyswarms, X, starts))
        fit = timed(partial(KernelSwarmClustering.as_published(n_clusters=k, kernel=None).fit, X))
        ratios = {"swarm": times.speedup, "whole fit": times.peer.seconds / fit.seconds}
        fitness = {"our fitness over its": times.ours.result / times.peer.result}
        detail.append({"rows": n, "columns": d, "k": k} | ratios | fitness)
    swarm, whole = (geometric_mean(row[what] for row in detail) for what in ratios)
    yield Figure("The swarm against pyswarms", swarm, at_least=10, form="{:.1f}x", detail=detail)
    yield Figure("A whole fit against pyswarms", whole, form="{:.1f}x")


def measure_million(data: Data) -> Iterator[Figure]:
    """Kernel clustering: a million rows

    Two moons with noise 0.1, in a fresh process.
    """
    tenth, whole = (footprint(partial(_moons, n), _moon_score) for n in (100_000, 1_000_000))
    bound = (2 * 1_000_000 * 2 * 8 + 300e6) / 1e6
    yield Figure("ARI", whole.result, at_least=0.99)
    yield Figure("Working memory", whole.working_bytes / 1e6, at_most=bound, form="{:.0f} MB")
    yield Figure("Time, with scoring", whole.seconds, form="{:.2f} s")
    growth = whole.seconds / tenth.seconds
    yield Figure("Time over a tenth of the rows", growth, at_most=13, form="{:.1f}x")


def patent_methods(n_clusters: int, kernel: dict, seed: int) -> dict[str, KernelSwarmClustering]:
    """Give the patent's four methods, and the default."""
    published = partial(
        KernelSwarmClustering.as_published, n_clusters=n_clusters, random_state=seed
    )
    return {
        "k-means": published(kernel=None, optimizer="kmeans"),
        "swarm": published(kernel=None),
        "kernel PCA, k-means": published(**kernel, optimizer="kmeans"),
        "kernel PCA, swarm": published(**kernel),
        "default": KernelSwarmClustering(n_clusters, random_state=seed),
    }


def patent_comparison() -> dict[str, dict[str, list[float]]]:
    """Give each method's ARI for each seed, on the rings and on Iris."""
    iris = Labelled("iris", *load_iris(return_X_y=True))
    scores: dict[str, dict[str, list[float]]] = {"Rings": {}, "Iris": {}}
    for seed in range(N_SEEDS):
        examples = (("Rings", patent_rings(seed), RING_KERNEL), ("Iris", iris, IRIS_KERNEL))
        for name, table, kernel in examples:
            for method, model in patent_methods(table.k, kernel, seed).items():
                score = ari(table.y, model.fit_predict(table.X))
                scores[name].setdefault(method, []).append(score)
    return scores


def _mean_scores(
    what: str, sets: Iterable[Labelled], peers: dict[str, Callable], target: float | str | None
) -> Figure:
    methods = {"ours": KernelSwarmClustering} | peers
    detail = []
    for table in sets:
        with warnings.catch_warnings(action="ignore"):
            scores = {name: _mean_ari(way(table.k), table) for name, way in methods.items()}
        detail.append({"set": table.name} | scores)
    means = {name: mean(row[name] for row in detail) for name in methods}
    peer = ", ".join(f"{name} {means[name]:.3f}" for name in peers)
    at_least = means[target] if isinstance(target, str) else target
    return Figure(what, means["ours"], peer, at_least=at_least, detail=detail)


def _mean_ari(model, table: Labelled) -> float:
    seeded = "random_state" in model.get_params()
    settings = [{"random_state": seed} for seed in range(3)] if seeded else [{}]
    return mean(ari(table.y, model.set_params(**each).fit_predict(table.X)) for each in settings)


def _kmeans(k: int) -> KMeans:
    return KMeans(k, n_init=10, random_state=0)


def _spectral(k: int) -> SpectralClustering:
    return SpectralClustering(k, affinity="nearest_neighbors", random_state=0, n_jobs=-1)


def _speed_inputs(data: Data) -> Iterator[Labelled]:
    n = 30_000
    yield Labelled("moons", *make_moons(n, noise=0.08, random_state=0))
    yield Labelled("circles", *make_circles(n, noise=0.05, factor=0.5, random_state=0))
    for d, k, spread in ((2, 20, 0.3), (3, 8, 0.8), (200, 30, 6)):
        yield Labelled("blobs", *make_blobs(n, d, centers=k, cluster_std=spread, random_state=0))
    large = (table for table in data.sets("tables") if len(table.X) >= n)
    stand_in = Labelled("blobs", *make_blobs(n, 16, centers=30, random_state=0))
    yield next(large, stand_in).at_most(n).z_scored()


def _our_swarm(X: np.ndarray, starts: np.ndarray) -> float:
    swarm, rng = Swarm(100, 0.72, 0.2, None), np.random.default_rng(0)
    return fly(X, np.ones(len(X)), starts, swarm, rng, thread_count(None))[1][-1]


def _pyswarms(X: np.ndarray, starts: np.ndarray) -> float:
    from pyswarms.single import GlobalBestPSO

    n_particles, k, n_columns = starts.shape

    def fitness(particles: np.ndarray) -> np.ndarray:
        distances = cdist(particles.reshape(-1, n_columns), X)
        return distances.reshape(n_particles, k, -1).min(axis=1).sum(axis=1)

    limit = np.tile(0.2 * np.ptp(X, axis=0), k)
    swarm = GlobalBestPSO(
        n_particles,
        len(limit),
        {"c1": 2, "c2": 2, "w": 0.72},
        velocity_clamp=(-limit, limit),
        init_pos=starts.reshape(n_particles, -1).copy(),
    )
    return swarm.optimize(fitness, 100, verbose=False)[0]


def _moons(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    _moon_score(make_moons(20_000, noise=0.1, random_state=0))
    return make_moons(n_rows, noise=0.1, random_state=0)


def _moon_score(moons: tuple[np.ndarray, np.ndarray]) -> float:
    return ari(moons[1], KernelSwarmClustering(2).fit_predict(moons[0]))
