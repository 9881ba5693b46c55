"""Metadata arranged for filters: each distinct (key, value), with the documents that have it.

A facet is a key and a value's spelling, with a joiner between them. A second joiner follows a
value that was given as a number. Bulky values are only summarised, in a third part:

- A long text is its digest, which answers equality. Its value is its year, if it is a date.
- A vector (a long list of numbers, not all integers) is a mark. Its greatest number is an
  ordinary facet besides, since a prior takes that one.

A filter that a summary cannot answer reads the stored documents. Format 1 has no summaries.
"""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import InputError
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.segment.component import Component
from ir_lm.strings import Interner, Lookup, Strings

Number = int | float | Decimal
"""Python compares these with each other exactly."""

EXACT_BELOW = 2**53
"""From here on, one double stands for several integers."""

_LONGEST_TEXT = 256
_LONGEST_NUMBER_LIST = 32
_FACETS_AT_ONCE = 2**15
"""How many facets are Python strings at one time."""

# An entry packs a facet's number above a row, in a signed 64-bit integer.
_ROW_BITS = 32
_ROW_MASK = 2**_ROW_BITS - 1
_MAX_FACETS = 2**31 - 1

_LISTS = (list, tuple)
_NESTED_OR_NULL = frozenset([*_LISTS, type(None)])

_JOINER = "\x1f"
_IS_NUMBER = _JOINER
"""Ends the facet of a value that was given as a number rather than as text."""
_VECTOR_MARK = f"{_JOINER}vector"
_NUMBER = re.compile(r"\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?\s*", re.ASCII)
_DATE = re.compile(r"(\d{4})-\d\d(?:-\d\d(?:[T ].*)?)?", re.ASCII)


def spelling(value: Any) -> str:
    """One text for a value, so that 1999, 1999.0 and the "1999" of a CSV file are equal."""
    if isinstance(value, str):
        if value.isprintable():
            return value
        return value.replace("\x01", "\x011").replace("\0", "\x010").replace(_JOINER, "\x012")
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_number(text: str) -> float:
    """The double nearest to the number that a text spells, or NaN if it spells none."""
    return float(text) if _NUMBER.fullmatch(text) else math.nan


def exact_number(value: Any) -> Number:
    """A number as it is, or the number that a text spells, with no integer rounded; else NaN."""
    if not isinstance(value, str):
        return value  # type: ignore[no-any-return]
    nearest = as_number(value)
    if math.isnan(nearest) or abs(nearest) < EXACT_BELOW:
        return nearest
    # 1e23 is how a double is written, though that double is not quite 10**23.
    if "e" in value.lower() and (math.isinf(nearest) or Decimal(value) == Decimal(repr(nearest))):
        return nearest
    return Decimal(value)


def values_under(key: str, metadata: Mapping[str, Any]) -> list[Any]:
    """Every single value that a filter on the key looks at in one document's metadata."""
    wanted = spelling(key)
    found: list[Any] = []
    for own_key, value in _keyed_values(metadata):
        if own_key == wanted:
            found += value if isinstance(value, list) else [value]
    return found


def _keyed_values(metadata: Mapping[str, Any], parent: str = "") -> Iterator[tuple[str, Any]]:
    """Each single value, or whole vector, with its dotted key."""
    for name, value in metadata.items():
        key = f"{parent}.{spelling(name)}" if parent else spelling(name)
        items = _flattened(value) if isinstance(value, _LISTS) else (value,)
        if len(items) > _LONGEST_NUMBER_LIST and set(map(type, items)) - {int} == {float}:
            yield key, items
            continue
        for item in items:
            if isinstance(item, dict):
                yield from _keyed_values(item, key)
            elif item is not None and not (isinstance(item, float) and not math.isfinite(item)):
                yield key, item


def _flattened(items: Sequence[Any]) -> list[Any]:
    """The items of a list and of the lists in it, without nulls."""
    if _NESTED_OR_NULL.isdisjoint(map(type, items)):
        return list(items)
    flat: list[Any] = []
    for item in items:
        if isinstance(item, _LISTS):
            flat += _flattened(item)
        elif item is not None:
            flat.append(item)
    return flat


