"""Finding facets by their values, and then the documents that have them.

If documents 0 and 2 have the year 1999, and document 1 has the town Hull:

    facets_*                ["year|1999|", "town|Hull"]     strings, with a hash table
    facet_keys              [0, 1]                          among the keys ["year", "town"]
    facet_numbers           [1999.0, NaN]
    facet_document_starts   [0, 2, 3]
    facet_documents         [0, 2, 1]
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import BoolArray, Float64Array, Int64Array, UInt32Array, stretches
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.segment.component import Checks, ComponentReader, all_below
from ir_lm.storage.segment.metadata.facets import FACETS_AT_ONCE, VECTOR_MARK, stored_forms
from ir_lm.storage.segment.metadata.readings import Dates, Readings, read_dates, read_numbers
from ir_lm.storage.segment.metadata.values import JOINER, folded, spelling
from ir_lm.strings import Lookup, Strings
from ir_lm.strings.lookup import ABSENT
from ir_lm.strings.packed import unpack

TextArray = NDArray[np.str_]
"""Texts, which NumPy compares all at once."""

KeyNumbers = tuple[int, ...]

_UINT32_BYTES = 4


class FacetTexts(NamedTuple):
    """A key's facets, for comparing as texts."""

    facets: Int64Array
    """Those that are spelt in full."""
    texts: TextArray
    summaries: Int64Array


def memory_to_list(text_bytes: int, facets: int, entries: int) -> int:
    """About the most memory that writing facets takes, as their table grows or they are sorted.

    An entry is one facet of one document.
    """
    return 3 * text_bytes + 120 * facets + 40 * entries


