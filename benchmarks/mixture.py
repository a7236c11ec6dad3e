"""`GlobalMixture` beside scikit-learn's mixture and StepMix."""

import warnings
from collections.abc import Iterator
from functools import partial
from statistics import median

from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from benchmarks.harness.datasets import Data
from benchmarks.harness.figures import Figure, geometric_mean
from benchmarks.harness.kinds import generated, raw_sets
from benchmarks.harness.specialists import fit_stepmix
from benchmarks.harness.timing import race
from clustersift import GlobalMixture

REAL_SETS = ("wine", "vehicle", "dry_bean", "pendigits")
MIXED_SETS = ("vote", "dermatology", "mushroom")


def measure_speed(data: Data) -> Iterator[Figure]:
    """`GlobalMixture`: speed and likelihood

    Geometric means over real and generated inputs, beside `GaussianMixture(n_init=2)` with
    `reg_covar=0.01` on z-scores, and StepMix with five starts. All run on one thread, since more
    slow the peers. A gain is our mean log-likelihood of
    the training rows less the peer's, in nats. The default's guards give some of that up on
    purpose, so `robust=False` is the like model.
    """
    with threadpool_limits(1):
        yield from _on_numbers(data)
        yield from _on_mixed_tables(data)


def _on_numbers(data):
    inputs = [(s.name, s.z_scored().X, s.k) for s in data.sets("tables") if s.name in REAL_SETS]
    for n, d, k in ((5000, 10, 8), (20_000, 50, 5), (200_000, 8, 6), (100_000, 20, 12)):
        inputs.append(
            (
                f"blobs {n:,} by {d}",
                make_blobs(n, d, centers=k, cluster_std=4, random_state=0)[0],
                k,
            )
        )
    rows = []
    for name, X, k in inputs:
        peer = GaussianMixture(k, n_init=2, reg_covar=0.01, random_state=0)
        run = race(partial(GlobalMixture(k, n_jobs=1).fit, X), partial(peer.fit, X))
        rows.append(_row(name, run, X, k, peer.score(X)))
    yield from _figures("numbers", "GaussianMixture", rows, 5)


def _on_mixed_tables(data):
    mixed = [s for s in raw_sets(data, "mixed") if s.name in MIXED_SETS]
    mixed += [
        generated("mixed", *shape) for shape in ((1000, 8, 3), (5000, 30, 5), (30_000, 12, 4))
    ]
    rows = []
    for s in mixed:
        with warnings.catch_warnings(action="ignore"):
            run = race(
                partial(GlobalMixture(s.k, n_jobs=1).fit, s.X), partial(fit_stepmix, s.X, s.k, 0)
            )
        peer, table = run.peer.result
        rows.append(_row(s.name, run, s.X, s.k, peer.score(table)))
    yield from _figures("mixed tables", "StepMix", rows, 10)


def _row(name, run, X, k, peer_score):
    plain = GlobalMixture(k, robust=False).fit(X)
    gains = {
        "gain": run.ours.result.score(X) - peer_score,
        "plain gain": plain.score(X) - peer_score,
    }
    return {"input": name, "s": run.ours.seconds, "times faster": run.speedup, **gains}


def _figures(what, peer, rows, target):
    speed = geometric_mean(row["times faster"] for row in rows)
    yield Figure(f"Speed on {what}", speed, peer, at_least=target, form="{:.1f}x", detail=rows)
    for heading, model in (("gain", "default"), ("plain gain", "`robust=False`")):
        gain = round(median(row[heading] for row in rows), 2) + 0.0
        yield Figure(f"Median gain on {what}, {model}", gain, peer, at_least=0, form="{:+.2f}")