def _facets(metadata: Mapping[str, Any]) -> Iterator[str]:
    for key, value in _keyed_values(metadata):
        if isinstance(value, str):
            yield f"{key}{_JOINER}{_listed_text(value)}"
        elif isinstance(value, list):
            yield f"{key}{_JOINER}{_VECTOR_MARK}"
            yield f"{key}{_JOINER}{spelling(max(value))}{_IS_NUMBER}"
        else:
            yield f"{key}{_JOINER}{spelling(value)}{_IS_NUMBER * (type(value) in (int, float))}"


def _listed_text(text: str) -> str:
    """A text's spelling, or its summary if it is long. A number keeps all its digits."""
    if len(text) <= _LONGEST_TEXT or _NUMBER.fullmatch(text):
        return spelling(text)
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
    date = _DATE.fullmatch(text)
    return f"{date[1] if date else ''}{_JOINER}{digest}"


def _spellings(value: Any) -> Iterator[str]:
    """What a wanted value may be stored as: "1.50" is the number 1.5, but not the text "1.5"."""
    text = spelling(value)
    yield from (text, text + _IS_NUMBER)
    if isinstance(value, str):
        yield _listed_text(value)
    number = exact_number(text)
    if math.isfinite(number):
        yield spelling(int(number) if number == int(number) else number) + _IS_NUMBER


def _writer_memory(text_bytes: int, facets: int, entries: int) -> int:
    """About the most that a `FacetWriter` takes, while its table grows or it sorts its entries."""
    return 3 * text_bytes + 120 * facets + 40 * entries


def memory_to_merge(segment: ArrayFile) -> int:
    """About how many bytes it takes to list a segment's metadata again."""
    return _writer_memory(
        segment.size_of("facets_text"),
        facets=segment.size_of("facet_keys") // 4,
        entries=segment.size_of("facet_documents") // 4,
    )


