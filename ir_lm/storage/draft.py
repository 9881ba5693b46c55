"""A segment before it is written: documents as rows of term numbers, in order of arrival."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ir_lm.formats.records import DocumentBatch
from ir_lm.jit import Array, frozen
from ir_lm.jit.workers import Workers
from ir_lm.storage.facets import FacetWriter
from ir_lm.storage.folder import Folder
from ir_lm.storage.inverting import invert, renumbering
from ir_lm.storage.manifest import FileEntry
from ir_lm.storage.stored import StoredWriter
from ir_lm.storage.tally import tally
from ir_lm.strings import Lookup, Strings

MAX_POSITIONS = 2**31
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
    sizes: Array
    """The positions of each row in each field."""
    lengths: Array
    originals: Originals | None


def working_memory(rows: int, fields: int, positions: int, terms: int) -> int:
    """About how many bytes writing a segment takes, beyond its draft."""
    return rows * (80 + 24 * fields) + 2 * positions + 80 * terms


def align_fields(parts: Sequence[tuple[Sequence[str], Array]]) -> tuple[list[str], Array]:
    """Stack blocks of sizes, by row and field, whose fields differ.

    A row's tokens stay where they are, so a block whose order of fields disagrees with the
    columns so far gets a second column of the same name.
    """
    names: list[str] = []
    columns = []
    for fields, _ in parts:
        own: list[int] = []
        for field in fields:
            after = own[-1] + 1 if own else 0
            if field not in names[after:]:
                names.append(field)
            own.append(names.index(field, after))
        columns.append(own)
    sizes = np.zeros((sum(len(block) for _, block in parts), len(names)), np.uint32)
    row = 0
    for own, (_, block) in zip(columns, parts, strict=True):
        sizes[row : row + len(block), own] = block
        row += len(block)
    return names, sizes


def write_segment(
    folder: Folder, draft: Draft, kept_rows: Array, workers: Workers
) -> tuple[FileEntry, Array]:
    """Returns the file, and the row of each of its documents."""
    rows = kept_rows[_stable_order(draft.lengths[kept_rows])]
    lengths, bounds = draft.lengths[rows], _field_bounds(draft.sizes).take(rows, axis=0)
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


def _field_bounds(positions: Array) -> Array:
    """For each row, where each field's tokens start, and where the last one's stop."""
    bounds = np.zeros((len(positions), positions.shape[1] + 1), np.uint32)
    if positions.size:
        bounds[:, 1:] = positions.ravel().cumsum(dtype=np.uint32).reshape(positions.shape)
        bounds[1:, 0] = bounds[:-1, -1]
    return bounds


def _renumber(tokens: Array, new_numbers: Array) -> None:
    for start in range(0, len(tokens), _RENUMBERED_AT_ONCE):
        stretch = tokens[start : start + _RENUMBERED_AT_ONCE]
        stretch[:] = new_numbers.take(stretch)
