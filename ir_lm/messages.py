"""Quoting users' values in messages, which stay short however long the values are."""

import reprlib
from collections.abc import Iterable
from itertools import islice

from ir_lm.display import printable

LONGEST_SHOWN = 60
"""The most characters that a message gives to one value."""

_EXAMPLES = 3


def shown(value: object) -> str:
    """Quote a value as Python would, cut short if it is long."""
    text = repr(value[: LONGEST_SHOWN + 1]) if isinstance(value, str) else reprlib.repr(value)
    if len(text) <= LONGEST_SHOWN:
        return text
    return text[: LONGEST_SHOWN - len("...")] + "..."


def listed(names: Iterable[object], most: int = 12) -> str:
    """Quote the first names and count the rest, as in `'a', 'b' and 3 more`."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + more


def examples(ids: Iterable[str]) -> str:
    """List the first few of what may be millions of ids, without counting the rest."""
    first = [printable(identifier[:LONGEST_SHOWN]) for identifier in islice(ids, _EXAMPLES + 1)]
    more = ", …" if len(first) > _EXAMPLES else ""
    return ", ".join(first[:_EXAMPLES]) + more
