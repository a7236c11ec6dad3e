"""The columns of counts, or the words, that mark each cluster. Everything stays sparse."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from clustersift.engine.arrays import Array, Block, dense, with_values
from clustersift.explain import wording
from clustersift.explain.bins import FEW_ROWS
from clustersift.explain.clusters.profiles import Trait
from clustersift.explain.comparisons import HeatRow

N_MARKERS = 10
LEAST_FOLD, LEAST_Z = 1.5, 3
LONGEST_TEXT = 2_000  # characters of a row that are searched for words


@dataclass(frozen=True)
class Figures:
    """A figure for each cluster and column, the same for the other rows, and that of all rows."""

    own: Array
    others: Array
    overall: Array

    @classmethod
    def averaging(cls, values: sparse.csr_array, members: sparse.csr_array) -> Self:
        """Average the columns. `members` has a row of weights for each cluster."""
        sums, sizes = dense(members @ values), members.sum(axis=1)[:, None]
        others = np.maximum(sums.sum(axis=0) - sums, 0) / np.maximum(sizes.sum() - sizes, 1e-300)
        return cls(sums / np.maximum(sizes, 1e-300), others, sums.sum(axis=0) / sizes.sum())


class Markers:
    """Compares each cluster with the other rows, in every column of a sample.

    `levels` are values that can be compared between rows, and `logs` those that are ranked.
    Words are told `by_share` of the rows that use them, and counts by their average.
    """

    def __init__(
        self,
        levels: sparse.csr_array,
        logs: sparse.csr_array,
        names: Sequence[str],
        labels: Array,
        weights: Array,
        by_share: bool,
    ) -> None:
        self.levels, self.names, self.by_share = levels, list(names), by_share
        members = sparse.csr_array((weights, (labels, np.arange(len(labels)))))
        present = with_values(levels, (levels.data > 0).astype(np.float32))
        self.means, self.shares = (Figures.averaging(x, members) for x in (levels, present))
        self.n_rows = dense(with_values(members, np.ones(members.nnz)) @ present)
        first, second = (Figures.averaging(x, members) for x in (logs, logs.power(2)))
        own = np.maximum(second.own - first.own**2, 0)
        others = np.maximum(second.others - first.others**2, 0)
        gaps, sizes = first.own - first.others, np.bincount(labels)[:, None]
        floor = 1e-3 * (second.overall - first.overall**2).clip(0) + 1e-30
        self.scores = gaps / np.sqrt((own + others) / 2 + floor) * (len(sizes) > 1)
        errors = np.sqrt((own + floor) / sizes + others / np.maximum(len(labels) - sizes, 1))
        is_raised = self.means.own >= LEAST_FOLD * self.means.others
        by_luck = max(LEAST_Z, np.sqrt(2 * np.log(gaps.size)))  # the most of so many draws
        self.marks = is_raised & (gaps >= by_luck * errors) & (self.n_rows >= FEW_ROWS)
        self.marks &= self.scores > 0

    @classmethod
    def of_columns(
        cls, matrix: Block, names: Sequence[str], labels: Array, weights: Array, kind: str
    ) -> Self:
        """Rank "counts" or "words" with all rows at one total, or "logged counts" as they are."""
        values = sparse.csr_array(matrix)
        if kind == "logged counts":
            return cls(values, values, names, labels, weights, by_share=False)
        totals = values.sum(axis=1, dtype=np.float64)
        factors = np.median(totals[totals > 0]) / np.where(totals > 0, totals, 1)
        levels = with_values(values, values.data * np.repeat(factors, np.diff(values.indptr)))
        return cls(levels, levels.log1p(), names, labels, weights, by_share=kind == "words")

    @classmethod
    def of_text(cls, texts: pd.Series, labels: Array, weights: Array) -> Self | None:
        """Rank the words of a text column, if any is common enough to be shown."""
        from sklearn.feature_extraction.text import CountVectorizer

        counter = CountVectorizer(
            binary=True, min_df=FEW_ROWS, stop_words="english", token_pattern=r"\b[^\W\d_]{2,}\b"
        )
        try:
            found = counter.fit_transform(
                text[:LONGEST_TEXT] if isinstance(text, str) else "" for text in texts
            )
        except ValueError:  # no word is left
            return None
        return cls.of_columns(found, counter.get_feature_names_out(), labels, weights, "words")

    @cached_property
    def order(self) -> Array:
        """For each cluster, all columns' places: its markers first, each part by falling score."""
        return np.lexsort((-self.scores, ~self.marks))

    @cached_property
    def best(self) -> list[list[int]]:
        """For each cluster, the places of its first few markers."""
        pairs = zip(self.order[:, :N_MARKERS], self.marks, strict=True)
        return [places[marks[places]].tolist() for places, marks in pairs]

    def trait(self, cluster: int, place: int) -> Trait:
        """Give a marker as a trait of its cluster."""
        at = cluster, place
        values = float(self._told.own[at]), float(self._told.others[at])
        strength = float(np.tanh(self.scores[at] / 2))
        texts = [self._text(value, place) for value in values]
        name = self.names[place]
        return Trait(name, "high", None, self._statistic, strength, *values, texts[0], texts[1])

    def heat_row(self, place: int) -> HeatRow:
        """Give one column in every cluster."""
        texts = tuple(self._text(value, place) for value in self._told.own[:, place])
        overall, leans = self._told.overall[place], np.tanh(self.scores[:, place])
        return HeatRow(
            self.names[place], None, self._statistic, texts, self._text(overall, place), (*leans,)
        )

    def to_frame(self, fewest_rows: int = 0) -> pd.DataFrame:
        """Give each cluster's ranking of the columns that so many of its rows have."""
        slight = 1e-3 * self.means.overall + 1e-300
        columns = {
            "is_marker": self.marks,
            "score": self.scores,
            "log2_fold_change": np.log2((self.means.own + slight) / (self.means.others + slight)),
            "mean": self.means.own,
            "others_mean": self.means.others,
            "share": self.shares.own,
            "others_share": self.shares.others,
        }
        is_listed = np.take_along_axis(self.n_rows, self.order, axis=1) >= fewest_rows
        clusters, places = np.nonzero(is_listed)[0], self.order[is_listed]
        return pd.DataFrame(
            {
                "cluster": clusters,
                "rank": is_listed.cumsum(axis=1)[is_listed],
                "column": np.array(self.names, object)[places],
                **{name: values[clusters, places] for name, values in columns.items()},
            }
        )

    @property
    def _told(self) -> Figures:
        return self.shares if self.by_share else self.means

    @property
    def _statistic(self) -> str:
        return "share" if self.by_share else "mean"

    def _text(self, value: float, place: int) -> str:
        if self.by_share:
            return wording.percent(value)
        return wording.number(value, self.means.own[:, place].max())
