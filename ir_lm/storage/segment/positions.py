"""The positions component: each document's terms in order, which is called a forward index.

It gives phrases, fields and document models. Here are two documents with a title and a text, where
the terms moon, sea and tide have the numbers 1, 2 and 3, and a stop word leaves a 0:

    document 0    title "tide"    text "the sea"
    document 1    no title        text "moon and tide"

    tokens          [3, 0, 2, 1, 0, 3]
    field_bounds    [[0, 1, 3],      its title is tokens[0:1], and its text tokens[1:3]
                     [3, 3, 6]]

A joined form, such as `wifi`, is a token that takes no position (see `analysis/tokens.py`).
`token_codes.py` packs the tokens in 16 bits each.
The tokens stay in their order of arrival, so one document need not start where the last stopped.
An index without this component can still derive each document's terms from its postings.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ir_lm.analysis.tokens import term_of
from ir_lm.arrays import Int64Array, UInt16Array, UInt32Array, frozen
from ir_lm.jit import Bundle, borrow, inline, kernel, part, prefetch, signed
from ir_lm.storage.addresses import document_of, segment_of
from ir_lm.storage.limits import MAX_COLUMNS
from ir_lm.storage.segment.component import (
    Checks,
    Component,
    ComponentContents,
    ComponentReader,
    ComponentWriter,
    all_below,
)
from ir_lm.storage.segment.draft import SortedDraft
from ir_lm.storage.segment.fields import in_column_order
from ir_lm.storage.segment.postings.inversion import renumbering
from ir_lm.storage.segment.postings.layout import Postings, decode
from ir_lm.storage.segment.postings.reader import PostingsReader
from ir_lm.storage.segment.token_codes import (
    FIRST_RARE,
    SAME_NUMBERS,
    Tokens,
    encode_tokens,
    prefetch_codes,
    prefetch_escaped,
)

TOKEN_BYTES = 4
"""The size of one token in a draft."""

# How many documents ahead to prefetch. Each of these must arrive before the next can be found.
_BOUNDS_LOOK_AHEAD = 16
_CODES_LOOK_AHEAD = 8
_ESCAPED_LOOK_AHEAD = 3


class ForwardIndex(NamedTuple):
    """One segment's terms by document, as kernels borrow them."""

    codes: UInt16Array
    escape_starts: UInt32Array
    escaped: UInt32Array
    """With the two before it, the parts of `Tokens`. A token is 0 where a stop word stood."""
    bounds: UInt32Array
    """For each document in turn, where each field starts, and where the last one stops."""
    width: int
    """How many bounds each document has."""

    @property
    def tokens(self) -> Tokens:
        """The tokens of the whole segment."""
        return Tokens(self.codes, self.escape_starts, self.escaped)

    def bounds_by_document(self) -> UInt32Array:
        """The bounds with a row for each document."""
        return self.bounds.reshape(-1, self.width)


class PositionsReader(ComponentReader):
    """Reads a segment's forward index."""

    @property
    def fields(self) -> list[str]:
        """The field in each column. No field has two."""
        return list(self._file.settings["fields"])

    @property
    def size(self) -> int:
        """About how many positions are stored. It reads none of them."""
        return self._file.size_of("token_codes") // np.uint16().itemsize

    @cached_property
    def forward_index(self) -> ForwardIndex:
        """The tokens and their bounds."""
        return ForwardIndex(*Tokens.stored(self._file), self.bounds.ravel(), self.bounds.shape[1])

    @cached_property
    def bounds(self) -> UInt32Array:
        """A row for each document: where each field starts, and where the last one stops."""
        return self._file.read("field_bounds", np.uint32)

    def fields_used_by(self, chosen: Int64Array) -> list[str]:
        """The fields in which one of the chosen documents has a word."""
        used = []
        for column, name in enumerate(self.fields):
            if (self.bounds[chosen, column] < self.bounds[chosen, column + 1]).any():
                used.append(name)
        return in_column_order(used)

    def checks(self, documents: int, terms: int) -> Checks:
        """Check that the tokens are terms, and that each document's fields lie among them."""
        tokens = Tokens.stored(self._file)
        bounds = self.bounds
        yield "tokens", tokens.escapes_agree()
        yield "tokens", all_below(term_of(tokens.escaped.astype(np.int64)), terms)
        if terms < FIRST_RARE:
            yield "tokens", np.count_nonzero(tokens.codes >= terms) == len(tokens.escaped)
        yield "fields", len(self.fields) <= MAX_COLUMNS
        yield "fields", bounds.shape == (documents, len(self.fields) + 1)
        yield "fields", bool((bounds[:, :-1] <= bounds[:, 1:]).all())
        yield "fields", all_below(bounds, len(tokens.codes) + 1)

    def merge_memory(self) -> int:
        """Nothing: the merged tokens are the draft's, which every merge makes."""
        return 0


