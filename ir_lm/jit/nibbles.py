"""Looking up many nibbles at once, each in a table of 16 bytes that fits a processor's register.

A *nibble* is half a byte. x86 with AVX2 does 32 such look-ups in one instruction. For any other
processor they are written out one by one, and LLVM makes of them what it can.
"""

from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ir_lm.arrays import UInt8Array, UInt16Array
from ir_lm.jit.intrinsics import WORD, check_stretch, data_of

COLUMNS = 32
"""How many bytes are looked up side by side."""
ROWS = 4
"""How many rows are summed in 8 bits, before the sums are widened."""
TABLE_SIZE = 16
MAX_ENTRY = 255 // (2 * ROWS)

_BYTE = ir.IntType(8)
_INT32 = ir.IntType(32)
_ROW = ir.VectorType(_BYTE, COLUMNS)
_TABLE = ir.VectorType(_BYTE, TABLE_SIZE)
_SUMS = ir.VectorType(ir.IntType(16), COLUMNS)


def _look_up(context: Any, builder: Any, table: Any, nibbles: Any) -> Any:
    """Write the code that gives each nibble's entry of the table."""
    _, _, features = context.codegen().magic_tuple()
    if "+avx2" in features.split(","):
        # Each half of the register looks in its own copy of the table.
        twice = ir.VectorType(_INT32, COLUMNS)([lane % TABLE_SIZE for lane in range(COLUMNS)])
        kind = ir.FunctionType(_ROW, [_ROW, _ROW])
        shuffle = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pshuf.b")
        return builder.call(shuffle, [builder.shuffle_vector(table, table, twice), nibbles])
    entries = _ROW(None)
    for lane in map(_INT32, range(COLUMNS)):
        entry = builder.extract_element(table, builder.extract_element(nibbles, lane))
        entries = builder.insert_element(entries, entry, lane)
    return entries


def _add_entries(_: Any, sums: Any, codes: Any, tables: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def vectors(argument: int, vector: Any, count: int) -> list[Any]:
            """Pointers to the first vectors of one of the arrays."""
            kind = signature.args[argument]
            array = arguments[argument]
            check_stretch(context, builder, kind, array, WORD(0), WORD(count * vector.count))
            first = builder.bitcast(data_of(context, builder, kind, array), vector.as_pointer())
            return [builder.gep(first, [WORD(number)]) for number in range(count)]

        (target,) = vectors(0, _SUMS, 1)
        next_table = iter(vectors(2, _TABLE, 2 * ROWS))
        total = _ROW(None)
        for pointer in vectors(1, _ROW, ROWS):
            row = builder.load(pointer, align=1)
            low = builder.and_(row, _ROW([TABLE_SIZE - 1] * COLUMNS))
            high = builder.lshr(row, _ROW([4] * COLUMNS))
            for nibbles in (low, high):
                table = builder.load(next(next_table), align=1)
                total = builder.add(total, _look_up(context, builder, table, nibbles))
        widened = builder.zext(total, _SUMS)
        builder.store(builder.add(builder.load(target, align=2), widened), target, align=2)

    return types.void(sums, codes, tables), generate


if TYPE_CHECKING:

    def add_entries(sums: UInt16Array, codes: UInt8Array, tables: UInt8Array) -> None:
        """Add to each of the `COLUMNS` sums the entries for its column of `ROWS` rows of codes.

        Each row has two tables, for its low nibbles and its high. No entry exceeds `MAX_ENTRY`.
        """

else:
    add_entries = intrinsic(_add_entries)
