"""Parquet files, which are read by their columns."""

from collections.abc import Iterator

from ir_lm.formats.documents.declaration import BinaryFormat
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.io.frames import is_parquet, parquet_tables
from ir_lm.formats.io.sources import ByteSource
from ir_lm.records import DocumentBatch


def read_parquet(source: ByteSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read each row as a document."""
    return rules.from_frames(parquet_tables(source))


FORMAT = BinaryFormat(
    name="parquet",
    summary="A Parquet table",
    suffixes=("parquet", "pq"),
    recognises=is_parquet,
    read=read_parquet,
)
