"""Choosing the number of clusters, and telling groups from noise."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from benchmarks.harness.datasets import Data, Labelled
from benchmarks.harness.figures import Figure, ari, geometric_mean
from benchmarks.harness.noise import noise_tables
from benchmarks.harness.timing import race
from clustersift import GlobalKMeans

MAX_CLUSTERS = 40
PLAIN_SETS = ("sipu_s1", "sipu_a1", "sipu_r15", "sipu_d31", "sipu_unbalance")
SILHOUETTE_ROWS = 2000
NOISE_SEEDS = (100, 101, 102)


def measure_best_k(data: Data) -> Iterator[Figure]:
    """Choosing k on labelled sets.

    `GlobalKMeans("auto", max_clusters=40)` beside one default `KMeans` for each k from 2 to 40,
    judged by the silhouette of at most 2,000 rows. Tables are cut to 2,000 rows and z-scored, and
    shapes are scaled as a whole.
    """
    rows = []
    for labelled in _labelled_sets(data):
        times = race(partial(_auto, labelled.X), partial(_silhouette_sweep, labelled.X))
        model, peer = times.ours.result, times.peer.result
        rows.append(
            {
                "set": labelled.name,
                "classes": labelled.k,
                "our k": model.n_clusters_,
                "sweep's k": len(np.unique(peer)),
                "our ARI": ari(labelled.y, model.labels_),
                "sweep's ARI": ari(labelled.y, peer),
                "times faster": times.speedup,
            }
        )

    def mean(heading: str) -> float:
        return float(np.mean([row[heading] for row in rows]))

    def exact(heading: str) -> int:
        return sum(row[heading] == row["classes"] for row in rows)

    peer_ari, peer_exact = mean("sweep's ARI"), exact("sweep's k")
    yield Figure(
        "Mean ARI",
        mean("our ARI"),
        f"silhouette sweep {peer_ari:.3f}",
        at_least=peer_ari,
        method="an answer of one cluster scores 0.",
        detail=rows,
    )
    yield Figure(
        "Speed",
        geometric_mean(row["times faster"] for row in rows),
        "silhouette sweep",
        at_least=10,
        form="{:.1f}x",
        method="the whole fit; geometric mean over the sets.",
    )
    yield Figure(
        "Labelled sets called one cluster",
        float(np.mean([row["our k"] == 1 for row in rows])),
        at_most=0.15,
        form="{:.1%}",
    )
    yield Figure(
        f"Sets of {len(rows)} where k is the number of classes",
        exact("our k"),
        f"silhouette sweep {peer_exact}",
        form="{:.0f}",
    )


def measure_true_k(data: Data) -> Iterator[Figure]:
    """Finding k where the groups are plain.

    Five sets of round clusters by Fränti and others, with `max_clusters=60` and five seeds each.
    """
    rows = [
        {"set": s.name, "classes": s.k, "found": [_auto(s.X, 60, i).n_clusters_ for i in range(5)]}
        for s in data.sets("shapes")
        if s.name in PLAIN_SETS
    ]
    if rows:
        right = np.mean([k == row["classes"] for row in rows for k in row["found"]])
        yield Figure("Fits with the true k", right, at_least=1, form="{:.0%}", detail=rows)


def measure_noise(data: Data) -> Iterator[Figure]:
    """Admitting that there are no groups.

    Generated tables of twelve kinds, from 40 to 5,000 rows and from 2 to 40 columns.
    """
    verdicts = sorted(
        (kind, _auto(X).n_clusters_ == 1) for seed in NOISE_SEEDS for kind, X in noise_tables(seed)
    )
    rows = []
    for kind, group in groupby(verdicts, key=lambda verdict: verdict[0]):
        single = [is_single for _, is_single in group]
        rows.append({"noise": kind, "tables": len(single), "called one cluster": sum(single)})
    share = float(np.mean([is_single for _, is_single in verdicts]))
    yield Figure("Noise tables called one cluster", share, at_least=0.9, form="{:.1%}", detail=rows)


def _labelled_sets(data: Data) -> Iterator[Labelled]:
    yield from (table.at_most(2000).z_scored() for table in data.sets("tables"))
    yield from (shape.scaled_as_a_whole() for shape in data.sets("shapes"))


def _auto(X: np.ndarray, max_clusters: int = MAX_CLUSTERS, seed: int = 0) -> GlobalKMeans:
    return GlobalKMeans("auto", max_clusters=max_clusters, random_state=seed).fit(X)


def _silhouette_sweep(X: np.ndarray) -> np.ndarray:
    partitions = (KMeans(k, random_state=0).fit_predict(X) for k in range(2, MAX_CLUSTERS + 1))
    return max(
        partitions, key=partial(silhouette_score, X, sample_size=SILHOUETTE_ROWS, random_state=0)
    )
