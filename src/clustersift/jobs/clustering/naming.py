"""The user's own names for clusters."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TypeAlias

from clustersift.errors import InputError
from clustersift.tables.wording import counted

GivenNames: TypeAlias = Mapping[int, str] | Sequence[str]


def checked_names(names: GivenNames | None, n_clusters: int | None) -> dict[int, str]:
    """Give names by cluster number. `n_clusters` is None while it is not known."""
    if isinstance(names, str):
        raise InputError(f"Give names by cluster number, as in {{0: {names!r}}}, or as a list.")
    found = dict(names if isinstance(names, Mapping) else enumerate(() if names is None else names))
    for number, name in found.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"The name of cluster {number!r} must be text, and not empty.")
        if not isinstance(number, Integral) or not 0 <= int(number) < (n_clusters or float("inf")):
            count = f" The result has {counted(n_clusters, 'cluster')}." if n_clusters else ""
            raise InputError(
                f"There is no cluster {number!r} to name {name!r}.{count} Numbers start at 0."
            )
    return {int(number): name.strip() for number, name in found.items()}
