"""The two k-means estimators: answers, speed and memory."""

from collections.abc import Iterator
from statistics import mean

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.mixture import GaussianMixture

from benchmarks.harness.datasets import Data, z_scores
from benchmarks.harness.figures import Figure, ari, geometric_mean
from benchmarks.harness.timing import footprint, race, timed
from clustersift import GlobalKMeans, WeightedGlobalKMeans

IRIS_LEAST_ERRORS = [152.348, 78.851, 57.228, 46.446, 39.040, 34.298, 29.989, 27.786, 25.834]
# For each kind of set, the k at which its tables of 5,000 rows and up are clustered in turn.
CLUSTER_COUNTS = {"tables": (20, 50, 10), "large": (30, 100), "shapes": (30,)}


def measure_answers(data: Data) -> Iterator[Figure]:
    """Weighted clustering: answers

    Mean ARI over `tables/`, z-scored, with at most 2,000 rows and k given. The decoys are
    min(4d, 300) copies of a table's columns, each shuffled.
    """
    scores = {}
    for what, target in (("Tables", 0.47), ("Tables with decoys", 0.46)):
        detail = []
        for table in data.sets("tables"):
            table = table.at_most(2000).z_scored()
            table = table.with_decoys() if "decoys" in what else table
            methods = {
                "ours": WeightedGlobalKMeans(table.k),
                "KMeans": KMeans(table.k, n_init=10, random_state=0),
                "mixture": GaussianMixture(table.k, covariance_type="diag", random_state=0),
            }
            found = {name: ari(table.y, way.fit_predict(table.X)) for name, way in methods.items()}
            detail.append({"set": table.name, **found})
        ours, kmeans, mixture = (mean(row[name] for row in detail) for name in methods)
        scores[what] = ours
        peer = f"KMeans {kmeans:.3f}, diagonal mixture {mixture:.3f}"
        yield Figure(what, ours, peer, at_least=target, detail=detail)
    kept = scores["Tables with decoys"] / scores["Tables"]
    yield Figure("Score kept with decoys", kept, at_least=0.95, form="{:.0%}")


def measure_speed(data: Data) -> Iterator[Figure]:
    """K-means: speed and squared error

    Geometric means over real and generated inputs of 5,000 rows and up, with k from 10 to 100.
    Squared errors are ours over the peer's, less 1. The sweep is one default `KMeans` for each of
    2..k, and leaves out the inputs with k above 50.
    """
    from bkmeans import BKMeans

    detail = []
    for name, X, k in _speed_inputs(data):
        detail.append({"input": name, "rows": len(X), "columns": X.shape[1], "k": k})
        detail[-1] |= _speeds(X, k, BKMeans(n_clusters=k, random_state=0))

    def speedup(what: str, column: str, target: float) -> Figure:
        ratio = geometric_mean(row[column] for row in detail if row[column] != "")
        return Figure(what, ratio, at_least=target, form="{:.1f}x")

    def error(what: str, value: float, limit: float) -> Figure:
        return Figure(what, value / 100, at_most=limit, form="{:+.2%}")

    over_kmeans = [row["error over KMeans, %"] for row in detail]
    over_bkmeans = mean(row["error over bkmeans, %"] for row in detail)
    yield speedup("`GlobalKMeans` beside `KMeans(n_init=10)`", "KMeans, x", 5)
    yield error("Its squared error, on average", mean(over_kmeans), 0)
    yield error("Its squared error, at worst", max(over_kmeans), 0.01)
    yield speedup("`GlobalKMeans` beside bkmeans", "bkmeans, x", 3)
    yield error("Its squared error, on average", over_bkmeans, 0.002)
    yield speedup("`GlobalKMeans` beside a sweep over k", "sweep, x", 10)
    weighted = geometric_mean(row["weighted, x"] for row in detail)
    what = "`WeightedGlobalKMeans` beside `KMeans(n_init=10)`"
    yield Figure(what, weighted, at_least=2, form="{:.1f}x", detail=detail)


def measure_iris(data: Data) -> Iterator[Figure]:
    """K-means: Iris

    The raw measurements. The least squared errors for k = 2..10 are known.
    """
    X = load_iris().data
    excess = [
        GlobalKMeans(k).fit(X).inertia_ / least - 1 for k, least in enumerate(IRIS_LEAST_ERRORS, 2)
    ]
    yield Figure("Worst excess over the least error", max(excess), at_most=0.001, form="{:.3%}")
    for estimator in (GlobalKMeans(3), WeightedGlobalKMeans(3), GlobalKMeans(8)):
        peer = KMeans(estimator.n_clusters, n_init=10, random_state=0)
        run = race(lambda e=estimator: e.fit(X), lambda p=peer: p.fit(X))
        what = f"`{type(estimator).__name__}({estimator.n_clusters})` beside `KMeans(n_init=10)`"
        yield Figure(what, run.speedup, f"{run.peer.seconds * 1e3:.1f} ms", 1, form="{:.1f}x")


def measure_memory(data: Data) -> Iterator[Figure]:
    """K-means: memory

    Working memory on 2,000,000 generated rows by 50 columns (800 MB), k = 20, in a fresh process.
    The bound is twice the input plus 300 MB.
    """
    for estimator in (GlobalKMeans(20), WeightedGlobalKMeans(20)):
        used = footprint(_two_million_rows, estimator.fit)
        what, method = f"`{type(estimator).__name__}`", f"The fit took {used.seconds:.1f} s."
        yield Figure(what, used.working_bytes / 1e6, at_most=1900, form="{:.0f} MB", method=method)


def _two_million_rows() -> np.ndarray:
    X = make_blobs(2_000_000, 50, centers=20, cluster_std=5, random_state=0)[0]
    WeightedGlobalKMeans(20).fit(X[:20_000])
    return X


def _speed_inputs(data: Data) -> Iterator[tuple[str, np.ndarray, int]]:
    for kind, counts in CLUSTER_COUNTS.items():
        long = [table for table in data.sets(kind) if len(table.X) >= 5000]
        for at, table in enumerate(long[::4] if kind == "shapes" else long):
            X = z_scores(table.X) if kind == "tables" else table.X
            yield table.name, X, counts[at % len(counts)]
    rng = np.random.default_rng(1)
    yield "blobs", make_blobs(200_000, 20, centers=30, cluster_std=4, random_state=1)[0], 20
    yield "wide blobs", make_blobs(6000, 400, centers=40, cluster_std=20, random_state=2)[0], 25
    yield "uniform", rng.random((30_000, 6)), 40
    yield "log-normal", rng.lognormal(size=(8000, 10)), 12


def _speeds(X: np.ndarray, k: int, bkmeans: KMeans) -> dict[str, float | str]:
    ours = timed(lambda: GlobalKMeans(k).fit(X))
    weighted = timed(lambda: WeightedGlobalKMeans(k).fit(X))
    row: dict[str, float | str] = {"ours, s": ours.seconds}
    peers = {"KMeans": KMeans(k, n_init=10, random_state=0), "bkmeans": bkmeans}
    for name, estimator in peers.items():
        peer = timed(lambda e=estimator: e.fit(X))
        row[f"{name}, x"] = peer.seconds / ours.seconds
        row[f"error over {name}, %"] = 100 * (ours.result.inertia_ / peer.result.inertia_ - 1)
        if name == "KMeans":
            row["weighted, x"] = peer.seconds / weighted.seconds
    row["sweep, x"] = ""
    if k <= 50:
        sweep = timed(lambda: [KMeans(size, random_state=0).fit(X) for size in range(2, k + 1)])
        row["sweep, x"] = sweep.seconds / ours.seconds
    return row
