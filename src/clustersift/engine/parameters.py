"""Checks of estimators' parameters, with messages that say what is allowed."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_whole(name: str, value: Any, low: int, also: Sequence[Any] = ()) -> None:
    """Require a whole number of at least `low`, or one of the words (or None) in `also`."""
    if not (_is_number(value, Integral) and value >= low):
        check_choice(name, value, also, f"a whole number of at least {low}")


def check_real(
    name: str,
    value: Any,
    low: float = -np.inf,
    high: float = np.inf,
    *,
    above: bool = False,
    also: Sequence[Any] = (),
) -> None:
    """Require a finite number from `low` (or `above` it) to `high`, or one of `also`."""
    finite = _is_number(value, Real) and np.isfinite(value)
    if finite and low <= value <= high and not (above and value == low):
        return
    limits = [f" {'above' if above else 'of at least'} {low:g}"] if low > -np.inf else []
    limits += [f" at most {high:g}"] if high < np.inf else []
    check_choice(name, value, also, "a number" + " and".join(limits))


def check_choice(name: str, value: Any, choices: Sequence[Any], otherwise: str = "") -> None:
    """Require one of a few words, booleans or None."""
    if any(isinstance(value, (str, bool, np.bool_, type(None))) and value == c for c in choices):
        return
    allowed = [otherwise] * bool(otherwise) + [repr(choice) for choice in choices]
    raise ValueError(f"{name} must be {' or '.join(allowed)}; got {value!r}.")


def check_cluster_count(n_clusters: Any, max_clusters: Any, n_rows: int) -> None:
    """Check what every clusterer is asked for against the rows that it has."""
    check_whole("n_clusters", n_clusters, 1, also=["auto"])
    check_whole("max_clusters", max_clusters, 1)
    if n_clusters != "auto" and n_clusters > n_rows:
        raise ValueError(
            f"n_clusters={n_clusters} is more than the number of rows (n_samples={n_rows}). "
            "Ask for fewer clusters."
        )


def generator(random_state: Any) -> np.random.Generator:
    """Give a random generator for a seed, None, a `Generator` or a `RandomState`."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if not isinstance(random_state, np.random.Generator):
        check_whole("random_state", random_state, 0, also=[None])
    return np.random.default_rng(random_state)


def _is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