class PositionsWriter(ComponentWriter[PositionsReader]):
    """Keeps a draft's tokens."""

    def finish(self, draft: SortedDraft) -> ComponentContents:
        """Encode the tokens under the segment's term numbers, in place, and return them."""
        new_numbers = renumbering(draft.term_order, len(draft.unsorted.terms))
        tokens = encode_tokens(draft.unsorted.tokens, new_numbers, in_place=True)
        arrays = {**tokens.arrays(), "field_bounds": draft.field_bounds}
        return ComponentContents(arrays, {"fields": draft.unsorted.fields})


POSITIONS = Component("positions", PositionsReader, PositionsWriter)


@inline
def borrow_document(bundle: Bundle[ForwardIndex], address: int) -> tuple[Tokens, UInt32Array]:
    """The tokens of a document's whole segment, and the bounds of its own fields among them."""
    codes, escape_starts, escaped, bounds, width = borrow(bundle, segment_of(address), ForwardIndex)
    tokens = Tokens(codes, escape_starts, escaped)
    document = document_of(address)
    return tokens, part(bounds, document * width, (document + 1) * width)


@inline
def prefetch_documents(bundle: Bundle[ForwardIndex], addresses: Int64Array, current: int) -> None:
    """Hide the cache misses that each of the documents after `current` would cost."""
    last = len(addresses) - 1
    _, bounds = borrow_document(bundle, addresses[min(current + _BOUNDS_LOOK_AHEAD, last)])
    prefetch(bounds, 0)
    tokens, bounds = borrow_document(bundle, addresses[min(current + _CODES_LOOK_AHEAD, last)])
    prefetch_codes(tokens, signed(bounds[0]))
    tokens, bounds = borrow_document(bundle, addresses[min(current + _ESCAPED_LOOK_AHEAD, last)])
    prefetch_escaped(tokens, signed(bounds[0]))


def derive_forward_index(postings: PostingsReader) -> ForwardIndex:
    """Each document's terms as one field, in no meaningful order, from the postings alone."""
    lengths = postings.lengths()
    stops = np.cumsum(lengths)
    starts = stops - lengths
    bounds = np.column_stack([starts, stops]).astype(np.uint32)
    tokens = np.empty(stops[-1], np.uint32)
    documents, counts = np.empty((2, len(lengths)), np.int64)
    _spread(postings.bundle, len(postings.terms.strings), documents, counts, starts, tokens)
    return ForwardIndex(*encode_tokens(tokens, SAME_NUMBERS), frozen(bounds.ravel()), width=2)


@kernel
def _spread(
    bundle: Bundle[Postings],
    terms: int,
    documents: Int64Array,
    counts: Int64Array,
    cursors: Int64Array,
    tokens: UInt32Array,
) -> None:
    """Write each term at its documents' cursors, as often as it occurs there.

    `documents` and `counts` are room for one term's postings.
    """
    postings = borrow(bundle, 0, Postings)
    for term in range(terms):
        for posting in range(decode(postings, term, documents, counts)):
            start = cursors[documents[posting]]
            for position in range(start, start + counts[posting]):
                tokens[position] = term
            cursors[documents[posting]] += counts[posting]
