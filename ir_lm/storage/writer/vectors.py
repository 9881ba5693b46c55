"""Giving each new document its vector: the one that came with it, or one from the encoder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ir_lm import progress
from ir_lm.arrays import Float64Array
from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.documents.passages import document_id
from ir_lm.formats.documents.source import options_of_reading, with_vector_field
from ir_lm.messages import examples, shown
from ir_lm.neural.encoders import Encoder
from ir_lm.options import option
from ir_lm.records import DocumentBatch
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.reader.index_encoder import IndexEncoder, text_to_encode, zeros_for_nans
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.vectors import VECTORS
from ir_lm.vectors import as_vector, in_fixed_point, wrong_size

_DOCUMENTS_AT_ONCE = 512
"""A batch of short texts has vectors hundreds of times its size, so it is taken in parts."""


class VectorMaker:
    """Puts checked vectors, in fixed point, into batches. Without an encoder they must have some.

    `dimensions` is the size of the index's vectors. If it has none yet, the first sets the size.
    """

    def __init__(self, encoder: Encoder | None, dimensions: int | None) -> None:
        self._encoder = encoder
        self._dimensions = dimensions
        self._without_direction: list[str] = []
        """The ids of the documents that have text, and for which the encoder gave zeros."""

    def completing(
        self, batches: Iterable[DocumentBatch], options: BuildOptions
    ) -> Iterator[DocumentBatch]:
        """The same documents in smaller batches, with their vectors."""
        for batch in batches:
            parts = _parts(batch, are_passages=options.passages is not None)
            if self._encoder is None:
                yield from map(self._with_own, parts)
                continue
            with progress.task(f"Encoding {len(batch):,} texts", len(batch)) as advance:
                for part in parts:
                    yield self._with_encoded(part, self._encoder, options.threads, advance)
        if self._without_direction:
            notices.warning(
                "the encoder gave only zeros for %s of the documents (%s), which only their words"
                " can find",
                f"{len(self._without_direction):,}",
                examples(self._without_direction),
            )

    def _with_own(self, batch: DocumentBatch) -> DocumentBatch:
        vectors = [self._checked(batch, row, value) for row, value in enumerate(batch.vectors)]
        return replace(batch, vectors=in_fixed_point(vectors))

    def _with_encoded(
        self,
        batch: DocumentBatch,
        encoder: Encoder,
        threads: int | None,
        advance: Callable[[float], None],
    ) -> DocumentBatch:
        texts = [text_to_encode(document.fields) for document in batch]
        vectors = []
        for start in range(0, len(texts), encoder.texts_at_once):
            rows = encoder.encode(texts[start : start + encoder.texts_at_once], "document", threads)
            for row, value in enumerate(rows, start):
                # An encoder cannot be blamed for finding no direction in a document without text.
                has_text = bool(texts[row].strip())
                vector = self._checked(batch, row, value if has_text else zeros_for_nans(value))
                if has_text and not vector.any():
                    self._without_direction.append(batch.ids[row])
                vectors.append(vector)
            advance(len(rows))
        return replace(batch, vectors=in_fixed_point(vectors))

    def _checked(self, batch: DocumentBatch, row: int, value: object) -> Float64Array:
        try:
            vector = as_vector(value, "", self._dimensions, may_be_zeros=self._encoder is not None)
        except InputError as error:
            whose = "the encoder's vector for" if self._encoder else "the vector of"
            raise batch.origin.error(row, f"{whose} {shown(batch.ids[row])}{error}") from None
        self._dimensions = len(vector)
        return vector


class VectorSource:
    """Where one transaction's vectors come from: as the index records, or a new one's options say.

    An index without vectors has neither a `field` nor a `record`.
    """

    def __init__(
        self, base: Snapshot | None, options: BuildOptions, encoder: IndexEncoder | None
    ) -> None:
        self._base = base
        self._encoder = encoder or IndexEncoder(options.encoder)
        self.field = base.manifest.vector_field if base else options.vector_field
        self.record = base.manifest.encoder if base else None
        if base is None and options.encoder is not None:
            self.record = self._encoder.new_record(options)

    def reading(self, documents: object) -> Any:
        """The documents, set to be read with their vectors if the index takes ready-made ones."""
        if self.field is not None:
            return with_vector_field(documents, self.field)
        if options_of_reading(documents).vector_field is not None:
            built = f"with {option('encoder')}" if self.record else "without vectors"
            raise ParameterError(
                f"an index that was built {built} takes no {option('vector_field')}"
            )
        return documents

    def maker(self) -> VectorMaker | None:
        """What gives the new documents their vectors, if the index has any."""
        base = self._base
        if self.record is None and self.field is None:
            return None
        dimensions = base.vectors.dimensions if base else None
        if self.record is None:
            return VectorMaker(None, dimensions)
        if base and not base.segments and not self.record.probe:
            # Nothing is left to tell the encoder by, so this one becomes the index's.
            self.record = self._encoder.renewed(self.record)
        return VectorMaker(self._encoder.of(self.record, base), dimensions)


def require_one_size(segments: Sequence[Segment]) -> None:
    """Refuse segments whose vectors differ in size, as those of separate workers may."""
    sizes = [segment.reader(VECTORS).dimensions for segment in segments]
    for segment, size in zip(segments, sizes, strict=True):
        if size != sizes[0]:
            raise wrong_size(f"the vector of {shown(segment.ids.strings[0])}", size, sizes[0])


def _parts(batch: DocumentBatch, *, are_passages: bool) -> Iterator[DocumentBatch]:
    """A segment may end after any part, so the passages of a document stay in one."""
    ids = batch.ids
    start = 0
    while start < len(ids):
        stop = start + _DOCUMENTS_AT_ONCE
        if are_passages:
            while stop < len(ids) and document_id(ids[stop]) == document_id(ids[stop - 1]):
                stop += 1
        yield batch.part(slice(start, stop))
        start = stop
