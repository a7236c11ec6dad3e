"""The commands from process start, and the job functions on a large table."""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from benchmarks import jobs_scripts as scripts
from benchmarks.harness.datasets import Data
from benchmarks.harness.figures import Figure, ari
from benchmarks.harness.timing import race
from clustersift import cluster_table

WINE = Path(__file__).parents[1] / "examples" / "wine.csv"
REPEATS = 3
MOST_RATIOS = {"cluster": 1.3, "select": 1.3, "apply": 0.7, "inspect": 0.7}

# Each command, and the plain script that does its job. `apply` needs the models saved above it.
COMMANDS = {
    "cluster in.csv --ignore cultivar --report out.html": scripts.CLUSTER_AND_REPORT,
    "cluster in.csv --ignore cultivar -k 3 --out out.csv --save model": scripts.CLUSTER,
    "select in.csv --target cultivar -n 5 --out out.csv": scripts.SELECT,
    "apply model in.csv --out out.csv": scripts.CLUSTER,
    "inspect in.csv": scripts.CLUSTER,
}


def measure_start_up(data: Data) -> Iterator[Figure]:
    """Start-up

    From the start of the process to its end, on `examples/wine.csv`.
    """
    with _in_new_folder() as folder:
        helped = median(_command("cluster --help") for _ in range(3 * REPEATS))
        yield Figure("`clustersift cluster --help`", helped, at_most=0.3, form="{:.2f} s")
        Path("in.csv").write_bytes(WINE.read_bytes())
        caches = {"NUMBA_CACHE_DIR": f"{folder}/numba", "MPLCONFIGDIR": f"{folder}/matplotlib"}
        yield Figure(
            "The very first `cluster --report`",
            _command(next(iter(COMMANDS)), **caches),
            at_most=30,
            form="{:.1f} s",
            method="Numba's and Matplotlib's caches are empty.",
        )


def measure_commands(data: Data) -> Iterator[Figure]:
    """Commands beside plain scripts

    Each command's time over that of a pandas and scikit-learn script for the same job (in
    `benchmarks/jobs_scripts.py`), both from process start. The scripts trust their input, and
    explain less. The tables are `examples/wine.csv` and a generated one of 100,000 rows by 30
    columns; the figure is that of the small one. `apply` and `inspect` are held against the
    script that clusters.
    """
    details: dict[str, list[dict]] = {line: [] for line in COMMANDS}
    X, y = _blobs(100_000, 3)
    tables = {"wine": pd.read_csv(WINE), "generated": X.round(4).assign(cultivar=y)}
    with _in_new_folder():
        for name, table in tables.items():
            table.to_csv("in.csv", index=False)
            for line, script in COMMANDS.items():
                pairs = [(_command(line), _process("-c", script)) for _ in range(REPEATS + 1)]
                ours, plain = np.median(pairs[1:], axis=0)
                times = {"ours, s": ours, "script, s": plain, "ratio": ours / plain}
                details[line].append({"table": name, **times})
    for line, detail in details.items():
        small = detail[0]["ratio"]
        limit = MOST_RATIOS[line.split()[0]]
        yield Figure(f"`{line}`", small, at_most=limit, form="{:.2f}x", detail=detail)


def measure_million_rows(data: Data) -> Iterator[Figure]:
    """A million rows, from Parquet to report

    `cluster_table(path).report(page)` with k chosen, on 1,000,000 generated rows by 30 columns in
    10 groups, over the time of one `KMeans(10, n_init=10)` fit on the same rows in memory.
    """
    for name, spread in (("apart", 1.0), ("overlapping", 8.0)):
        X, y = _blobs(1_000_000, 10, spread)
        with _in_new_folder():
            X.to_parquet("in.parquet")
            peer = KMeans(10, n_init=10, random_state=0)
            ours, plain = race(_parquet_to_report, partial(peer.fit, X.to_numpy()))
        yield Figure(
            f"Groups {name}",
            ours.seconds / plain.seconds,
            peer=f"KMeans {plain.seconds:.1f} s",
            at_most=1,
            form="{:.2f}x",
            method=f"We chose k = {ours.result.max() + 1}, at ARI {ari(y, ours.result):.2f}; "
            f"KMeans, given k, has {ari(y, peer.labels_):.2f}.",
        )


def _parquet_to_report() -> np.ndarray:
    result = cluster_table("in.parquet")
    result.report("out.html")
    return result.labels


def _blobs(n_rows: int, n_groups: int, spread: float = 4.0) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = make_blobs(n_rows, 30, centers=n_groups, cluster_std=spread, random_state=0)
    return pd.DataFrame(X).add_prefix("x"), y


@contextlib.contextmanager
def _in_new_folder() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield folder


def _command(line: str, **environment: str) -> float:
    return _process("-m", "clustersift", *shlex.split(line), **environment)


def _process(*arguments: str, **environment: str) -> float:
    # Without cached bytecode, both sides would mostly time Python's compiler.
    environment = os.environ | environment | {"PYTHONDONTWRITEBYTECODE": ""}
    start = perf_counter()
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return perf_counter() - start
