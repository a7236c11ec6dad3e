"""Lloyd's iteration: assign the rows, update the clusters, and repeat."""

from collections.abc import Callable

from clustersift.engine.arrays import Array, Block
from clustersift.engine.threads import serial_blas
from clustersift.kmeans.partition import Clusters, Partition, Points

# Updates a partition's clusters from its sums, and says whether they have settled.
Update = Callable[[Clusters], bool]

PATIENCE = 0.02


def refine(partition: Clusters, update: Update, max_iter: int) -> int:
    """Run the iteration on a `Partition` or a `StreamedPartition`, and count its steps."""
    for step in range(1, max_iter):
        partition.assign()
        if update(partition):
            return step
    partition.assign()
    update(partition)
    return max_iter


def to_means(least_fall: float) -> Update:
    """The update of plain k-means, settled once the squared error falls by `least_fall` or less."""
    return lambda partition: partition.move_centres() <= least_fall


def to_means_patiently(least_fall: float) -> Update:
    """As `to_means`, but go on while a step still adds much to what the earlier ones gained.

    With many columns, all that there is to gain may be a tiny share of the error.
    """
    falls: list[float] = []

    def update(partition: Clusters) -> bool:
        falls.append(partition.move_centres())
        return falls[-1] <= min(least_fall, PATIENCE * sum(falls))

    return update


def converge(partition: Clusters, least_fall: float, max_iter: int) -> int:
    """Refine until a pass that trusts no bound changes next to nothing, and count the steps."""
    steps = 0
    while steps < max_iter:
        partition.forget_bounds()
        taken = refine(partition, to_means(least_fall), max_iter - steps)
        steps += taken
        if taken == 1:
            break
    return steps


@serial_blas()
def refine_from(
    points: Block,
    centres: Array,
    weights: Array | None = None,
    max_iter: int = 100,
    tol: float = 1e-4,
) -> tuple[Array, Array]:
    """Run k-means from these centres on rows in memory, and give the labels and the centres.

    The rows are float32 or float64 and of order 1. `tol` is a share of the first squared error.
    """
    partition = Partition(Points(points, weights), centres)
    partition.assign()
    partition.move_centres()
    converge(partition, tol * float(partition.points.weights @ partition.costs()), max_iter)
    return partition.labels, partition.centres
