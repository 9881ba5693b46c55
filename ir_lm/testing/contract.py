"""How a contract test says which promise was broken."""

from collections.abc import Iterator
from contextlib import contextmanager


class BrokenPromiseError(AssertionError):
    """A model or stage breaks its contract. Test frameworks count it as a failed test."""


@contextmanager
def promise(subject: object, text: str) -> Iterator[None]:
    """Report any failure inside the block as a breach of the promise that `text` states."""
    try:
        yield
    except Exception as error:
        reason = str(error) if isinstance(error, AssertionError) else repr(error)
        raise BrokenPromiseError(
            f"{type(subject).__name__} breaks the promise that {text}: {reason}"
        ) from error


def require(condition: object, otherwise: str) -> None:
    """Fail unless the condition holds. Unlike `assert`, it also runs under `python -O`."""
    if not condition:
        raise AssertionError(otherwise)
