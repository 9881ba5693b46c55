"""Progress of long work. The library reports it; it is drawn only where a program asks."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def shown() -> Iterator[None]:
    """Draw the tasks started inside this block, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Report a piece of work; call the yielded function with each amount done."""
    display = _display.get()
    if display is None:
        yield lambda amount: None
        return
    display.start()
    identifier = display.add_task(description, total=total)
    try:
        yield lambda amount: display.advance(identifier, amount)
    finally:
        display.remove_task(identifier)
        if not display.tasks:
            display.stop()
