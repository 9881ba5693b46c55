"""Tables that another library holds or reads: DataFrames, Arrow's tables, and Parquet files.

These objects are known by their attributes, so that no library need be imported to tell them.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from typing import Any

from ir_lm.errors import InputError, require
from ir_lm.formats.io.columns import InputTable
from ir_lm.formats.io.sources import ByteSource, unpacking
from ir_lm.messages import listed
from ir_lm.records import Origin

_ROWS_AT_ONCE = 4096
_BYTES_AT_ONCE = 4 << 20
"""How much is turned into Python's objects at once. Only Arrow can say its size beforehand."""
_PLAIN_TYPE = re.compile(r"(large_)?string|bool|u?int[0-9]+")
"""Arrow's types whose values need no checking. A float may be NaN."""
_SHARING_TYPE = re.compile("dictionary|_view")

_SIGNATURE = b"PAR1\x15"
"""Parquet's own four bytes, and the first of a page's header, which no text has after them."""
_BUFFER_BYTES = 1 << 20
"""How much of a column is read from the file at once. By default pyarrow reads all of it."""
_PIECE_ROWS = 256
"""Parquet does not say how large rows are once decoded, and the next may be far larger."""
_DICTIONARY_BYTES_PER_ROW = 1024
"""Each piece gets a copy of a categorical column's dictionary. A row may bear this much of it."""


def is_frame(given: object) -> bool:
    """Whether this is a DataFrame, or an Arrow table or record batch."""
    return hasattr(given, "columns") and hasattr(given, "shape")


def frame_tables(frame: Any, source: str) -> Iterator[InputTable]:
    """Read the columns of anything that `is_frame`. Messages call it `source`."""
    is_arrow = hasattr(frame, "to_pydict")
    names = list(frame.schema.names if is_arrow else frame.columns)
    if len(set(names)) < len(names):
        raise InputError.at(source, None, f"columns need distinct names: {listed(names)}")
    is_plain = is_arrow and all(_PLAIN_TYPE.fullmatch(str(kind)) for kind in frame.schema.types)
    for rows in _slices(frame):
        if is_arrow:
            with unpacking(source):  # Arrow does not check its texts before.
                columns = rows.to_pydict()
        else:
            columns = {name: values_of(rows[name]) for name in names}
        yield InputTable(columns, len(rows), Origin(source), is_plain=is_plain)


def _slices(frame: Any) -> Iterator[Any]:
    """A frame, halved until each part is small enough."""
    height = len(frame)
    if height > _ROWS_AT_ONCE or (height > 1 and _own_bytes(frame) > _BYTES_AT_ONCE):
        # In pandas, only `iloc` is sure to count rows, whatever the index holds.
        rows = getattr(frame, "iloc", frame)
        yield from _slices(rows[: height // 2])
        yield from _slices(rows[height // 2 :])
    elif height:
        yield frame


def _own_bytes(frame: Any) -> int:
    """The size of Arrow's columns, but for those whose slices share their texts."""
    columns = frame.columns if hasattr(frame, "to_pydict") else ()
    return sum(column.nbytes for column in columns if not _SHARING_TYPE.search(str(column.type)))


def values_of(series: Any) -> list[Any]:
    """Return a DataFrame's column as Python's objects, with None for each that is missing."""
    values: list[Any] = series.to_list()
    if getattr(series, "hasnans", False):
        return [None if gap else value for value, gap in zip(values, series.isna(), strict=True)]
    return values


def with_named_index(frame: Any) -> Any:
    """Make a column of each level of a DataFrame's index that has a name."""
    levels = frame.index.names if hasattr(frame, "iloc") else ()
    named = [name for name in levels if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def is_parquet(start: bytes) -> bool:
    """Whether a file's first bytes are those of Parquet."""
    return start.startswith(_SIGNATURE)


def parquet_tables(source: ByteSource) -> Iterator[InputTable]:
    """Read a Parquet file, however large its row groups are. It needs the extra `parquet`."""
    parquet = require("pyarrow.parquet", "parquet")
    with source.seekable() as stream, unpacking(source.name):
        file = parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        indexes = _counting_indexes(file.schema_arrow)
        for rows in _decoded_rows(file):
            for table in frame_tables(rows, source.name):
                columns = {name: list(islice(index, table.size)) for name, index in indexes.items()}
                yield replace(table, columns={**columns, **table.columns})


def _counting_indexes(schema: Any) -> dict[str, Iterator[int]]:
    """The values of a named index such as 1, 2, 3, which pandas keeps only in the schema."""
    return {
        index["name"]: count(index["start"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index["name"]
    }


def _decoded_rows(file: Any) -> Iterator[Any]:
    """Tables of a megabyte or so. The first row is decoded alone, and shows how many may follow."""
    import pyarrow as arrow

    kinds = file.schema_arrow.types
    categorical = [number for number, kind in enumerate(kinds) if arrow.types.is_dictionary(kind)]
    pieces = []
    held = 0
    for row_group in range(file.num_row_groups):
        for piece in file.iter_batches(1, row_groups=[row_group], use_threads=False):
            dictionary_bytes = sum(piece.column(number).dictionary.nbytes for number in categorical)
            row_bytes = max(piece.get_total_buffer_size() - dictionary_bytes, 1)
            most_rows = max(_PIECE_ROWS, dictionary_bytes // _DICTIONARY_BYTES_PER_ROW)
            fitting_rows = max(piece.num_rows * _BYTES_AT_ONCE // row_bytes, 1)
            file.reader.set_batch_size(min(most_rows, fitting_rows))
            pieces.append(piece)
            held += row_bytes + dictionary_bytes
            if held >= _BUFFER_BYTES and len(pieces) > 1:
                yield arrow.Table.from_batches(pieces)
                # After large rows, Arrow's allocator would keep several times what is in use.
                # After small ones it reuses what it has, and taking that away only costs time.
                if held > 2 * _BUFFER_BYTES:
                    arrow.default_memory_pool().release_unused()
                pieces = []
                held = 0
    if pieces:
        yield arrow.Table.from_batches(pieces)
