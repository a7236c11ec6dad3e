"""Everything that can be said about one clustering, each part worked out when first asked for."""

from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Protocol

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array, Block
from clustersift.engine.sampling import Strata, stratified_rows
from clustersift.explain import comparisons
from clustersift.explain.bins import BinnedColumn, ShownTable
from clustersift.explain.clusters.map import RowMap, map_rows
from clustersift.explain.clusters.profiles import Profile, profile_clusters
from clustersift.explain.clusters.rules import Rule, find_rule
from clustersift.explain.comparisons import Distribution, HeatRow
from clustersift.explain.contrasts import Contrast, contrast, telling_columns
from clustersift.explain.wording import json_ready
from clustersift.kmeans.choice import ClusterChoice
from clustersift.measures.folds import make_folds

RULE_ROWS = 4_000
MAP_ROWS = 3_000
BORDERLINE = 0.1
RULE_COLUMNS = 12
RULE_FOLDS = 3
HEAT_COLUMNS = 16
N_ALTERNATIVES = 3
N_TYPICAL = 3
TYPICAL_COLUMNS = 6


@dataclass(frozen=True)
class TypicalRow:
    """A row near its cluster's centre. `row` counts the table's rows from 0."""

    row: int
    clarity: float
    cells: dict[str, str]
    identifiers: dict[str, str]  # never put on a page, which is made to be passed on


@dataclass(frozen=True)
class Alternative:
    """A number of clusters worth considering. `stability` is the mean over its clusters."""

    n_clusters: int
    score: float
    stability: float
    smallest: int
    chosen: bool


class ClusterChecks(Protocol):
    """What the job finds out by using or refitting its estimator."""

    @property
    def distances(self) -> Array:
        """From each sampled row to each centre, as the method measures them."""

    def stability(self) -> Array:
        """Say for each cluster how fully it comes back when half of the rows are left out."""

    def other_count(self, n_clusters: int) -> tuple[float, int]:
        """Give the mean stability and the smallest size of another number of clusters."""


