"""Compilation with numba, with a disk cache that notices edits to helpers in other files."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

_Function = TypeVar("_Function", bound=Callable[..., Any])
_stamps: dict[str, str] = {}
# a × b + c rounds once where the processor allows, which is the same at any place in a batch.
_FUSED = {"contract"}


class _OptionalCache(FunctionCache):
    """A damaged file or a full disk costs only the time to compile."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()  # a sound, empty index
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)


def _stamp(namespace: dict[str, Any]) -> str:
    """Hash a module's source together with that of the compiled helpers it imports."""
    module = namespace["__name__"]
    if module not in _stamps:
        helpers = {
            _stamps.get(item.__module__, "") for item in namespace.values() if is_jitted(item)
        }
        source = Path(namespace["__file__"]).read_bytes() + "".join(sorted(helpers)).encode()
        _stamps[module] = hashlib.sha256(source).hexdigest()[:10]
    return _stamps[module]


def _compile(function: _Function, **options: Any) -> _Function:
    # numba names a cache file after __qualname__ and checks only the function's own file.
    function.__qualname__ += f"_{_stamp(function.__globals__)}"
    # No other fastmath: a result must not depend on where in a batch it falls.
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False} | options
    return cast(_Function, numba.njit(**options)(function))


def compiled(function: _Function, **options: Any) -> _Function:
    """Compile a loop over arrays, and cache it.

    Call it with one set of types only: processes that cache two at once can mix their files up.
    """
    dispatcher: Any = _compile(function, nogil=True, **options)
    # What cache=True does. numba has no public way to say that a cache is optional.
    with contextlib.suppress(RuntimeError):  # there is no folder to write to
        dispatcher._cache = _OptionalCache(function)
    return cast(_Function, dispatcher)


def compiled_fused(function: _Function) -> _Function:
    return compiled(function, fastmath=_FUSED)


def inlined(function: _Function) -> _Function:
    """Compile a small helper into its callers, so that their loops can be vectorised."""
    return _compile(function, forceinline=True)


def inlined_fused(function: _Function) -> _Function:
    return _compile(function, forceinline=True, fastmath=_FUSED)
