"""Sparse matrices, and tables larger than the memory that works on them."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from benchmarks.harness.datasets import Data
from benchmarks.harness.figures import Figure, ari
from benchmarks.harness.timing import footprint, race
from clustersift import GlobalKMeans, SeparabilitySelector, StructureSelector, WeightedGlobalKMeans

N_GROUPS, N_REAL, N_COLUMNS, CHUNK_ROWS = 10, 20, 50, 100_000
WORKER_BYTES = 750_000_000
CELLS, GENES, MARKERS = 200_000, 20_000, 1000


def measure_sparse(data: Data) -> Iterator[Figure]:
    """A large sparse matrix

    200,000 by 20,000 generated counts with 2% non-zeros (0.96 GB as float64 CSR), in 10 groups
    that each use 100 marker columns more often. Memory is the peak of a fresh process, input
    included.
    """
    for estimator in (SeparabilitySelector(30), StructureSelector(50), WeightedGlobalKMeans(10)):
        used = footprint(_counts, partial(_fit_counts, estimator))
        yield Figure(
            f"`{type(estimator).__name__}`",
            used.peak_bytes / 1e9,
            at_most=4,
            form="{:.2f} GB",
            method=f"{used.seconds:.0f} s; {used.result}",
        )


def measure_larger_than_memory(data: Data) -> Iterator[Figure]:
    """A table four times the workers' memory

    15,000,000 generated rows by 50 columns (6 GB) in files, on a `LocalCluster` of two worker
    processes limited to 0.75 GB each. The rows form 10 groups in the first 20 columns.
    """
    with tempfile.TemporaryDirectory() as folder:
        n_chunks = 4 * 2 * WORKER_BYTES // (CHUNK_ROWS * N_COLUMNS * 8)
        used = footprint(partial(_write_chunks, Path(folder), n_chunks), _fit_all_on_a_cluster)
    peak = used.peak_bytes / 1e9
    yield Figure("Peak memory of the client", peak, at_most=1, form="{:.2f} GB", detail=used.result)


def measure_dask_ml(data: Data) -> Iterator[Figure]:
    """`GlobalKMeans` beside dask-ml

    2,000,000 rows of the same table, held in the memory of a `LocalCluster` of two worker
    processes, k = 10. dask-ml's `KMeans` has its defaults.
    """
    from dask_ml.cluster import KMeans

    with tempfile.TemporaryDirectory() as folder, _cluster(None):
        X = _lazy_table(_write_chunks(Path(folder), 20))[0].persist()
        run = race(
            lambda: GlobalKMeans(N_GROUPS).fit(X), lambda: KMeans(N_GROUPS, random_state=0).fit(X)
        )
        # dask-ml's `inertia_` is not a sum of squares, so both sides' centres are scored here.
        ours, peer = (_squared_error(X, side.result.cluster_centers_) for side in run)
    yield Figure("Speed", run.speedup, f"{run.peer.seconds:.0f} s", at_least=3, form="{:.1f}x")
    excess = round(ours / peer - 1, 9)
    yield Figure("Squared error over dask-ml's", excess, at_most=0, form="{:+.2%}")


def _squared_error(X: Any, centres: np.ndarray) -> float:
    chunks = (chunk.compute() for chunk in X.blocks)
    return sum(cdist(rows, centres, "sqeuclidean").min(axis=1).sum() for rows in chunks)


def _counts() -> tuple[sparse.csr_array, np.ndarray]:
    """Each row has one value in every run of 50 columns; markers shift where it falls."""
    rng = np.random.default_rng(0)
    groups, per_row = rng.integers(N_GROUPS, size=CELLS), GENES // 50
    offsets = rng.integers(50, size=(CELLS, per_row), dtype=np.int32)
    marked = offsets[:, : MARKERS // N_GROUPS]
    np.copyto(marked, groups[:, None], where=rng.random(marked.shape, np.float32) < 0.2)
    offsets += 50 * np.arange(per_row, dtype=np.int32)
    values = rng.integers(1, 5, size=offsets.size, dtype=np.uint8).astype(np.float64)
    starts = per_row * np.arange(CELLS + 1, dtype=np.int32)
    return sparse.csr_array((values, offsets.ravel(), starts), (CELLS, GENES)), groups


def _fit_counts(estimator: Any, counts: tuple[sparse.csr_array, np.ndarray]) -> str:
    X, groups = counts
    estimator.fit(X, groups)
    if hasattr(estimator, "labels_"):
        return f"ARI {ari(groups, estimator.labels_):.3f}"
    run, offset = np.divmod(estimator.selected_, 50)
    return f"{np.mean((run < MARKERS // N_GROUPS) & (offset < N_GROUPS)):.0%} of picks are markers"


def _groups(chunk: int) -> np.ndarray:
    return np.random.default_rng([1, chunk]).integers(N_GROUPS, size=CHUNK_ROWS)


def _write_chunks(folder: Path, n_chunks: int) -> list[Path]:
    centres = np.random.default_rng(0).normal(scale=2, size=(N_GROUPS, N_REAL))
    paths = [folder / f"{chunk}.npy" for chunk in range(n_chunks)]
    for chunk, path in enumerate(paths):
        rows = np.random.default_rng([2, chunk]).normal(size=(CHUNK_ROWS, N_COLUMNS))
        rows[:, :N_REAL] += centres[_groups(chunk)]
        np.save(path, rows)
    return paths


def _lazy_table(paths: list[Path]) -> tuple[Any, Any]:
    import dask.array as da
    from dask import delayed

    X = [da.from_delayed(delayed(np.load)(path), (CHUNK_ROWS, N_COLUMNS), float) for path in paths]
    y = [da.from_delayed(delayed(_groups)(at), (CHUNK_ROWS,), int) for at in range(len(paths))]
    return da.concatenate(X), da.concatenate(y)


def _cluster(memory_limit: int | None) -> Any:
    from distributed import Client

    return Client(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host="127.0.0.1",
        dashboard_address=None,
    )


def _fit_all_on_a_cluster(paths: list[Path]) -> list[dict[str, Any]]:
    X, y = _lazy_table(paths)
    estimators = (
        GlobalKMeans(N_GROUPS),
        WeightedGlobalKMeans(N_GROUPS),
        SeparabilitySelector(10),
        StructureSelector(10),
    )
    detail = []
    with _cluster(WORKER_BYTES):
        for estimator in estimators:
            start = perf_counter()
            estimator.fit(X, y)
            seconds = perf_counter() - start
            if hasattr(estimator, "labels_"):
                answer = f"ARI {ari(_groups(0), estimator.labels_[:CHUNK_ROWS].compute()):.3f}"
            else:
                answer = f"{np.mean(estimator.selected_ < N_REAL):.0%} real columns"
            detail.append({"estimator": type(estimator).__name__, "s": seconds, "answer": answer})
    return detail
