"""A chunk of stored text: a few consecutive rows as JSON, field by field, in one Zstandard frame.

This one has two rows, of which the second has no title and no metadata:

    [2, {"title": ["Tides", ""], "text": ["They turn.", "It flows."]}, [{"year": 1999}, {}], [], 0]

Where there is much text, it is abridged as `abridging.py` describes, and follows the JSON row by
row. The JSON then names the fields, and counts the bytes of the whole texts with their ENDs:

    [2, {}, [{"year": 1999}, {}], ["title", "text"], 28] END *s END **. END END **s. END
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any

import msgspec
import numpy as np
import zstandard

from ir_lm.analysis.term_numbers import TextTerms
from ir_lm.arrays import Int64Array
from ir_lm.records import text_sizes
from ir_lm.storage.segment.abridging import END, abridge

_CHUNK_CHARACTERS = 8_000
"""Larger chunks compress better, but reading one document decompresses the whole of its chunk."""

_ROW_OVERHEAD = 50
"""What a row counts for beside its text, so that a chunk of empty rows is bounded too."""

_COMPRESSION_LEVEL = 1
"""Higher levels save little on chunks so small, and would set the pace of indexing."""

_LEAST_ABRIDGED_CHARACTERS = 2**19
"""A batch with less text is stored whole, so a small index has no kernels to compile for it."""

_LEAST_CHARACTERS_PER_TOKEN = 2
"""With fewer, as where Chinese is cut into overlapping pairs, abridging would slow indexing."""


class Chunk(msgspec.Struct, array_like=True, gc=False):
    """Consecutive rows, with a list of texts for each field."""

    rows: int
    fields: dict[str, Any]
    metadata: Any
    """A list with an item for each row, or None if no row has any."""
    abridged: tuple[str, ...] = ()
    """The fields of each row, if their texts follow the JSON."""
    size: int = 0
    """How many bytes those texts have when they are whole."""

    def keep(self, rows: Sequence[int]) -> None:
        """Drop all but these rows."""
        self.rows = len(rows)
        self.fields = {name: [texts[row] for row in rows] for name, texts in self.fields.items()}
        self.metadata = self.metadata and [self.metadata[row] for row in rows]


class UnreadChunk(msgspec.Struct, array_like=True, gc=False):
    """A `Chunk` whose values are still JSON. Reading just one row of it takes half the time."""

    rows: int
    fields: dict[str, list[msgspec.Raw]]
    metadata: list[msgspec.Raw] | None
    abridged: tuple[str, ...] = ()
    size: int = 0


DECODER = msgspec.json.Decoder(Chunk)
UNREAD_DECODER = msgspec.json.Decoder(UnreadChunk)
# msgspec needs a hook for a subclass of str, such as a term.
_ENCODER = msgspec.json.Encoder(enc_hook=str.__str__)


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """The rows of all the chunks, without any field or metadata that none of them has."""
    fields = {}
    for name in dict.fromkeys(name for chunk in chunks for name in chunk.fields):
        texts = _end_to_end(chunk.fields.get(name) or [""] * chunk.rows for chunk in chunks)
        if any(texts):
            fields[name] = texts
    metadata = _end_to_end(chunk.metadata or [{}] * chunk.rows for chunk in chunks)
    return Chunk(len(metadata), fields, metadata if any(metadata) else None)


def cut(
    rows: Chunk, terms: TextTerms
) -> tuple[list[int], Callable[[], "zstandard.BufferWithSegmentsCollection"]]:
    """The edges of the small chunks for many rows, and a call that makes their frames.

    The call may be left to another thread.
    """
    sizes = np.zeros(rows.rows, np.int64)
    for texts in rows.fields.values():
        sizes += text_sizes(texts)
    least = max(_LEAST_ABRIDGED_CHARACTERS, _LEAST_CHARACTERS_PER_TOKEN * len(terms.tokens))
    is_worth_abridging = sizes.sum() >= least
    metadata = list(map(_ENCODER.encode, rows.metadata or ()))
    if metadata:
        sizes += list(map(len, metadata))
    edges = _chunk_edges(sizes + _ROW_OVERHEAD)

    raw = list(map(msgspec.Raw, metadata))
    chunks = [Chunk(stop - start, {}, raw[start:stop] or None) for start, stop in pairwise(edges)]
    # Ready-made tokens are lists, and stay in the JSON.
    if is_worth_abridging and all(map(str.__instancecheck__, chain(*rows.fields.values()))):
        return edges, partial(_compress_abridged, chunks, edges, rows.fields, terms)
    for chunk, (start, stop) in zip(chunks, pairwise(edges), strict=True):
        chunk.fields = {name: texts[start:stop] for name, texts in rows.fields.items()}
    return edges, partial(_compress, list(map(_ENCODER.encode, chunks)))


def _end_to_end(lists: Iterable[list[Any]]) -> list[Any]:
    return list(chain.from_iterable(lists))


def _chunk_edges(sizes: Int64Array) -> list[int]:
    """The first row of each chunk, and then the number of rows.

    A document that would fill a chunk has one to itself, so no other costs as much to read.
    """
    # A chunk holds the rows that start within one stretch, so a large row is always its last.
    stretches = (np.cumsum(sizes) - sizes) // _CHUNK_CHARACTERS
    starts_chunk = (np.diff(stretches, prepend=-1) > 0) | (sizes >= _CHUNK_CHARACTERS)
    return [*np.flatnonzero(starts_chunk).tolist(), len(sizes)]


def _compress_abridged(
    chunks: list[Chunk], edges: list[int], fields: dict[str, Any], terms: TextTerms
) -> "zstandard.BufferWithSegmentsCollection":
    """The frames of chunks that have only their metadata so far."""
    row_by_row = chain.from_iterable(zip(*fields.values(), strict=True))
    abridged, starts = abridge(terms.encoded or map(str.encode, row_by_row), terms)
    abridged_starts, whole_starts = starts[:: len(fields)][edges].T.tolist()
    contents = []
    for number, chunk in enumerate(chunks):
        chunk.abridged = tuple(fields)
        chunk.size = whole_starts[number + 1] - whole_starts[number]
        texts = abridged[abridged_starts[number] : abridged_starts[number + 1]]
        contents.append(_ENCODER.encode(chunk) + END + texts)
    return _compress(contents)


def _compress(contents: list[bytes]) -> "zstandard.BufferWithSegmentsCollection":
    # One call for them all, since each call must win the GIL back from the reading thread.
    compressor = zstandard.ZstdCompressor(level=_COMPRESSION_LEVEL)
    return compressor.multi_compress_to_buffer(list(contents))
