"""Reading a segment's postings from Python. Kernels read them through `layout.py`."""

from functools import cached_property

import numpy as np

from ir_lm.arrays import BoolArray, GenericArray, Int64Array
from ir_lm.jit import Bundle, pack
from ir_lm.storage.segment.component import Checks, ComponentReader, all_below, are_starts
from ir_lm.storage.segment.postings.frequencies import tally
from ir_lm.storage.segment.postings.inversion import memory_to_invert
from ir_lm.storage.segment.postings.layout import (
    MAX_BLOCKS,
    MAX_OFFSET_BITS,
    MIN_OFFSET_BITS,
    Postings,
    decode_term,
    postings_of,
)
from ir_lm.storage.segment.postings.shapes import Shapes
from ir_lm.strings import Lookup


class PostingsReader(ComponentReader):
    """Reads a segment's terms, its postings and the sizes of its documents."""

    @cached_property
    def terms(self) -> Lookup:
        """The terms, by term number. Term 0 is the gap that a stop word leaves."""
        return Lookup.stored(self._file, "terms")

    @cached_property
    def arrays(self) -> Postings:
        """The packed postings."""
        return postings_of(self._file)

    @cached_property
    def bundle(self) -> Bundle[Postings]:
        """The packed postings, for a kernel that reads this segment alone."""
        return pack(Postings, [self.arrays])

    @cached_property
    def block_starts(self) -> Int64Array:
        """The number of the first document in each block."""
        offset_bits = int(self._file.read("layout", np.int64)[0])
        return np.arange(0, self._file.settings["documents"], 1 << offset_bits)

    @cached_property
    def shapes(self) -> Shapes:
        """The documents' lengths and numbers of distinct terms."""
        return Shapes(self._file, self.block_starts)

    def lengths(self) -> Int64Array:
        """Each document's length."""
        return self.shapes.lengths[self.shapes.of_document]

    def of_term(self, term: int) -> Int64Array:
        """Two rows: the numbers of the documents that hold a term, in order, and its counts."""
        starts = self.arrays.term_starts
        postings = np.empty((2, starts[term + 1] - starts[term]), np.int64)
        decode_term(self.bundle, term, postings[0], postings[1])
        return postings

    def tally_without(self, dead: BoolArray) -> dict[str, GenericArray]:
        """The arrays of frequencies that the segment would have without these documents."""
        return tally(self.arrays, self.lengths(), dead)

    def checks(self, documents: int, terms: int) -> Checks:
        """Check the starts and the block numbers by which kernels find postings."""
        file = self._file
        postings = len(file["postings"])
        yield (
            "terms",
            are_starts(file.read("terms_starts", np.uint32), terms, len(file["terms_text"])),
        )
        yield "postings", are_starts(file.read("term_starts", np.uint32), terms, postings)

        offset_bits, blocks, dense_terms = file["layout"].tolist()
        yield "blocks", MIN_OFFSET_BITS <= offset_bits <= MAX_OFFSET_BITS
        yield "blocks", blocks == len(self.block_starts) <= MAX_BLOCKS
        yield "blocks", all_below(file.read("posting_blocks", np.uint8), blocks)
        yield (
            "skip lists",
            are_starts(file.read("block_starts", np.uint32), dense_terms * blocks, postings),
        )

        yield "shapes", len(self.shapes.of_document) == documents
        yield "shapes", all_below(self.shapes.of_document, len(self.shapes.lengths))

    def merge_memory(self) -> int:
        """About how many bytes it takes to invert the segment's documents again."""
        return memory_to_invert(int(self.lengths().sum()), len(self.terms.strings))
