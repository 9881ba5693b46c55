"""A *facet* is a key and one of its values, written as one string so that it can be looked up.

With | for the joiner:

    "town": "Hull"              town|Hull
    "year": 1999                year|1999|              a last joiner marks a number
    "notes": a long text        notes||9f86d0...        a summary: the text's SHA-256 digest
    "v": a vector               v||vector               a summary: only a mark
                                v|0.93|                 and its greatest number, which a prior takes

Bulky values are summarised, in a third part, so that the facets do not hold a second copy of them.
A digest answers equality, and a long text that is a date keeps its year as its value. A filter that
a summary cannot answer reads the stored documents. A reader also takes bulky values in full.
"""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ir_lm.arrays import Int64Array
from ir_lm.storage.segment.metadata.values import (
    JOINER,
    NUMBER,
    as_number,
    exact_number,
    keyed_values,
    spelling,
)
from ir_lm.strings import Strings

VECTOR_MARK = f"{JOINER}vector"
"""Follows a key in place of a value, for the documents that have a vector under it."""

FACETS_AT_ONCE = 2**15
"""How many facets are Python strings at one time. More take fewer calls, and more memory."""

_LONGEST_TEXT = 256
"""A longer text is summarised, which saves room but makes a range of texts slow to filter by."""

_NUMBER_MARK = JOINER
_DATE = re.compile(r"(?P<year>\d{4})-\d\d(?:-\d\d(?:[T ].*)?)?", re.ASCII)


def facets_of(metadata: Mapping[str, Any]) -> Iterator[str]:
    """The facets of one document's metadata."""
    for key, value in keyed_values(metadata):
        if isinstance(value, str):
            yield f"{key}{JOINER}{summary_of(value)}"
        elif isinstance(value, list):
            yield f"{key}{JOINER}{VECTOR_MARK}"
            yield f"{key}{JOINER}{spelling(max(value))}{_NUMBER_MARK}"
        elif type(value) in (int, float):
            yield f"{key}{JOINER}{spelling(value)}{_NUMBER_MARK}"
        else:
            yield f"{key}{JOINER}{spelling(value)}"


def stored_forms(value: object) -> Iterator[str]:
    """What may follow the key in a facet that equals a wanted value.

    The wanted value "1.50" equals the number 1.5, but not the text "1.5".
    """
    text = spelling(value)
    yield text
    yield text + _NUMBER_MARK
    if isinstance(value, str):
        yield summary_of(value)
    number = exact_number(text)
    if math.isfinite(number):
        is_whole = number == int(number)
        yield spelling(int(number) if is_whole else number) + _NUMBER_MARK


def split_facets(strings: Strings, facets: Int64Array) -> Iterator[list[str]]:
    """The key, the value and any third part of each of these facets."""
    for start in range(0, len(facets), FACETS_AT_ONCE):
        for facet in strings.take(facets[start : start + FACETS_AT_ONCE]).tolist():
            yield facet.split(JOINER)


def number_in(value: str) -> float:
    """A facet's value as a double, or NaN. A date counts as its year, for "published>=2020"."""
    date = _DATE.fullmatch(value)
    return as_number(date["year"] if date else value)


def summary_of(text: str) -> str:
    """A text's summary if it is long, and else its spelling. A number keeps all its digits."""
    if len(text) <= _LONGEST_TEXT or NUMBER.fullmatch(text):
        return spelling(text)
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
    date = _DATE.fullmatch(text)
    year = date["year"] if date else ""
    return f"{year}{JOINER}{digest}"
