"""The dense kernels of the published method."""

from collections.abc import Callable

import numpy as np

from clustersift.engine.arrays import Array, Block, dense
from clustersift.engine.parts import Part, require
from clustersift.errors import InputError
from clustersift.kernel.landmarks import Landmarks

FORMULAS = ("rbf", "poly", "sigmoid", "linear")
# Centring removes any trace of the origin from these, so their rows can be measured from nearby.
ORIGIN_FREE = ("rbf", "linear")


class Formula(Part, frozen=True, tag="kernel"):
    """A kernel between any rows and the landmarks. `name` is in `FORMULAS`, or names `function`."""

    name: str
    gamma: float
    degree: int
    coef0: float
    landmarks: Landmarks
    function: Callable | None = None

    def __post_init__(self) -> None:
        require(self.function or self.name in FORMULAS, "kernel")
        require(
            0 < self.gamma < np.inf and 0 < self.degree < 2**63 and np.isfinite(self.coef0),
            "kernel",
        )

    def __len__(self) -> int:
        return len(self.landmarks)

    def __str__(self) -> str:
        if self.function:
            return f"kernel {self.name}"
        settings = {
            "rbf": f" with gamma {self.gamma:g}",
            "poly": f" with gamma {self.gamma:g}, degree {self.degree} and coef0 {self.coef0:g}",
            "sigmoid": f" with gamma {self.gamma:g} and coef0 {self.coef0:g}",
        }
        return f"{self.name} kernel{settings.get(self.name, '')}"

    @property
    def n_columns(self) -> int:
        return len(self.landmarks.origin)

    def values(self, block: Block) -> Array:
        """Give the kernel of each row with each landmark, give or take what centring removes."""
        measured = self.landmarks.measure(block)
        if self.function:
            return self._called(self.function, measured)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.name == "rbf":
                values = self.landmarks.index.squares(measured)
                values *= -self.gamma
                return np.expm1(values, out=values)  # exp would round a wide kernel to all ones
            values = self.landmarks.index.products(measured)
            if self.name == "linear":
                return values
            values *= self.gamma
            values += self.coef0
            return np.tanh(values, out=values) if self.name == "sigmoid" else values**self.degree

    def _called(self, function: Callable, measured: Block) -> Array:
        values = np.array(dense(function(measured, self.landmarks.points)), np.float64)
        if values.shape != (measured.shape[0], len(self)):
            raise InputError(
                f"The {self} must take two matrices and give a value for each pair of their rows: "
                f"shape {(measured.shape[0], len(self))}, not {values.shape}."
            )
        return values


class Precomputed(Part, frozen=True, tag="precomputed kernel"):
    """A kernel that the user gives, with a column for each training row. Some are landmarks."""

    n_columns: int
    landmarks: Array

    def __post_init__(self) -> None:
        require(self.landmarks.ndim == 1 and self.landmarks.dtype.kind == "i", "landmarks")
        require(((self.landmarks >= 0) & (self.landmarks < self.n_columns)).all(), "landmarks")

    def __len__(self) -> int:
        return len(self.landmarks)

    def __str__(self) -> str:
        return "precomputed kernel"

    def values(self, block: Block) -> Array:
        """Give the landmarks' columns."""
        return dense(block[:, self.landmarks]).astype(np.float64, order="C", copy=False)
