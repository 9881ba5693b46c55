"""Machine operations that Numba lacks, for kernels. Python cannot call them.

Like Numba's own indexing, they check bounds only when `NUMBA_BOUNDSCHECK=1`. Each is a function
that writes LLVM's code; their signatures and meanings are together at the end of the file.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype
from numpy.typing import NDArray

from ir_lm.arrays import Element, GenericArray, Int32Array, Int64Array, UInt8Array, UInt16Array
from ir_lm.jit.decorators import inline

VECTOR_LENGTH = 32
"""How many 16-bit values the widest vectors hold."""

LANES = 8
"""How many 64-bit values the widest vectors hold."""

WORD_BITS = 64

WORD = ir.IntType(WORD_BITS)
"""LLVM's 64-bit integer."""

_WORD_BYTES = 8
_INT32 = ir.IntType(32)
_INT16 = ir.IntType(16)


@inline
def whole_lanes(count: int) -> int:
    """The count rounded up to whole vectors, so that a loop leaves no scalar remainder."""
    return (count + LANES - 1) & -LANES


def data_of(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """Write the code that gives a pointer to an array's first element."""
    return context.data_model_manager[kind].get(builder, array, "data")


def view_at(context: Any, builder: Any, kind: Any, data: Any, length: Any) -> Any:
    """Write the code that makes an array of memory which something else keeps alive."""
    model = context.data_model_manager[kind]
    size = WORD(as_dtype(kind.dtype).itemsize)
    fields = {
        "nitems": length,
        "itemsize": size,
        "data": data,
        "shape": cgutils.pack_array(builder, [length]),
        "strides": cgutils.pack_array(builder, [size]),
    }
    # The other fields, which name the memory's owner, stay null.
    view = model.get_value_type()(None)
    for name, value in fields.items():
        view = model.set(builder, view, value, name)
    return view


def check_stretch(context: Any, builder: Any, kind: Any, array: Any, start: Any, stop: Any) -> None:
    """With bounds checks on, write the code that requires 0 <= start <= stop <= len(array)."""
    if context.enable_boundscheck:
        length = context.data_model_manager[kind].get(builder, array, "nitems")
        cgutils.do_boundscheck(context, builder, stop, builder.add(length, WORD(1)))
        cgutils.do_boundscheck(context, builder, start, builder.add(stop, WORD(1)))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, reads: int = 0) -> Any:
    """A pointer into the first argument, at the second, where `reads` elements must lie."""
    kind, index_kind = signature.args[:2]
    start = context.cast(builder, arguments[1], index_kind, types.int64)
    if reads:
        check_stretch(context, builder, kind, arguments[0], start, builder.add(start, WORD(reads)))
    return builder.gep(data_of(context, builder, kind, arguments[0]), [start])


def _load_word(_: Any, data: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments, _WORD_BYTES)
        return builder.load(builder.bitcast(pointer, WORD.as_pointer()), align=1)

    return types.uint64(data, offset), generate


def _store_word(_: Any, data: Any, offset: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments, _WORD_BYTES)
        builder.store(arguments[2], builder.bitcast(pointer, WORD.as_pointer()), align=1)

    return types.void(data, offset, types.uint64), generate


