"""What defines each cluster, in the file's own units, and a name made from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.explain import wording
from clustersift.explain.bins import FEWEST_ROWS, BinnedColumn
from clustersift.explain.clusters.names import best_claims, claim, distinct_names
from clustersift.explain.contrasts import Contrast, shares

N_TRAITS = 5
N_NAME_CANDIDATES = 10
MIN_STRENGTH = 0.15
WITHHELD = "(withheld)"


@dataclass(frozen=True)
class Trait:
    """One column in which a cluster differs from the other rows.

    `value` and `others` are medians, or means where `statistic` says so. For a category they are
    the shares of rows with `level`. Dates are days since 1970.
    """

    column: str
    direction: str  # "high", "low", "middle" or "level"
    level: str | None
    statistic: str  # "median", "mean" or "share"
    strength: float
    value: float
    others: float
    value_text: str
    others_text: str

    @property
    def label(self) -> str:
        """The column's name, with the level of a category."""
        return wording.column_label(self.column, self.level)


@dataclass(frozen=True)
class Profile:
    """One cluster: its rows, its share of their weight, its name, and its traits in order."""

    number: int
    size: int
    share: float
    name: str
    traits: tuple[Trait, ...]


def profile_clusters(
    contrasts: Sequence[Contrast], labels: Array, weights: Array, sizes: Array, parts: Array
) -> tuple[Profile, ...]:
    """Describe every cluster. `parts` are their shares of the rows' weight."""
    short = short_names([each.column for each in contrasts])
    traits, phrases = [], []
    for h in range(len(sizes)):
        inside = labels == h
        defining = _defining(contrasts, h, int(inside.sum()))
        traits.append([_trait(each, h, inside, weights) for each in defining])
        claims = [
            claim(each, h, trait.value, trait.others, short[trait.column])
            for each, trait in zip(defining, traits[h], strict=True)
        ]
        phrases.append(best_claims(claims, inside, weights))
    profiles = []
    for h, (name, columns) in enumerate(distinct_names(phrases)):
        # The columns of the name are always among the traits.
        kept = sorted(traits[h], key=lambda trait: trait.column not in columns)[:N_TRAITS]
        shown = tuple(trait for trait in traits[h] if trait in kept)
        if sizes[h] < FEWEST_ROWS:
            shown = tuple(replace(each, value=np.nan, value_text=WITHHELD) for each in shown)
        if sizes.sum() - sizes[h] < FEWEST_ROWS:
            shown = tuple(replace(each, others=np.nan, others_text=WITHHELD) for each in shown)
        profiles.append(Profile(h, int(sizes[h]), float(parts[h]), name, shown))
    return tuple(profiles)


def typical_value(column: BinnedColumn, rows: Array, weights: Array) -> float:
    """Give the median of some rows, or their mean if the column is full of ties."""
    rows = rows & ~np.isnan(column.values) & (weights > 0)
    values, weights = column.values[rows], weights[rows]
    if len(values) == 0:
        return np.nan
    if column.averaged:
        return float(np.average(values, weights=weights))
    return float(weighted_quantiles(values, weights, [0.5])[0])


def weighted_quantiles(values: Array, weights: Array, levels: Sequence[float]) -> Array:
    """Give quantiles. With equal weights they are interpolated, as a spreadsheet's are."""
    if np.ptp(weights) == 0:
        return np.quantile(values, levels)
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")


def _defining(contrasts: Sequence[Contrast], cluster: int, n_rows: int) -> list[Contrast]:
    """Give the columns in which a cluster stands out most, best first."""
    if n_rows < FEWEST_ROWS:  # a level would be a row's own cell
        contrasts = [each for each in contrasts if each.direction[cluster] != "level"]
    if not contrasts:
        return []

    def evidence(each: Contrast) -> float:
        # A few rows always lie in some narrow range, and "middle" tells a reader least.
        if each.direction[cluster] == "middle":
            return 0.85 * each.strength[cluster] - 0.7 / np.sqrt(n_rows)
        return each.strength[cluster] + 1e-3 * abs(each.lean[cluster])

    def pattern(each: Contrast) -> object:
        return each.holds(cluster).tobytes() if each.direction[cluster] == "level" else id(each)

    # Of levels that mark the very same rows, one is enough.
    distinct: dict[object, Contrast] = {}
    for each in sorted(contrasts, key=evidence, reverse=True)[: 3 * N_NAME_CANDIDATES]:
        distinct.setdefault(pattern(each), each)
    ranked = list(distinct.values())[:N_NAME_CANDIDATES]
    least = max(MIN_STRENGTH, 0.25 * evidence(ranked[0]))
    strong = [each for each in ranked if evidence(each) >= least]
    return strong or [each for each in ranked[:1] if each.strength[cluster] > 0]


def _trait(contrast: Contrast, cluster: int, inside: Array, weights: Array) -> Trait:
    column, level = contrast.column, None
    if contrast.direction[cluster] == "level":
        code, counts = contrast.first[cluster], contrast.counts
        level, statistic = column.levels[code], "share"
        value = float(shares(counts[cluster])[code])
        others = float(shares(np.delete(counts, cluster, axis=0).sum(axis=0))[code])
        texts = wording.percent(value), wording.percent(others)
    else:
        statistic = "mean" if column.averaged else "median"
        value, others = (typical_value(column, rows, weights) for rows in (inside, ~inside))
        texts = column.text(value), column.text(others)
    direction, strength = str(contrast.direction[cluster]), float(contrast.strength[cluster])
    return Trait(column.name, direction, level, statistic, strength, value, others, *texts)


def short_names(columns: Sequence[BinnedColumn]) -> dict[str, str]:
    """Give each column a name that fits into a phrase."""
    names = [column.name for column in columns]
    return dict(zip(names, map(wording.column_label, wording.brief(names)), strict=True))
