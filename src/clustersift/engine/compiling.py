"""The one way to compile a function.

Compiled functions are serial and release the GIL; `engine.threads` runs them side by side. Numba's
own `parallel=True` survives neither a fork nor calls from two threads.

Numba checks its cache against one source file, so a compiled function calls only compiled
functions of its own module. Dask is handed plain functions, since a pickled compiled one loses
its cache.
"""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.extending import overload

# Reordering sums lets loops use vector instructions. NaN and infinity keep their meaning.
_OPTIONS: Any = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


class _Cache(FunctionCache):
    """Starts afresh where a crash or a full disk has cut one of its files short."""

    def load_overload(self, sig: object, target_context: object) -> object:
        try:
            return super().load_overload(sig, target_context)
        except (EOFError, pickle.UnpicklingError):
            self.flush()
            return None


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on its first call, and keep the result on disk where that is possible."""
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # no cache folder is writable
        dispatcher._cache = _Cache(function)  # type: ignore[attr-defined]
    return dispatcher


def has_cache(function: object) -> bool:
    """Tell whether a compiled function is kept on disk."""
    return isinstance(getattr(function, "_cache", None), _Cache)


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
