"""What can go wrong for a user. Every message names the cause and, where there is one, the cure."""

import logging
from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import Self

notices = logging.getLogger("ir_lm")
"""Things a user should know that stop nothing: `warning` always shows, `info` in the command."""

# How many characters of a query an error shows, so that they fit a line of a terminal.
_SHOWN_OF_QUERY = 76
_SHOWN_BEFORE_ERROR = 40


class IrLmError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(IrLmError, ValueError):
    """A file or value that cannot be read as given."""

    @classmethod
    def at(cls, source: object, line: int | None, problem: str) -> Self:
        """The error for a problem in a file, at a line if one is known."""
        return cls(f"{place(source, line)}: {problem}")


class NoDocumentsError(InputError):
    """A sound file that holds something else than documents, as a `package.json` does."""


class QuerySyntaxError(InputError):
    """A structured query that cannot be read. `position` counts characters from 0."""

    def __init__(self, query: str, position: int, problem: str) -> None:
        super().__init__(query, position, problem)
        self.query = query
        self.position = position
        self.problem = problem

    def __str__(self) -> str:
        start = max(self.position - _SHOWN_BEFORE_ERROR, 0)
        excerpt = self.query[start : start + _SHOWN_OF_QUERY]
        shown = "".join(character if character.isprintable() else " " for character in excerpt)
        pointer = " " * (self.position - start) + "^"
        return (
            f"at character {self.position + 1} of the query: {self.problem}\n  {shown}\n  {pointer}"
        )


class ParameterError(IrLmError, ValueError):
    """An option or parameter outside what is allowed."""

    @classmethod
    def unknown(cls, kind: str, name: object, valid: Iterable[str]) -> "ParameterError":
        """The error for a name that is none of the valid ones, which it lists."""
        return cls(f"unknown {kind} {name!r}; choose from {', '.join(valid)}")


class UnknownDocumentError(IrLmError, LookupError):
    """An id that is not in the index."""


class StorageError(IrLmError):
    """An index or model that cannot be opened or written."""


class DamagedError(StorageError):
    """A stored file that is missing, cut short or altered."""


class LockedError(StorageError):
    """Another writer holds the index."""


class ClosedError(StorageError):
    """An index that is used after `close`."""


class ClusterError(IrLmError):
    """A Dask scheduler or worker that cannot be reached, or cannot do the work."""


class MissingExtraError(IrLmError, ImportError):
    """An optional library that is not installed."""


OnBroken = Callable[[InputError], None]
"""Is told of a record that cannot be read. If it returns, reading goes on without the record."""


def stop(error: InputError) -> None:
    """Raise the error, which is what a broken record leads to by default."""
    raise error from None


def place(source: object, line: int | None) -> str:
    """A file and a line, as messages name them."""
    return f"{source}" if line is None else f"{source}, line {line}"


def require(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'this needs {error.name}; in the ir-lm folder, run: pip install ".[{extra}]"'
        ) from error
