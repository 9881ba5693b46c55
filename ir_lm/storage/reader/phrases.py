"""Finding an exact phrase: intersect its terms' postings, then read the documents that are left."""

import numpy as np

from ir_lm.analysis.tokens import parts_covered, term_of
from ir_lm.arrays import Int64Array, Matrix, UInt8Array
from ir_lm.jit import Bundle, allocating, borrow, inline, kernel, part, signed, subroutine, unsigned
from ir_lm.jit.intrinsics import VECTOR_LENGTH, equal_or_above, lowest_one
from ir_lm.storage.addresses import address_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.positions import ForwardIndex, borrow_document, prefetch_documents
from ir_lm.storage.segment.postings.layout import (
    MAX_BLOCK_SIZE,
    Postings,
    block_span,
    decode,
    is_seeking_cheaper,
    seek_code,
    spread_codes,
    term_span,
)
from ir_lm.storage.segment.token_codes import (
    FIRST_JOINED,
    FIRST_RARE,
    Tokens,
    takes_position,
    token_at,
)

_NO_MATCH = -1


def find_phrase(
    snapshot: Snapshot, terms: Terms, offsets: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """The live addresses that hold the phrase, in order, and how often each does.

    `offsets` says how far each term stands from the first, so "bank of america" without its stop
    word has the offsets 0 and 2. Occurrences that overlap count once, and none crosses the end of
    a field. A term may match a joined form, and the phrase then goes on after its parts.
    """
    addresses, counts, _ = find_phrases(snapshot, terms, offsets, np.array([0, len(offsets)]))
    return addresses, counts


def find_phrases(
    snapshot: Snapshot, terms: Terms, offsets: Int64Array, term_starts: Int64Array
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """`find_phrase` for each `term_starts[i]:term_starts[i + 1]` of the terms and offsets.

    The results are end to end, and a third array says in the same way where each phrase's start.
    """
    starts = np.empty(len(term_starts), np.int64)
    addresses, counts = _find_phrases(
        snapshot.postings, snapshot.forward_index, terms.numbers, offsets, term_starts, starts
    )
    if not snapshot.has_deletions:
        return addresses, counts, starts
    is_dead = snapshot.gather(addresses, [segment.dead for segment in snapshot.segments])
    live = np.flatnonzero(~is_dead)
    return addresses[live], counts[live], live.searchsorted(starts)


@subroutine
def keep_holders(
    postings: Postings, term: int, documents: Int64Array, count: int, codes: UInt8Array
) -> int:
    """Of the first `count` documents, move those with the term to the front. Returns how many.

    `codes` is working room, of `MAX_BLOCK_SIZE`.
    """
    kept = 0
    run_start = 0
    while run_start < count:
        # The documents of one block are taken together.
        block = documents[run_start] >> postings.offset_bits
        first = block << postings.offset_bits
        run_stop = run_start
        while run_stop < count and documents[run_stop] >> postings.offset_bits == block:
            codes[unsigned(documents[run_stop] - first)] = 0
            run_stop += 1
        run = part(documents, run_start, run_stop)
        start, stop = block_span(postings, term, block)
        if is_seeking_cheaper(len(run), stop - start):
            for index in range(len(run)):
                offset = run[index] - first
                codes[unsigned(offset)] = seek_code(postings, start, stop, offset)
        else:
            spread_codes(postings, start, stop, codes)
        for index in range(len(run)):
            document = run[index]
            documents[unsigned(kept)] = document
            kept += codes[unsigned(document - first)] > 0
        run_start = run_stop
    return kept


@inline
def _skip(tokens: Tokens, index: int, stop: int, positions: int) -> int:
    """The index of the token that follows so many positions from here, or else `stop`."""
    while positions > 0 and index < stop:
        positions -= takes_position(tokens, index)
        index += 1
    return index


@inline
def _past_term(tokens: Tokens, index: int, stop: int, term: int) -> int:
    """The index after the term, if it stands at the next position, or else `_NO_MATCH`."""
    while index < stop:
        token = token_at(tokens, index)
        if term_of(token) == term:
            return _skip(tokens, index, stop, max(parts_covered(token), 1))
        if parts_covered(token) == 0:
            break
        index += 1
    return _NO_MATCH


@inline
def _past_phrase(
    tokens: Tokens, start: int, stop: int, terms: Int64Array, offsets: Int64Array
) -> int:
    """The index after the phrase, if it starts here, or else `_NO_MATCH`."""
    index = _past_term(tokens, start, stop, terms[0])
    for later in range(1, len(terms)):
        gaps = offsets[later] - offsets[later - 1] - 1
        index = _past_term(tokens, _skip(tokens, index, stop, gaps), stop, terms[later])
        if index == _NO_MATCH:
            break
    return index


@inline
def _possible_places(tokens: Tokens, start: int, stop: int, term: int) -> int:
    """A bit for each of a vector's tokens from `start`, set if its code could be the term's."""
    in_range = (1 << min(stop - start, VECTOR_LENGTH)) - 1
    if start + VECTOR_LENGTH > len(tokens.codes):
        return in_range
    limit = FIRST_JOINED if term < FIRST_RARE else FIRST_RARE
    return in_range & equal_or_above(tokens.codes, start, min(term, FIRST_RARE), limit)


@inline
def _count_in_tokens(
    tokens: Tokens, first: int, stop: int, terms: Int64Array, offsets: Int64Array
) -> int:
    """How often the phrase occurs in one field, without overlapping itself."""
    count = 0
    first_free = 0
    for window in range(first, stop, VECTOR_LENGTH):
        places = _possible_places(tokens, window, stop, terms[0])
        while places:
            start = window + lowest_one(places)
            places &= places - 1
            if start >= first_free and term_of(token_at(tokens, start)) == terms[0]:
                end = _past_phrase(tokens, start, stop, terms, offsets)
                count += end != _NO_MATCH
                first_free = max(first_free, end)
    return count


@subroutine
def count_phrase_in(
    forward: Bundle[ForwardIndex],
    terms: Int64Array,
    offsets: Int64Array,
    addresses: Int64Array,
    counts: Int64Array,
) -> int:
    """Move the documents with the phrase to the front, with their counts. Returns how many."""
    kept = 0
    for index in range(len(addresses)):
        prefetch_documents(forward, addresses, index)
        tokens, bounds = borrow_document(forward, addresses[index])
        count = 0
        for column in range(len(bounds) - 1):
            first = signed(bounds[column])
            count += _count_in_tokens(tokens, first, signed(bounds[column + 1]), terms, offsets)
        addresses[kept] = addresses[index]
        counts[kept] = count
        kept += count > 0
    return kept


@subroutine
def _list_rarest_first(postings: Postings, terms: Int64Array, listed: Int64Array) -> int:
    """Sort a segment's terms into `listed`. Returns the first's postings, or 0 if any is absent."""
    for number in range(len(terms)):
        if terms[number] < 0:
            return 0
        size = _size(postings, terms[number])
        place = number
        while place and _size(postings, listed[place - 1]) > size:
            listed[place] = listed[place - 1]
            place -= 1
        listed[place] = terms[number]
    return _size(postings, listed[0])


@inline
def _size(postings: Postings, term: int) -> int:
    """How many postings a term has."""
    start, stop = term_span(postings, term)
    return stop - start


@kernel
def _find_phrases(
    all_postings: Bundle[Postings],
    forward: Bundle[ForwardIndex],
    numbers: Matrix[Int64Array],
    offsets: Int64Array,
    term_starts: Int64Array,
    starts: Int64Array,
) -> tuple[Int64Array, Int64Array]:
    """As `find_phrases`, with deleted documents. `numbers` is as in `Terms`. It fills `starts`."""
    all_terms = np.empty(len(numbers), np.int64)
    rarest_first = np.empty(len(numbers), np.int64)
    codes = np.empty(MAX_BLOCK_SIZE, np.uint8)
    addresses = np.empty(0, np.int64)
    counts = np.empty(0, np.int64)
    found = signed(0)
    starts[0] = 0
    for phrase in range(len(term_starts) - 1):
        first = term_starts[phrase]
        terms = part(all_terms, first, term_starts[phrase + 1])
        for segment in range(numbers.shape[1]):
            postings = borrow(all_postings, segment, Postings)
            for term in range(len(terms)):
                terms[term] = numbers[first + term, segment]
            # No more documents can have the phrase than have its rarest term.
            room = found + _list_rarest_first(postings, terms, rarest_first)
            if room == found:
                continue
            if room > len(addresses):
                addresses = _enlarged(addresses, found, room)
                counts = _enlarged(counts, found, room)
            # The candidates are narrowed down in the unused end of the results.
            candidates = part(addresses, found, room)
            candidate_counts = part(counts, found, room)
            count = decode(postings, rarest_first[0], candidates, candidate_counts)
            for rank in range(1, len(terms)):
                count = keep_holders(postings, rarest_first[rank], candidates, count, codes)
            for index in range(count):
                candidates[index] = address_of(segment, candidates[index])
            own_offsets = part(offsets, first, first + len(terms))
            survivors = part(candidates, 0, count)
            found += count_phrase_in(forward, terms, own_offsets, survivors, candidate_counts)
        starts[phrase + 1] = found
    return addresses[:found], counts[:found]


@allocating
def _enlarged(values: Int64Array, used: int, room: int) -> Int64Array:
    """The values that are in use, in an array with the room, and as much again as they take."""
    larger = np.empty(room + used, np.int64)
    for index in range(used):
        larger[index] = values[index]
    return larger
