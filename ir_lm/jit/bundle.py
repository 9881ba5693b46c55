"""Handing many records of arrays to a kernel as one argument.

Numba takes about a microsecond to unpack each array argument, and has no cheap list of arrays. A
bundle is a single array of addresses, so a call costs the same however many segments it spans.

A `NamedTuple` is the bundle's schema, for the writer and the reader alike:

    class Lengths(NamedTuple):
        longest: int
        by_document: UInt32Array

    bundle = pack(Lengths, [first, second])      # in Python
    lengths = borrow(bundle, 1, Lengths)         # in a kernel: `second`

Each field takes two 64-bit words: an array's address and length, or an integer and a zero. The
bundle above is `[longest, 0, address, length]`, once for each record.
"""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast, get_type_hints

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic

from ir_lm.arrays import GenericArray, Int64Array, dtypes_of
from ir_lm.jit.intrinsics import WORD, check_stretch, data_of, view_at

Record = TypeVar("Record", bound=tuple[object, ...])

_WORDS_PER_FIELD = 2


class Bundle(Generic[Record]):
    """What `pack` returns, as the type checker sees it. To Numba it is an array of int64."""

    stands_for = Int64Array


class _Owner(np.ndarray[tuple[int], np.dtype[np.int64]]):
    """Keeps arrays alive as long as their addresses: a racing thread may replace the bundle."""

    arrays: list[GenericArray]


def pack(schema: type[Record], records: Iterable[Record]) -> Bundle[Record]:
    """Bundle the records for a kernel. The bundle keeps their arrays alive.

    Raises `TypeError` unless each array has one dimension and the dtype that the schema declares.
    """
    words: list[int] = []
    arrays = []
    for record in records:
        for (name, dtype), value in zip(_fields(schema).items(), record, strict=True):
            if dtype is None:
                words += (int(cast(int, value)), 0)
                continue
            array = np.ascontiguousarray(value)
            if array.dtype != dtype or array.ndim != 1:
                raise TypeError(
                    f"{schema.__name__}.{name} must be a flat array of {dtype},"
                    f" not one of {array.dtype} with the shape {array.shape}"
                )
            arrays.append(array)
            words += (array.ctypes.data, array.size)
    owner = _Owner(len(words), np.int64)
    owner[:] = words
    owner.arrays = arrays
    # Numba recognises only a plain array quickly. The view holds its owner.
    return cast(Bundle[Record], owner.view(np.ndarray))


@cache
def _fields(schema: type) -> dict[str, np.dtype[np.generic] | None]:
    """The dtype of each field that is an array, and None for each that is an `int`."""
    fields: dict[str, np.dtype[np.generic] | None] = {}
    for name, annotation in get_type_hints(schema).items():
        if annotation is int:
            fields[name] = None
            continue
        (fields[name],) = dtypes_of(annotation)
    return fields


def _borrow(_: Any, bundle: Any, index: Any, schema: Any) -> Any:
    dtypes = _fields(schema.instance_class).values()
    kinds = [types.int64 if it is None else types.Array(from_dtype(it), 1, "C") for it in dtypes]
    record = types.BaseTuple.from_types(kinds, schema.instance_class)
    record_words = WORD(_WORDS_PER_FIELD * len(kinds))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.mul(arguments[1], record_words)
        stop = builder.add(start, record_words)
        check_stretch(context, builder, bundle, arguments[0], start, stop)
        words = builder.gep(data_of(context, builder, bundle, arguments[0]), [start])
        values = []
        for field, kind in enumerate(kinds):
            value = builder.load(builder.gep(words, [WORD(_WORDS_PER_FIELD * field)]))
            if kind != types.int64:
                length = builder.load(builder.gep(words, [WORD(_WORDS_PER_FIELD * field + 1)]))
                data = builder.inttoptr(value, context.get_data_type(kind.dtype).as_pointer())
                value = view_at(context, builder, kind, data, length)
            values.append(value)
        return context.make_tuple(builder, record, values)

    return record(bundle, types.int64, schema), generate


if TYPE_CHECKING:

    def borrow(bundle: Bundle[Record], index: int, schema: type[Record]) -> Record:
        """In a kernel: one of the bundle's records. Fields that are not used cost nothing."""

else:
    borrow = intrinsic(_borrow)
