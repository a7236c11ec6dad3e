"""Everything that can be said about one clustering, each part worked out when first asked for."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from clustersift.engine.inputs import as_rows
from clustersift.engine.rows import Rows
from clustersift.explain import comparisons
from clustersift.explain.bins import BinnedColumn, columns_of, names_of
from clustersift.explain.clusters.map import RowMap, map_rows
from clustersift.explain.clusters.profiles import Profile, profile_clusters
from clustersift.explain.clusters.rules import Rule, find_rule
from clustersift.explain.comparisons import Distribution, HeatRow
from clustersift.explain.contrasts import Contrast, contrast, telling_columns
from clustersift.explain.sampling import affordable_rows, stratified_sample, take_rows, weights_for
from clustersift.explain.wording import json_ready
from clustersift.jobs.clustering.clarity import BORDERLINE, centre_distances, clarity_of
from clustersift.jobs.clustering.stability import Alternative, Refitter
from clustersift.kmeans.choice import ClusterChoice
from clustersift.measures.folds import make_folds

PROFILE_ROWS = 20_000
RULE_ROWS = 4_000
STABILITY_ROWS = 2_500
MAP_ROWS = 3_000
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


class ClusterExplanation:
    """Explains a clustering in the file's own columns. It keeps only a bounded sample of rows.

    Parameters
    ----------
    table : DataFrame, array or CSR matrix
        The columns that were used, in their own units. `names` names a matrix's columns.
    matrix : array, CSR matrix or `Rows`
        The same rows as the estimator saw them.
    labels, estimator
        The rows' clusters, and the fitted clusterer that gave them.
    choice : ClusterChoice or None
        What `n_clusters="auto"` found, if it was asked.
    sizes, row_numbers
        Where the rows are a sample: the clusters' sizes and the rows' places in the whole table.
    identifiers : DataFrame or None
        Columns that help a reader to find a typical row.
    """

    def __init__(
        self,
        table: Any,
        matrix: Any,
        labels: Any,
        estimator: Any,
        *,
        names: Sequence[Any] | None = None,
        choice: ClusterChoice | None = None,
        sizes: Any = None,
        identifiers: pd.DataFrame | None = None,
        row_numbers: Any = None,
        random_state: Any = 0,
    ) -> None:
        labels = np.asarray(labels)
        self.estimator, self.choice = estimator, choice
        self.names = names_of(table, names)
        self.sizes = np.bincount(labels) if sizes is None else np.asarray(sizes)
        self.n_clusters, self.n_rows = len(self.sizes), int(self.sizes.sum())
        self._seed = np.random.default_rng(random_state).integers(2**31)
        size = affordable_rows(table, PROFILE_ROWS)
        rows = stratified_sample(labels, size, self._rng(), self.sizes)
        self.n_sampled = len(rows)
        self._table = take_rows(table, rows)
        self._matrix = (matrix if isinstance(matrix, Rows) else as_rows(matrix)).take(rows)
        self._labels = labels[rows].astype(np.intp)
        self._weights = weights_for(self._labels, self.sizes)
        self._numbers = rows if row_numbers is None else np.asarray(row_numbers)[rows]
        self._identifiers = pd.DataFrame() if identifiers is None else identifiers.iloc[rows, :2]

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
        rows = self._part(max(RULE_ROWS, 100 * self.n_clusters))
        labels = self._labels[rows]
        weights, folds = weights_for(labels, self.sizes), []
        if len(rows) >= 2 * RULE_FOLDS:
            folds = make_folds(self._matrix[rows], labels, RULE_FOLDS, classes=True)
        return tuple(
            find_rule(self._strongest(h), rows, labels == h, weights, folds)
            if self.n_clusters > 1
            else Rule((), (), np.nan, np.nan, np.nan)
            for h in range(self.n_clusters)
        )

    @cached_property
    def stability(self) -> np.ndarray:
        """For each cluster, how fully it comes back when half of the rows are left out: 0 to 1."""
        return self._refitter.stability(self._refitter.labels, self._rng())

    @cached_property
    def alternatives(self) -> tuple[Alternative, ...]:
        """The number of clusters in use and the next best ones, if numbers were compared."""
        if self.choice is None or self.n_clusters not in self.choice.sizes:
            return ()
        scores = dict(zip(self.choice.sizes, self.choice.scores, strict=True))
        counts = list(dict.fromkeys([self.n_clusters, *self.choice.ranked]))[:N_ALTERNATIVES]
        return tuple(self._alternative(k, scores[k]) for k in counts)

    @cached_property
    def borderline(self) -> np.ndarray:
        """For each cluster, the share of its rows that are nearly as close to another."""
        unclear = np.bincount(
            self._labels, clarity_of(self._distances) < BORDERLINE, self.n_clusters
        )
        return unclear / np.maximum(np.bincount(self._labels, minlength=self.n_clusters), 1)

    @cached_property
    def typical_rows(self) -> tuple[tuple[TypicalRow, ...], ...]:
        """For each cluster, the rows nearest its centre, with their values in the key columns."""
        columns = [self._column(name) for name in self.key_columns[:TYPICAL_COLUMNS]]
        return tuple(self._typical(h, columns) for h in range(self.n_clusters))

    @cached_property
    def map(self) -> RowMap:
        """Sampled rows on a plane."""
        columns = [each.column for each in self._contrasts]
        return map_rows(self._matrix, self._labels, columns, self._part(MAP_ROWS), self._rng())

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
        return comparisons.distribution(self._column(column), self._labels, groups, self._weights)

    def to_frame(self) -> pd.DataFrame:
        """Give one row for each cluster, with its rule and stability."""
        rows = [
            (each.name, each.size, each.share, stability, rule.text, rule.recall, rule.precision)
            for each, rule, stability in zip(self.profiles, self.rules, self.stability, strict=True)
        ]
        names = ["name", "size", "share", "stability", "rule", "rule_recall", "rule_precision"]
        return pd.DataFrame(rows, columns=names).rename_axis("cluster")

    def to_dict(self) -> dict[str, Any]:
        """Give what the terminal shows, ready for JSON."""
        alternatives = self.alternatives if self.is_best else ()
        return {
            "clusters": [json_ready(asdict(profile)) for profile in self.profiles],
            "alternatives": [json_ready(asdict(each)) for each in alternatives],
        }

    def _rng(self) -> np.random.Generator:
        """Start afresh, so that no part depends on which was asked for first."""
        return np.random.default_rng(self._seed)

    def _part(self, size: int) -> np.ndarray:
        return stratified_sample(self._labels, size, self._rng(), self.sizes)

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        positions = telling_columns(self._table, self._labels, self.n_clusters)
        columns = columns_of(self._table, self.names, positions)
        return [contrast(each, self._labels, self.n_clusters, self._weights) for each in columns]

    @cached_property
    def _distances(self) -> np.ndarray:
        return centre_distances(self.estimator, self._matrix)

    @cached_property
    def _refitter(self) -> Refitter:
        rows = self._part(max(STABILITY_ROWS, 100 * self.n_clusters))
        return Refitter(self.estimator, self._matrix[rows], self._labels[rows], self.sizes)

    def _column(self, name: str) -> BinnedColumn:
        if name not in self.names:
            raise ValueError(f"Column {name!r} was not used. Try one of {self.key_columns[:5]}.")
        known = [each.column for each in self._contrasts if each.column.name == name]
        return (known or columns_of(self._table, self.names, [self.names.index(name)]))[0]

    def _strongest(self, cluster: int) -> list[BinnedColumn]:
        ranked = sorted(self._contrasts, key=lambda each: -each.strength[cluster])
        return [each.column for each in ranked[:RULE_COLUMNS]]

    def _alternative(self, k: int, score: float) -> Alternative:
        if k == self.n_clusters:
            return Alternative(k, score, float(self.stability.mean()), int(self.sizes.min()), True)
        labels = self._refitter.labels_for(k)
        smallest = np.bincount(labels, weights_for(self._refitter.labels, self.sizes)).min()
        stability = self._refitter.stability(labels, self._rng()).mean()
        return Alternative(k, score, float(stability), round(smallest), False)

    def _typical(self, cluster: int, columns: list[BinnedColumn]) -> tuple[TypicalRow, ...]:
        members = np.flatnonzero(self._labels == cluster)
        # A filled cell lies near every centre, but shows a reader nothing.
        gaps = sum((np.isnan(each.values[members]) for each in columns), np.zeros(len(members)))
        rows = members[np.lexsort((self._distances[members].min(axis=1), gaps))[:N_TYPICAL]]
        return tuple(
            TypicalRow(
                int(self._numbers[row]),
                float(clarity),
                {each.name: each.text(each.values[row]) for each in columns},
                {str(name): str(cells.iloc[row]) for name, cells in self._identifiers.items()},
            )
            for row, clarity in zip(rows, clarity_of(self._distances[rows]), strict=True)
        )
