"""Quoting users' values in messages, which stay short however long the values are."""

import reprlib
from collections.abc import Iterable
from itertools import islice

from ir_lm.display import printable


def shown(value: object) -> str:
    """A value as a message quotes it: never long."""
    text = repr(value[:61]) if isinstance(value, str) else reprlib.repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(names: Iterable[object], most: int = 12) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + more


def examples(ids: Iterable[str]) -> str:
    """The first few of what may be millions, which are not counted."""
    first = [printable(f"{identifier:.60}") for identifier in islice(ids, 4)]
    return ", ".join(first[:3]) + (", …" if len(first) > 3 else "")
