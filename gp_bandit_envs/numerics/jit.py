"""Compilation with numba, with a disk cache that notices edits to helpers in other files."""

import contextlib
import gc
import hashlib
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic, is_jitted

from gp_bandit_envs.arrays import Record

_Function = TypeVar("_Function", bound=Callable[..., Any])
_IS_OFF = vars(numba.config)["DISABLE_JIT"]  # as when a debugger steps through the loops
_stamps: dict[str, str] = {}
compiling = threading.Event()  # set once something was missing from the cache
# a × b + c rounds once where the processor allows, which is the same at any place in a batch.
_FUSED = {"contract"}


class _OptionalCache(FunctionCache):
    """A damaged file or a full disk costs only the time to compile."""

    def load_overload(self, sig: object, target_context: object) -> Any:
        try:
            found = super().load_overload(sig, target_context)
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()  # a sound, empty index
            found = None
        if found is None:
            compiling.set()
        return found

    def save_overload(self, sig: object, data: object) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)


def _stamp(namespace: Record) -> str:
    """Hash a module's source together with that of the compiled helpers it imports."""
    module = namespace["__name__"]
    if module not in _stamps:
        helpers = {
            _stamps.get(item.__module__, "") for item in namespace.values() if is_jitted(item)
        }
        source = namespace["__loader__"].get_data(namespace["__file__"])
        source += "".join(sorted(helpers)).encode()
        _stamps[module] = hashlib.sha256(source).hexdigest()[:10]
    return _stamps[module]


def _compile(function: _Function, kind: type, **options: object) -> _Function:
    # numba names a cache file after __qualname__ and checks only the function's own file.
    function.__qualname__ += f"_{_stamp(function.__globals__)}"
    # No other fastmath: a result must not depend on where in a batch it falls.
    usual: Record = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}
    settings: Record = usual | options
    dispatcher = numba.njit(**settings)(function)
    if not _IS_OFF:
        dispatcher.__class__ = kind
    return cast(_Function, dispatcher)


class _Loop(CPUDispatcher):
    def compile(self, sig: Any) -> Any:
        """numba makes so many objects that collecting meanwhile takes a tenth of the time."""
        with contextlib.ExitStack() as after:
            if gc.isenabled():
                gc.disable()
                after.callback(gc.enable)
            return super().compile(sig)


def compiled(function: _Function, **options: object) -> _Function:
    """Compile a loop over arrays, and cache it.

    Call it with one set of types only: processes that cache two at once can mix their files up.
    """
    dispatcher: Any = _compile(function, _Loop, nogil=True, **options)
    # What cache=True does. numba has no public way to say that a cache is optional.
    with contextlib.suppress(RuntimeError):  # there is no folder to write to
        dispatcher._cache = _OptionalCache(function)  # noqa: SLF001
    return cast(_Function, dispatcher)


def compiled_in_place(function: _Function) -> _Function:
    """For a loop that makes no array. With nothing to count, it compiles and starts sooner."""
    return compiled(function, _nrt=False)


class _Helper(CPUDispatcher):
    """Has no entry for Python, which saves compiling one. numba would crash on such a call."""

    def __call__(self, *arguments: object) -> None:
        raise TypeError(f"{self.py_func.__name__} can be called only from compiled code.")

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Or it would be compiled anew for each constant that it is given."""
        return super().get_call_template(tuple(map(numba.types.unliteral, args)), kws)


def inlined(function: _Function, **options: object) -> _Function:
    """Compile a helper that makes no array into its callers, whose loops can then be vectorised."""
    return _compile(
        function, _Helper, forceinline=True, _nrt=False, no_cpython_wrapper=True, **options
    )


def inlined_fused(function: _Function) -> _Function:
    return inlined(function, fastmath=_FUSED)


def inlined_summing(function: _Function) -> _Function:
    """Its sums may be taken in any order, so each must run over one episode's own numbers."""
    return inlined(function, fastmath={*_FUSED, "reassoc"})


def in_llvm(emit: Callable[..., None], plain: Callable[..., object]) -> Any:
    """A step of compiled code that numba cannot express, which `plain` does with no compiler.

    `emit` takes llvmlite's builder and the arguments, with each array as a pointer to its data.
    """

    def typed(_typing_context: object, *kinds: Any) -> Any:
        def lower(context: Any, builder: Any, _signature: object, packed: Any) -> None:
            values = zip(kinds, cgutils.unpack_tuple(builder, packed[0]), strict=True)
            emit(builder, *(
                context.make_array(kind)(context, builder, x).data if hasattr(kind, "ndim") else x
                for kind, x in values
            ))  # fmt: skip

        return numba.void(numba.types.StarArgTuple.from_types(kinds)), lower

    return plain if _IS_OFF else intrinsic(typed)


def _prefer_512_bits(builder: Any) -> None:
    # llvmlite's own `add` knows only the attributes that have no value.
    set.add(builder.function.attributes, '"prefer-vector-width"="512"')


# For a compiled function that is all arithmetic. It changes no result. On Intel's processors LLVM
# otherwise uses half of each 512-bit register.
use_widest_vectors = in_llvm(_prefer_512_bits, lambda: None)