def _swap_bytes(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bswap(arguments[0])

    return types.uint64(types.uint64), generate


def _count_ones(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments)
        address = builder.bitcast(pointer, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading = _INT32(0)
        keep_close = _INT32(3)
        data_cache = _INT32(1)
        builder.call(function, [address, for_reading, keep_close, data_cache])

    return types.void(array, index), generate


def _part(_: Any, array: Any, start: Any, stop: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        check_stretch(context, builder, array, *arguments)
        data = _pointer(context, builder, signature, arguments)
        length = builder.sub(arguments[2], arguments[1])
        return view_at(context, builder, array, data, length)

    return array(array, types.int64, types.int64), generate


def _in_every_lane(builder: Any, vector: Any, value: Any) -> Any:
    """The value goes into the first lane, and a shuffle of zeros copies it to all the others."""
    first = builder.insert_element(vector(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))


def _least_xor(_: Any, values: Any, start: Any, key: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_INT16, VECTOR_LENGTH)
        pointer = _pointer(context, builder, signature, arguments, VECTOR_LENGTH)
        loaded = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=2)
        keys = _in_every_lane(builder, vector, builder.trunc(arguments[2], _INT16))
        name = f"llvm.vector.reduce.umin.v{VECTOR_LENGTH}i16"
        kind = ir.FunctionType(_INT16, [vector])
        least = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.zext(builder.call(least, [builder.xor(loaded, keys)]), WORD)

    return types.int64(values, types.int64, types.int64), generate


def _reaching(_: Any, values: Any, start: Any, goal: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = values.dtype.bitwidth
        vector = ir.VectorType(ir.IntType(bits), WORD_BITS)
        pointer = _pointer(context, builder, signature, arguments, WORD_BITS)
        loaded = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=bits // 8)
        goal = context.cast(builder, arguments[2], types.int64, values.dtype)
        goals = _in_every_lane(builder, vector, goal)
        return builder.bitcast(builder.icmp_signed(">=", loaded, goals), WORD)

    return types.uint64(values, types.int64, types.int64), generate


def _equal_or_above(_: Any, values: Any, start: Any, key: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_INT16, VECTOR_LENGTH)
        pointer = _pointer(context, builder, signature, arguments, VECTOR_LENGTH)
        loaded = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=2)
        keys = _in_every_lane(builder, vector, builder.trunc(arguments[2], _INT16))
        limits = _in_every_lane(builder, vector, builder.trunc(arguments[3], _INT16))
        are_equal = builder.icmp_unsigned("==", loaded, keys)
        are_chosen = builder.or_(are_equal, builder.icmp_unsigned(">=", loaded, limits))
        return builder.zext(builder.bitcast(are_chosen, ir.IntType(VECTOR_LENGTH)), WORD)

    return types.int64(values, types.int64, types.int64, types.int64), generate


def _lowest_one(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


if TYPE_CHECKING:

    def signed(value: float) -> int:
        """The value as an int64. Numba's `int` would leave a narrow or unsigned type as it is."""

    def unsigned(value: int) -> int:
        """The value as a uint64. As an index, it saves the test for counting from the end."""

    def load_word(data: UInt8Array, offset: int) -> int:
        """The eight bytes from the offset, the first one lowest."""

    def store_word(data: UInt8Array, offset: int, word: int) -> None:
        """The reverse of `load_word`."""

    def swap_bytes(word: int) -> int:
        """The word with its first byte highest, so that words compare as strings do."""

    def count_ones(word: int) -> int:
        """How many of the word's bits are set."""

    def prefetch(array: GenericArray, index: int) -> None:
        """Start to bring an element into the processor's cache. Any index is safe."""

    def part(array: NDArray[Element], start: int, stop: int) -> NDArray[Element]:
        """`array[start:stop]`, without the cost of clamping its ends."""

    def least_xor(values: UInt16Array, start: int, key: int) -> int:
        """The least `value ^ key` among the VECTOR_LENGTH values from `start`."""

    def reaching(values: Int32Array | Int64Array, start: int, goal: int) -> int:
        """A word whose bit i says whether `values[start + i]` is at least the goal."""

    def equal_or_above(values: UInt16Array, start: int, key: int, limit: int) -> int:
        """A bit for each of a vector's values from `start`, set at the key and from the limit."""

    def lowest_one(word: int) -> int:
        """The number of the word's lowest bit that is set."""

else:
    signed = np.int64
    unsigned = np.uint64
    load_word = intrinsic(_load_word)
    store_word = intrinsic(_store_word)
    swap_bytes = intrinsic(_swap_bytes)
    count_ones = intrinsic(_count_ones)
    prefetch = intrinsic(_prefetch)
    part = intrinsic(_part)
    least_xor = intrinsic(_least_xor)
    reaching = intrinsic(_reaching)
    equal_or_above = intrinsic(_equal_or_above)
    lowest_one = intrinsic(_lowest_one)