class ClusterExplanation:
    """Explains a clustering in the file's own columns, from a bounded sample of its rows.

    `table`, the prepared `matrix` and `identifiers` hold the rows of `sample`. `choice` is what
    `n_clusters="auto"` found, if it was asked.
    """

    def __init__(
        self,
        sample: Strata,
        table: ShownTable,
        matrix: Block,
        identifiers: pd.DataFrame,
        checks: ClusterChecks,
        choice: ClusterChoice | None,
    ) -> None:
        self.choice, self.names, self.sizes = choice, table.names, sample.totals
        self.n_clusters, self.n_rows = len(self.sizes), int(self.sizes.sum())
        self.n_sampled = len(sample.rows)
        self._numbers, self._labels, self._weights = sample.rows, sample.labels, sample.weights
        self._table, self._matrix, self._checks = table, matrix, checks
        self._identifiers = identifiers.iloc[:, :2]

    @property
    def grouped(self) -> bool | None:
        """Whether there is evidence of real groups, or None if that was not tested."""
        return None if self.choice is None else self.choice.grouped

    @property
    def is_best(self) -> bool:
        """Whether this is the number of clusters that scored best."""
        return self.choice is not None and self.choice.best == self.n_clusters

    @cached_property
    def profiles(self) -> tuple[Profile, ...]:
        """Each cluster's size, name and defining columns."""
        return profile_clusters(self._contrasts, self._labels, self._weights, self.sizes)

    @cached_property
    def key_columns(self) -> tuple[str, ...]:
        """The columns that tell the clusters apart, best first."""
        merit = {each.column.name: np.sqrt(self.sizes) @ each.strength for each in self._contrasts}
        return tuple(sorted(merit, key=lambda name: -merit[name]))

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """A short rule for each cluster, with its cross-validated scores."""
        rows, labels, _ = part = self._part(max(RULE_ROWS, 100 * self.n_clusters))
        weights, folds = part.weights, []
        if len(rows) >= 2 * RULE_FOLDS:
            folds = make_folds(self._matrix[rows], labels, RULE_FOLDS)
        return tuple(
            find_rule(self._strongest(h), rows, labels == h, weights, folds)
            if self.n_clusters > 1
            else Rule((), (), np.nan, np.nan, np.nan)
            for h in range(self.n_clusters)
        )

    @cached_property
    def stability(self) -> Array:
        """For each cluster, how fully it comes back when half of the rows are left out: 0 to 1."""
        return self._checks.stability()

    @cached_property
    def alternatives(self) -> tuple[Alternative, ...]:
        """The number of clusters in use and the next best ones, if numbers were compared."""
        if self.choice is None or self.n_clusters not in self.choice.sizes:
            return ()
        scores = dict(zip(self.choice.sizes, self.choice.scores, strict=True))
        counts = list(dict.fromkeys([self.n_clusters, *self.choice.ranked]))[:N_ALTERNATIVES]
        return tuple(self._alternative(k, scores[k]) for k in counts)

    @cached_property
    def borderline(self) -> Array:
        """For each cluster, the share of its rows that are nearly as close to another."""
        unclear = np.bincount(
            self._labels, clarity_of(self._checks.distances) < BORDERLINE, self.n_clusters
        )
        return unclear / np.maximum(np.bincount(self._labels, minlength=self.n_clusters), 1)

    @cached_property
    def typical_rows(self) -> tuple[tuple[TypicalRow, ...], ...]:
        """For each cluster, the rows nearest its centre, with their values in the key columns."""
        columns = [self._table.named(name) for name in self.key_columns[:TYPICAL_COLUMNS]]
        return tuple(self._typical(h, columns) for h in range(self.n_clusters))

    @cached_property
    def map(self) -> RowMap:
        """Sampled rows on a plane."""
        columns = [each.column for each in self._contrasts]
        return map_rows(self._matrix, self._labels, columns, self._part(MAP_ROWS).rows)

    @cached_property
    def heat(self) -> tuple[HeatRow, ...]:
        """Typical values by cluster, for the columns that define a cluster or separate most."""
        in_turn = zip_longest(*(profile.traits[:2] for profile in self.profiles))
        defining = dict.fromkeys(trait.column for traits in in_turn for trait in traits if trait)
        room = int(np.clip(len(defining), HEAT_COLUMNS, 2 * HEAT_COLUMNS))
        shown = list(dict.fromkeys([*defining, *self.key_columns]))[:room]
        contrasts = {each.column.name: each for each in self._contrasts}
        return tuple(
            row
            for name in sorted(shown, key=self.key_columns.index)
            for row in comparisons.heat_rows(contrasts[name], self._labels, self._weights)
        )

    def distribution(self, column: str) -> Distribution:
        """Give one column's distribution in each cluster."""
        groups = [str(h) for h in range(self.n_clusters)]
        return comparisons.distribution(
            self._table.named(column), self._labels, groups, self._weights
        )

    def to_frame(self) -> pd.DataFrame:
        """Give one row for each cluster, with its rule and stability."""
        rows = [
            (each.name, each.size, each.share, stability, rule.text, rule.recall, rule.precision)
            for each, rule, stability in zip(self.profiles, self.rules, self.stability, strict=True)
        ]
        names = ["name", "size", "share", "stability", "rule", "rule_recall", "rule_precision"]
        return pd.DataFrame(rows, columns=names).rename_axis("cluster")

    def to_dict(self) -> dict[str, object]:
        """Give what the terminal shows, ready for JSON."""
        alternatives = self.alternatives if self.is_best else ()
        return {
            "clusters": [json_ready(asdict(profile)) for profile in self.profiles],
            "alternatives": [json_ready(asdict(each)) for each in alternatives],
        }

    def _part(self, size: int) -> Strata:
        return stratified_rows(self._labels, self.sizes, size)

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        positions = telling_columns(self._table, self._labels, self.n_clusters)
        columns = self._table.binned(positions)
        return [contrast(each, self._labels, self.n_clusters, self._weights) for each in columns]

    def _strongest(self, cluster: int) -> list[BinnedColumn]:
        ranked = sorted(self._contrasts, key=lambda each: -each.strength[cluster])
        return [each.column for each in ranked[:RULE_COLUMNS]]

    def _alternative(self, k: int, score: float) -> Alternative:
        if k == self.n_clusters:
            return Alternative(k, score, float(self.stability.mean()), int(self.sizes.min()), True)
        return Alternative(k, score, *self._checks.other_count(k), False)

    def _typical(self, cluster: int, columns: list[BinnedColumn]) -> tuple[TypicalRow, ...]:
        members = np.flatnonzero(self._labels == cluster)
        # A filled cell lies near every centre, but shows a reader nothing.
        gaps = sum((np.isnan(each.values[members]) for each in columns), np.zeros(len(members)))
        rows = members[np.lexsort((self._checks.distances[members].min(axis=1), gaps))[:N_TYPICAL]]
        return tuple(
            TypicalRow(
                int(self._numbers[row]),
                float(clarity),
                {each.name: each.text(each.values[row]) for each in columns},
                {str(name): str(cells.iloc[row]) for name, cells in self._identifiers.items()},
            )
            for row, clarity in zip(rows, clarity_of(self._checks.distances[rows]), strict=True)
        )


def clarity_of(distances: Array) -> Array:
    """Turn rows' distances to all centres into their clarity."""
    if distances.shape[1] < 2:
        return np.ones(len(distances))
    own, second = np.partition(distances, 1, axis=1)[:, :2].T
    return 1 - np.divide(own, second, out=np.ones_like(own), where=second > 0)
