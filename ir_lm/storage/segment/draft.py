"""A segment before it is written: documents as rows of term numbers, in order of arrival."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ir_lm.arrays import Array, frozen
from ir_lm.jit.workers import Workers
from ir_lm.records import DocumentBatch
from ir_lm.storage import limits
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry
from ir_lm.storage.limits import check_limit
from ir_lm.storage.segment.fields import FieldBlock, arrange
from ir_lm.storage.segment.metadata import FacetWriter
from ir_lm.storage.segment.postings.frequencies import tally
from ir_lm.storage.segment.postings.inversion import invert, renumbering
from ir_lm.storage.segment.postings.layout import MAX_DOCUMENTS
from ir_lm.storage.segment.stored_text import StoredWriter
from ir_lm.strings import Lookup, Strings

MAX_POSITIONS = 2**31
"""Writers start another segment here, which leaves room for the batch that passes it."""
_RENUMBERED_AT_ONCE = 2**16


class Originals:
    """What the default index keeps of documents beside their terms."""

    def __init__(self, workers: Workers) -> None:
        self.stored, self.facets = StoredWriter(workers), FacetWriter()
        self._rows = 0

    @property
    def nbytes(self) -> int:
        return self.stored.nbytes + self.facets.nbytes

    def add(self, batch: DocumentBatch) -> None:
        self.stored.add(batch)
        if batch.metadata:
            self.facets.add(self._rows, batch.metadata)
        self._rows += len(batch)


@dataclass
class Draft:
    ids: Strings
    terms: Strings
    tokens: Array
    fields: list[str]
    blocks: list[FieldBlock]
    """The rows in order, with their positions in each field."""
    lengths: Array
    originals: Originals | None


def working_memory(rows: int, fields: int, positions: int, terms: int) -> int:
    """About how many bytes writing a segment takes, beyond its draft."""
    return rows * (80 + 24 * fields) + 2 * positions + 80 * terms


def write_segment(
    folder: Folder, draft: Draft, kept_rows: Array, workers: Workers
) -> tuple[FileEntry, Array]:
    """Returns the file, and the row of each of its documents. It rewrites `draft.tokens`."""
    _check_limits(draft)
    rows = kept_rows[_stable_order(draft.lengths[kept_rows])]
    lengths, bounds = draft.lengths[rows], _arrange_fields(draft).take(rows, axis=0)
    spans = np.ascontiguousarray(bounds[:, [0, -1]])
    inverted = invert(frozen(draft.tokens), spans, lengths, len(draft.terms), workers)

    def words() -> Mapping[str, Array]:
        terms = Lookup.of(draft.terms.take(inverted.term_order))
        return terms.arrays("terms") | Lookup.of(draft.ids.take(rows)).arrays("ids")

    def shapes() -> Mapping[str, Array]:
        kinds, of_document = np.unique(lengths << 32 | inverted.distinct, return_inverse=True)
        return {"shapes": kinds, "document_shapes": of_document.astype(np.uint32)}

    def counts() -> Mapping[str, Array]:
        return tally(inverted.arrays, lengths, np.zeros(len(rows), np.bool_))

    arrays, keys = dict(inverted.arrays), list[str]()
    for part in workers.map(lambda make: make(), [counts, words, shapes]):
        arrays.update(part)
    if draft.originals:
        _renumber(draft.tokens, renumbering(inverted.term_order, len(draft.terms)))
        document_of_row = np.full(len(draft.ids), -1)
        document_of_row[rows] = np.arange(len(rows))
        facets, keys = draft.originals.facets.finish(document_of_row)
        arrays |= facets | draft.originals.stored.finish()
        arrays["tokens"], arrays["field_bounds"] = draft.tokens, bounds
        arrays["rows"] = rows.astype(np.uint32)
    fields = draft.fields if draft.originals else []
    settings = {
        "documents": len(rows),
        "rows": len(draft.ids),
        "fields": fields,
        "metadata_keys": keys,
    }
    return folder.save("segment", arrays, settings), rows.astype(np.uint32)


def _stable_order(lengths: Array) -> Array:
    # NumPy sorts the narrowest integers by radix.
    return np.argsort(lengths.astype(np.min_scalar_type(lengths.max())), kind="stable")


def _check_limits(draft: Draft) -> None:
    """Refuse a draft whose numbers would not fit the bits that a segment has for them."""
    fewer = "give fewer documents in a batch"
    check_limit(len(draft.ids), MAX_DOCUMENTS, "documents in one segment", fewer)
    check_limit(len(draft.tokens), limits.MAX_SEGMENT_POSITIONS, "words in one segment", fewer)
    check_limit(len(draft.fields), limits.MAX_COLUMNS, "text fields", "make the rest metadata")
    if len(draft.tokens) > limits.MAX_DOCUMENT_POSITIONS:
        longest = max(int(block.sizes.sum(axis=1).max(initial=0)) for block in draft.blocks)
        check_limit(longest, limits.MAX_DOCUMENT_POSITIONS, "words in one document", "divide it")


def _arrange_fields(draft: Draft) -> Array:
    """Put the tokens in the order of the columns, and return the bounds of each row's fields."""
    bounds = np.zeros((len(draft.ids), len(draft.fields) + 1), np.uint32)
    first_row = 0
    first_position = 0
    for block in draft.blocks:
        positions = block.sizes.sum(axis=1, dtype=np.int64)
        starts = first_position + positions.cumsum() - positions
        arrange(draft.tokens, block, starts, bounds[first_row : first_row + len(starts)])
        first_row += len(starts)
        first_position += int(positions.sum())
    return bounds


def _renumber(tokens: Array, new_numbers: Array) -> None:
    for start in range(0, len(tokens), _RENUMBERED_AT_ONCE):
        stretch = tokens[start : start + _RENUMBERED_AT_ONCE]
        stretch[:] = new_numbers.take(stretch)
