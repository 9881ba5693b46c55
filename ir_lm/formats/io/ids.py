"""The ids of documents and queries, which are strings whatever a file or a program gives."""

from numbers import Integral
from typing import Any
from uuid import UUID

from ir_lm.errors import InputError
from ir_lm.messages import shown
from ir_lm.records import Origin

MAX_ID_LENGTH = 4096
"""In characters."""

_EXACT_FLOATS = 2**53
"""From here on, a float may stand for several whole numbers."""


def as_id(value: object, source: str, line: int | None = None) -> str:
    """Turn a string, a whole number or a UUID into an id, and refuse anything else.

    A column of numbers with a gap is one of floats in many programs, so 7.0 is the id `7`.
    """
    if isinstance(value, float) and value.is_integer():
        if abs(value) >= _EXACT_FLOATS:
            problem = f"the id {value!r} has lost its last digits as a float; save ids as text"
            raise InputError.at(source, line, problem)
        value = int(value)
    if value is None:
        raise InputError.at(source, line, "the id is missing")
    if isinstance(value, bool) or not isinstance(value, str | int | Integral | UUID):
        problem = f"an id must be text or a whole number, not {shown(value)}"
        raise InputError.at(source, line, problem)
    identifier = str(value)
    if not identifier:
        raise InputError.at(source, line, "an id is empty")
    if len(identifier) > MAX_ID_LENGTH:
        problem = f"the id {shown(identifier)} is over the limit of {MAX_ID_LENGTH:,} characters"
        raise InputError.at(source, line, problem)
    if "\0" in identifier or has_surrogate(identifier):
        problem = f"the id {shown(identifier)} holds a NUL or a character that is not valid Unicode"
        raise InputError.at(source, line, problem)
    return identifier


def as_ids(values: list[Any], origin: Origin) -> list[str]:
    """Do as `as_id` does for a whole column, and look at single values only if one is unusual."""
    try:
        joined = "".join(values)  # The quickest way to learn that all are strings.
    except TypeError:
        if set(map(type, values)) <= {int, str}:
            return as_ids(list(map(str, values)), origin)
    else:
        are_short = max(map(len, values), default=0) <= MAX_ID_LENGTH
        if all(values) and are_short and "\0" not in joined and not has_surrogate(joined):
            return values
    return [as_id(value, origin.describe(row)) for row, value in enumerate(values)]


def has_surrogate(text: str) -> bool:
    """Whether a text holds half of a character, which UTF-8 cannot store."""
    if text.isascii():
        return False
    try:
        text.encode()  # Several times quicker than a search.
    except UnicodeEncodeError:
        return True
    return False
