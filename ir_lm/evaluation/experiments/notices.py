"""The notices of an experiment, which are given once and kept for its report."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ir_lm.errors import notices

_OF_PROGRESS = "is_about_progress"


@contextmanager
def each_notice_once() -> Iterator[dict[str, int]]:
    """Drop repeated notices inside the block, as every run of the same topics gives the same.

    The dict that it yields gathers them, each with its level of logging. It also has those that
    are too slight for the program to show, since a report or a later command shows them.
    """
    heard: dict[str, int] = {}
    own_level = notices.level
    least_shown = notices.getEffectiveLevel()

    def is_new(record: logging.LogRecord) -> bool:
        is_shown = record.levelno >= least_shown
        if hasattr(record, _OF_PROGRESS):
            return is_shown
        message = record.getMessage()
        if message in heard:
            return False
        heard[message] = record.levelno
        return is_shown

    with filtering_notices(is_new):
        notices.setLevel(min(least_shown, logging.INFO))
        try:
            yield heard
        finally:
            notices.setLevel(own_level)


def announce(step: str) -> None:
    """Say what is being done, in a notice that is not kept."""
    notices.info("%s", step, extra={_OF_PROGRESS: True})


@contextmanager
def filtering_notices(passes: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    """Show each notice to the function, before those of any outer blocks drop or change it."""
    notices.filters.insert(0, passes)
    try:
        yield
    finally:
        notices.removeFilter(passes)
