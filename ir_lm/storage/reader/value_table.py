"""One key's values by document, where facets list the documents by value.

If document 0 has the tags "sea" and "moon", document 1 has none, and document 2 has "sea":

    texts    ["sea", "moon"]      a value's *code* is its place here
    starts   [0, 2, 2, 3]         document d's codes are codes[starts[d]:starts[d + 1]]
    codes    [0, 1, 0]
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import BoolArray, Int64Array, UInt32Array
from ir_lm.errors import ParameterError
from ir_lm.storage.reader.keys import KeyedSegment
from ir_lm.storage.segment.metadata.facets import VECTOR_MARK, summary_of
from ir_lm.storage.segment.metadata.values import JOINER, Scalar, from_spelling

_CODE_BITS = 32
_BOOLEANS = {"true": True, "false": False}


class ValueTable(NamedTuple):
    """The values of a key in one segment, and those of each document, live or dead."""

    texts: list[str]
    """Each value as text, in which the number 7 and the text "7" are one, as in a filter."""
    values: list[Scalar]
    """Each as it was given: a text, a number or a boolean."""
    places: Int64Array
    """For each, its place among the key's facets, and so among their readings."""
    starts: UInt32Array
    codes: UInt32Array


def value_table(keyed: KeyedSegment) -> ValueTable:
    """The key's table, which is made once for a segment."""
    if len(keyed.live(keyed.metadata.vectors(keyed.key))):
        raise ParameterError(f"{keyed.key!r} holds vectors, which cannot be counted or sorted")
    return keyed.remembered(_make_table)


def live_codes(keyed: KeyedSegment, table: ValueTable) -> BoolArray:
    """For each of a table's values, whether a live document has it."""
    is_live = np.zeros(len(table.texts), np.bool_)
    is_live[table.codes[~keyed.segment.dead.repeat(np.diff(table.starts))]] = True
    return is_live


def _make_table(keyed: KeyedSegment) -> ValueTable:
    facets = keyed.metadata.facets_of(keyed.key)
    documents, sizes = keyed.metadata.documents(facets)
    # A facet may be left from a row that was replaced, and have no document.
    used = np.flatnonzero(sizes)
    holders = documents[(sizes.cumsum() - sizes)[used]].astype(np.int64)
    texts, values = _read_values(keyed, list(keyed.metadata.spellings(facets[used])), holders)

    # A document has a value once, though it be listed twice, or as both 7 and "7".
    numbers: dict[str, int] = {}
    text_numbers = np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int64)
    codes = np.arange(len(used)).repeat(sizes[used])
    pairs = (documents.astype(np.int64) << _CODE_BITS) | text_numbers[codes]
    pairs, kept = np.unique(pairs, return_index=True)
    starts = pairs.searchsorted(np.arange(keyed.segment.size + 1) << _CODE_BITS)
    return ValueTable(texts, values, used, starts.astype(np.uint32), codes[kept].astype(np.uint32))


def _read_values(
    keyed: KeyedSegment, spellings: list[str], holders: Int64Array
) -> tuple[list[str], list[Scalar]]:
    """The text and the value of each facet, given a document that has each."""
    texts = []
    values: list[Scalar] = []
    in_doubt = []
    for place, spelt in enumerate(spellings):
        text, joiner, summary = spelt.partition(JOINER)
        text = from_spelling(text)
        texts.append(text)
        is_number = joiner and not summary
        values.append(_number(text) if is_number else text)
        if text in _BOOLEANS or (summary and spelt != VECTOR_MARK):
            in_doubt.append(place)

    # Only the stored document has a long text in full, or tells true from "true".
    stored = dict(keyed.stored_values(np.unique(holders[in_doubt]))) if in_doubt else {}
    for place in in_doubt:
        for value in stored[int(holders[place])]:
            if isinstance(value, bool) and value is _BOOLEANS.get(spellings[place]):
                values[place] = value
            elif isinstance(value, str) and summary_of(value) == spellings[place]:
                texts[place] = value
                values[place] = value
    return texts, values


def _number(numeral: str) -> int | float:
    return int(numeral) if numeral.lstrip("-").isdigit() else float(numeral)
