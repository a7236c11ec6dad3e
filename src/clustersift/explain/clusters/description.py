"""Columns profiled by cluster over all rows: averages, shares and totals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from clustersift.engine.arrays import Array
from clustersift.explain import wording
from clustersift.explain.bins import FEWEST_ROWS, MISSING_LEVEL, OTHER_LEVEL
from clustersift.explain.tallies import Amounts, Bands

CHANCE = 0.05  # of even one false mark among all the figures
YES = ("1", "yes", "y")
# Adding up such numbers means nothing.
_NO_AMOUNT = re.compile(
    r"\b(age|birth|recency|since|tenure|rate|ratio|score|rating|index|percent|pct|avg|average"
    r"|mean|median|frequency|temperature)\b|%"
)


@dataclass(frozen=True)
class Figure:
    """A column's average in each cluster, or the share of its rows with one `level`.

    `others` are the same for the other rows, and `effects` the difference in standard deviations.
    A mark is 1 or -1 where that is beyond chance. A `fitted` column gets no marks.
    """

    column: str
    level: str | None
    fitted: bool
    values: tuple[float, ...]
    others: tuple[float, ...]
    overall: float
    texts: tuple[str, ...]
    others_texts: tuple[str, ...]
    overall_text: str
    effects: tuple[float, ...]
    marks: tuple[int, ...]
    is_date: bool = False

    @property
    def label(self) -> str:
        """The column's name, with the level of a category."""
        return wording.column_label(self.column, self.level)

    @property
    def marked_effect(self) -> float:
        """The largest difference that is beyond chance."""
        return float(np.max(np.multiply(self.effects, self.marks)))


@dataclass(frozen=True)
class Total:
    """The sum of one or more columns of amounts in each cluster, and its share of the whole."""

    label: str
    columns: tuple[str, ...]
    values: tuple[float, ...]
    shares: tuple[float, ...]
    overall: float


@dataclass(frozen=True)
class Description:
    """`sizes` count rows; all else is weighted, if the rows are."""

    names: tuple[str, ...]
    sizes: tuple[int, ...]
    shares: tuple[float, ...]
    weight: str | None
    figures: tuple[Figure, ...]
    totals: tuple[Total, ...]


class _Sums(NamedTuple):
    """One variable by cluster. A level is a variable of ones and zeros."""

    w: Array
    ww: Array
    wx: Array
    wxx: Array

    @property
    def n(self) -> Array:
        """How many rows of equal weight would tell as much."""
        return np.nan_to_num(self.w**2 / self.ww)

    @property
    def mean(self) -> Array:
        return self.wx / self.w

    @property
    def variance(self) -> Array:
        return np.maximum(self.wxx / self.w - self.mean**2, 0)


def describe(
    columns: Sequence[Bands | Amounts], tallies: Sequence[Array], sets: Mapping[str, Sequence[str]]
) -> tuple[tuple[Figure, ...], tuple[Total, ...]]:
    """Turn tallies into figures. The amounts of each of `sets` are also added up together."""
    found, totals = [], {}
    with np.errstate(all="ignore"):
        for column, tally in zip(columns, tallies, strict=True):
            if isinstance(column, Bands):
                found += [_figure(column, *each) for each in _levels(column, tally)]
                continue
            found.append(_figure(column, None, sums := _Sums(*tally[:4])))
            if _adds_up(column) and not tally[4].any() and not _too_few(sums).any():
                totals[column.column.name] = sums.wx * column.unit + sums.w * column.origin
    n_tests = sum(len(figure.values) for figure, _ in found if not figure.fitted)
    figures = tuple(_marked(figure, chances * n_tests < CHANCE) for figure, chances in found)
    together = {
        label: names
        for label, names in sets.items()
        if len(names) > 1 and set(names) <= set(totals)
    }
    parts = together | {wording.column_label(name): [name] for name in totals}
    summed = [_total(label, names, totals) for label, names in parts.items()]
    return figures, tuple(total for total in summed if total.overall > 0)


