"""Whether a table fits in memory."""

import os
from contextlib import suppress
from pathlib import Path

from clustersift.tables.read.parquet import memory_needed

# A job holds the table as read, its typed columns, the prepared matrix and a working copy.
COPIES = 4

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def must_be_lazy(source: object) -> bool:
    """Tell whether `source` is Parquet that a job could not hold in memory."""
    needed = memory_needed(source)
    return needed is not None and COPIES * needed > memory_limit()


def memory_limit() -> float:
    """Give the least of the machine's, the container's and the process's limit, in bytes."""
    limits = [float("inf")]
    with suppress(ImportError, AttributeError, ValueError):  # Windows tells neither
        import resource

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)
