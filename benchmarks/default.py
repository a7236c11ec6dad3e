"""The default job: one call with no options, beside the specialist for each kind of data."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.choice import PLAIN_SETS
from benchmarks.harness import specialists
from benchmarks.harness.datasets import Data
from benchmarks.harness.figures import Figure, ari, geometric_mean
from benchmarks.harness.kinds import KINDS, RawSet, generated, raw_sets
from benchmarks.harness.noise import noise_tables
from benchmarks.harness.timing import footprint, race
from clustersift import cluster_table

SEEDS, MORE_SEEDS = (0, 1, 2), (3, 4)
TARGETS = {
    "tables": (0.55, 0.47),
    "mixed": (0.42, 0.33),
    "shapes": (0.91, 0.78),
    "vectors": (0.62, 0.54),
    "counts": (0.65, 0.66),
    "text": (0.59, 0.40),
}


class Run(NamedTuple):
    ari: float
    k: int
    grouped: bool | None  # judged for the first seed alone


def measure_answers(data: Data) -> Iterator[Figure]:
    """The default job: answers

    Mean ARI of `cluster_table(X, k)` and `cluster_table(X)` on the raw values, over the sets of
    each kind and three seeds. Tables and mixed tables are cut to 2,000 rows. The peers and their
    settings are in `benchmarks/harness/specialists.py`.
    """
    for kind in KINDS:
        peers = specialists.SPECIALISTS[kind].items()
        for given, (peer_name, peer), target in zip(
            (True, False), peers, TARGETS[kind], strict=True
        ):
            rows = [
                {
                    "set": s.name,
                    "classes": s.k,
                    "our k": runs[0].k,
                    "ours": mean(run.ari for run in runs),
                    "peer": mean(ari(s.y, specialists.answer_of(peer, s.X, s.k, i)) for i in SEEDS),
                }
                for s, runs in zip(
                    raw_sets(data, kind), _runs(data, kind, given, SEEDS), strict=True
                )
            ]
            ours, theirs = (mean(row[side] for row in rows) for side in ("ours", "peer"))
            what = f"{kind.title()}, k {'given' if given else 'chosen'}"
            yield Figure(what, ours, f"{peer_name} {theirs:.3f}", at_least=target, detail=rows)
    plain = mean(run.ari for runs in _runs(data, "tables", True, SEEDS) for run in runs)
    decoyed = [table.at_most(2000).with_decoys() for table in data.sets("tables")]
    score = mean(_run(RawSet(s.name, s.X, s.y), s.k, i).ari for s in decoyed for i in SEEDS)
    method = "min(4d, 300) shuffled copies of a table's d columns are added; k is given."
    yield Figure(
        "Score kept with decoys", score / plain, at_least=0.95, form="{:.0%}", method=method
    )


def measure_trust(data: Data) -> Iterator[Figure]:
    """The default job: k and the verdict

    On the same sets. A verdict is that of seed 0, with k given and chosen for the real sets, and
    chosen for the others. Noise is twelve generated kinds, from 40 to 5,000 rows.
    """
    rows = [
        {"set": f"{kind}/{s.name}", "k": [run.k for run in first + more]}
        for kind in KINDS
        for s, first, more in zip(
            raw_sets(data, kind),
            _runs(data, kind, False, SEEDS),
            _runs(data, kind, False, MORE_SEEDS),
            strict=True,
        )
    ]
    steady = mean(len(set(row["k"])) == 1 for row in rows)
    yield Figure(
        "Sets where five seeds give one k", steady, at_least=0.8, form="{:.0%}", detail=rows
    )
    real = [
        {"set": f"{kind}/{s.name}", "k given": given, "grouped": runs[0].grouped}
        for kind in KINDS
        for given in (True, False)
        for s, runs in zip(raw_sets(data, kind), _runs(data, kind, given, SEEDS), strict=True)
        if runs[0].ari >= 0.5
    ]
    share, missed = mean(row["grouped"] for row in real), [r for r in real if not r["grouped"]]
    yield Figure(
        "Grouped, where ARI reaches 0.5", share, at_least=0.9, form="{:.1%}", detail=missed
    )
    share = mean(_job(X, "auto", 0).grouped for _, X in noise_tables(100))
    yield Figure("Grouped, of noise", share, at_most=0.1, form="{:.0%}")
    rng, tables = np.random.default_rng(0), [*raw_sets(data, "tables"), *raw_sets(data, "mixed")]
    share = mean(_job(s.X.apply(rng.permutation), "auto", 0).grouped for s in tables)
    yield Figure("Grouped, of tables with each column shuffled", share, at_most=0.15, form="{:.0%}")
    rows = [
        {
            "set": s.name,
            "classes": s.k,
            "found": [_job(s.X, "auto", i, 60).n_clusters for i in SEEDS],
        }
        for s in raw_sets(data, "shapes")
        if s.name in PLAIN_SETS
    ]
    if rows:
        right = mean(k == row["classes"] for row in rows for k in row["found"])
        method = "five sets of round clusters by Fränti and others, with `max_clusters=60`."
        yield Figure(
            "True k of plain groups", right, at_least=1, form="{:.0%}", method=method, detail=rows
        )


def measure_wide_speed(data: Data) -> Iterator[Figure]:
    """The default job on wide data: speed

    `cluster_table(X)` beside UMAP (cosine, 5 dimensions, on all cores) with HDBSCAN, and beside
    scanpy from counts to Leiden. Geometric means over real and generated sets.
    """
    real = {kind: [s for s in raw_sets(data, kind) if len(s.y) > 4000] for kind in KINDS[3:]}
    vectors = [*real["vectors"][:2], *real["text"][:1]]
    vectors += [
        generated("vectors", *shape) for shape in ((5000, 768), (20_000, 384), (100_000, 128))
    ]
    counts = [generated("counts", n, 15_000) for n in (5000, 20_000, 100_000)]
    races = (
        ("Vectors and text", vectors, specialists.umap_hdbscan, "UMAP and HDBSCAN", 10),
        ("Counts", real["counts"] + counts, specialists.scanpy_chosen, "scanpy", 3),
    )
    for what, sets, peer, peer_name, target in races:
        rows = []
        for s in sets:
            with warnings.catch_warnings(action="ignore"):
                run = race(partial(cluster_table, s.X), partial(peer, s.X, None, None))
            scores = {
                "our ARI": ari(s.y, run.ours.result.labels),
                "peer's ARI": ari(s.y, run.peer.result),
            }
            rows.append(
                {"set": s.name, "s": run.ours.seconds, "times faster": run.speedup, **scores}
            )
        ours, theirs = (mean(row[side] for row in rows) for side in ("our ARI", "peer's ARI"))
        speed = geometric_mean(row["times faster"] for row in rows)
        method = f"our mean ARI is {ours:.2f}, and the peer's {theirs:.2f}."
        yield Figure(
            what, speed, peer_name, at_least=target, form="{:.1f}x", method=method, detail=rows
        )


def measure_memory(data: Data) -> Iterator[Figure]:
    """The default job: memory

    From the input to the page, in a fresh process.
    """
    used = footprint(partial(generated, "counts", 200_000, 20_000), _to_page)
    method = f"the whole process, input included; {used.seconds:.0f} s, ARI {used.result:.2f}."
    peak = used.peak_bytes / 1e9
    yield Figure("200,000 by 20,000 counts", peak, at_most=4, form="{:.2f} GB", method=method)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        used = footprint(partial(_categories, path), _to_page)
        bound = (2 * path.stat().st_size + 300e6) / 1e9
    method = "the rise in memory; the bound is twice the file and 300 MB."
    rise = used.working_bytes / 1e9
    yield Figure(
        "200,000 rows of 20 categories", rise, at_most=bound, form="{:.2f} GB", method=method
    )


def _job(X: object, k: int | str, seed: int, most: int = 20):
    with warnings.catch_warnings(action="ignore"):
        return cluster_table(X, k, random_state=seed, max_clusters=most)


def _run(raw: RawSet, k: int | str, seed: int, judged: bool = False) -> Run:
    result = _job(raw.X, k, seed)
    return Run(ari(raw.y, result.labels), result.n_clusters, result.grouped if judged else None)


@cache
def _runs(data: Data, kind: str, given: bool, seeds: tuple[int, ...]) -> list[list[Run]]:
    sets = raw_sets(data, kind)
    return [[_run(s, s.k if given else "auto", i, i == 0) for i in seeds] for s in sets]


def _categories(path: Path) -> RawSet:
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=200_000)
    codes = (rng.integers(50, size=(5, 20))[y] + rng.integers(15, size=(len(y), 20))) % 50
    pd.DataFrame(np.char.add("item", np.arange(50).astype(str))[codes]).add_prefix("c").to_csv(
        path, index=False
    )
    _job(pd.read_csv(path, nrows=500), "auto", 0).html  # noqa: B018  (loads the code)
    return RawSet("categories", path, y)


def _to_page(raw: RawSet) -> float:
    result = cluster_table(raw.X)
    result.html  # noqa: B018
    return ari(raw.y, result.labels)
