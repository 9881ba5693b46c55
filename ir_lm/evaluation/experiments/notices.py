"""The notices of an experiment, which are given once and kept for its report."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ir_lm.errors import notices


@contextmanager
def each_notice_once() -> Iterator[list[str]]:
    """Drop repeated notices inside the block, as every run of the same topics gives the same.

    The list that it yields gathers the warnings among them.
    """
    seen: set[str] = set()
    warnings: list[str] = []

    def is_new(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if message in seen:
            return False
        seen.add(message)
        if record.levelno >= logging.WARNING:
            warnings.append(message)
        return True

    with filtering_notices(is_new):
        yield warnings


@contextmanager
def filtering_notices(passes: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    """Show each notice to the function, before those of any outer blocks drop or change it."""
    notices.filters.insert(0, passes)
    try:
        yield
    finally:
        notices.removeFilter(passes)
