"""The values in a document's metadata, as filters see them.

Nested keys are joined by dots, and each item of a list is a value of its own. So the metadata
`{"tags": ["a", "b"], "place": {"town": "Hull"}}` has three values: "a" and "b" under `tags`, and
"Hull" under `place.town`. Only a *vector*, a long list of numbers that are not all integers, stays
whole.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

Scalar = str | int | float

Number = int | float | Decimal
"""Python compares these with each other exactly."""

EXACT_BELOW = 2**53
"""From here on, one double stands for several integers."""

JOINER = "\x1f"
"""A character that is in no value's spelling, and so can stand between two."""

NUMBER = re.compile(r"\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?\s*", re.ASCII)
"""A text that spells a number."""

_SIGNS = r"\s*(?P<sign>[-+−]?)(?:[$€£¥₹]\s?)?(?P<later_sign>[-−]?)"
_UNIT = r"\s?[$€£¥₹%]?\s*"
_WHOLE = r"(?P<whole>\d+|[1-9]\d{0,2}(?:(?:[GROUPING\s'’]\d{3})+|(?:,\d\d)+,\d{3}))"

# Numbers as spreadsheets show them, with a decimal point and with a decimal comma. The digits may
# be grouped in threes by the other mark, by spaces or by apostrophes, or in twos as in India.
_WRITTEN_NUMBERS = [
    re.compile(rf"{_SIGNS}{_WHOLE.replace('GROUPING', grouping)}(?:[{mark}](?P<part>\d+))?{_UNIT}")
    for mark, grouping in (".,", ",.")
]
BEGINNING_OF_NUMBER = re.compile(rf"{_SIGNS}[0-9]")

_BLANKS = frozenset(["", "-", "--", "?", "n/a", "#n/a", "na", "nan", "nat", "none", "null"])
"""What tables have in a cell that was left empty."""

_LONGEST_NUMBER_LIST = 32
"""A longer list of floats is most likely an embedding, whose numbers nobody filters by."""

_LISTS = (list, tuple)
_NESTED_OR_NULL = frozenset([*_LISTS, type(None)])


def spelling(value: object) -> str:
    """One text for a value, so that 1999, 1999.0 and the "1999" of a CSV file are equal."""
    if isinstance(value, str):
        if value.isprintable():
            return value
        # NUL ends a stored string. It and the joiner are escaped, and so is the escape itself.
        return value.replace("\x01", "\x011").replace("\0", "\x010").replace(JOINER, "\x012")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def from_spelling(text: str) -> str:
    """The text that has this spelling."""
    if "\x01" not in text:
        return text
    return text.replace("\x010", "\0").replace("\x012", JOINER).replace("\x011", "\x01")


def as_number(text: str) -> float:
    """The double nearest to the number that a text spells, or NaN if it spells none."""
    return float(text) if NUMBER.fullmatch(text) else math.nan


def plain_numerals(text: str) -> tuple[str, str]:
    """A number without its grouping and unit, read with a decimal point and with a decimal comma.

    A reading that is impossible is empty.

    >>> plain_numerals("$1,250"), plain_numerals("-12,50")
    (('1250.0', '1.250'), ('', '-12.50'))
    """
    with_point, with_comma = (pattern.fullmatch(text) for pattern in _WRITTEN_NUMBERS)
    return _numeral(with_point), _numeral(with_comma)


def _numeral(match: re.Match[str] | None) -> str:
    if match is None:
        return ""
    is_negative = match["later_sign"] or match["sign"] not in "+"
    whole = "".join(filter(str.isdigit, match["whole"]))
    return f"{'-' if is_negative else ''}{whole}.{match['part'] or 0}"


def is_blank(text: str) -> bool:
    """Whether a text only says that there is no value."""
    return text.strip().lower() in _BLANKS


def folded(key: str) -> str:
    """One form for the keys that differ only in case or in the spaces round them."""
    return key.strip().casefold()


def exact_number(value: str | Number) -> Number:
    """A number as it is, or the number that a text spells, with no integer rounded; else NaN."""
    if not isinstance(value, str):
        return value
    nearest = as_number(value)
    if math.isnan(nearest) or abs(nearest) < EXACT_BELOW:
        return nearest
    # 1e23 is how a double is written, though that double is not quite 10**23.
    if "e" in value.lower() and (math.isinf(nearest) or Decimal(value) == Decimal(repr(nearest))):
        return nearest
    return Decimal(value)


def values_under(key: str, metadata: Mapping[str, Any]) -> list[Any]:
    """Every single value that a filter on the key looks at in one document's metadata."""
    wanted = folded(spelling(key))
    found: list[Any] = []
    for dotted_key, value in keyed_values(metadata):
        if folded(dotted_key) == wanted:
            found += value if isinstance(value, list) else [value]
    return found


def keyed_values(metadata: Mapping[str, Any], parent: str = "") -> Iterator[tuple[str, Any]]:
    """Each single value, or whole vector, with its dotted key. Nulls and NaNs are no values."""
    for name, value in metadata.items():
        key = f"{parent}.{spelling(name)}" if parent else spelling(name)
        items = _flattened(value) if isinstance(value, _LISTS) else (value,)
        is_vector = len(items) > _LONGEST_NUMBER_LIST and set(map(type, items)) - {int} == {float}
        if is_vector:
            yield key, items
            continue
        for item in items:
            if isinstance(item, dict):
                yield from keyed_values(item, key)
            elif item is not None and (not isinstance(item, float) or math.isfinite(item)):
                yield key, item


def _flattened(items: Sequence[object]) -> list[object]:
    """The items of a list and of the lists in it, without nulls."""
    if _NESTED_OR_NULL.isdisjoint(map(type, items)):
        return list(items)
    flat: list[object] = []
    for item in items:
        if isinstance(item, _LISTS):
            flat += _flattened(item)
        elif item is not None:
            flat.append(item)
    return flat
