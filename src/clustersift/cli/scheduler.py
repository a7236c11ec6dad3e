"""Working on an existing Dask cluster."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager

from clustersift.errors import InputError, missing_extra

CONNECT_SECONDS = 10


@contextmanager
def working_on(address: str | None) -> Iterator[None]:
    """Send lazy work to the scheduler at `address`; with None, to threads of this process.

    Neither way opens a port.
    """
    if address is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, RuntimeError) as error:
        raise OSError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, or leave "
            "--scheduler out to work on this machine."
        ) from error
    with client:
        try:
            for run_there in (client.run_on_scheduler, client.run):
                run_there(pkgutil.resolve_name, "clustersift:__version__")
        except ImportError:
            raise InputError(
                f"The cluster at {address} lacks clustersift. Install it for the scheduler and "
                "every worker."
            ) from None
        try:
            yield
        except KilledWorker as error:
            raise OSError(
                "The cluster's workers died again and again, most likely for want of memory. "
                "Give each more memory or fewer threads."
            ) from error
