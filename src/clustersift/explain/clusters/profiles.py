"""What defines each cluster, in the file's own units, and a name made from that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.explain import wording
from clustersift.explain.bins import BinnedColumn
from clustersift.explain.contrasts import Contrast, shares

N_TRAITS = 5
N_NAME_CANDIDATES = 10
MIN_STRENGTH = 0.15
EXACT = 0.95  # the strength at which one level is name enough
_ADJECTIVES = {
    "number": {"high": "high", "low": "low", "middle": "mid"},
    "date": {"high": "late", "low": "early", "middle": "mid"},
}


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
    """One cluster: its size, a generated name, and its defining columns, strongest first."""

    number: int
    size: int
    share: float
    name: str
    traits: tuple[Trait, ...]


def profile_clusters(
    contrasts: Sequence[Contrast], labels: Array, weights: Array, sizes: Array
) -> tuple[Profile, ...]:
    """Describe every cluster."""
    defining = [_defining(contrasts, h, int((labels == h).sum())) for h in range(len(sizes))]
    short = short_names([each.column for each in contrasts])
    phrases = [
        [_phrase(each, h, short[each.column.name]) for each in found]
        for h, found in enumerate(defining)
    ]
    orders = [_naming_order(found, h, labels == h, weights) for h, found in enumerate(defining)]
    names = _distinct_names([[phrases[h][at] for at in order] for h, order in enumerate(orders)])
    profiles = []
    for h, size in enumerate(sizes):
        # The columns of the name are always among the traits.
        named = [at for at in orders[h] if phrases[h][at].lower() in names[h].lower()]
        shown = sorted(list(dict.fromkeys([*named, *range(len(defining[h]))]))[:N_TRAITS])
        traits = tuple(_trait(defining[h][at], h, labels == h, weights) for at in shown)
        profiles.append(Profile(h, int(size), float(size / sizes.sum()), names[h], traits))
    return tuple(profiles)


def typical_value(column: BinnedColumn, rows: Array, weights: Array) -> float:
    """Give the median of some rows, or their mean if the column is full of ties."""
    rows = rows & ~np.isnan(column.values)
    values, weights = column.values[rows], weights[rows]
    if len(values) == 0:
        return np.nan
    if column.averaged:
        return float(np.average(values, weights=weights))
    if weights.min() == weights.max():
        return float(np.quantile(values, 0.5))
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _defining(contrasts: Sequence[Contrast], cluster: int, n_rows: int) -> list[Contrast]:
    """Give the columns in which a cluster stands out most, best first."""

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


def _naming_order(
    found: Sequence[Contrast], cluster: int, inside: Array, weights: Array
) -> list[int]:
    """Order the defining columns so that each next one best rules out the remaining lookalikes."""
    if found and found[0].direction[cluster] == "level" and found[0].strength[cluster] >= EXACT:
        return [0]
    holds = [each.holds(cluster) for each in found]
    own, others = shares(weights * inside), shares(weights * ~inside)
    order = [0][: len(found)]
    while len(order) < min(len(found), 4):
        lookalikes = shares(others * np.all([holds[at] for at in order], axis=0))
        scores = [
            -np.inf
            if at in order
            else (own - lookalikes) @ holds[at] + 0.5 * each.strength[cluster] - 0.02 * at
            for at, each in enumerate(found)
        ]
        order.append(int(np.argmax(scores)))
    return order


def _phrase(contrast: Contrast, cluster: int, name: str) -> str:
    column = contrast.column
    if contrast.direction[cluster] != "level":
        return f"{_ADJECTIVES[column.kind][contrast.direction[cluster]]} {name}"
    code = contrast.first[cluster]
    level = wording.brief(column.levels)[code]
    most = shares(contrast.counts[cluster])[code] > 0.5
    return f"{name} {'=' if most else 'often'} {level}"


def _distinct_names(phrases: Sequence[Sequence[str]]) -> list[str]:
    """Name each cluster by two phrases, or by more where two clusters would be called the same."""
    if len(phrases) == 1:
        return ["All rows"]
    lengths = [2] * len(phrases)
    for _ in range(2):
        keys = [frozenset(words[:n]) for words, n in zip(phrases, lengths, strict=True)]
        lengths = [n + (keys.count(key) > 1) for n, key in zip(lengths, keys, strict=True)]
    names = [
        re.sub(
            r"^(high|low|mid|late|early|column) ", lambda at: at[0].title(), ", ".join(words[:n])
        )
        or "Like the other rows"
        for words, n in zip(phrases, lengths, strict=True)
    ]
    return [f"{name} ({h})" if names.count(name) > 1 else name for h, name in enumerate(names)]


def short_names(columns: Sequence[BinnedColumn]) -> dict[str, str]:
    """Give each column a name that fits into a phrase."""
    names = [column.name for column in columns]
    return dict(zip(names, map(wording.column_label, wording.brief(names)), strict=True))
