"""The documents that have a term in one field. The index does not store them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ir_lm.analysis.tokens import term_of
from ir_lm.arrays import Int64Array, UInt32Array
from ir_lm.jit import Bundle, kernel
from ir_lm.storage.addresses import address_of, document_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import ForwardIndex, borrow_document, prefetch_documents
from ir_lm.storage.segment.token_codes import token_at
from ir_lm.strings.lookup import ABSENT


class _FieldPostings(NamedTuple):
    """The documents of term t are `documents[starts[t] : starts[t + 1]]`, in order."""

    starts: UInt32Array
    documents: UInt32Array


def holders_in_field(
    snapshot: Snapshot, number: int, field: str, terms: Int64Array
) -> list[Int64Array]:
    """For some of one segment's terms, the live addresses that have each in the field, in order.

    The first call inverts the field, and what it makes lasts as long as the segment's file.
    """
    segment = snapshot.segments[number]
    if field not in segment.fields:
        return []
    invert = partial(_inverted, snapshot, number, segment.fields.index(field))
    starts, documents = segment.file_memo.recall("field postings", field, invert)
    holders = [documents[starts[term] : starts[term + 1]] for term in terms[terms != ABSENT]]
    if segment.live < segment.size:
        holders = [own[~segment.dead[own]] for own in holders]
    return [address_of(number, own.astype(np.int64)) for own in holders]


def _inverted(snapshot: Snapshot, number: int, column: int) -> _FieldPostings:
    segment = snapshot.segments[number]
    bounds = segment.forward_index.bounds_by_document()
    keys = np.empty((bounds[:, column + 1] - bounds[:, column]).sum(dtype=np.int64), np.int64)
    _list_tokens(snapshot.forward_index, address_of(number, np.arange(segment.size)), column, keys)
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) > 0]
    terms = np.arange(len(segment.terms.strings) + 1)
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
