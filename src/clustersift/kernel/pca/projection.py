"""Kernel PCA as published: centre the kernel matrix, and project rows on its eigenvectors."""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackError, eigsh

from clustersift.engine.arrays import Array, Block, even_spans
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import LocalRows
from clustersift.engine.threads import in_order
from clustersift.errors import InputError
from clustersift.kernel.pca.kernels import Formula, Precomputed

TILE_CELLS = 2**18
ZERO_SHARE = 1e-9  # of the largest eigenvalue
ROWS_PER_ITERATED_COMPONENT = 40  # with fewer rows than this for each, a full solution is faster


class Projection(Part, frozen=True, tag="kernel components"):
    """A row's components are (its kernel values - `means`) @ `axes`."""

    kernel: Formula | Precomputed
    means: Array
    axes: Array

    def __post_init__(self) -> None:
        require(is_finite(self.means, 1) and is_finite(self.axes, 2), "components")
        require(len(self.means) == len(self.axes) == len(self.kernel) > 0, "components")

    @property
    def n_columns(self) -> int:
        return self.kernel.n_columns

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    def embed(self, block: Block, n_threads: int = 1) -> Array:
        """Project rows on the components."""

        def project(span: slice) -> Array:
            values = _finite_values(block[span], self.kernel)
            values -= self.means
            values -= values.mean(axis=1, keepdims=True)
            return values @ self.axes

        return np.vstack(list(in_order(project, _spans(block.shape[0], self.kernel), n_threads)))


def kernel_pca(
    landmark_rows: LocalRows, kernel: Formula | Precomputed, count: int, end: str, rescale: bool
) -> Projection:
    """Keep `count` components from the "largest" or "smallest" `end`, or all there are if fewer.

    A kernel that sees no difference between the rows gives one component, all zeros.
    """
    size = len(kernel)
    matrix = _kernel_matrix(landmark_rows.matrix, kernel, landmark_rows.n_threads)
    magnitude = max(matrix.max(), -matrix.min(), np.finfo(float).tiny)
    matrix /= magnitude
    _refuse_asymmetry(matrix, kernel)
    means = matrix.mean(axis=0)
    matrix -= means
    matrix -= matrix.mean(axis=1, keepdims=True)
    # A precomputed kernel is only as fine as the type that it came in.
    rounding = np.finfo(landmark_rows.dtype if isinstance(kernel, Precomputed) else float).eps
    values, vectors = _eigenpairs(matrix, count, end, noise=rounding * size)
    if not len(values):
        return Projection(kernel, means * magnitude, np.zeros((size, 1)))
    vectors *= np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(len(values))])
    # The rows' projections on vectors / sqrt(values) have variance values / size.
    scales = np.sqrt(size) / values / magnitude if rescale else (values * magnitude) ** -0.5
    return Projection(kernel, means * magnitude, vectors * scales)


def _eigenpairs(matrix: Array, count: int, end: str, noise: float) -> tuple[Array, Array]:
    """Give the wanted non-zero eigenvalues, from their end inwards, and their eigenvectors."""
    if end == "largest":
        values, vectors = _largest(matrix, min(count, len(matrix)))
    else:
        values, vectors = linalg.eigh(matrix.T, overwrite_a=True, check_finite=False, driver="evd")
    kept = np.flatnonzero(values > max(ZERO_SHARE * values[-1], noise))
    kept = (kept[::-1] if end == "largest" else kept)[:count]
    return values[kept], vectors[:, kept]


def _largest(matrix: Array, count: int) -> tuple[Array, Array]:
    size = len(matrix)
    if size > ROWS_PER_ITERATED_COMPONENT * count:
        start = np.random.default_rng(0).uniform(-1, 1, size)
        try:
            return eigsh(matrix, count, which="LA", v0=start, maxiter=50)
        except ArpackError:  # equal eigenvalues, or a matrix of zeros
            pass
    wanted = (size - count, size - 1)
    return linalg.eigh(matrix.T, subset_by_index=wanted, driver="evx", check_finite=False)


def _spans(n_rows: int, kernel: Formula | Precomputed) -> list[slice]:
    return even_spans(n_rows, max(TILE_CELLS // max(len(kernel), kernel.n_columns), 64))


def _kernel_matrix(points: Block, kernel: Formula | Precomputed, n_threads: int) -> Array:
    matrix = np.empty((len(kernel), len(kernel)))

    def fill(span: slice) -> None:
        matrix[span] = _finite_values(points[span], kernel)

    list(in_order(fill, _spans(len(kernel), kernel), n_threads))
    return matrix


def _finite_values(block: Block, kernel: Formula | Precomputed) -> Array:
    values = kernel.values(block)
    if not np.isfinite(values).all():
        raise InputError(
            f"The {kernel} gives NaN or infinity on these rows. "
            'Scale the table down, or use kernel="neighbours".'
        )
    return values


def _refuse_asymmetry(matrix: Array, kernel: Formula | Precomputed) -> None:
    probe = np.random.default_rng(0).uniform(-1, 1, len(matrix))
    if abs(matrix @ probe - probe @ matrix).max() > 1e-5 * np.sqrt(len(matrix)):
        raise InputError(f"The {kernel} is not symmetric. Use (K + K.T) / 2.")
