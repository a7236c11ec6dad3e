"""Columns side by side across groups of rows: the heat map and the distributions, as numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.explain import wording
from clustersift.explain.bins import (
    FEWEST_ROWS,
    MAX_LEVELS,
    MISSING,
    MISSING_LEVEL,
    OTHER_LEVEL,
    BinnedColumn,
)
from clustersift.explain.clusters.profiles import typical_value, weighted_quantiles
from clustersift.explain.contrasts import Contrast, shares

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
MAX_HEAT_LEVELS = 3
N_BANDS = 5


@dataclass(frozen=True)
class HeatRow:
    """A column, or one level of it, in each cluster. `leans` run from -1 (lower) to 1 (higher)."""

    column: str
    level: str | None
    statistic: str
    texts: tuple[str, ...]
    overall: str
    leans: tuple[float, ...]

    @property
    def label(self) -> str:
        """The column's name, with the level of a category."""
        return wording.column_label(self.column, self.level)


@dataclass(frozen=True)
class Distribution:
    """One column's values in each of some groups of rows.

    With `levels`, a group's row in `values` holds their shares. Without, it holds the 5th, 25th,
    50th, 75th and 95th percentiles, `medians` has the middle one as text, and `ends` has the
    lowest and highest of all.
    """

    column: str
    groups: tuple[str, ...]
    sizes: Array
    values: Array
    levels: tuple[str, ...] = ()
    medians: tuple[str, ...] = ()
    ends: tuple[str, str] = ("", "")
    is_date: bool = False
    is_ordered: bool = False  # the levels are the values of a number

    @property
    def is_rate(self) -> bool:
        """Whether there are just two levels, so that the share of the second tells all."""
        return len(self.levels) == 2


def heat_rows(contrast: Contrast, labels: Array, weights: Array) -> list[HeatRow]:
    """Give a number's one row of the heat map, or a category's rows for its telling levels."""
    column, counts = contrast.column, contrast.counts
    is_shown = _hide_their_rows(labels, len(counts))
    if column.kind != "category":
        groups = [labels == h for h in range(len(counts))] + [labels >= 0]
        *texts, overall = (column.text(typical_value(column, rows, weights)) for rows in groups)
        statistic = "mean" if column.averaged else "median"
        shown = _only(texts, is_shown)
        return [HeatRow(column.name, None, statistic, shown, overall, tuple(contrast.lean))]
    own, others, everyone = shares(counts), shares(counts.sum(0) - counts), shares(counts.sum(0))
    named = [code for code, level in enumerate(column.levels) if level != MISSING_LEVEL]
    if len(named) == 2:  # one level tells the other
        codes = [max(named, key=lambda code: column.levels[code].lower())]
    else:
        codes = list(dict.fromkeys(contrast.first[np.argsort(-contrast.strength, kind="stable")]))
    return [
        HeatRow(
            column.name,
            column.levels[code],
            "share",
            _only(map(wording.percent, own[:, code]), is_shown),
            wording.percent(everyone[code]),
            tuple((own - others)[:, code] * others.any(axis=1) * is_shown),
        )
        for code in codes[:MAX_HEAT_LEVELS]
    ]


def distribution(
    column: BinnedColumn, labels: Array, groups: Sequence[str], weights: Array
) -> Distribution:
    """Describe a column in each group that has enough rows to hide any one of them."""
    levels, counts = column.levels, column.counts(labels, len(groups), weights)
    sizes = counts.sum(axis=1).round().astype(int)
    is_shown = _hide_their_rows(labels, len(groups))
    counts = counts * is_shown[:, None]
    if levels:
        shown = levels[: MAX_LEVELS - (len(levels) > MAX_LEVELS)]
        parts = shares(counts)[:, : len(shown)]
        if counts[:, len(shown) :].any():
            parts = np.column_stack([parts, shares(counts)[:, len(shown) :].sum(axis=1)])
            shown += (OTHER_LEVEL if column.kind == "category" else MISSING_LEVEL,)
        is_ordered = column.kind != "category"
        return Distribution(column.name, tuple(groups), sizes, parts, shown, is_ordered=is_ordered)
    known = ~np.isnan(column.values) & is_shown[labels]
    values = np.full((len(groups), len(QUANTILES)), np.nan)
    for group in np.unique(labels[known]):
        rows = known & (labels == group)
        values[group] = weighted_quantiles(column.values[rows], weights[rows], QUANTILES)
    medians = _only(map(column.text, values[:, 2]), is_shown)
    ends = column.text(np.fmin.reduce(values[:, 0])), column.text(np.fmax.reduce(values[:, -1]))
    return Distribution(
        column.name, tuple(groups), sizes, values, (), medians, ends, column.kind == "date"
    )


def _hide_their_rows(labels: Array, n_groups: int) -> Array:
    """Mark the groups that are large enough for their figures to be no single row's cells."""
    return np.bincount(labels, minlength=n_groups) >= FEWEST_ROWS


def _only(texts: Iterable[str], is_shown: Array) -> tuple[str, ...]:
    return tuple(text if shows else "" for text, shows in zip(texts, is_shown, strict=True))


def as_rates(found: Distribution, ranked: bool) -> Distribution:
    """Put the rarer of two levels second, or the one that means yes, and rank by its share."""
    step = -1 if found.levels[0].lower() in ("yes", "true", "1") else 1
    values = found.values[:, ::step]
    order = np.argsort(-values[:, 1], kind="stable") if ranked else np.arange(len(values))
    groups = tuple(found.groups[at] for at in order)
    levels = found.levels[::step]
    return replace(
        found, groups=groups, sizes=found.sizes[order], values=values[order], levels=levels
    )


def bands(column: BinnedColumn) -> tuple[Array, tuple[str, ...]]:
    """Put the rows into a few named groups by a column's levels, or by fifths of its values."""
    if column.kind == "category":
        names = [*column.levels[:MAX_LEVELS], OTHER_LEVEL]
        labels = np.minimum(column.codes, len(names) - 1)
    else:
        below = np.cumsum(shares(np.bincount(column.codes, minlength=MISSING + 1)[:MISSING]))
        cuts = np.arange(len(column.edges))
        if len(cuts) >= N_BANDS:
            wanted = np.arange(1, N_BANDS)[:, None] / N_BANDS
            cuts = np.unique(np.abs(below[cuts] - wanted).argmin(axis=1))
        labels = np.where(
            column.codes == MISSING, len(cuts) + 1, np.searchsorted(cuts, column.codes)
        )
        names = [_span(column, labels == band) for band in range(len(cuts) + 1)] + [MISSING_LEVEL]
    present, labels = np.unique(labels, return_inverse=True)
    return labels, tuple(names[band] for band in present)


def _span(column: BinnedColumn, rows: Array) -> str:
    values = column.values[rows]
    ends = [column.text(values.min()), column.text(values.max())] if len(values) else []
    return " to ".join(dict.fromkeys(ends))
