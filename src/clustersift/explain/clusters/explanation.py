"""Everything that can be said about one clustering, each part worked out when first asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Protocol

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array, Block
from clustersift.engine.sampling import Strata
from clustersift.errors import InputError
from clustersift.explain import comparisons
from clustersift.explain.bins import BinnedColumn, ShownTable
from clustersift.explain.clusters.description import Description
from clustersift.explain.clusters.map import RowMap, map_rows
from clustersift.explain.clusters.markers import Markers
from clustersift.explain.clusters.names import neutral_name
from clustersift.explain.clusters.profiles import Profile, profile_clusters
from clustersift.explain.clusters.rules import Rule, RuleTree, grow_tree
from clustersift.explain.clusters.verdict import Verdict
from clustersift.explain.comparisons import Distribution, HeatRow
from clustersift.explain.contrasts import Contrast, contrast, telling_columns
from clustersift.explain.wording import json_ready
from clustersift.kmeans.choice import ClusterChoice
from clustersift.measures.validation.folds import distinct_row_numbers, make_folds

MAP_ROWS = 3_000
UNUSUAL_SPREADS, FEWEST_FOR_BAR = 2, 20
RULE_COLUMNS = 12
RULE_FOLDS = 4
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
    moves: tuple[tuple[int, ...], ...]  # how many rows of each cluster shown go to each of these


class ClusterChecks(Protocol):
    """What the job finds out by using or refitting its estimator."""

    @property
    def assessment(self) -> Array:
        """Two columns: each sampled row's clarity, and how badly it fits its cluster."""

    @property
    def borderline_below(self) -> float:
        """The clarity below which a row could as well be in another cluster."""

    @property
    def is_clean(self) -> bool:
        """Whether the neighbour graph plainly falls into just these clusters."""

    def coordinates(self, rows: Array) -> Block:
        """Give some sampled rows in the space where they were clustered."""

    def apart(self) -> Array:
        """Say for each cluster whether a gap parts it from its neighbours."""

    def stability(self) -> Array:
        """Say for each cluster how fully it comes back when half of the rows are left out."""

    def other_count(self, n_clusters: int) -> tuple[Array, float]:
        """Give the sample's labels at another number of clusters, and their mean stability."""


