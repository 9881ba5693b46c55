"""Writing a segment's postings."""

from collections.abc import Mapping

import numpy as np

from ir_lm.arrays import GenericArray, frozen
from ir_lm.storage.segment.component import ComponentContents, ComponentWriter
from ir_lm.storage.segment.draft import SortedDraft
from ir_lm.storage.segment.postings.frequencies import tally
from ir_lm.storage.segment.postings.inversion import invert
from ir_lm.storage.segment.postings.layout import postings_of
from ir_lm.storage.segment.postings.reader import PostingsReader
from ir_lm.storage.segment.postings.shapes import shape_arrays
from ir_lm.strings import Lookup


class PostingsWriter(ComponentWriter[PostingsReader]):
    """Inverts a draft. A merge does so too, as the documents' numbers and blocks all change."""

    def finish(self, draft: SortedDraft) -> ComponentContents:
        """The postings, terms, frequencies and shapes. It also sets `draft.term_order`."""
        terms = draft.unsorted.terms
        tokens = frozen(draft.unsorted.tokens)
        spans = np.ascontiguousarray(draft.field_bounds[:, [0, -1]])
        # The stored text of a dropped row cannot be read without its terms.
        keep_unused = len(draft.dropped_bounds) > 0
        inverted = invert(
            tokens, spans, draft.lengths, len(terms), self._workers, keep_unused=keep_unused
        )
        draft.term_order = inverted.term_order

        def frequencies() -> Mapping[str, GenericArray]:
            none_dead = np.zeros(len(draft.rows), np.bool_)
            return tally(postings_of(inverted.arrays), draft.lengths, none_dead)

        def dictionary() -> Mapping[str, GenericArray]:
            return Lookup.of(terms.take(inverted.term_order)).arrays("terms")

        def shapes() -> Mapping[str, GenericArray]:
            return shape_arrays(draft.lengths, inverted.distinct_terms)

        arrays = dict(inverted.arrays)
        for more in self._workers.map(lambda make: make(), [frequencies, dictionary, shapes]):
            arrays.update(more)
        return ComponentContents(arrays)
