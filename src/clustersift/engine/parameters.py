"""Checks of estimators' parameters, with messages that say what is allowed."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import TypeGuard

import numpy as np

from clustersift.engine.arrays import Seed
from clustersift.errors import InputError


def check_whole(name: str, value: object, low: int, also: Sequence[object] = ()) -> None:
    """Require a whole number of at least `low`, or one of the words (or None) in `also`."""
    if not (_is_number(value, Integral) and value >= low):
        check_choice(name, value, also, f"a whole number of at least {low}")


def check_real(
    name: str,
    value: object,
    low: float = -np.inf,
    high: float = np.inf,
    *,
    above: bool = False,
    also: Sequence[object] = (),
) -> None:
    """Require a finite number from `low` (or `above` it) to `high`, or one of `also`."""
    if (
        _is_number(value, Real)
        and low <= value <= high
        and abs(value) < np.inf
        and not (above and value == low)
    ):
        return
    limits = [f" {'above' if above else 'of at least'} {low:g}"] if low > -np.inf else []
    limits += [f" at most {high:g}"] if high < np.inf else []
    check_choice(name, value, also, "a number" + " and".join(limits))


def check_choice(name: str, value: object, choices: Sequence[object], otherwise: str = "") -> None:
    """Require one of a few words, booleans or None."""
    if any(isinstance(value, (str, bool, np.bool_, type(None))) and value == c for c in choices):
        return
    allowed = [otherwise] * bool(otherwise) + [repr(choice) for choice in choices]
    raise InputError(f"{name} must be {' or '.join(allowed)}; got {value!r}.")


def generator(random_state: Seed) -> np.random.Generator:
    """Give a random generator for a seed, None, a `Generator` or a `RandomState`."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if not isinstance(random_state, np.random.Generator):
        check_whole("random_state", random_state, 0, also=[None])
    return np.random.default_rng(random_state)


def _is_number(value: object, kind: type) -> TypeGuard[float]:
    return isinstance(value, kind) and not isinstance(value, bool)
