"""Passes over all rows that profile columns by cluster."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array, PerRow
from clustersift.engine.sampling import affordable_rows, uniform_rows
from clustersift.explain.bins import FEW_ROWS
from clustersift.explain.clusters.description import Figure, Total, describe
from clustersift.explain.clusters.drift import FEWEST_IN_BAND, MOST_BANDED_LEVELS, Baseline
from clustersift.explain.tallies import Amounts, Bands, tally_part
from clustersift.jobs.dataset import Dataset
from clustersift.tables.columns import CATEGORY, Column

SAMPLE_ROWS = 20_000  # only to find levels, bands and scales
MOST_LEVELS = 30
MOST_FITTED = 60  # of a wide table's own columns, only so many are profiled or watched for drift


def profiled(
    dataset: Dataset,
    columns: Sequence[Column],
    vectors: Sequence[PerRow],
    n_clusters: int,
    sets: Mapping[str, Sequence[str]],
) -> tuple[tuple[Figure, ...], tuple[Total, ...]]:
    """Profile columns by cluster. `vectors` are the labels and, if there are any, the weights."""
    if not columns:
        return (), ()
    sample = _sample(dataset, columns)
    cuts = [
        Bands.of(column, sample[column.name], FEW_ROWS, MOST_LEVELS)
        if column.role == CATEGORY
        else Amounts.of(column, sample[column.name])
        for column in columns
    ]
    return describe(cuts, _tallied(dataset, cuts, vectors, n_clusters), sets)


def baselines(dataset: Dataset, columns: Sequence[Column]) -> tuple[Baseline, ...]:
    """Sum columns up so coarsely that no row shows. A handful of rows gets no summary."""
    if not columns or dataset.n_rows < 2 * FEWEST_IN_BAND:
        return ()
    sample = _sample(dataset, columns)
    cuts = [Bands.of(c, sample[c.name], FEWEST_IN_BAND, MOST_BANDED_LEVELS) for c in columns]
    return tuple(map(Baseline.of, cuts, band_counts(dataset, cuts)))


def band_counts(dataset: Dataset, cuts: Sequence[Bands]) -> list[Array]:
    """Count the rows in each band of each column."""
    return [tally[0, 0] for tally in _tallied(dataset, cuts, [], 1)]


def _sample(dataset: Dataset, columns: Sequence[Column]) -> pd.DataFrame:
    rows = uniform_rows(dataset.n_rows, affordable_rows(SAMPLE_ROWS, len(columns) + 1))
    return dataset.cells(rows, [column.name for column in columns])


def _tallied(
    dataset: Dataset, cuts: Sequence[Bands | Amounts], vectors: Sequence[PerRow], n_clusters: int
) -> list[Array]:
    names = [each.column.name for each in cuts]
    parts = dataset.each_part(partial(tally_part, cuts, n_clusters), names, vectors) if cuts else []
    return [np.sum(tallies, axis=0) for tallies in zip(*parts, strict=True)]
