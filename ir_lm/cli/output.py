"""Printing results."""

from collections.abc import Iterable, Sequence

import msgspec

from ir_lm.display import printable, printable_json, text_table

__all__ = ["print_json", "print_table", "printable"]


def print_json(value: object) -> None:
    """Print as JSON, with infinities as null."""
    # msgspec needs a hook for a subclass of str, such as a term.
    encoded = msgspec.json.encode(value, enc_hook=str.__str__)
    print(printable_json(msgspec.json.format(encoded).decode()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(text_table(header, rows))
