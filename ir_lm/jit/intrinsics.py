"""Machine operations for kernels. Python cannot call them.

Like Numba's own indexing, they check bounds only when `NUMBA_BOUNDSCHECK=1`.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array

from ir_lm.jit.decorators import inline

VECTOR_LENGTH = 32
LANES = 8
"""How many 16-bit and 64-bit values the widest vectors hold."""

_WORD_BYTES = 8
_WORD = ir.IntType(64)
_INT32 = ir.IntType(32)


@inline
def whole_lanes(count: Any) -> Any:
    """Rounded up, so that a loop leaves nothing to a scalar remainder."""
    return count + LANES - 1 & -LANES


def _element_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.gep(array.data, [index])


def _check_stretch(
    context: Any, builder: Any, kind: Any, array: Any, start: Any, stop: Any
) -> None:
    """With bounds checks on, raise IndexError unless 0 <= start <= stop <= len(array)."""
    if context.enable_boundscheck:
        length = make_array(kind)(context, builder, array).nitems
        cgutils.do_boundscheck(context, builder, stop, builder.add(length, _WORD(1)))
        cgutils.do_boundscheck(context, builder, start, builder.add(stop, _WORD(1)))


def _checked_pointer(context: Any, builder: Any, signature: Any, arguments: Any, size: int) -> Any:
    """A pointer to `size` elements of the first argument, from the index in the second."""
    start = context.cast(builder, arguments[1], signature.args[1], types.int64)
    stop = builder.add(start, _WORD(size))
    _check_stretch(context, builder, signature.args[0], arguments[0], start, stop)
    return _element_pointer(context, builder, signature, arguments)


def _load_word(_: Any, data: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _checked_pointer(context, builder, signature, arguments, _WORD_BYTES)
        return builder.load(builder.bitcast(pointer, _WORD.as_pointer()), align=1)

    return types.uint64(data, offset), generate


def _store_word(_: Any, data: Any, offset: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _checked_pointer(context, builder, signature, arguments, _WORD_BYTES)
        builder.store(arguments[2], builder.bitcast(pointer, _WORD.as_pointer()), align=1)

    return types.void(data, offset, types.uint64), generate


def _swap_bytes(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bswap(arguments[0])

    return types.uint64(types.uint64), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _element_pointer(context, builder, signature, arguments)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, data_cache = _INT32(0), _INT32(3), _INT32(1)
        address = builder.bitcast(pointer, cgutils.voidptr_t)
        builder.call(function, [address, for_reading, keep_close, data_cache])

    return types.void(array, index), generate


def _borrow(_: Any, addresses: Any, index: Any, element: Any) -> Any:
    kind = types.Array(element.instance_type, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table = make_array(addresses)(context, builder, arguments[0])
        first = builder.shl(arguments[1], _WORD(1))
        stop = builder.add(first, _WORD(2))
        _check_stretch(context, builder, addresses, arguments[0], first, stop)
        entry = builder.gep(table.data, [first])
        address, length = builder.load(entry), builder.load(builder.gep(entry, [_WORD(1)]))
        item = context.get_data_type(kind.dtype)
        size = _WORD(context.get_abi_sizeof(item))
        array = make_array(kind)(context, builder)
        data = builder.inttoptr(address, item.as_pointer())
        populate_array(array, data, shape=[length], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(addresses, types.int64, element), generate


def _part(_: Any, array: Any, start: Any, stop: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _check_stretch(context, builder, array, *arguments)
        size = make_array(array)(context, builder, arguments[0]).itemsize
        data = _element_pointer(context, builder, signature, arguments)
        length = builder.sub(arguments[2], arguments[1])
        view = make_array(array)(context, builder)
        populate_array(view, data, shape=[length], strides=[size], itemsize=size, meminfo=None)
        return view._getvalue()

    return array(array, types.int64, types.int64), generate


def _least_xor(_: Any, values: Any, start: Any, key: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        half_word = ir.IntType(16)
        vector = ir.VectorType(half_word, VECTOR_LENGTH)
        pointer = _checked_pointer(context, builder, signature, arguments, VECTOR_LENGTH)
        block = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=2)
        keys = builder.insert_element(
            vector(None), builder.trunc(arguments[2], half_word), _INT32(0)
        )
        keys = builder.shuffle_vector(keys, keys, ir.VectorType(_INT32, VECTOR_LENGTH)(None))
        name = f"llvm.vector.reduce.umin.v{VECTOR_LENGTH}i16"
        least = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(half_word, [vector]), name
        )
        return builder.zext(builder.call(least, [builder.xor(block, keys)]), _WORD)

    return types.int64(values, types.int64, types.int64), generate


load_word = intrinsic(_load_word)
"""`load_word(bytes, offset)`: the eight bytes there, the first one lowest."""

store_word = intrinsic(_store_word)
"""`store_word(bytes, offset, word)`: the reverse of `load_word`."""

swap_bytes = intrinsic(_swap_bytes)
"""`swap_bytes(word)`: the first byte highest, so that words compare as strings do."""

prefetch = intrinsic(_prefetch)
"""`prefetch(array, index)`: start to bring an element into the cache. Any index is safe."""

least_xor = intrinsic(_least_xor)
"""`least_xor(values, start, key)`: the least `value ^ key` of VECTOR_LENGTH 16-bit values."""

borrow = intrinsic(_borrow)
"""`borrow(addresses, index, dtype)`: that array of an `ArrayBundle`."""

part = intrinsic(_part)
"""`part(array, start, stop)`: a slice without the cost of clamping its ends."""