class FacetWriter:
    """Gathers the facets of a new segment's rows."""

    def __init__(self) -> None:
        self._facets = Interner()
        self._entries = bytearray()

    @property
    def nbytes(self) -> int:
        """What it holds, and what it needs to finish."""
        text_bytes = len(self._facets.strings().blob)
        return _writer_memory(text_bytes, len(self._facets), len(self._entries) // 8)

    def add(self, first_row: int, metadata: Sequence[Mapping[str, Any]]) -> None:
        """Take in the metadata of consecutive rows."""
        facets: list[str] = []
        rows: list[int] = []
        for row, values in enumerate(msgspec.to_builtins(metadata), first_row):
            for facet in _facets(values):
                facets.append(facet)
                rows.append(row)
                if len(facets) == _FACETS_AT_ONCE:
                    self._enter(facets, rows)
                    facets.clear()
                    rows.clear()
        if facets:
            self._enter(facets, rows)

    def _enter(self, facets: list[str], rows: list[int]) -> None:
        numbers = self._facets.add(Strings.of(facets)).astype(np.int64)
        if len(self._facets) > _MAX_FACETS or rows[-1] > _ROW_MASK:
            raise InputError("too much metadata for one segment; use a smaller --memory")
        self._entries += (numbers << _ROW_BITS | np.array(rows, np.int64)).data

    def finish(self, document_of_row: Array) -> tuple[dict[str, Array], list[str]]:
        """The arrays and the keys. A row that was dropped has the document -1."""
        entries = np.frombuffer(self._entries, np.int64)
        documents = document_of_row[entries & _ROW_MASK]
        entries = np.sort((entries & ~_ROW_MASK | documents)[documents >= 0])
        lookup = Lookup.of(self._facets.strings())
        count = len(lookup.strings)
        keys: dict[str, int] = {}
        key_numbers = np.empty(count, np.uint32)
        numbers = np.empty(count, np.float64)
        for facet, (key, value, *_) in enumerate(_parts(lookup.strings, np.arange(count))):
            key_numbers[facet] = keys.setdefault(key, len(keys))
            # Beside a number a date counts as its year, so that "published>=2020" works.
            date = _DATE.fullmatch(value)
            numbers[facet] = as_number(date[1] if date else value)
        arrays = {
            **lookup.arrays("facets"),
            "facet_keys": key_numbers,
            "facet_numbers": numbers,
            "facet_document_starts": entries.searchsorted(np.arange(count + 1) << _ROW_BITS),
            "facet_documents": entries.astype(np.uint32),
        }
        return arrays, list(keys)


def _parts(strings: Strings, facets: Array) -> Iterator[list[str]]:
    """The key, the value and any third part of each of these facets."""
    for start in range(0, len(facets), _FACETS_AT_ONCE):
        for facet in strings.take(facets[start : start + _FACETS_AT_ONCE]).tolist():
            yield facet.split(_JOINER)


class FacetReader:
    """Finds facets by their values, and then the documents that have them."""

    def __init__(self, arrays: Mapping[str, Array], keys: Sequence[str]) -> None:
        self._arrays, self._keys = arrays, {key: number for number, key in enumerate(keys)}
        self._lookup = Lookup.stored(arrays, "facets")
        self._vectors: dict[str, Array] = {}

    def equal_to(self, key: str, values: Sequence[Any]) -> Array:
        """The key's facets that equal one of the values."""
        found = self._find(key, [each for value in values for each in _spellings(value)])
        # A number also equals its other spellings, such as "1.50".
        numbers = {value for value in values if type(value) in (int, float)}
        if not numbers:
            return np.unique(found)
        facets, known = self.numbers(key)
        equal = np.isin(known, list(map(float, numbers)))
        rounded = equal & (np.abs(known) >= EXACT_BELOW)
        if rounded.any():
            equal[rounded] = [each in numbers for each in self.exact_numbers(facets[rounded])]
        return np.union1d(found, facets[equal])

    def numbers(self, key: str) -> tuple[Array, Array]:
        """A key's facets and their values as doubles, which are NaN where they are no numbers."""
        facets = self._of_key(key)
        return facets, self._arrays["facet_numbers"][facets]

    def exact_numbers(self, facets: Array) -> list[Number]:
        """The values of facets that are numbers, from their digits."""
        return [exact_number(parts[1]) for parts in _parts(self._lookup.strings, facets)]

    def texts(self, key: str) -> tuple[Array, Array, Array]:
        """A key's facets that are spelt in full, their spellings, and its summarised facets."""
        facets = self._of_key(key)
        is_summary = np.zeros(len(facets), np.bool_)
        spellings = []
        for place, parts in enumerate(_parts(self._lookup.strings, facets)):
            if len(parts) > 2 and parts[2]:
                is_summary[place] = True
            else:
                spellings.append(parts[1])
        return facets[~is_summary], np.array(spellings, np.dtypes.StringDType()), facets[is_summary]

    def vectors(self, key: str) -> Array:
        """The facet that marks the documents with a vector under the key, if there is one."""
        if spelling(key) not in self._keys:
            return np.empty(0, np.int64)
        # Remembered, since every filter asks.
        if key not in self._vectors:
            self._vectors[key] = self._find(key, [_VECTOR_MARK])
        return self._vectors[key]

    def documents(self, facets: Array) -> tuple[Array, Array]:
        """The documents of these facets end to end, and how many each facet has."""
        starts = self._arrays["facet_document_starts"]
        sizes = starts[facets + 1] - starts[facets]
        offsets = np.repeat(starts[facets] - (np.cumsum(sizes) - sizes), sizes)
        return self._arrays["facet_documents"][offsets + np.arange(len(offsets))], sizes

    def _find(self, key: str, spellings: Sequence[str]) -> Array:
        wanted = [f"{spelling(key)}{_JOINER}{each}" for each in spellings]
        found = self._lookup.find(Strings.of(wanted))
        return found[found >= 0]

    def _of_key(self, key: str) -> Array:
        return np.flatnonzero(self._arrays["facet_keys"] == self._keys.get(spelling(key), -1))


METADATA = Component("metadata")
MetadataReader = FacetReader
