"""What the flags for topics, judgements and runs share: each file has its own of some options."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from ir_lm.cli.options.arguments import listed_names
from ir_lm.cli.spelling import as_flag
from ir_lm.errors import ParameterError
from ir_lm.options import spelling_options


def flags_of(file: str, *names: str) -> AbstractContextManager[None]:
    """In this block, messages give these options the file's own flags, as in --qrels-encoding."""
    return spelling_options(
        lambda name, value: as_flag(f"{file}_{name}" if name in names else name, value)
    )


def picked_columns(flag: str, values: Sequence[str]) -> dict[str, str | None]:
    """The column of each role, from texts such as `document=sku,grade=none`."""
    columns = {}
    for setting in listed_names(values):
        role, _, column = map(str.strip, setting.partition("="))
        if not column:
            raise ParameterError(f"{flag} takes ROLE=COLUMN, as in document=sku; not {setting!r}")
        columns[role] = None if column == "none" else column
    return columns
