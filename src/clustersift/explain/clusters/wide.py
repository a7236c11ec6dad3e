"""Explanations of wide data: counts and words by their markers, vectors by what lies beside."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import Self

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Block
from clustersift.errors import InputError
from clustersift.explain import comparisons, wording
from clustersift.explain.bins import FEW_ROWS, BinnedColumn, ShownTable
from clustersift.explain.clusters.explanation import HEAT_COLUMNS, ClusterExplanation
from clustersift.explain.clusters.markers import Markers
from clustersift.explain.clusters.names import LEAST_STRENGTH, NO_CLAIM, neutral_name
from clustersift.explain.clusters.profiles import Profile
from clustersift.explain.comparisons import Distribution, HeatRow
from clustersift.explain.contrasts import Contrast, contrast

NAMING_MARKERS, SHOWN_MARKERS = 3, 6
CHANCE_STRENGTH = 2  # over the root of a cluster's rows, about the most that luck gives


class MarkerExplanation(ClusterExplanation):
    """Counts or words. Only the rules ask for the file's own values, which depth confounds."""

    def of(self, matrix: Block, kind: str) -> Self:
        """Take the sampled rows' values, and their kind as `Markers.of_columns` knows it."""
        self._matrix, self.kind = matrix, kind
        return self

    @cached_property
    def markers(self) -> Markers:
        return Markers.of_columns(self._matrix, self.names, self._labels, self._weights, self.kind)

    @cached_property
    def key_columns(self) -> tuple[str, ...]:
        return tuple(self.names[j] for j in _in_turn(self.markers.best))

    @cached_property
    def heat(self) -> tuple[HeatRow, ...]:
        return _marker_heat(self.markers)

    @property
    def spread_columns(self) -> tuple[str, ...]:
        return () if self.markers.by_share else self.key_columns  # most rows lack any one word

    def distribution(self, column: str) -> Distribution:
        self._table.named(column)  # refuses a column that was not used
        (levels,) = self._levelled([self.names.index(column)])
        groups = [str(h) for h in range(self.n_clusters)]
        return comparisons.distribution(levels, self._labels, groups, self._weights)

    def marker_table(self) -> pd.DataFrame:
        return self.markers.to_frame()

    def _profiles(self) -> Sequence[Profile]:
        return _marked(self.markers, self._unmarked())

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        columns = self._table.binned(_in_turn(self.markers.best))
        return [contrast(each, self._labels, self.n_clusters, self._weights) for each in columns]

    @cached_property
    def _own_columns(self) -> list[BinnedColumn]:
        return self._levelled(_in_turn([own[:NAMING_MARKERS] for own in self.markers.best]))

    def _levelled(self, places: Sequence[int]) -> list[BinnedColumn]:
        return ShownTable(self.markers.levels, self._table.columns).binned(places)


class VectorExplanation(ClusterExplanation):
    """Vectors, whose coordinates tell a reader nothing. Its table holds the other columns."""

    kind = "vectors"

    def of(self, texts: pd.Series | None) -> Self:
        """Take the sampled rows' prose, if the table has any."""
        self._texts, self.text_column = texts, None if texts is None else str(texts.name)
        return self

    @cached_property
    def markers(self) -> Markers | None:
        if self._texts is None:
            return None
        return Markers.of_text(self._texts, self._labels, self._weights)

    @cached_property
    def heat(self) -> tuple[HeatRow, ...]:
        columns = [
            row
            for each in self._contrasts[:HEAT_COLUMNS]
            for row in comparisons.heat_rows(each, self._labels, self._weights)
        ]
        return *(_marker_heat(self.markers) if self.markers else ()), *columns

    def marker_table(self) -> pd.DataFrame:
        if self.markers is None:
            raise InputError(
                "Clusters of vectors have no marker columns, and the table has no text whose "
                "words could stand in for them."
            )
        return self.markers.to_frame(FEW_ROWS)

    def _profiles(self) -> Sequence[Profile]:
        found = super()._profiles() if self._contrasts else self._unmarked()
        found = [
            replace(each, name=neutral_name(each.number)) if NO_CLAIM in each.name else each
            for each in found
        ]
        return _marked(self.markers, found) if self.markers else found

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        """Keep the columns that tell something. They had no part in the fit, so most may not."""
        least = LEAST_STRENGTH / 2 + CHANCE_STRENGTH / np.sqrt(np.bincount(self._labels))
        columns = self._table.binned(range(len(self.names)))
        found = [contrast(each, self._labels, self.n_clusters, self._weights) for each in columns]
        return [each for each in found if (each.strength >= least).any()]

    @cached_property
    def _own_columns(self) -> list[BinnedColumn]:
        return []


def _marked(markers: Markers, profiles: Sequence[Profile]) -> list[Profile]:
    """Put each cluster's markers before its other traits, and name it by the first few."""
    found = []
    for profile, places in zip(profiles, markers.best, strict=True):
        traits = [markers.trait(profile.number, j) for j in places[:SHOWN_MARKERS]]
        name = ", ".join(wording.brief([trait.label for trait in traits[:NAMING_MARKERS]]))
        found.append(replace(profile, name=name or profile.name, traits=(*traits, *profile.traits)))
    names = [profile.name for profile in found]
    return [
        replace(each, name=f"{each.name} ({each.number})") if names.count(each.name) > 1 else each
        for each in found
    ]


def _marker_heat(markers: Markers) -> tuple[HeatRow, ...]:
    each = int(np.clip(2 * HEAT_COLUMNS // len(markers.best), 1, NAMING_MARKERS))
    return tuple(
        map(markers.heat_row, dict.fromkeys(j for own in markers.best for j in own[:each]))
    )


def _in_turn(rankings: Sequence[Sequence[int]]) -> list[int]:
    """Give every cluster's first, then every cluster's second, and so on."""
    return list(dict.fromkeys(j for rank in zip_longest(*rankings) for j in rank if j is not None))
