"""The decorators that turn Python functions into machine code. All of them release the GIL.

| Decorator | Called from | May make arrays |
|---|---|---|
| `kernel` | Python, or another kernel | Yes |
| `allocating` | A kernel | Yes |
| `subroutine` | A kernel | No |
| `inline` | A kernel, into which it is always folded | No |
| `portable` | Python or a kernel | Not in a kernel |
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from numba.core import event
from numba.extending import register_jitable

from ir_lm.errors import notices
from ir_lm.jit.dispatcher import Kernel
from ir_lm.jit.pipeline import GeneralPart

Function = TypeVar("Function", bound=Callable[..., object])

# NumPy's error model lets a division by zero give infinity, and so spares a test at each one.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Without Numba's run time, passing an array on costs no reference count.
_BORROWING = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """An entry point that Python calls. It is compiled once, and kept on disk."""
    return cast(Function, Kernel(function, _nrt=True, **_OPTIONS))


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
    return cast(Function, GeneralPart(function, **options))


@cache
def _announce_compiling() -> None:
    notices.info(
        "compiling for this machine, once; that takes up to about 15 seconds for one command,"
        " and `ir-lm compile` prepares all the others"
    )


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        """Tell the user why the command has paused, the first time that it does."""
        if started.data["dispatcher"].py_func.__module__.startswith("ir_lm."):
            _announce_compiling()

    def on_end(self, ended: Any) -> None:
        """Numba requires the method; the end needs no word."""


event.register("numba:compile", _CompileListener())
