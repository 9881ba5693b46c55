"""Parquet files, which are read by their columns."""

from collections.abc import Iterator
from typing import Any

from ir_lm.formats.documents.arrow import is_categorical, is_plain, read_record_batches
from ir_lm.formats.documents.batches import BATCH_SIZE, in_groups
from ir_lm.formats.documents.declaration import BinaryFormat
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.io.parquet import is_parquet, open_parquet
from ir_lm.formats.io.sources import ByteSource
from ir_lm.records import DocumentBatch

_GROUP_SHARE = 1 / 4
"""How much of a batch is decoded before it is passed on. Less lets Arrow reuse its memory."""
_ROWS_AT_ONCE = 256
"""Parquet does not say how large rows are once decoded, and the next may be far larger."""
_DICTIONARY_BYTES_PER_ROW = 1024
"""Each piece gets a copy of a categorical column's dictionary. A row may bear this much of it."""


def read_parquet(source: ByteSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read the documents of a Parquet file, however large its row groups are."""
    return read_record_batches(_record_batches(source), source.name, rules)


def _record_batches(source: ByteSource) -> Iterator[Any]:
    """The file's rows, in tables or record batches of a megabyte or so."""
    with open_parquet(source) as file:
        import pyarrow as arrow

        for row_group in range(file.num_row_groups):
            pieces = _decoded_pieces(file, row_group)
            for group in in_groups(pieces, arrow.RecordBatch.get_total_buffer_size, _GROUP_SHARE):
                table = arrow.Table.from_batches(group)
                if all(map(is_plain, table.columns)):
                    yield table  # Such columns can be measured in pieces, which saves a copy.
                else:
                    yield from table.combine_chunks().to_batches()
                # After large rows, Arrow's allocator would keep several times what is in use.
                # After small ones it reuses what it has, and taking that away only costs time.
                if table.get_total_buffer_size() > 2 * _GROUP_SHARE * BATCH_SIZE:
                    arrow.default_memory_pool().release_unused()


def _decoded_pieces(file: Any, row_group: int) -> Iterator[Any]:
    """A row group, a few rows at a time: one at first, and then as many as their size allows."""
    schema = file.schema_arrow
    categorical = [number for number, field in enumerate(schema) if is_categorical(field.type)]
    for piece in file.iter_batches(1, row_groups=[row_group], use_threads=False):
        dictionary_bytes = sum(piece.column(number).dictionary.nbytes for number in categorical)
        row_bytes = max(piece.get_total_buffer_size() - dictionary_bytes, 1)
        most_rows = max(_ROWS_AT_ONCE, dictionary_bytes // _DICTIONARY_BYTES_PER_ROW)
        fitting_rows = max(piece.num_rows * BATCH_SIZE // row_bytes, 1)
        file.reader.set_batch_size(min(most_rows, fitting_rows))
        yield piece


FORMAT = BinaryFormat(
    name="parquet",
    summary="A Parquet table",
    suffixes=("parquet", "pq"),
    recognises=is_parquet,
    read=read_parquet,
)
