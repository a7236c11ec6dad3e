"""Survey answers that stand for numbers: steps of an ordered scale, and ticked boxes."""

import re
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.tables.columns import Scale, Spelling
from clustersift.tables.names import loose
from clustersift.tables.text import MISSING_AMOUNT, Text, category_key, distinct, is_missing

LEAST_STEPS = 3  # two values are the same with an order as without

_NO_ANSWER = MISSING_AMOUNT | {
    *("don't know", "dont know", "do not know", "not sure", "unsure", "no opinion", "no answer"),
    *("not applicable", "does not apply", "prefer not to say", "prefer not to answer", "refused"),
}
_TICKS = {"1", "x", "y", "checked", "selected", "ticked", "\u2713", "\u2714"}
_NO_TICKS = {"0", "n", "unchecked", "not selected"}
_NUMBERING = re.compile(r"^\d+ ?[-=.:)] ?(?=[a-z])| \(\d\)$")

_POLES = (
    ("disagree", "agree"),
    ("dissatisfied", "satisfied"),
    ("unsatisfied", "satisfied"),
    ("unhappy", "happy"),
    ("unlikely", "likely"),
    ("unimportant", "important"),
    ("difficult", "easy"),
)
_STRONG = ("strongly", "very", "extremely", "completely", "totally")
_WEAK = ("somewhat", "slightly", "fairly", "mostly", "moderately", "tend to")
_LADDERS = (
    "never, rarely|seldom|hardly ever, sometimes|occasionally|about half the time, "
    "often|frequently|usually|most of the time, always|very often|almost always|all the time",
    "never, almost never|very rarely, rarely|seldom, occasionally, sometimes, often|frequently, "
    "very often|very frequently|usually|most of the time, almost always, always",
    "never, rarely|yearly|less than monthly|less often, monthly|once a month, "
    "weekly|once a week, daily|every day",
    "very poor|very bad|terrible, poor|bad, fair|average|ok|okay|neutral, good, "
    "very good|excellent",
    "very poor|very bad|terrible, poor|bad, fair|average|ok|okay, good, very good, excellent",
    "very low, low, medium|moderate|average, high, very high",
)
_DEGREES = (
    "not at all {0}|not {0}, slightly {0}|not so {0}|not very {0}, moderately {0}|somewhat {0}"
)


def _scales() -> Iterator[Scale]:
    """Yield the English scales, each before any finer form of it."""
    for low, high in _POLES:
        lowest, lower, higher, highest = (
            tuple(map(" ".join, product(adverbs, [pole])))
            for adverbs, pole in ((_STRONG, low), (_WEAK, low), (_WEAK, high), (_STRONG, high))
        )
        neithers = tuple(
            f"neither {one} {word} {other}"
            for (one, other), word in product([(low, high), (high, low)], ["nor", "or"])
        )
        middle = ("neutral", "undecided", "neither", *neithers)
        yield lowest, (low, *lower), middle, (high, *higher), highest
        yield lowest, (low,), lower, higher, (high,), highest
        yield lowest, (low,), lower, middle, higher, (high,), highest
    for low, high in (*_POLES, ("inaccurate", "accurate")):  # six steps, with no middle
        adverbs = _STRONG, ("moderately", "mostly"), ("slightly", "somewhat")
        steps = [*product(adverbs, [low]), *product(adverbs[::-1], [high])]
        yield tuple(tuple(f"{adverb} {pole}" for adverb in step) for step, pole in steps)
    degrees = [f"{_DEGREES}, very {{0}}, extremely {{0}}".format(high) for _, high in _POLES[1:]]
    for ladder in (*_LADDERS, *degrees):
        yield tuple(tuple(step.split("|")) for step in ladder.split(", "))


_SCALES = [(scale, {w: at for at, step in enumerate(scale) for w in step}) for scale in _scales()]


def answer_key(cell: str) -> str:
    """Give what "Strongly agree" and "5 - strongly agree" share."""
    return _NUMBERING.sub("", category_key(cell))


def scale_of(cells: Iterable[str]) -> Scale:
    """Find a scale that has a step of its own for each of these answers, or give none."""
    keys = set(map(answer_key, cells)) - _NO_ANSWER
    for scale, steps in _SCALES if len(keys) >= LEAST_STEPS else ():
        if keys <= steps.keys() and len({steps[key] for key in keys}) == len(keys):
            return scale
    return ()


def read_steps(text: Text, scale: Scale) -> tuple[Array, list[str]]:
    """Number answers by their step, from 1. Also give the cells that are not on the scale."""
    cells, rows = distinct(text)
    steps = {str(at): at for at in range(1, len(scale) + 1)}
    steps |= {word: at for at, step in enumerate(scale, 1) for word in step}
    keys = list(map(answer_key, cells.to_pylist()))
    numbers = np.array([steps.get(key, np.nan) for key in keys], dtype=float)
    strays = np.isnan(numbers) & np.array([key not in _NO_ANSWER for key in keys], dtype=bool)
    return numbers[rows], cells.take(rows[strays[rows]]).to_pylist()


def is_tick(value: str, name: str) -> bool:
    """Tell whether a column's only value is a mark, or repeats the option in its name."""
    return category_key(value) in _TICKS or (len(value) > 1 and loose(value) in loose(name))


def read_ticks(text: Text, spelling: Spelling) -> Array:
    """Give 1 for each ticked box, and 0 for each other."""
    cells, rows = distinct(text)
    denied = np.array([category_key(cell) in _NO_TICKS for cell in cells.to_pylist()], dtype=bool)
    return 1.0 - (denied | is_missing(cells, spelling))[rows]
