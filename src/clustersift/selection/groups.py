"""Which columns each pick stands for."""

import numpy as np

from clustersift.selection.base import Selection
from clustersift.selection.moments import Moments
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
    closeness = np.array([_closeness(columns, moments, candidates) for columns in members])
    closest = closeness.max(axis=0) * (candidates.widths > 0)
    closest[picks.sources] = 0
    alike = np.flatnonzero(closest >= ALIKE)
    alike = alike[np.argsort(-closest[alike].round(4), kind="stable")]
    owner = closeness[:, alike].round(4).argmax(axis=0)
    groups = [np.concatenate([[pick], alike[owner == at]]) for at, pick in enumerate(picks.sources)]
    return Selection(picks, groups, n_copies)


def _closeness(columns: list[int], moments: Moments, candidates: Candidates) -> np.ndarray:
    n_columns = len(candidates.source_of)
    if candidates.are_columns:
        return np.abs(moments.known[columns[0]][:n_columns])
    nearest = np.abs([moments.known[j][:n_columns] for j in columns]).max(axis=0)
    totals = np.bincount(candidates.source_of, nearest * candidates.usable)
    return totals / np.maximum(candidates.widths, 1)
