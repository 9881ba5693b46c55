"""Parquet files, and Arrow tables in memory."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

from ir_lm.errors import InputError, require
from ir_lm.formats import sources
from ir_lm.formats.messages import listed
from ir_lm.formats.readers.batching import BATCH_SIZE, DOCUMENT_OVERHEAD, numbered_origin
from ir_lm.formats.readers.keys import KeyRules
from ir_lm.formats.records import DocumentBatch

_MOST_ROWS = 16384


def read_parquet(stream: IO[bytes], name: str, rules: KeyRules) -> Iterator[DocumentBatch]:
    parquet = require("pyarrow.parquet", "parquet")

    def record_batches() -> Iterator[Any]:
        with sources.unpacking(name):
            file = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            for number in range(file.num_row_groups):
                group = file.metadata.row_group(number)
                rows = group.num_rows * BATCH_SIZE // max(group.total_byte_size, 1)
                yield from file.iter_batches(
                    min(max(rows, 1), _MOST_ROWS), row_groups=[number], use_threads=False
                )

    return read_record_batches(record_batches(), name, rules)


def read_record_batches(
    record_batches: Iterable[Any], name: str, rules: KeyRules
) -> Iterator[DocumentBatch]:
    for whole in record_batches:
        size = whole.nbytes + DOCUMENT_OVERHEAD * whole.num_rows
        step = max(1, whole.num_rows * 2 * BATCH_SIZE // max(size, 1))
        for start in range(0, whole.num_rows, step):
            part = whole.slice(start, step)
            if part.num_rows == 1 and part.nbytes > sources.MAX_RECORD_BYTES:
                raise sources.too_large(f"{name}, row {rules.count + 1}", None, "the record")
            with sources.unpacking(name):
                names = part.schema.names
                columns = part.to_pydict()
            if len(columns) != len(names) or not names:
                raise InputError.at(name, None, f"columns need distinct names: {listed(names)}")
            origin = numbered_origin(f"{name}, row", rules.count, part.num_rows)
            yield rules.from_columns(columns, origin, plain=all(map(_is_plain, part.columns)))


def _is_plain(column: Any) -> bool:
    return str(column.type).startswith(("string", "large_string", "int", "uint", "bool"))
