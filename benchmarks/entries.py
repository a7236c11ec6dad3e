"""Every estimator's `fit`, `predict` and `transform`, on inputs of one size and ten times it."""

import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans

from benchmarks.harness.datasets import Data
from benchmarks.harness.figures import Figure, geometric_mean
from benchmarks.harness.timing import race, timed
from clustersift import (
    GlobalKMeans,
    KernelSwarmClustering,
    SeparabilitySelector,
    StructureSelector,
    WeightedGlobalKMeans,
    cluster_table,
    read_table,
    select_columns,
)

K, N_PICKS = 6, 5
# Each kind of input at its two sizes, as (rows, columns).
SHAPES = {
    "tiny": ((30, 6), (300, 6)),
    "tall": ((40_000, 12), (400_000, 12)),
    "wide": ((200, 2000), (200, 20_000)),
    "sparse": ((3000, 2000), (30_000, 2000)),
}
# The exact searches may be quadratic, so they get fewer rows.
EXACT_SHAPES = SHAPES | {"tall": ((300, 12), (3000, 12)), "sparse": ((200, 2000), (2000, 2000))}


def measure_defaults(data: Data) -> Iterator[Figure]:
    """Growth of every estimator

    How much more time and memory ten times the input takes, at worst, over generated tiny, tall,
    wide and sparse tables. Memory is the peak that `tracemalloc` sees during the call, plus the
    input.
    """
    estimators = [
        GlobalKMeans(K),
        WeightedGlobalKMeans(K),
        KernelSwarmClustering(K),
        SeparabilitySelector(N_PICKS),
        StructureSelector(N_PICKS),
    ]
    for estimator in estimators:
        yield from _growth(estimator, SHAPES, limit=13)


def measure_published(data: Data) -> Iterator[Figure]:
    """Growth of every estimator as published

    The same measure. The exact searches and the dense kernel are quadratic in the rows, and the
    kernel's eigenvectors cubic, so those two have smaller inputs and no target.
    """
    yield from _growth(SeparabilitySelector.as_published(n_features_to_select=N_PICKS), SHAPES, 13)
    yield from _growth(StructureSelector.as_published(n_features_to_select=N_PICKS), SHAPES, 13)
    yield from _growth(WeightedGlobalKMeans.as_published(n_clusters=K), EXACT_SHAPES, None)
    yield from _growth(KernelSwarmClustering.as_published(n_clusters=K), EXACT_SHAPES, None)


def measure_jobs(data: Data) -> Iterator[Figure]:
    """Growth of the job functions

    The time of `read_table`, of each job with its report, and of a model's `predict`, at ten times
    the input over that at one. The files are generated.
    """
    files = [
        ("tiny", "csv", SHAPES["tiny"]),
        ("tall", "csv", ((20_000, 12), (200_000, 12))),
        ("tall", "parquet", ((20_000, 12), (200_000, 12))),
        ("tall", "xlsx", ((1000, 12), (10_000, 12))),
        ("wide", "csv", ((200, 500), (200, 5000))),
        ("sparse", "npz", ((1000, 1000), (10_000, 1000))),
    ]
    details: dict[str, list[dict[str, Any]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for kind, suffix, sizes in files:
            path = Path(folder, f"table.{suffix}")
            small, large = (_job_seconds(path, *_table(kind, *shape)) for shape in sizes)
            for call, seconds in large.items():
                name = "{} .{}, {:,} by {:,}".format(kind, suffix, *sizes[1])
                row = {"input": name, "s": seconds, "time, x": seconds / small[call]}
                details.setdefault(call, []).append(row)
    for call, detail in details.items():
        worst = max(row["time, x"] for row in detail)
        yield Figure(f"`{call}`", worst, at_most=13, form="{:.1f}x", detail=detail)


def measure_new_rows(data: Data) -> Iterator[Figure]:
    """`predict` and `transform` beside `KMeans`

    Geometric mean of the speed on the larger input of each kind. Below 1 is slower than the peer.
    """
    for make in (GlobalKMeans, WeightedGlobalKMeans):
        detail = []
        for kind, (_, shape) in SHAPES.items():
            X, _ = _table(kind, *shape)
            ours, peer = make(K).fit(X), KMeans(K, random_state=0).fit(X)
            detail.append({"input": kind})
            for call in ("predict", "transform"):
                run = race(partial(getattr(ours, call), X), partial(getattr(peer, call), X))
                detail[-1][call] = run.speedup
        speed = geometric_mean(row[call] for row in detail for call in ("predict", "transform"))
        yield Figure(f"`{make.__name__}`", speed, form="{:.1f}x", detail=detail)


def _growth(estimator: Any, shapes: dict[str, Any], limit: float | None) -> Iterator[Figure]:
    detail = []
    for kind, sizes in shapes.items():
        small, large = (_costs(estimator, *_table(kind, *shape)) for shape in sizes)
        detail += [
            {
                "input": "{}, {:,} by {:,}".format(kind, *sizes[1]),
                "call": call,
                "s": seconds,
                "MB": peak / 1e6,
                "time, x": seconds / small[call][0],
                "memory, x": peak / small[call][1],
            }
            for call, (seconds, peak) in large.items()
        ]
    for cost, rows in (("time", ()), ("memory", detail)):
        worst = max(detail, key=lambda row: row[f"{cost}, x"])
        yield Figure(
            f"`{type(estimator).__name__}`, {cost}",
            worst[f"{cost}, x"],
            at_most=limit,
            form="{:.1f}x",
            method=f"Worst: `{worst['call']}` on {worst['input']}.",
            detail=rows,
        )


def _costs(estimator: Any, X: Any, y: np.ndarray) -> dict[str, tuple[float, int]]:
    """Give each call's seconds and peak bytes."""
    model = clone(estimator)
    calls = {"fit": partial(model.fit, X, y)}
    for name in ("predict", "transform"):
        if hasattr(model, name):
            calls[name] = partial(getattr(model, name), X)
    held = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    return {name: (timed(call).seconds, held + _peak(call)) for name, call in calls.items()}


def _job_seconds(path: Path, X: Any, y: np.ndarray) -> dict[str, float]:
    target = None if sparse.issparse(X) else "group"
    if target is None:
        sparse.save_npz(path, X)
    else:
        frame = pd.DataFrame(X.round(4)).add_prefix("x").assign(group=y)
        writers = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
        writers[path.suffix](path, index=False)
    cluster = partial(cluster_table, path, K, ignore=[target] if target else [])
    calls = {
        "read_table": partial(read_table, path),
        "cluster_table": lambda: cluster().html,
        "select_columns": lambda: select_columns(path, target, N_PICKS).html,
        "predict": partial(cluster().model.predict, path),
    }
    return {name: timed(call).seconds for name, call in calls.items()}


def _peak(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _table(kind: str, n_rows: int, n_columns: int) -> tuple[Any, np.ndarray]:
    rng = np.random.default_rng(11)
    groups = np.arange(n_rows) % K
    profiles = rng.normal(size=(K, n_columns))
    if kind == "sparse":
        rates = (0.015 * np.exp(profiles)).astype(np.float32)[groups]
        return sparse.csr_array(rng.random(rates.shape, np.float32) < rates).astype(float), groups
    return 1.5 * profiles[groups] + rng.normal(size=(n_rows, n_columns)), groups
