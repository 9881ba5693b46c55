"""Metadata arranged for filters: each distinct (key, value), with the documents that have it."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from ir_lm.jit import Array
from ir_lm.strings import Interner, Lookup, Strings

_JOINER = "\x1f"
_IS_NUMBER = _JOINER
"""Ends the facet of a value that was given as a number rather than as text."""
_EXACT_BELOW = 2**53
_NUMBER = re.compile(r"\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?\s*", re.ASCII)
_DATE = re.compile(r"(\d{4})-\d\d(?:-\d\d(?:[T ].*)?)?", re.ASCII)
_ESCAPES = str.maketrans({"\0": "\x010", "\x01": "\x011", _JOINER: "\x012"})


def spelling(value: Any) -> str:
    """One text for a value, so that 1999, 1999.0 and the "1999" of a CSV file are equal."""
    if isinstance(value, str):
        return value if value.isprintable() else value.translate(_ESCAPES)
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_number(text: str) -> float:
    return float(text) if _NUMBER.fullmatch(text) else math.nan


def _facets(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _facets(f"{key}.{spelling(name)}" if key else spelling(name), inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _facets(key, inner)
    elif value is not None and not (isinstance(value, float) and not math.isfinite(value)):
        yield f"{key}{_JOINER}{spelling(value)}{_IS_NUMBER * (type(value) in (int, float))}"


def _spellings(value: Any) -> Iterator[str]:
    """What a wanted value may be stored as: "1.50" is the number 1.5, but not the text "1.5"."""
    text = spelling(value)
    yield from (text, text + _IS_NUMBER)
    if abs(number := as_number(text)) < _EXACT_BELOW:
        yield spelling(number) + _IS_NUMBER


class FacetWriter:
    def __init__(self) -> None:
        self._facets = Interner()
        self._entries = bytearray()

    @property
    def nbytes(self) -> int:
        return self._facets.nbytes + 3 * len(self._entries)

    def add(self, first_row: int, metadata: Sequence[Mapping[str, Any]]) -> None:
        facets: list[str] = []
        ends = []
        for values in msgspec.to_builtins(metadata):
            facets += _facets("", values)
            ends.append(len(facets))
        rows = np.repeat(np.arange(len(ends)) + first_row, np.diff(ends, prepend=0))
        numbers = self._facets.add(Strings.of(facets)).astype(np.int64)
        self._entries += (numbers << 32 | rows).data

    def finish(self, document_of_row: Array) -> tuple[dict[str, Array], list[str]]:
        """The arrays and the keys. A row that was dropped has the document -1."""
        entries = np.frombuffer(self._entries, np.int64)
        documents = document_of_row[entries & 0xFFFFFFFF]
        entries = np.sort((entries & ~0xFFFFFFFF | documents)[documents >= 0])
        lookup = Lookup.of(self._facets.strings())
        keys: dict[str, int] = {}
        key_numbers, numbers = [], []
        for key, value, *_ in (facet.split(_JOINER) for facet in lookup.strings.tolist()):
            key_numbers.append(keys.setdefault(key, len(keys)))
            # Beside a number a date counts as its year, so that "published>=2020" works.
            numbers.append(as_number(date[1] if (date := _DATE.fullmatch(value)) else value))
        arrays = {
            **lookup.arrays("facets"),
            "facet_keys": np.array(key_numbers, np.uint32),
            "facet_numbers": np.array(numbers, np.float64),
            "facet_document_starts": entries.searchsorted(np.arange(len(numbers) + 1) << 32),
            "facet_documents": entries.astype(np.uint32),
        }
        return arrays, list(keys)


class FacetReader:
    """Finds facets by their values, and then the documents that have them."""

    def __init__(self, arrays: Mapping[str, Array], keys: Sequence[str]) -> None:
        self._arrays, self._keys = arrays, {key: number for number, key in enumerate(keys)}
        self._lookup = Lookup.stored(arrays, "facets")

    def equal_to(self, key: str, values: Sequence[Any]) -> Array:
        wanted = [f"{spelling(key)}{_JOINER}{it}" for value in values for it in _spellings(value)]
        found = self._lookup.find(Strings.of(wanted))
        # A number also equals its other spellings, such as "1.50", if a double holds it exactly.
        numbers = [it for it in values if type(it) in (int, float) and abs(it) < _EXACT_BELOW]
        facets, known = self.numbers(key) if numbers else (found[:0], found[:0])
        return np.union1d(found[found >= 0], facets[np.isin(known, numbers)])

    def numbers(self, key: str) -> tuple[Array, Array]:
        """A key's facets and their values, which are NaN where they are no numbers."""
        facets = self._of_key(key)
        return facets, self._arrays["facet_numbers"][facets]

    def texts(self, key: str) -> tuple[Array, Array]:
        facets = self._of_key(key)
        values = [each.split(_JOINER)[1] for each in self._lookup.strings.take(facets).tolist()]
        return facets, np.array(values, np.dtypes.StringDType())

    def documents(self, facets: Array) -> tuple[Array, Array]:
        """The documents of these facets end to end, and how many each facet has."""
        starts = self._arrays["facet_document_starts"]
        sizes = starts[facets + 1] - starts[facets]
        offsets = np.repeat(starts[facets] - (np.cumsum(sizes) - sizes), sizes)
        return self._arrays["facet_documents"][offsets + np.arange(len(offsets))], sizes

    def _of_key(self, key: str) -> Array:
        return np.flatnonzero(self._arrays["facet_keys"] == self._keys.get(spelling(key), -1))
