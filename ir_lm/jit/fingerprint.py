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
from xxhash import xxh3_128


def fingerprint(kernel: Callable[..., object], argument_types: object, machine: object) -> str:
    """A text that changes whenever compiling the kernel could give other code.

    `argument_types` are Numba's types of one call, and `machine` describes the processor.
    """
    tools = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    settings = (bool(numba.config.BOUNDSCHECK), int(numba.config.OPT))
    package = kernel.__module__.partition(".")[0]
    digest = xxh3_128()
    for fact in _Description(package).of((tools, settings, machine, argument_types, kernel)):
        digest.update(fact + b"\0")
    return digest.hexdigest()


class _Description:
    """Spells out values, and follows those of one package into the names that they use."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._described: set[FunctionType] = set()

    def of(self, value: object) -> Iterator[bytes]:
        """Facts about a value that are the same in every process."""
        if isinstance(value, tuple | list):
            yield from self._of_tuple(type(value), value)
        elif isinstance(value, numba.types.BaseNamedTuple):
            yield from self._of_tuple(value.instance_class, value.types)
        elif isinstance(value, np.ndarray):
            yield f"{value.dtype} {value.shape}".encode()
            yield value.tobytes()
        elif isinstance(value, CodeType):
            yield value.co_code
            yield from self.of((value.co_argcount, value.co_names, value.co_consts))
        elif isinstance(value, ModuleType):
            yield value.__name__.encode()
        elif callable(value) and hasattr(value, "__qualname__"):
            yield from self._of_callable(value)
        else:
            yield repr(value).encode()

    def _of_tuple(self, kind: type, members: tuple[object, ...] | list[object]) -> Iterator[bytes]:
        # A named tuple's fields are compiled to positions, so their order is part of the code.
        yield f"{kind.__qualname__} {getattr(kind, '_fields', len(members))}".encode()
        for member in members:
            yield from self.of(member)

    def _of_callable(self, value: Callable[..., object]) -> Iterator[bytes]:
        yield value.__qualname__.encode()
        if hasattr(value, "_fields"):
            # A named tuple's annotations are the schema of a bundle.
            yield repr(value.__annotations__).encode()
        # Numba's dispatchers and intrinsics wrap a plain function.
        function = getattr(value, "__wrapped__", value)
        if not isinstance(function, FunctionType) or function in self._described:
            return
        if not self._is_ours(function.__module__):
            return
        self._described.add(function)
        yield from self.of(sorted(getattr(value, "targetoptions", {}).items()))
        yield from self.of((function.__module__, function.__code__, function.__defaults__))
        yield from self.of([cell.cell_contents for cell in function.__closure__ or ()])
        yield from self.of(self._globals_read_by(function))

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
