"""Opening Parquet files, for documents, topics, judgements and runs alike.

It needs the extra `parquet`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ir_lm.errors import require
from ir_lm.formats.io.sources import ByteSource, unpacking

_SIGNATURE = b"PAR1\x15"
"""Parquet's own four bytes, and the first of a page's header, which no text has after them."""
_BUFFER_BYTES = 1 << 20
"""How much of a column is read from the file at once. By default pyarrow reads all of it."""


def is_parquet(start: bytes) -> bool:
    """Whether a file's first bytes are those of Parquet."""
    return start.startswith(_SIGNATURE)


@contextmanager
def open_parquet(source: ByteSource) -> Iterator[Any]:
    """Open a file as pyarrow's `ParquetFile`, and blame it for any failure inside the block."""
    parquet = require("pyarrow.parquet", "parquet")
    with source.seekable() as stream, unpacking(source.name):
        yield parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)


def parquet_columns(source: ByteSource) -> Iterator[tuple[range, dict[str, list[Any]]]]:
    """Read a file of short rows, many at a time: their numbers, and their values by column."""
    done = 0
    with open_parquet(source) as file:
        for rows in file.iter_batches(use_threads=False):
            yield range(done + 1, done + rows.num_rows + 1), rows.to_pydict()
            done += rows.num_rows
