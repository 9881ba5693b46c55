"""A digest of everything that decides a kernel's machine code.

Numba copies into a kernel the functions that it calls and the constants that it reads, from
whichever file they are in. So the digest follows the same names. It reads the loaded bytecode and
not the files, which an upgrade may already have replaced under a running process.
"""

import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType

import llvmlite
import numba
import numpy as np
from xxhash import xxh3_128_hexdigest

from ir_lm.jit.pipeline import REVISION


def fingerprint(kernel: Callable[..., object], argument_types: object, machine: object) -> str:
    """A text that changes whenever compiling the kernel could give other code.

    `argument_types` are Numba's types of one call, and `machine` describes the processor.
    """
    tools = (sys.version, numba.__version__, llvmlite.__version__, np.__version__, REVISION)
    settings = (bool(numba.config.BOUNDSCHECK), int(numba.config.OPT))
    description = _Description(kernel)
    description.add((tools, settings, machine, argument_types))
    return xxh3_128_hexdigest(b"\0".join(description.facts))


def size_of(kernel: Callable[..., object]) -> int:
    """A measure of how much code a kernel has with its parts, and so of its time to compile."""
    return len(_Description(kernel).facts)


class _Description:
    """Spells out a kernel, and follows the functions of its package into the names they use."""

    def __init__(self, kernel: Callable[..., object]) -> None:
        self._package = kernel.__module__.partition(".")[0]
        self._described: set[object] = set()
        self.facts: list[bytes] = []
        self.add(kernel)

    def add(self, value: object) -> None:
        """Note facts about a value that are the same in every process."""
        if isinstance(value, str | int | float | None):
            self.facts.append(repr(value).encode())
        elif isinstance(value, tuple | list):
            self._add_tuple(type(value), value)
        elif isinstance(value, np.ndarray):
            self.facts += [f"{value.dtype} {value.shape}".encode(), value.tobytes()]
        elif isinstance(value, CodeType):
            self.facts += [value.co_code, repr((value.co_argcount, value.co_names)).encode()]
            self.add(value.co_consts)
        elif isinstance(value, ModuleType):
            self.add(value.__name__)
        elif callable(value) and hasattr(value, "__qualname__"):
            self._add_callable(value)
        elif isinstance(value, numba.types.BaseNamedTuple):
            self._add_tuple(value.instance_class, value.types)
        else:
            self.facts.append(repr(value).encode())

    def _add_tuple(self, kind: type, members: tuple[object, ...] | list[object]) -> None:
        # A named tuple's fields are compiled to positions, so their order is part of the code.
        self.add(f"{kind.__qualname__} {getattr(kind, '_fields', len(members))}")
        for member in members:
            self.add(member)

    def _add_callable(self, value: Callable[..., object]) -> None:
        self.add(value.__qualname__)
        # Numba's dispatchers and intrinsics wrap a plain function.
        function = getattr(value, "__wrapped__", value)
        if function in self._described:
            return
        self._described.add(function)
        if hasattr(value, "_fields"):
            # A named tuple's annotations are the schema of a bundle.
            self.add(repr(value.__annotations__))
        if isinstance(function, FunctionType) and self._is_ours(function.__module__):
            self.add(repr(sorted(getattr(value, "targetoptions", {}).items())))
            self.add((function.__module__, function.__code__, function.__defaults__))
            self.add([cell.cell_contents for cell in function.__closure__ or ()])
            self.add(self._globals_read_by(function))

    def _globals_read_by(self, function: FunctionType) -> list[object]:
        names = list(_names_in(function.__code__))
        values = [function.__globals__[name] for name in names if name in function.__globals__]
        modules = [value for value in values if isinstance(value, ModuleType)]
        for module in modules:
            if self._is_ours(module.__name__):
                values += [vars(module)[name] for name in names if name in vars(module)]
        return values

    def _is_ours(self, module: str) -> bool:
        return module.partition(".")[0] == self._package


def _names_in(code: CodeType) -> Iterator[str]:
    """The global and attribute names that some code uses, in its inner functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