class ClusterExplanation:
    """Explains a clustering in the file's own columns, from a bounded sample of its rows.

    `table` and `identifiers` hold the rows of `sample`. `choice` is what `n_clusters="auto"` found,
    if it was asked, and `reason` says which method was used. `given_names` replace generated ones.
    `weight` names the column that weighs the rows. `describer` profiles columns over all rows.
    """

    kind = "table"  # what the fitted columns hold
    text_column: str | None = None  # whose words describe the clusters

    def __init__(
        self,
        sample: Strata,
        table: ShownTable,
        identifiers: pd.DataFrame,
        checks: ClusterChecks,
        choice: ClusterChoice | None,
        reason: str,
        given_names: Mapping[int, str] | None = None,
        weight: str | None = None,
        describer: Callable[[], Description] | None = None,
    ) -> None:
        self.choice, self.reason = choice, reason
        self.names, self.sizes = table.names, sample.totals
        self.n_clusters, self.n_rows = len(self.sizes), int(self.sizes.sum())
        self.n_sampled = len(sample.rows)
        self.sampled_rows, self._labels, self._weights = sample.rows, sample.labels, sample.weights
        self.shares, self.weight, self.given_names = sample.shares, weight, given_names or {}
        self._sample, self._table, self._checks = sample, table, checks
        self._describer = describer
        self._identifiers = identifiers.iloc[:, :2]

    @cached_property
    def verdict(self) -> Verdict:
        """Which clusters are real groups."""
        apart, columns = self._checks.apart(), self._own_columns if self.kind == "table" else []
        # Half of the rows may be too few to trace a thin curve that all of them show plainly.
        is_settled = self._checks.is_clean or not apart.any()
        return Verdict.of(apart, apart if is_settled else self.stability, columns, self._labels)

    @property
    def grouped(self) -> bool:
        """Whether any cluster is a real group."""
        return self.verdict.grouped

    @cached_property
    def unusual_above(self) -> float:
        """The misfit beyond which a row fits no cluster: well past that of most rows of any."""
        misfits, bars = self._checks.assessment[:, 1], []
        for rows in (self._labels == h for h in range(self.n_clusters)):
            usual, high = np.quantile(misfits[rows], [0.5, 0.9])
            bars += [high + UNUSUAL_SPREADS * (high - usual)] * bool(rows.sum() >= FEWEST_FOR_BAR)
        return float(max(bars, default=2 * misfits.max()) * (1 + 1e-6))

    @property
    def unusual_share(self) -> float:
        """The share of the rows that fit no cluster."""
        is_unusual = self._checks.assessment[:, 1] > self.unusual_above
        return float(np.average(is_unusual, weights=self._sample.counts))

    @property
    def is_best(self) -> bool:
        """Whether this is the number of clusters that scored best."""
        return self.choice is not None and self.choice.best == self.n_clusters

    @cached_property
    def profiles(self) -> tuple[Profile, ...]:
        """Each cluster's size, name and defining columns."""
        found = self._profiles()
        return tuple(replace(p, name=self.given_names.get(p.number, p.name)) for p in found)

    @cached_property
    def markers(self) -> Markers | None:
        """The ranked columns or words, of wide data."""
        return None

    def marker_table(self) -> pd.DataFrame:
        """Give each cluster's whole ranking."""
        raise InputError(
            "Only clusters that the method auto found in counts or words have markers, and those "
            "of vectors beside a text. These have profiles instead."
        )

    @property
    def spread_columns(self) -> tuple[str, ...]:
        """The columns whose distributions are worth drawing, best first."""
        return self.key_columns

    @property
    def has_rules(self) -> bool:
        """Whether any column tells enough for a rule to ask about it."""
        return bool(self._contrasts)

    @cached_property
    def description(self) -> Description | None:
        """The described columns by cluster, and totals, if any column is described."""
        return self._describer() if self._describer else None

    @cached_property
    def key_columns(self) -> tuple[str, ...]:
        """The columns that tell the clusters apart, best first."""
        merit = {each.column.name: np.sqrt(self.sizes) @ each.strength for each in self._contrasts}
        return tuple(sorted(merit, key=lambda name: -merit[name]))

    @cached_property
    def tree(self) -> RuleTree:
        """Rules that give every row one cluster. They count rows, whatever these weigh."""
        if not self.has_rules:
            return RuleTree(
                (Rule((), np.nan, np.nan, np.nan),) * self.n_clusters, np.nan, np.arange(0)
            )
        by_strength = [
            sorted(self._contrasts, key=lambda each: -each.strength[h])[:RULE_COLUMNS]
            for h in range(self.n_clusters)
        ]
        columns = {each.column.name: each.column for own in by_strength for each in own}
        rows = self._sample.counts
        return grow_tree(list(columns.values()), self._labels, rows, self._held_out())

    @property
    def rules(self) -> tuple[Rule, ...]:
        """Each cluster's part of the tree."""
        return self.tree.rules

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
        is_unclear = self._checks.assessment[:, 0] < self._checks.borderline_below
        unclear = np.bincount(self._labels, is_unclear, self.n_clusters)
        return unclear / np.maximum(np.bincount(self._labels, minlength=self.n_clusters), 1)

    @cached_property
    def typical_rows(self) -> tuple[tuple[TypicalRow, ...], ...]:
        """For each cluster, the rows nearest its centre, with their values in the key columns."""
        columns = [self._table.named(name) for name in self.key_columns[:TYPICAL_COLUMNS]]
        return tuple(self._typical(h, columns) for h in range(self.n_clusters))

    @cached_property
    def map(self) -> RowMap:
        """Sampled rows on a plane."""
        columns = self._own_columns
        rows = self._sample.part(MAP_ROWS).rows
        return map_rows(self._checks.coordinates(rows), self._labels[rows], columns, rows)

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

    def column(self, name: str) -> BinnedColumn:
        """Give the sampled values of a column that was used."""
        return self._table.named(name)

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
        described = asdict(self.description) if self.description else {}
        return {
            "weight": self.weight,
            "described": json_ready(described.get("figures", ())),
            "totals": json_ready(described.get("totals", ())),
            "follows_column": self.verdict.column,
            "clusters": [
                json_ready(asdict(profile)) | {"distinct": profile.number in self.verdict.distinct}
                for profile in self.profiles
            ],
            "alternatives": [json_ready(asdict(each)) for each in alternatives],
        }

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        positions = telling_columns(self._table, self._labels, self.n_clusters)
        columns = self._table.binned(positions)
        return [contrast(each, self._labels, self.n_clusters, self._weights) for each in columns]

    @cached_property
    def _own_columns(self) -> list[BinnedColumn]:
        """The telling columns among those that were clustered."""
        return [each.column for each in self._contrasts]

    def _profiles(self) -> Sequence[Profile]:
        return profile_clusters(
            self._contrasts, self._labels, self._weights, self.sizes, self.shares
        )

    def _unmarked(self) -> list[Profile]:
        parts = enumerate(zip(self.sizes.tolist(), self.shares.tolist(), strict=True))
        return [Profile(h, size, share, neutral_name(h), ()) for h, (size, share) in parts]

    def _held_out(self) -> Array:
        """Give a quarter of the sample, but no row of a cluster that has none to spare."""
        if self.n_sampled < 2 * RULE_FOLDS:
            return np.arange(0)
        # Rows of vectors are no copies for being alike in the few columns beside them.
        units = (
            np.arange(self.n_sampled)
            if self.kind == "vectors"
            else distinct_row_numbers(self._table.cells)
        )
        # Copies stay together, unless the rows are a few kinds that the tree has to see all of.
        if units.max() < self.n_sampled / 2:
            units = np.arange(self.n_sampled)
        rows = make_folds(units[:, None], self._labels, RULE_FOLDS)[0][1]
        return rows[np.bincount(self._labels)[self._labels[rows]] >= RULE_FOLDS]

    def _alternative(self, k: int, score: float) -> Alternative:
        chosen = k == self.n_clusters
        labels, stability = (
            (self._labels, self.stability.mean()) if chosen else self._checks.other_count(k)
        )
        moves = np.zeros((self.n_clusters, labels.max() + 1))
        np.add.at(moves, (self._labels, labels), self._sample.counts)
        counts = tuple(map(tuple, moves.round().astype(int).tolist()))
        return Alternative(
            k, score, float(stability), round(moves.sum(axis=0).min()), chosen, counts
        )

    def _typical(self, cluster: int, columns: list[BinnedColumn]) -> tuple[TypicalRow, ...]:
        members = np.flatnonzero(self._labels == cluster)
        # A filled cell lies near every centre, but shows a reader nothing.
        gaps = sum((np.isnan(each.values[members]) for each in columns), np.zeros(len(members)))
        rows = members[np.lexsort((self._checks.assessment[members, 1], gaps))[:N_TYPICAL]]
        return tuple(
            TypicalRow(
                int(self.sampled_rows[row]),
                float(clarity),
                {each.name: each.text(each.values[row]) for each in columns},
                {str(name): str(cells.iloc[row]) for name, cells in self._identifiers.items()},
            )
            for row, clarity in zip(rows, self._checks.assessment[rows, 0], strict=True)
        )
