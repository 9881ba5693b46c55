"""Documents in Arrow's record batches, from a table in memory or from a Parquet file.

pyarrow has no type information, so its objects are `Any` here.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.documents.batches import (
    BATCH_SIZE,
    DOCUMENT_OVERHEAD,
    VALUE_SIZE,
    numbered_origin,
)
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.io import sources
from ir_lm.messages import listed
from ir_lm.records import DocumentBatch

_VIEW_BYTES = 16
"""A string view is four 32-bit integers, of which the first is the length of its text."""


def read_record_batches(
    record_batches: Iterable[Any], name: str, rules: KeyRules
) -> Iterator[DocumentBatch]:
    """Read the documents of record batches of any size. Messages call their table `name`.

    A table can stand for a record batch if each of its columns `is_plain`.
    """
    for record_batch in record_batches:
        for part, size in _slices(record_batch):
            if part.num_rows == 1 and min(size, part.nbytes) > sources.MAX_RECORD_BYTES:
                rules.count += 1
                rules.broken(sources.too_large(f"{name}, row {rules.count}", None, "the record"))
                continue
            with sources.unpacking(name):
                names = part.schema.names
                columns = part.to_pydict()
            if len(columns) != len(names) or not names:
                raise InputError.at(name, None, f"columns need distinct names: {listed(names)}")
            origin = numbered_origin(f"{name}, row", rules.count, part.num_rows)
            yield rules.from_columns(columns, origin, plain=all(map(is_plain, part.columns)))


def is_plain(column: Any) -> bool:
    """Whether a column simply holds strings, integers or Booleans. Floats may be NaN, so do not."""
    name = str(column.type)
    return name in ("string", "large_string", "bool") or name.startswith(("int", "uint"))


def is_categorical(data_type: Any) -> bool:
    """Whether a column of this type holds each distinct value once, in a dictionary."""
    return hasattr(data_type, "index_type")


def _slices(rows: Any) -> Iterator[tuple[Any, int]]:
    """A record batch, halved until each part is a batch's size or one row, with the sizes."""
    size = sum(map(_size_in_python, rows.columns)) + DOCUMENT_OVERHEAD * rows.num_rows
    if size > BATCH_SIZE and rows.num_rows > 1:
        middle = rows.num_rows // 2
        yield from _slices(rows.slice(0, middle))
        yield from _slices(rows.slice(middle))
    elif rows.num_rows:
        yield rows, size


def _size_in_python(array: Any) -> int:
    """About how many characters an array holds, once rows have their own copies of shared texts."""
    return VALUE_SIZE * len(array) + _size_of_contents(array)


def _size_of_contents(array: Any) -> int:
    from pyarrow import types

    kind = array.type
    if types.is_struct(kind):
        return sum(map(_size_in_python, array.flatten()))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return _size_in_python(array.flatten())
    if is_categorical(kind):
        return _size_of_categories(array)
    if len(array) and (types.is_string_view(kind) or types.is_binary_view(kind)):
        return _size_of_views(array)
    return int(array.nbytes)


def _size_of_categories(array: Any) -> int:
    if str(array.type.value_type) not in ("string", "large_string", "binary", "large_binary"):
        return 0
    from pyarrow import compute

    lengths = compute.binary_length(array.dictionary).take(array.indices)
    return int(lengths.sum().as_py() or 0)


def _size_of_views(array: Any) -> int:
    start = _VIEW_BYTES * array.offset
    stop = start + _VIEW_BYTES * len(array)
    integers = memoryview(array.buffers()[1]).cast("B")[start:stop].cast("I")
    return sum(integers[:: _VIEW_BYTES // integers.itemsize])
