"""The two k-means estimators: answers, speed and memory."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from statistics import mean

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris, load_sample_image, make_blobs
from sklearn.mixture import GaussianMixture

from benchmarks.harness.datasets import Data, Labelled, z_scores
from benchmarks.harness.figures import Figure, ari, geometric_mean
from benchmarks.harness.timing import footprint, race, timed
from clustersift import GlobalKMeans, WeightedGlobalKMeans

IRIS_LEAST_ERRORS = [152.348, 78.851, 57.228, 46.446, 39.040, 34.298, 29.989, 27.786, 25.834]
# For each kind of set, the k at which its tables of 5,000 rows and up are clustered in turn.
CLUSTER_COUNTS = {"tables": (20, 50, 10), "large": (30, 100), "shapes": (30,)}


def measure_answers(data: Data) -> Iterator[Figure]:
    """Weighted clustering: answers

    Mean ARI over `tables/` and three seeds, z-scored, with at most 2,000 rows and k given. The
    decoys are min(4d, 300) copies of a table's columns, each shuffled.
    """
    scores = {}
    for what in ("Tables", "Tables with decoys"):
        detail = []
        for table in data.sets("tables"):
            table = table.at_most(2000).z_scored()
            table = table.with_decoys() if "decoys" in what else table
            runs = [_answers(table, seed) for seed in range(3)]
            found = {name: mean(run[name] for run in runs) for name in runs[0]}
            detail.append({"set": table.name, **found})
        ours, kmeans, mixture = (mean(row[name] for row in detail) for name in found)
        scores[what] = ours
        target = kmeans + 0.03 if what == "Tables" else None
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
    yield speedup("`GlobalKMeans` beside `KMeans(n_init=10)`", "KMeans, x", 15)
    yield error("Its squared error, on average", mean(over_kmeans), 0)
    yield error("Its squared error, at worst", max(over_kmeans), 0.005)
    yield speedup("`GlobalKMeans` beside bkmeans", "bkmeans, x", 3)
    yield error("Its squared error, on average", over_bkmeans, 0.002)
    yield speedup("`GlobalKMeans` beside a sweep over k", "sweep, x", 10)
    weighted = geometric_mean(row["weighted, x"] for row in detail)
    what = "`WeightedGlobalKMeans` beside `KMeans(n_init=10)`"
    yield Figure(what, weighted, at_least=2, form="{:.1f}x", detail=detail)


def measure_few_clusters(data: Data) -> Iterator[Figure]:
    """K-means: squared error with few clusters

    The same inputs, with k from 2 to 9 in turn. Errors are ours over that of `KMeans(n_init=10)`,
    less 1, as means over three seeds.
    """
    detail = []
    for at, (name, X, _) in enumerate(_speed_inputs(data)):
        k = 2 + at % 8
        ours = mean(GlobalKMeans(k, random_state=seed).fit(X).inertia_ for seed in range(3))
        peer = mean(KMeans(k, n_init=10, random_state=seed).fit(X).inertia_ for seed in range(3))
        detail.append({"input": name, "k": k, "error over KMeans, %": 100 * (ours / peer - 1)})
    excess = [row["error over KMeans, %"] / 100 for row in detail]
    yield Figure("On average", mean(excess), at_most=0, form="{:+.2%}")
    yield Figure("At worst", max(excess), at_most=0.005, form="{:+.2%}", detail=detail)


def measure_many_clusters(data: Data) -> Iterator[Figure]:
    """K-means: thousands of clusters

    Geometric means over six float32 inputs of 100,000 rows and 108 to 768 columns, with k from 256
    to 4,096. Three are patches of real images. Every time includes labelling all rows. Squared
    errors are ours over the peer's, less 1.
    """
    peers = {}
    for name, module, fit in (("SuperKMeans", "superkmeans", _super), ("FAISS", "faiss", _faiss)):
        if find_spec(module):
            peers[name] = fit
        else:
            print(f"{name} is not installed, so its figures are left out.", file=sys.stderr)
    detail = []
    for name, X, k in _codebook_inputs(data) if peers else ():
        ours = timed(lambda X=X, k=k: GlobalKMeans(k).fit(X))
        row = {"input": name, "columns": X.shape[1], "k": k, "ours, s": ours.seconds}
        for peer, fit in peers.items():
            theirs = timed(lambda X=X, k=k, fit=fit: fit(X, k))
            centres, labels = theirs.result
            error = np.square(X - centres[labels]).sum(dtype=np.float64)
            row[f"{peer}, x"] = theirs.seconds / ours.seconds
            row[f"error over {peer}'s"] = ours.result.inertia_ / error
        detail.append(row)
    for peer in peers:
        speed, most_error = {"SuperKMeans": (0.5, -0.05), "FAISS": (3, 0)}[peer]
        ratio = geometric_mean(row[f"{peer}, x"] for row in detail)
        excess = geometric_mean(row[f"error over {peer}'s"] for row in detail) - 1
        shown = detail if peer == list(peers)[-1] else ()
        yield Figure(f"`GlobalKMeans` beside {peer}", ratio, at_least=speed, form="{:.2f}x")
        yield Figure("Its squared error", excess, at_most=most_error, form="{:+.1%}", detail=shown)


def measure_predict(data: Data) -> Iterator[Figure]:
    """K-means: predict and transform

    Geometric means of the speed beside `KMeans`'s own methods, on dense and sparse inputs of one
    row to a million.
    """
    detail = []
    for name, X, k, n_rows in _predict_inputs():
        some, new = X[:: max(X.shape[0] // 3000, 1)], X[:n_rows]
        peer = KMeans(k, random_state=0).fit(some)
        row = {"input": name, "rows": new.shape[0], "columns": X.shape[1], "k": k}
        for kind, model in (("plain", GlobalKMeans(k)), ("weighted", WeightedGlobalKMeans(k))):
            for method in ("predict", "transform"):
                calls = (partial(getattr(one, method), new) for one in (model.fit(some), peer))
                row[f"{kind} {method}, x"] = race(*calls).speedup
        detail.append(row)
    for what, column, target in (
        ("`GlobalKMeans.predict`", "plain predict, x", 1.5),
        ("`WeightedGlobalKMeans.predict`", "weighted predict, x", 1),
        ("`GlobalKMeans.transform`", "plain transform, x", 1),
        ("`WeightedGlobalKMeans.transform`", "weighted transform, x", None),
    ):
        ratio, shown = geometric_mean(row[column] for row in detail), () if target else detail
        yield Figure(what, ratio, at_least=target, form="{:.1f}x", detail=shown)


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


def _answers(table: Labelled, seed: int) -> dict[str, float]:
    methods = {
        "ours": WeightedGlobalKMeans(table.k, random_state=seed),
        "KMeans": KMeans(table.k, n_init=10, random_state=seed),
        "mixture": GaussianMixture(table.k, covariance_type="diag", random_state=seed),
    }
    return {name: ari(table.y, way.fit_predict(table.X)) for name, way in methods.items()}


def _super(X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    from superkmeans import SuperKMeans

    model = SuperKMeans(k, X.shape[1], hierarchical=True)
    centres = model.train(X)
    return centres, model.assign_training_points(X, centres)


def _faiss(X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    import faiss

    model = faiss.Kmeans(X.shape[1], k)
    model.train(X)
    return model.centroids, model.assign(X)[1]


def _patches(images: np.ndarray, side: int, n_rows: int) -> np.ndarray:
    windows = sliding_window_view(images, (side, side), axis=(1, 2))
    drawn = np.random.default_rng(0).choice(np.prod(windows.shape[:3]), n_rows, replace=False)
    return (
        windows[np.unravel_index(drawn, windows.shape[:3])].reshape(n_rows, -1).astype(np.float32)
    )


def _codebook_inputs(data: Data) -> Iterator[tuple[str, np.ndarray, int]]:
    rng, n_rows = np.random.default_rng(0), 100_000
    china, flower = (load_sample_image(f"{name}.jpg")[None] for name in ("china", "flower"))
    yield "temple patches", _patches(china, 8, n_rows), 1024
    yield "flower patches", _patches(flower, 6, n_rows), 4096
    if clothes := [path for path in data.files("vectors") if path.stem == "fashion"]:
        images = np.load(clothes[0])["X"].reshape(-1, 28, 28)
        yield "clothes patches", _patches(images, 22, n_rows), 256
    else:
        yield "wide temple patches", _patches(china, 13, n_rows), 256
    # Like text embeddings: topics within subjects, of unequal sizes, with a falling spectrum.
    topics = rng.normal(rng.normal(size=(150, 768)).repeat(20, axis=0), 0.8)
    sizes = rng.lognormal(size=len(topics))
    X = rng.normal(topics[rng.choice(len(topics), n_rows, p=sizes / sizes.sum())])
    X = (X / np.sqrt(np.arange(1, 769))) @ np.linalg.qr(rng.normal(size=(768, 768)))[0]
    yield "topics", (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), 512
    X = make_blobs(n_rows, 128, centers=500, cluster_std=6, random_state=0)[0]
    yield "blobs", X.astype(np.float32), 512
    X = rng.normal(np.tanh(rng.normal(size=(n_rows, 12)) @ rng.normal(size=(12, 256)) / 3), 0.1)
    yield "curved sheet", X.astype(np.float32), 2048


def _predict_inputs() -> Iterator[tuple[str, np.ndarray | sparse.csr_array, int, int | None]]:
    digits, china = load_digits().data, load_sample_image("china.jpg")
    yield "digits", digits, 10, 1
    yield "digits", digits, 10, None
    yield "pixels", china.reshape(-1, 3).astype(np.float64), 64, None
    yield "patches", _patches(china[None], 8, 50_000), 30, None
    yield "blobs", make_blobs(1_000_000, 10, centers=10, random_state=0)[0], 10, None
    yield "wide blobs", make_blobs(5000, 768, centers=20, random_state=0)[0], 20, None
    words = sparse.csr_array(sparse.random(20_000, 5000, 0.01, random_state=0))
    yield "sparse", words, 20, 100
    yield "sparse", words, 20, None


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
