"""Finding the machine code for a call of a kernel: in memory, on disk, or by compiling it."""

import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.registry import CPUDispatcher

from ir_lm.interpreter import garbage_left, with_deep_stack
from ir_lm.jit.cache import KernelCache
from ir_lm.jit.pipeline import GeneralPart, KernelCompiler
from ir_lm.jit.signatures import declared_signatures, fits

_CHARACTERS_WITHOUT_A_KERNEL = 20_000


class UndeclaredTypesWarning(ResourceWarning):
    """A kernel was compiled for a call that `ir-lm compile` cannot foresee. It fails a test."""


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A function that Python calls, and that runs as machine code."""

    def __init__(self, function: Callable[..., object], **options: object) -> None:
        super().__init__(function, {}, options | {"nopython": True}, KernelCompiler)
        self._cache = KernelCache(self)
        self._as_part = GeneralPart(function, **options)
        self._routed_types: set[tuple[Any, ...]] = set()
        self._routing = Lock()
        self.characters_spared = 0

    @property
    def _numba_type_(self) -> Any:
        """What another kernel finds under this one's name: the same function, as a part."""
        return types.Dispatcher(self._as_part)

    def compile(self, signature: object) -> Any:
        """Load or compile the code for these types, and return its entry point."""
        # The compiler makes millions of objects, and looking for garbage would walk them often.
        with garbage_left():
            return with_deep_stack(super().compile, signature)

    def saved_file(self, signature: object) -> Path | None:
        """The file that holds the kernel for these types, if it has been compiled."""
        copies = self._cache.sound_copies(signature, self.targetctx.codegen())
        return next((path for path, _ in copies), None)

    def typeof_pyval(self, value: object) -> Any:
        """Numba's type of an argument. For an array, Numba would first import `numpy.ma`."""
        if type(value) is np.ndarray and value.flags.c_contiguous and value.dtype.kind in "biuf":
            return _array_type(value.dtype, value.ndim, value.flags.writeable)
        return super().typeof_pyval(value)

    def _compile_for_args(self, *arguments: object) -> Any:
        """Numba calls this when it meets new types, and then calls what it returns."""
        given = tuple(map(self.typeof_pyval, arguments))
        for declared in declared_signatures(self.py_func):
            if len(given) == len(declared) and all(map(fits, given, declared)):
                entry_point = self.compile(declared)
                if given != declared:
                    self._route(given, entry_point)
                return entry_point
        message = f"the annotations of {self.__module__}.{self.__name__} do not allow {given}"
        warnings.warn(message, UndeclaredTypesWarning, stacklevel=2)
        return self.compile(given)

    def _route(self, given: tuple[Any, ...], entry_point: Any) -> None:
        """Have Numba go straight from these types to that code from now on."""
        # Threads can make the first call together. With two entries for the same types, Numba
        # would choose neither, and would ask `_compile_for_args` again on every call.
        with self._routing:
            if given not in self._routed_types:
                self._routed_types.add(given)
                self._insert([kind._code for kind in given], entry_point, False)


@cache
def _array_type(dtype: np.dtype[np.generic], dimensions: int, is_writable: bool) -> Any:
    """The cache keeps each type alive, without which it would get another code next time."""
    return types.Array(from_dtype(dtype), dimensions, "C", readonly=not is_writable)


def is_worth_loading(kernel: Callable[..., object], characters: int) -> bool:
    """Whether to give a text to a kernel whose job Python can also do, more slowly.

    The first page or two of a process's results take Python less time than loading the kernel
    would, let alone compiling it.
    """
    assert isinstance(kernel, Kernel)
    if kernel.overloads:
        return True
    kernel.characters_spared += characters
    return kernel.characters_spared > _CHARACTERS_WITHOUT_A_KERNEL
