"""Each patent's own procedure, on the protocol by which our default is measured."""

import warnings
from collections.abc import Iterator
from statistics import mean

from benchmarks.harness.datasets import Data
from benchmarks.harness.figures import Figure, ari
from benchmarks.selection import neighbours_accuracy, supervised_accuracy
from clustersift import (
    KernelSwarmClustering,
    SeparabilitySelector,
    StructureSelector,
    WeightedGlobalKMeans,
)

SEEDS = (0, 1, 2)


def measure_answers(data: Data) -> Iterator[Figure]:
    """The patents as published

    `as_published()` with no other setting, on the sets and by the protocol of each default's
    answers. The first two procedures draw nothing at random; the others are means of three seeds.
    """
    with warnings.catch_warnings(action="ignore"):
        tables = [table.at_most(2000).z_scored() for table in data.sets("tables")]
        score = mean(_ari(WeightedGlobalKMeans, table, 0) for table in tables)
        yield Figure("Weighted k-means, ARI on tables", score)
        wide = list(data.sets("wide"))
        score = mean(supervised_accuracy(table.z_scored(), _dkfs) for table in wide)
        yield Figure("Supervised selection, accuracy", score)
        shapes = [shape.scaled_as_a_whole() for shape in data.sets("shapes")]
        score = mean(_ari(KernelSwarmClustering, shape, i) for shape in shapes for i in SEEDS)
        yield Figure("Kernel PCA and swarm, ARI on shapes", score)
        score = mean(
            neighbours_accuracy(table, _votes(table.X, i)) for table in wide for i in SEEDS
        )
        yield Figure("Unsupervised selection, accuracy", score)


def _ari(kind, labelled, seed):
    model = kind.as_published(n_clusters=labelled.k, random_state=seed)
    return ari(labelled.y, model.fit_predict(labelled.X))


def _dkfs(X, y):
    """The procedure's picks are not nested, so each size gets a run of its own."""
    return {
        size: SeparabilitySelector.as_published(n_features_to_select=size).fit(X, y).selected_
        for size in (10, 30)
    }


def _votes(X, seed):
    return (
        StructureSelector.as_published(n_features_to_select=50, random_state=seed).fit(X).selected_
    )
