"""Finding facets by their values, and then the documents that have them.

If documents 0 and 2 have the year 1999, and document 1 has the town Hull:

    facets_*                ["year|1999|", "town|Hull"]     strings, with a hash table
    facet_keys              [0, 1]                          among the keys ["year", "town"]
    facet_numbers           [1999.0, NaN]
    facet_document_starts   [0, 2, 3]
    facet_documents         [0, 2, 1]
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import BoolArray, Float64Array, Int64Array, UInt32Array
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.segment.component import Checks, ComponentReader, all_below
from ir_lm.storage.segment.metadata.facets import VECTOR_MARK, split_facets, stored_forms
from ir_lm.storage.segment.metadata.values import (
    EXACT_BELOW,
    JOINER,
    Number,
    exact_number,
    spelling,
)
from ir_lm.strings import Lookup, Strings
from ir_lm.strings.lookup import ABSENT

TextArray = NDArray[np.str_]
"""Texts, which NumPy compares all at once."""

_UINT32_BYTES = 4


def memory_to_list(text_bytes: int, facets: int, entries: int) -> int:
    """About the most memory that writing facets takes, as their table grows or they are sorted.

    An entry is one facet of one document.
    """
    return 3 * text_bytes + 120 * facets + 40 * entries


class MetadataReader(ComponentReader):
    """Reads a segment's facets, which its methods give and take as arrays of their numbers."""

    def __init__(self, file: ArrayFile) -> None:
        super().__init__(file)
        self.keys: list[str] = file.settings["metadata_keys"]
        """The keys that the segment's rows have, live or dead."""
        self._vector_marks: dict[str, Int64Array] = {}

    @property
    def facets(self) -> Strings:
        """Every facet, by its number."""
        return self._lookup.strings

    def equal_to(self, key: str, values: Sequence[Any]) -> Int64Array:
        """The key's facets that equal one of the values."""
        found = self._find(key, [form for value in values for form in stored_forms(value)])
        # A number also equals its other spellings, such as "1.50".
        numbers = {value for value in values if type(value) in (int, float)}
        if not numbers:
            return np.unique(found)
        facets, doubles = self.numbers(key)
        is_equal = np.isin(doubles, list(map(float, numbers)))
        in_doubt = is_equal & (np.abs(doubles) >= EXACT_BELOW)
        if in_doubt.any():
            exact = self.exact_numbers(facets[in_doubt])
            is_equal[in_doubt] = [number in numbers for number in exact]
        return np.union1d(found, facets[is_equal])

    def numbers(self, key: str) -> tuple[Int64Array, Float64Array]:
        """A key's facets and their values as doubles, which are NaN where they are no numbers."""
        facets = self._of_key(key)
        return facets, self._file.read("facet_numbers", np.float64)[facets]

    def exact_numbers(self, facets: Int64Array) -> list[Number]:
        """The values of facets that are numbers, from their digits."""
        return [exact_number(parts[1]) for parts in split_facets(self.facets, facets)]

    def texts(self, key: str) -> tuple[Int64Array, TextArray, Int64Array]:
        """A key's facets that are spelt in full, their spellings, and its summarised facets."""
        facets = self._of_key(key)
        is_summary = np.zeros(len(facets), np.bool_)
        spellings = []
        for number, parts in enumerate(split_facets(self.facets, facets)):
            if len(parts) > 2 and parts[2]:
                is_summary[number] = True
            else:
                spellings.append(parts[1])
        texts: TextArray = np.array(spellings, np.dtypes.StringDType())
        return facets[~is_summary], texts, facets[is_summary]

    def vectors(self, key: str) -> Int64Array:
        """The facet that marks the documents with a vector under the key, if there is one."""
        if spelling(key) not in self._key_numbers:
            return np.empty(0, np.int64)
        # It is remembered, since every filter asks.
        if key not in self._vector_marks:
            self._vector_marks[key] = self._find(key, [VECTOR_MARK])
        return self._vector_marks[key]

    def documents(self, facets: Int64Array) -> tuple[UInt32Array, Int64Array]:
        """The documents of these facets end to end, and how many each facet has."""
        starts = self._document_starts[facets]
        sizes = self._document_starts[facets + 1] - starts
        starts_in_result = np.cumsum(sizes) - sizes
        shifts = np.repeat(starts - starts_in_result, sizes)
        return self._documents[shifts + np.arange(len(shifts))], sizes

    def facets_used_by(self, chosen: BoolArray) -> Int64Array:
        """The facets that one of the chosen documents has."""
        # `reduceat` cannot take empty stretches, which the facets of dropped rows have.
        filled = np.flatnonzero(np.diff(self._document_starts))
        is_used = np.logical_or.reduceat(chosen[self._documents], self._document_starts[filled])
        return filled[is_used]

    def keys_used_by(self, chosen: BoolArray) -> list[str]:
        """The keys under which one of the chosen documents has a value."""
        numbers = np.unique(self._facet_keys[self.facets_used_by(chosen)])
        return [self.keys[number] for number in numbers.tolist()]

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
    def _key_numbers(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.keys)}

    @cached_property
    def _facet_keys(self) -> UInt32Array:
        return self._file.read("facet_keys", np.uint32)

    @cached_property
    def _document_starts(self) -> Int64Array:
        return self._file.read("facet_document_starts", np.int64)

    @cached_property
    def _documents(self) -> UInt32Array:
        return self._file.read("facet_documents", np.uint32)

    def _find(self, key: str, forms: Sequence[str]) -> Int64Array:
        wanted = [f"{spelling(key)}{JOINER}{form}" for form in forms]
        found = self._lookup.find(Strings.of(wanted))
        return found[found > ABSENT]

    def _of_key(self, key: str) -> Int64Array:
        return np.flatnonzero(self._facet_keys == self._key_numbers.get(spelling(key), ABSENT))
