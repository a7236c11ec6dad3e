"""Which columns each pick stands for."""

from itertools import pairwise

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.compiling import compiled
from clustersift.selection.base import Selection
from clustersift.selection.ridge.correlations import Moments
from clustersift.selection.search import Candidates, Picks

ALIKE = 0.8  # the least absolute correlation with a pick that puts a column in its group


def with_groups(
    picks: Picks, moments: Moments, candidates: Candidates, n_copies: int = 0
) -> Selection:
    """Cluster the other sources around the picks, with signs aligned, the closest first.

    A source of several columns is as close as its columns are on average.
    """
    members = [candidates.columns(source) for source in picks.sources.tolist()]
    moments.fetch([j for columns in members for j in columns])
    closest = np.zeros(len(candidates.widths), np.float32)
    owners = np.zeros(len(closest), np.int32)
    for pick, columns in enumerate(members):
        _claim(_closeness(columns, moments, candidates), pick, closest, owners)
    closest[candidates.widths == 0] = 0
    closest[picks.sources], owners[picks.sources] = np.inf, np.arange(len(members))
    alike = np.flatnonzero(closest >= ALIKE)
    alike = alike[np.lexsort((-closest[alike].round(4), owners[alike]))]
    groups = [
        alike[at:end] for at, end in pairwise([0, *np.bincount(owners[alike]).cumsum().tolist()])
    ]
    return Selection(picks, groups, n_copies)


def _closeness(columns: list[int], moments: Moments, candidates: Candidates) -> Array:
    n_columns = len(candidates.source_of)
    if candidates.are_columns:
        return moments.known[columns[0]][:n_columns]
    nearest = np.abs([moments.known[j][:n_columns] for j in columns]).max(axis=0)
    totals = np.bincount(candidates.source_of, nearest * candidates.usable)
    return (totals / np.maximum(candidates.widths, 1)).astype(np.float32)


@compiled
def _claim(correlations: Array, pick: int, closest: Array, owners: Array) -> None:
    """Give a pick the sources that are clearly closer to it than to any earlier pick."""
    for j in range(len(closest)):
        closeness = abs(correlations[j])
        is_closer = closeness > closest[j] + np.float32(1e-4)
        closest[j] = closeness if is_closer else closest[j]
        owners[j] = pick if is_closer else owners[j]
