"""Parquet files, and Arrow tables in memory."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

from ir_lm.errors import InputError, require
from ir_lm.formats.documents.batches import (
    BATCH_SIZE,
    DOCUMENT_OVERHEAD,
    VALUE_SIZE,
    in_groups,
    numbered_origin,
)
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.io import sources
from ir_lm.messages import listed
from ir_lm.records import DocumentBatch

_ROWS_AT_ONCE = 64
"""Parquet does not say how large rows are once decoded, and the next may be far larger."""
_DICTIONARY_BYTES_PER_ROW = 1024


def read_parquet(stream: IO[bytes], name: str, rules: KeyRules) -> Iterator[DocumentBatch]:
    """The documents of a Parquet file, however large its row groups are."""
    parquet = require("pyarrow.parquet", "parquet")
    arrow = require("pyarrow", "parquet")

    def record_batches() -> Iterator[Any]:
        with sources.unpacking(name):
            file = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            for number in range(file.num_row_groups):
                pieces = _decoded_pieces(file, number)
                for group in in_groups(pieces, arrow.RecordBatch.get_total_buffer_size):
                    yield from arrow.Table.from_batches(group).combine_chunks().to_batches()
                    # Arrow's allocator would keep several times what is in use.
                    arrow.default_memory_pool().release_unused()

    return read_record_batches(record_batches(), name, rules)


def _decoded_pieces(file: Any, row_group: int) -> Iterator[Any]:
    """A row group, a few rows at a time: one at first, and then as many as their size allows."""
    categorical = [at for at, field in enumerate(file.schema_arrow) if _is_categorical(field.type)]
    for piece in file.iter_batches(1, row_groups=[row_group], use_threads=False):
        dictionaries = sum(piece.column(at).dictionary.nbytes for at in categorical)
        size = max(piece.get_total_buffer_size() - dictionaries, 1)
        # Each piece gets its own copy of a categorical column's dictionary, which takes time.
        most_rows = max(_ROWS_AT_ONCE, dictionaries // _DICTIONARY_BYTES_PER_ROW)
        fitting_rows = max(piece.num_rows * BATCH_SIZE // size, 1)
        file.reader.set_batch_size(min(most_rows, fitting_rows))
        yield piece


def read_record_batches(
    record_batches: Iterable[Any], name: str, rules: KeyRules
) -> Iterator[DocumentBatch]:
    """The documents of Arrow record batches of any size."""
    for whole in record_batches:
        for part, size in _slices(whole):
            if part.num_rows == 1 and min(size, part.nbytes) > sources.MAX_RECORD_BYTES:
                raise sources.too_large(f"{name}, row {rules.count + 1}", None, "the record")
            with sources.unpacking(name):
                names = part.schema.names
                columns = part.to_pydict()
            if len(columns) != len(names) or not names:
                raise InputError.at(name, None, f"columns need distinct names: {listed(names)}")
            origin = numbered_origin(f"{name}, row", rules.count, part.num_rows)
            yield rules.from_columns(columns, origin, plain=all(map(_is_plain, part.columns)))


def _slices(rows: Any) -> Iterator[tuple[Any, int]]:
    """A record batch, halved until each part is a batch's size or one row, with the sizes."""
    size = sum(map(_size_in_python, rows.columns)) + DOCUMENT_OVERHEAD * rows.num_rows
    if size > BATCH_SIZE and rows.num_rows > 1:
        yield from _slices(rows.slice(0, rows.num_rows // 2))
        yield from _slices(rows.slice(rows.num_rows // 2))
    elif rows.num_rows:
        yield rows, size


def _size_in_python(array: Any) -> int:
    """About how many characters an array holds, once rows have their own copies of shared texts."""
    types = require("pyarrow", "parquet").types
    kind = array.type
    size = VALUE_SIZE * len(array)
    if types.is_struct(kind):
        return size + sum(map(_size_in_python, array.flatten()))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return size + _size_in_python(array.flatten())
    if _is_categorical(kind):
        if str(kind.value_type) not in ("string", "large_string", "binary", "large_binary"):
            return size
        compute = require("pyarrow.compute", "parquet")
        lengths = compute.binary_length(array.dictionary).take(array.indices)
        return size + int(lengths.sum().as_py() or 0)
    if len(array) and (types.is_string_view(kind) or types.is_binary_view(kind)):
        # A view is four 32-bit integers, of which the first is the length of its text.
        views = memoryview(array.buffers()[1]).cast("B")[16 * array.offset :][: 16 * len(array)]
        return size + sum(views.cast("I")[::4])
    return size + int(array.nbytes)


def _is_categorical(kind: Any) -> bool:
    return hasattr(kind, "index_type")


def _is_plain(column: Any) -> bool:
    return str(column.type).startswith(("string", "large_string", "int", "uint", "bool"))
