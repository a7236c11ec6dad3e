"""Tables that have no groups."""

from collections.abc import Callable, Iterator

import numpy as np

Shape = tuple[int, int]
SHAPES = ((40, 3), (100, 2), (150, 40), (200, 5), (500, 10), (1000, 3), (2000, 30), (5000, 2))


def _mixed(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n_columns = values.shape[1]
    return values @ rng.normal(size=(n_columns, n_columns)) / np.sqrt(n_columns)


def _one_factor(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    return 0.8 * rng.normal(size=(shape[0], 1)) + 0.6 * rng.normal(size=shape)


def _survey(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Independent yes/no answers, ratings, counts and amounts."""
    draws = (
        lambda n: rng.random(n) < rng.uniform(0.1, 0.6),
        lambda n: rng.integers(1, 6, n),
        lambda n: rng.poisson(1.5, n),
        lambda n: rng.normal(size=n),
    )
    return np.column_stack([draws[j % 4](shape[0]) for j in range(shape[1])])


KINDS: dict[str, Callable[[np.random.Generator, Shape], np.ndarray]] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "Student's t, independent": lambda rng, shape: rng.standard_t(3, shape),
    "Student's t, joint": lambda rng, shape: (
        rng.normal(size=shape) / np.sqrt(rng.chisquare(3, (shape[0], 1)))
    ),
    "correlated normal": lambda rng, shape: _mixed(rng.normal(size=shape), rng),
    "correlated uniform": lambda rng, shape: _mixed(rng.random(shape), rng),
    "correlated exponential": lambda rng, shape: _mixed(rng.exponential(size=shape), rng),
    "correlated log-normal": lambda rng, shape: np.exp(_one_factor(rng, shape)),
    "yes or no": lambda rng, shape: rng.random(shape) < 0.4,
    "survey": _survey,
}


def noise_tables(seed: int = 0) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each kind of noise in each shape, with the kind's name."""
    rng = np.random.default_rng(seed)
    for kind, draw in KINDS.items():
        for shape in SHAPES:
            yield kind, draw(rng, shape).astype(np.float64)
