"""The one way to compile a function.

Compiled functions are serial and release the GIL; `engine.threads` runs them side by side. Numba's
own `parallel=True` survives neither a fork nor calls from two threads.

Numba checks its cache against one source file, so a compiled function calls only compiled
functions of its own module. Dask is handed plain functions, since a pickled compiled one loses
its cache.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import overload

# Reordering sums lets loops use vector instructions. NaN and infinity keep their meaning.
_OPTIONS: Any = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on its first call, and keep the result on disk where that is possible."""
    try:
        return numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(function, nogil=True, **_OPTIONS)


def by_layout(dense: Callable[..., Any], sparse: Callable[..., Any]) -> Callable[..., Any]:
    """Join two plain functions into one that compiled code can call on either kind of block.

    The first argument, from `engine.rows.unpacked`, picks between them at compile time.
    """

    def either(*arguments: Any) -> Any:
        return (sparse if isinstance(arguments[0], tuple) else dense)(*arguments)

    @overload(either, jit_options=_OPTIONS, strict=False)
    def pick(*types: Any) -> Callable[..., Any]:
        return dense if isinstance(types[0], numba.types.Array) else sparse

    return either
