"""Naming an option in a message as its caller spells it.

The same option is `overwrite=True` in Python and `--overwrite` in the shell. So a message never
spells one itself: it calls `option`, and the shell and the server each say how they spell.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Spelling = Callable[[str, object], str]
"""Writes an option, given its name in Python and its value, which is `...` if any will do."""


def as_keyword(name: str, value: object) -> str:
    """Python's spelling, such as `duplicates='skip'`, or `encoding=` without a value."""
    return f"{name}=" if value is ... else f"{name}={value!r}"


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=as_keyword)


def option(name: str, value: object = ...) -> str:
    """The option that Python calls `name`, with a value if one is given, as the caller writes it.

    Call it when the message is made, not when its module is imported.
    """
    return _spelling.get()(name, value)


def current_spelling() -> Spelling:
    """The spelling in use, for passing on to work in another process."""
    return _spelling.get()


@contextmanager
def spelling_options(spelling: Spelling) -> Iterator[None]:
    """Use this spelling in the messages that are made inside the block."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


@contextmanager
def options_of(function: str) -> Iterator[None]:
    """Say whose the options are, in a block that calls `function` on a Python caller's behalf.

    `evaluate` reads a file with `read_qrels`, so its message says `read_qrels(…, grades='given')`.
    """

    def as_call(name: str, value: object) -> str:
        return f"{function}(…, {as_keyword(name, value)})"

    spelling = current_spelling()
    with spelling_options(as_call if spelling is as_keyword else spelling):
        yield
