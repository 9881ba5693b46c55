"""Finding an exact phrase in one pass: intersect its words' postings, then read those documents."""

from typing import Any

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import borrow, inline, kernel, part, subroutine
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.positions import borrow_document, prefetch_documents
from ir_lm.storage.segment.postings.layout import (
    Postings,
    block_span,
    decode,
    seek_code,
)


def find_phrase(snapshot: Snapshot, terms: Terms, offsets: Array) -> tuple[Array, Array]:
    """The live addresses that hold these terms at these offsets, in order, and how often.

    The first offset is 0. Occurrences that overlap count once, and none crosses a field's end.
    """
    addresses, counts = _find(
        snapshot.postings,
        snapshot.forward,
        terms.numbers,
        terms.df.argsort(),
        offsets,
    )
    if snapshot.has_deletions:
        live = ~snapshot.gather(addresses, [segment.dead for segment in snapshot.segments])
        return addresses[live], counts[live]
    return addresses, counts


@subroutine
def _keep_holders(index: Postings, term: Any, documents: Array, count: Any) -> Any:
    kept, block, start, stop = 0, -1, 0, 0
    for at in range(count):
        document = documents[at]
        if document >> index.offset_bits != block:
            block = document >> index.offset_bits
            start, stop = block_span(index, term, block)
        documents[np.uint64(kept)] = document
        kept += seek_code(index, start, stop, document - (block << index.offset_bits)) > 0
    return kept


@inline
def _occurrences(tokens: Array, terms: Array, offsets: Array) -> Any:
    span, count, free = offsets[-1], 0, 0
    lasts = part(tokens, min(span, len(tokens)), len(tokens))
    for start in range(len(lasts)):
        if (tokens[start] == terms[0]) & (lasts[start] == terms[-1]) and start >= free:
            whole = True
            for inner in range(1, len(terms) - 1):
                whole &= tokens[start + offsets[inner]] == terms[inner]
            if whole:
                count, free = count + 1, start + span + 1
    return count


@subroutine
def _count_in_documents(
    forward: Array, terms: Array, offsets: Array, addresses: Array, counts: Array
) -> Any:
    kept = 0
    for at in range(len(addresses)):
        prefetch_documents(forward, addresses, at)
        tokens, bounds = borrow_document(forward, addresses[at])
        count = 0
        for column in range(len(bounds) - 1):
            field = part(tokens, np.int64(bounds[column]), np.int64(bounds[column + 1]))
            count += _occurrences(field, terms, offsets)
        addresses[kept], counts[kept] = addresses[at], count
        kept += count > 0
    return kept


@kernel
def _find(
    postings: Array, forward: Array, numbers: Array, rarest_first: Array, offsets: Array
) -> tuple[Array, Array]:
    room: Any = 0
    found = 0
    for segment in range(numbers.shape[1]):
        starts, rarest = (
            borrow(postings, segment, Postings).term_starts,
            numbers[rarest_first[0], segment],
        )
        room += np.int64(starts[rarest + 1] - starts[rarest]) if rarest >= 0 else 0
    addresses, counts, terms = (
        np.empty(room, np.int64),
        np.empty(room, np.int64),
        np.empty(len(numbers), np.int64),
    )
    for segment in range(numbers.shape[1]):
        has_all = True
        for term in range(len(terms)):
            terms[term] = numbers[term, segment]
            has_all &= terms[term] >= 0
        if not has_all:
            continue
        index = borrow(postings, segment, Postings)
        own, own_counts = part(addresses, found, room), part(counts, found, room)
        count = decode(index, terms[rarest_first[0]], own, own_counts)
        for at in range(1, len(terms)):
            count = _keep_holders(index, terms[rarest_first[at]], own, count)
        for at in range(count):
            own[at] |= segment << 32
        found += _count_in_documents(forward, terms, offsets, part(own, 0, count), own_counts)
    return addresses[:found], counts[:found]
