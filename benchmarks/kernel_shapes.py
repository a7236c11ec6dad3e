"""Generated shapes, for measuring the kernel method on sets that are not in any data folder."""

import numpy as np
from sklearn.datasets import make_blobs, make_circles, make_moons

from benchmarks.harness.datasets import Labelled


def patent_rings(seed: int) -> Labelled:
    """The example of CN101894294A: radii 1 and 2, 51 points each, noise of variance 0.001."""
    angles = np.linspace(0, 2 * np.pi, 51)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    noise = np.random.default_rng(seed).normal(scale=0.001**0.5, size=(102, 2))
    return Labelled("rings", np.vstack([circle, 2 * circle]) + noise, np.repeat([0, 1], 51))


def generated_shapes(seed: int) -> list[Labelled]:
    """Give curves, solids and clouds: clean, touching, unequal and among noise."""
    rng = np.random.default_rng(seed)

    def cloud(n: int, centre: tuple, spread: float) -> np.ndarray:
        return rng.normal(centre, spread, (n, len(centre)))

    def box(n: int, low: tuple, high: tuple) -> np.ndarray:
        return rng.uniform(low, high, (n, len(low)))

    def curve(n: int, path, noise: float) -> np.ndarray:
        points = np.column_stack(path(rng.random(n)))
        return points + rng.normal(0, noise, points.shape)

    def arc(n: int, radius: float, noise: float, turn: float = 1, at: tuple = (0, 0)) -> np.ndarray:
        return curve(n, lambda t: _polar(radius, turn * t), noise) + at

    def arm(phase: float) -> np.ndarray:
        return curve(600, lambda t: _polar(0.3 + t**0.6, phase + 1.7 * t**0.6), 0.012)

    def helix(phase: float) -> np.ndarray:
        return curve(700, lambda t: (*_polar(1, phase + 2 * t), 4 * t), 0.06)

    def wave(height: float) -> np.ndarray:
        return curve(500, lambda t: (9 * t, np.sin(9 * t) + height), 0.07)

    solids = [arc(1200, 3, 0.2), cloud(300, (0, 0), 0.5), box(800, (4.5, -3), (5.7, 3))]
    parts = {
        "three_rings": [arc(400, radius, 0.1) for radius in (1, 2, 3)],
        "spirals": [arm(phase) for phase in (0, 1 / 3, 2 / 3)],
        "helices": [helix(0), helix(0.5)],
        "waves": [wave(height) for height in (0, 1, 2)],
        "crossing_rings": [arc(400, 1, 0.008), arc(400, 1, 0.008, at=(1.2, 0))],
        "cup": [arc(200, 3, 0.15, 0.75), cloud(120, (-1, 0), 0.4), cloud(120, (1, 0), 0.4)],
        "unequal": [cloud(3000, (0, 0), 1), cloud(150, (6, 1), 0.5), cloud(25, (0, 7), 0.4)],
        "dense_and_sparse": [cloud(400, (0, 0), 0.15), box(150, (1, -2), (5, 2))],
        "grid": [cloud(120, (a, b), 0.19) for a in range(5) for b in range(4)],
        "heavy_tails": [rng.standard_t(3, (400, 2)) + at for at in ((0, 0), (9, 0), (4, 8))],
    }
    sets = [_joined(name, groups) for name, groups in parts.items()]
    sets.append(_joined("solids_in_noise", solids, box(350, (-4, -4), (7, 4))))
    X, y = make_moons(800, noise=0.07, random_state=seed)
    sets.append(_joined("moons_and_strays", [X[y == 0], X[y == 1]], cloud(12, (0, 0), 10)))
    stretched, groups = make_blobs(1200, centers=[(0, 0), (5, 3), (0, 7)], random_state=seed)
    return [
        *sets,
        Labelled("stretched", stretched @ [[0.8, -0.6], [-0.3, 0.6]], groups),
        Labelled("touching_moons", *make_moons(2000, noise=0.12, random_state=seed)),
        Labelled("circles", *make_circles(1500, noise=0.07, factor=0.5, random_state=seed)),
    ]


def _polar(radius, turns) -> tuple[np.ndarray, np.ndarray]:
    return radius * np.cos(2 * np.pi * turns), radius * np.sin(2 * np.pi * turns)


def _joined(name: str, groups: list[np.ndarray], noise: np.ndarray | None = None) -> Labelled:
    y = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    if noise is None:
        return Labelled(name, np.vstack(groups), y)
    return Labelled(name, np.vstack([*groups, noise]), np.append(y, np.full(len(noise), -1)))
