"""The base of everything that a model file holds."""

import msgspec
import numpy as np

from clustersift.engine.arrays import Array


class Part(
    msgspec.Struct,
    frozen=True,
    eq=False,
    dict=True,
    tag_field="part",
    omit_defaults=True,
    forbid_unknown_fields=True,
):
    """Arrays, numbers, strings and other parts. A pickle leaves cached properties out.

    A subclass's `tag`, and its fields' names and defaults, are the file format; its own name is
    not. Compiled code checks no bounds, so its `__post_init__` must.
    """


def require(holds: object, what: str) -> None:
    """Refuse a model whose parts do not fit together."""
    if not holds:
        raise ValueError(f"the model has wrong {what}")


def is_finite(array: Array, ndim: int) -> bool:
    """Tell whether an array has `ndim` axes and only finite floats."""
    return array.ndim == ndim and array.dtype.kind == "f" and bool(np.isfinite(array).all())