class MetadataReader(ComponentReader):
    """Reads a segment's facets, which its methods give and take as arrays of their numbers.

    A key stands for all those that differ from it only in case.
    """

    def __init__(self, file: ArrayFile) -> None:
        super().__init__(file)
        self.keys: list[str] = file.settings["metadata_keys"]
        """The keys that the segment's rows have, live or dead."""
        # What filters have asked about a key is remembered, under the numbers of its spellings.
        self._vector_marks: dict[KeyNumbers, Int64Array] = {}
        self._numbers: dict[tuple[KeyNumbers, bool], Readings[np.float64]] = {}
        self._dates: dict[KeyNumbers, Dates] = {}
        self._texts: dict[KeyNumbers, FacetTexts] = {}
        self._witnesses: Int64Array | None = None
        """For each key, a document that has it and was live when last seen."""

    @property
    def facets(self) -> Strings:
        """Every facet, by its number."""
        return self._lookup.strings

    def facets_of(self, key: str) -> Int64Array:
        """All the facets of a key."""
        found = [np.flatnonzero(self._facet_keys == number) for number in self._numbers_of(key)]
        return np.concatenate([np.empty(0, np.int64), *found])

    def find(self, key: str, forms: Sequence[str]) -> Int64Array:
        """The key's facets in which one of these forms follows it."""
        keys = [self.keys[number] for number in self._numbers_of(key)]
        wanted = [f"{name}{JOINER}{form}" for name in keys for form in forms]
        found = self._lookup.find(Strings.of(wanted))
        return found[found > ABSENT]

    def equal_to(self, key: str, values: Sequence[Any]) -> Int64Array:
        """The key's facets that are spelt as one of the values is."""
        return np.unique(self.find(key, [form for value in values for form in stored_forms(value)]))

    def spellings(self, facets: Int64Array) -> Iterator[str]:
        """What follows the key in each of these facets."""
        starts = range(0, len(facets), FACETS_AT_ONCE)
        batches = (facets[start : start + FACETS_AT_ONCE] for start in starts)
        return chain.from_iterable(map(self._without_keys, batches))

    def numbers(self, key: str) -> tuple[Int64Array, Float64Array]:
        """A key's facets and their values as doubles, which are NaN but for plain numbers."""
        facets = self.facets_of(key)
        return facets, self._file.read("facet_numbers", np.float64)[facets]

    def as_numbers(self, key: str, *, with_commas: bool = False) -> Readings[np.float64]:
        """A key's values read as numbers, however they are written."""
        asked = (self._numbers_of(key), with_commas)
        if asked not in self._numbers:
            facets, doubles = self.numbers(key)
            readings = read_numbers(facets, doubles, self.spellings, with_commas=with_commas)
            self._numbers[asked] = readings
        return self._numbers[asked]

    def as_dates(self, key: str) -> Dates:
        """A key's values read as dates."""
        asked = self._numbers_of(key)
        if asked not in self._dates:
            facets = self.facets_of(key)
            self._dates[asked] = read_dates(facets, list(self.spellings(facets)))
        return self._dates[asked]

    def as_texts(self, key: str) -> FacetTexts:
        """A key's values read as texts."""
        asked = self._numbers_of(key)
        if asked not in self._texts:
            self._texts[asked] = self._read_texts(self.facets_of(key))
        return self._texts[asked]

    def vectors(self, key: str) -> Int64Array:
        """The facet that marks the documents with a vector under the key, if there is one."""
        asked = self._numbers_of(key)
        if asked not in self._vector_marks:
            self._vector_marks[asked] = self.find(key, [VECTOR_MARK])
        return self._vector_marks[asked]

    def documents(self, facets: Int64Array) -> tuple[UInt32Array, Int64Array]:
        """The documents of these facets end to end, and how many each facet has."""
        starts = self._document_starts[facets]
        sizes = self._document_starts[facets + 1] - starts
        return self._documents[stretches(starts, sizes)], sizes

    def facets_used_by(self, chosen: BoolArray) -> Int64Array:
        """The facets that one of the chosen documents has."""
        # `reduceat` cannot take empty stretches, which the facets of dropped rows have.
        filled = np.flatnonzero(np.diff(self._document_starts))
        is_used = np.logical_or.reduceat(chosen[self._documents], self._document_starts[filled])
        return filled[is_used]

    def keys_used_without(self, dead: BoolArray) -> list[str]:
        """The keys under which a document that is not dead has a value."""
        # While the same documents bear witness to every key, no others need be looked at.
        if self._witnesses is not None and not dead[self._witnesses].any():
            return self.keys
        live_entries = np.flatnonzero(~dead[self._documents])
        entry_keys = self._facet_keys.repeat(np.diff(self._document_starts))
        witnesses = np.full(len(self.keys), ABSENT)
        witnesses[entry_keys[live_entries]] = self._documents[live_entries]
        if ABSENT not in witnesses:
            self._witnesses = witnesses
        return [self.keys[number] for number in np.flatnonzero(witnesses != ABSENT).tolist()]

    @property
    def size(self) -> int:
        """How many documents the segment has, with or without metadata."""
        return int(self._file.settings["documents"])

    def checks(self, documents: int, terms: int) -> Checks:
        """Check that the facets refer to documents and keys that exist."""
        yield "metadata", all_below(self._documents, documents)
        yield "metadata", all_below(self._facet_keys, len(self.keys))

    def merge_memory(self) -> int:
        """About how many bytes it takes to list the facets again."""
        return memory_to_list(
            self._file.size_of("facets_text"),
            facets=self._file.size_of("facet_keys") // _UINT32_BYTES,
            entries=self._file.size_of("facet_documents") // _UINT32_BYTES,
        )

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup.stored(self._file, "facets")

    @cached_property
    def _key_numbers(self) -> dict[str, KeyNumbers]:
        numbers: dict[str, KeyNumbers] = {}
        for number, key in enumerate(map(folded, self.keys)):
            numbers[key] = (*numbers.get(key, ()), number)
        return numbers

    @cached_property
    def _facet_keys(self) -> UInt32Array:
        return self._file.read("facet_keys", np.uint32)

    @cached_property
    def _document_starts(self) -> Int64Array:
        return self._file.read("facet_document_starts", np.int64)

    @cached_property
    def _documents(self) -> UInt32Array:
        return self._file.read("facet_documents", np.uint32)

    def _read_texts(self, facets: Int64Array) -> FacetTexts:
        values = list(self.spellings(facets))
        is_summary = np.zeros(len(facets), np.bool_)
        for place in [place for place, text in enumerate(values) if JOINER in text]:
            values[place], _, summary = values[place].partition(JOINER)
            is_summary[place] = bool(summary)
        texts: TextArray = np.array(values, np.dtypes.StringDType())
        if is_summary.any():
            texts = texts[~is_summary]
        return FacetTexts(facets[~is_summary], texts, facets[is_summary])

    def _without_keys(self, facets: Int64Array) -> list[str]:
        # The keys are cut from the packed text, which is much faster than from each string.
        packed = b"\0" + self.facets.take(facets).to_bytes()
        for number in np.flatnonzero(np.bincount(self._facet_keys[facets])).tolist():
            packed = packed.replace(f"\0{self.keys[number]}{JOINER}".encode(), b"\0")
        return unpack(packed[1:])

    def _numbers_of(self, key: str) -> KeyNumbers:
        return self._key_numbers.get(folded(spelling(key)), ())
