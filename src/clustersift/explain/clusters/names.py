"""Generated names: true of most of a cluster's rows, and of differences that matter."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.explain import wording
from clustersift.explain.contrasts import Contrast, shares

MOST = 0.5
EXACT = 0.95  # the strength at which one level is name enough
LEAST_STRENGTH, LEAST_MIDDLE_STRENGTH = 0.25, 0.35
LEAST_GAP, LEAST_RATIO = 0.12, 1.5  # of the column's spread, or between two positive medians
MOST_CLAIMS = 4
NO_CLAIM = "No marked trait"
_ADJECTIVES = {
    "number": {"high": "high", "low": "low", "middle": "mid"},
    "date": {"high": "late", "low": "early", "middle": "mid"},
}


class Claim(NamedTuple):
    """A phrase about one column, and the rows of which it holds."""

    column: str
    phrase: str
    holds: Array
    strength: float
    is_level: bool


def claim(contrast: Contrast, cluster: int, value: float, others: float, name: str) -> Claim | None:
    """Put a cluster's difference from the other rows into words, unless it is too small."""
    column, direction = contrast.column, contrast.direction[cluster]
    strength, holds = float(contrast.strength[cluster]), contrast.holds(cluster)
    if strength < (LEAST_MIDDLE_STRENGTH if direction == "middle" else LEAST_STRENGTH):
        return None
    if direction == "level":
        level = wording.brief(column.levels)[contrast.first[cluster]]
        return Claim(column.name, f"{name} = {level}", holds, strength, True)
    if direction != "middle":
        lower, higher = (others, value) if direction == "high" else (value, others)
        by_ratio = not column.averaged and higher > LEAST_RATIO * lower > 0
        if not (by_ratio or higher - lower >= LEAST_GAP * column.spread):
            return None
        holds = holds & (column.values > others if direction == "high" else column.values < others)
    return Claim(
        column.name, f"{_ADJECTIVES[column.kind][direction]} {name}", holds, strength, False
    )


def best_claims(claims: Sequence[Claim | None], inside: Array, weights: Array) -> list[Claim]:
    """Take the first claim, then those that best rule out the remaining lookalikes.

    All that are taken hold together for most of the cluster.
    """
    own, others = shares(weights * inside), shares(weights * ~inside)
    left, holds = [each for each in claims if each], np.ones(len(inside), bool)
    taken: list[Claim] = []
    while len(taken) < MOST_CLAIMS and (
        left := [c for c in left if own @ (holds & c.holds) > MOST]
    ):
        lead = own - shares(others * holds)
        scores = [lead @ c.holds + 0.5 * c.strength - 0.02 * at for at, c in enumerate(left)]
        taken.append(left.pop(int(np.argmax(scores)) if taken else 0))
        holds = holds & taken[-1].holds
        if taken[0].is_level and taken[0].strength >= EXACT:
            break
    return taken


def distinct_names(claims: Sequence[Sequence[Claim]]) -> list[tuple[str, set[str]]]:
    """Name each cluster by two claims, or more where names would be equal. Give their columns."""
    if len(claims) == 1:
        return [("All rows", set())]
    lengths = [2] * len(claims)
    for _ in range(MOST_CLAIMS - 2):
        keys = [{each.phrase for each in own[:n]} for own, n in zip(claims, lengths, strict=True)]
        lengths = [n + (keys.count(key) > 1) for n, key in zip(lengths, keys, strict=True)]
    made = [own[:n] for own, n in zip(claims, lengths, strict=True)]
    names = [_capital(", ".join(each.phrase for each in own)) or NO_CLAIM for own in made]
    return [
        (f"{name} ({h})" if names.count(name) > 1 else name, {each.column for each in made[h]})
        for h, name in enumerate(names)
    ]


def neutral_name(cluster: int) -> str:
    """Name a cluster of which nothing can be said."""
    return f"Cluster {cluster}"


def _capital(name: str) -> str:
    """Begin with a capital, unless the first word is the user's."""
    return re.sub(r"^(high|low|mid|late|early|column) ", lambda found: found[0].title(), name)