def _levels(bands: Bands, tally: Array) -> list[tuple[str, _Sums]]:
    weights, squares = tally
    labels = [*bands.labels, OTHER_LEVEL, MISSING_LEVEL]
    shown = [at for at in range(len(labels)) if weights[:, at].any()]
    if shown == [0, 1] and len(bands.keys) == 2:  # one level tells the other
        shown = [at for at in shown if bands.keys[at] in YES][:1] or shown
    w, ww = weights.sum(axis=1), squares.sum(axis=1)
    return [(labels[at], _Sums(w, ww, weights[:, at], weights[:, at])) for at in shown]


def _too_few(sums: _Sums) -> Array:
    return (sums.n > 0) & (sums.n < FEWEST_ROWS - 1e-9)


def _figure(column: Bands | Amounts, level: str | None, own: _Sums) -> tuple[Figure, Array]:
    """Also give, for each cluster, the chance of such a difference from the other rows by luck."""
    everyone = _Sums(*(each.sum(keepdims=True) for each in own))
    others = _Sums(*(whole - part for whole, part in zip(everyone, own, strict=True)))
    difference = own.mean - others.mean
    # The pooled error is too small where a cluster is wide, and the separate one where it is
    # small and happens to be narrow.
    pooled = everyone.variance * (1 / own.n + 1 / others.n)
    error = np.sqrt(np.fmax(pooled, own.variance / own.n + others.variance / others.n))
    chances = 2 * stdtr(np.minimum(own.n, others.n) - 1, -np.abs(difference) / error)
    effects = np.where(everyone.variance > 1e-12, difference / np.sqrt(everyone.variance), 0)
    values, rest, overall = (
        np.where(_too_few(each), np.nan, each.mean) for each in (own, others, everyone)
    )
    effects = np.nan_to_num(np.where(np.isnan(values), 0, effects))
    if isinstance(column, Amounts):
        values, rest, overall = (column.origin + column.unit * x for x in (values, rest, overall))
    spell = column.sampled.text if isinstance(column, Amounts) else wording.percent
    texts = [tuple("" if np.isnan(x) else spell(x) for x in xs) for xs in (values, rest, overall)]
    texts = _aligned(texts)
    figure = Figure(
        column.column.name,
        level,
        column.column.used,
        tuple(values.tolist()),
        tuple(rest.tolist()),
        float(overall[0]),
        texts[0],
        texts[1],
        texts[2][0],
        tuple(effects.tolist()),
        (),
        isinstance(column, Amounts) and column.sampled.kind == "date",
    )
    return figure, chances


def _aligned(texts: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Give plain numbers equally many decimals."""
    found = [re.fullmatch(r"-?[\d,]+\.?(\d*)", text) for own in texts for text in own if text]
    decimals = max((len(each[1]) for each in found if each), default=0) if all(found) else 0

    def padded(text: str) -> str:
        whole, _, fraction = text.partition(".")
        return f"{whole}.{fraction.ljust(decimals, '0')}" if text and decimals else text

    return [tuple(map(padded, own)) for own in texts]


def _marked(figure: Figure, beyond_chance: Array) -> Figure:
    marks = np.sign(figure.effects) * (beyond_chance & (not figure.fitted))
    return replace(figure, marks=tuple(marks.astype(int).tolist()))


def _adds_up(amounts: Amounts) -> bool:
    """Tell spend and counts, which reach down toward zero, from years, ages and ratings."""
    column, values = amounts.column, amounts.sampled.values
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", column.name).lower()
    if amounts.sampled.kind == "date" or column.spelling.scale or _NO_AMOUNT.search(words):
        return False
    known = values[~np.isnan(values)]
    is_varied = len(np.unique(known)) > 11 and known.min() < known.mean() / 2
    return is_varied and column.spelling.unit != "%"


def _total(label: str, names: Sequence[str], totals: Mapping[str, Array]) -> Total:
    sums = np.maximum(np.sum([totals[name] for name in names], axis=0), 0)
    sums = np.array([float(f"{value:.13g}") for value in sums])  # whole amounts stay whole
    shares = sums / (sums.sum() or 1)
    return Total(
        label, tuple(names), tuple(sums.tolist()), tuple(shares.tolist()), float(sums.sum())
    )
