"""The decorators that turn Python functions into machine code. All of them release the GIL.

| Decorator | Called from | May make arrays |
|---|---|---|
| `kernel` | Python | Yes |
| `allocating` | A kernel | Yes |
| `subroutine` | A kernel | No |
| `inline` | A kernel, into which it is always folded | No |
| `portable` | Python or a kernel | Not in a kernel |
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from ir_lm.errors import notices
from ir_lm.jit.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., object])

# NumPy's error model lets a division by zero give infinity, and so spares a test at each one.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Without Numba's run time, passing an array on costs no reference count.
_BORROWING = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """An entry point that Python calls. It is compiled once, and kept on disk."""
    compiled = numba.njit(function, _nrt=True, **_OPTIONS)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def allocating(function: Function) -> Function:
    """A part of a kernel that makes or returns arrays of its own."""
    return _part(function, _nrt=True, no_cpython_wrapper=True, **_OPTIONS)


def subroutine(function: Function) -> Function:
    """A part of a kernel that only borrows arrays."""
    return _part(function, **_BORROWING)


def inline(function: Function) -> Function:
    """A subroutine so small or so hot that it is always folded into its caller."""
    return _part(function, forceinline=True, **_BORROWING)


def portable(function: Function) -> Function:
    """A small function that stays plain Python for Python, and that kernels take inline."""
    return cast(Function, register_jitable(forceinline=True, **_BORROWING)(function))


def _part(function: Function, **options: object) -> Function:
    """Compile a part of a kernel for its arguments' types, and not again for each constant."""
    compiled = numba.njit(function, **options)
    template_for = compiled.get_call_template

    def template_for_types(arguments: Iterable[object], keywords: object) -> object:
        return template_for(tuple(map(numba.types.unliteral, arguments)), keywords)

    compiled.get_call_template = template_for_types
    return cast(Function, compiled)


@cache
def _announce_compiling() -> None:
    notices.info("compiling for this machine; this happens once, and can take half a minute")


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        """Tell the user why the command has paused, the first time that it does."""
        if started.data["dispatcher"].py_func.__module__.startswith("ir_lm."):
            _announce_compiling()

    def on_end(self, ended: Any) -> None:
        """Numba requires the method; the end needs no word."""


event.register("numba:compile", _CompileListener())
