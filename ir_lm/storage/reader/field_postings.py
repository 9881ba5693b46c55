"""The documents that have a term in one field. The index does not store them."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.analysis.tokens import term_of
from ir_lm.arrays import Int64Array, UInt32Array
from ir_lm.jit import Bundle, kernel
from ir_lm.storage.addresses import address_of, document_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import ForwardIndex, borrow_document, prefetch_documents
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.token_codes import token_at
from ir_lm.strings.lookup import ABSENT


class _FieldPostings(NamedTuple):
    """The live documents of term t are `documents[starts[t] : starts[t + 1]]`, in order."""

    starts: UInt32Array
    documents: UInt32Array


_postings_by_segment: WeakKeyDictionary[Segment, dict[str, _FieldPostings]] = WeakKeyDictionary()


def holders_in_field(
    snapshot: Snapshot, number: int, field: str, terms: Int64Array
) -> list[Int64Array]:
    """For some of one segment's terms, the live addresses that have each in the field, in order.

    The first call inverts the field, and what it makes lasts as long as the segment does.
    """
    segment = snapshot.segments[number]
    if field not in segment.fields:
        return []
    by_field = _postings_by_segment.setdefault(segment, {})
    if field not in by_field:
        by_field[field] = _inverted(snapshot, number, segment.fields.index(field))
    starts, documents = by_field[field]
    return [
        address_of(number, documents[starts[term] : starts[term + 1]].astype(np.int64))
        for term in terms.tolist()
        if term != ABSENT
    ]


def _inverted(snapshot: Snapshot, number: int, column: int) -> _FieldPostings:
    segment = snapshot.segments[number]
    live = np.flatnonzero(~segment.dead)
    bounds = segment.forward_index.bounds_by_document()
    sizes = bounds[live, column + 1] - bounds[live, column]
    keys = np.empty(sizes.sum(dtype=np.int64), np.int64)
    _list_tokens(snapshot.forward_index, address_of(number, live), column, keys)
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) > 0]
    terms = np.arange(len(segment.frequencies) + 1)
    starts = keys.searchsorted(address_of(terms, np.zeros_like(terms)))
    return _FieldPostings(starts.astype(np.uint32), document_of(keys).astype(np.uint32))


@kernel
def _list_tokens(
    forward: Bundle[ForwardIndex], addresses: Int64Array, column: int, keys: Int64Array
) -> None:
    """Write a key for each token of a column: an address with the term in place of the segment."""
    written = 0
    for row in range(len(addresses)):
        prefetch_documents(forward, addresses, row)
        tokens, bounds = borrow_document(forward, addresses[row])
        for index in range(bounds[column], bounds[column + 1]):
            keys[written] = address_of(
                term_of(token_at(tokens, index)), document_of(addresses[row])
            )
            written += 1
