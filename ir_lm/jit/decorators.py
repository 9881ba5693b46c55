"""The decorators that turn Python functions into machine code. All of them release the GIL."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from ir_lm.errors import notices
from ir_lm.jit.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """An entry point called from Python, compiled once and kept on disk."""
    compiled = numba.njit(function, _nrt=True, **_OPTIONS)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def allocating(function: Function) -> Function:
    """A part of a kernel that makes or returns arrays. Python cannot call it."""
    return cast(Function, numba.njit(function, _nrt=True, no_cpython_wrapper=True, **_OPTIONS))


def step(function: Function) -> Function:
    """A part of a kernel that only borrows arrays, and so pays for no reference counts."""
    return cast(Function, numba.njit(function, _nrt=False, no_cpython_wrapper=True, **_OPTIONS))


def inline(function: Function) -> Function:
    """A step so small or so hot that it is always folded into its caller."""
    compiled = numba.njit(
        function, _nrt=False, no_cpython_wrapper=True, forceinline=True, **_OPTIONS
    )
    return cast(Function, compiled)


@cache
def _announce_compiling() -> None:
    notices.info("compiling for this machine; this happens once and takes a few seconds")


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("ir_lm."):
            _announce_compiling()

    def on_end(self, ended: Any) -> None:
        """Numba requires the method; the end needs no word."""


event.register("numba:compile", _CompileListener())
