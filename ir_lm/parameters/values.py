"""A parameter's value as text. `read_value` gives back what `write_value` was given.

| Value                | Text                 |
|----------------------|----------------------|
| `1000000.0`          | `1000000` or `1e+06` |
| `None`               | `auto`               |
| `True`               | `True` or `true`     |
| `"title:0.3,*:0.7"`  | `title:0.3,*:0.7`    |
| `"a+b"`, `"12"`      | `'a+b'`, `'12'`      |
| `("d1", "d2")`       | `('d1', 'd2')`       |
| a function           | `<function>`, which cannot be read back |
"""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ir_lm.errors import ParameterError

_WORDS = {"true": True, "false": False, "auto": None}
_LITERAL_OPENINGS = ("(", "[", "{", "'", '"')
_SAFE_WITHOUT_QUOTES = re.compile(r"[\w*./:-]+(, ?[\w*./:-]+)*")

_MOST_ENTRIES_PRINTED = 20
"""Enough for the weights of fields, while a prior for every document stays out of a heading."""


def read_value(text: str, *, is_text: bool = False) -> object:
    """A number, a truth value, None for `auto`, a Python literal, or else the text itself.

    With `is_text`, whatever has no brackets or quotes round it stays text, such as the id `007`.
    """
    text = text.strip()
    if text.startswith("<"):
        raise ParameterError(f"{text} stands for a value that can be given only in Python")
    if text.startswith(_LITERAL_OPENINGS):
        return _read_literal(text)
    if is_text:
        return text
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return float(text)
    return _WORDS.get(text.lower(), text)


def write_value(value: object) -> str:
    """The value as a ranking prints it."""
    value = _as_built_in(value)
    if value is None:
        return "auto"
    if isinstance(value, float):
        short = f"{value:.12g}"
        return short if float(short) == value else repr(value)
    if isinstance(value, str):
        is_safe = _SAFE_WITHOUT_QUOTES.fullmatch(value) and read_value(value) == value
        return value if is_safe else repr(value)
    if isinstance(value, Mapping):
        if len(value) > _MOST_ENTRIES_PRINTED:
            return f"<{len(value)} values>"
        return repr({_as_built_in(key): _as_built_in(entry) for key, entry in value.items()})
    if isinstance(value, int | tuple | list):
        return repr(value)
    return f"<{getattr(value, '__name__', type(value).__name__).strip('<>')}>"


def _read_literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        example = "'C:/models', with / in a path" if "\\" in text else "('d1', 'd2')"
        raise ParameterError(
            f"cannot read the value {text:.60}; write it as in Python, such as {example}"
        ) from None


def _as_built_in(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value
