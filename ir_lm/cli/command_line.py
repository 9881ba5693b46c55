"""The command that is running, as it was typed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from ir_lm.cli.spelling import as_flag, as_typed

_arguments: ContextVar[Sequence[str]] = ContextVar("arguments", default=())


@contextmanager
def running(arguments: Sequence[str]) -> Iterator[None]:
    """Within this, the command is the one with these arguments."""
    before = _arguments.set(arguments)
    try:
        yield
    finally:
        _arguments.reset(before)


def command_line() -> str:
    """The whole command, ready to be typed again."""
    return as_typed(["ir-lm", *_arguments.get()])


def was_typed(name: str) -> bool:
    """Whether the command has this option's flag. Its value cannot tell, if that is the default."""
    flags = {argument.partition("=")[0] for argument in _arguments.get()}
    return not flags.isdisjoint({as_flag(name, ...), f"--{name}"})
