"""Protocol Buffers' encoding, and the keys of CIFF's fields.

A message is a run of fields, and a field is a key followed by a value. Numbers are *varints*, with
seven bits to a byte, the lowest first, and the top bit set in every byte but the last. The key is
the field's number above three bits that give its type. So a posting with a gap of 300 and a count
of 2 is

    08 AC 02    field 1, a varint: 0x2C + (2 << 7) = 300
    10 02       field 2, a varint: 2
"""

from ir_lm.arrays import UInt8Array
from ir_lm.jit import inline, portable, signed, subroutine, unsigned

# The types of field.
VARINT = 0
FIXED64 = 1
SIZED = 2
FIXED32 = 5

_TYPE_BITS = 3
_TYPE_MASK = (1 << _TYPE_BITS) - 1

_VARINT_BITS = 7
_MORE_FOLLOWS = 1 << _VARINT_BITS
_VARINT_MASK = _MORE_FOLLOWS - 1
_MOST_VARINT_BYTES = 10

BROKEN = 2**62
"""The position after something that cannot be read. It is past every end."""


@portable
def key_of(field: int, field_type: int) -> int:
    """The key of the field with this number and type."""
    return (field << _TYPE_BITS) | field_type


@portable
def field_of(key: int) -> int:
    """The number of the key's field."""
    return key >> _TYPE_BITS


@portable
def type_of(key: int) -> int:
    """The type of the key's field."""
    return key & _TYPE_MASK


# The header. A file may hold only some of an index's lists and documents.
VERSION = key_of(1, VARINT)
LISTS = key_of(2, VARINT)
RECORDS = key_of(3, VARINT)
ALL_LISTS = key_of(4, VARINT)
ALL_DOCUMENTS = key_of(5, VARINT)
ALL_TOKENS = key_of(6, VARINT)
MEAN_LENGTH = key_of(7, FIXED64)
DESCRIPTION = key_of(8, SIZED)

# A postings list.
TERM = key_of(1, SIZED)
DF = key_of(2, VARINT)
CF = key_of(3, VARINT)
POSTING = key_of(4, SIZED)

# A posting.
DOCUMENT_GAP = key_of(1, VARINT)
COUNT = key_of(2, VARINT)

# A document's record.
NUMBER = key_of(1, VARINT)
ID = key_of(2, SIZED)
LENGTH = key_of(3, VARINT)


@inline
def read_varint(data: UInt8Array, position: int, end: int) -> tuple[int, int]:
    """The number that starts here, and the position after it, or BROKEN."""
    value = 0
    shift = 0
    while position < end and shift < _MOST_VARINT_BYTES * _VARINT_BITS:
        byte = signed(data[unsigned(position)])
        value |= (byte & _VARINT_MASK) << shift
        shift += _VARINT_BITS
        position += 1
        if byte < _MORE_FOLLOWS:
            return value, position
    return 0, BROKEN


@inline
def read_field(data: UInt8Array, position: int, end: int) -> tuple[int, int, int]:
    """A field's key, its number or else the size of its content, and the position after it."""
    key, position = read_varint(data, position, end)
    if field_of(key) < 1:
        return key, 0, BROKEN
    if type_of(key) == VARINT:
        value, position = read_varint(data, position, end)
        return key, value, position
    size = -1
    if type_of(key) == SIZED:
        size, position = read_varint(data, position, end)
    elif type_of(key) == FIXED64:
        size = 8
    elif type_of(key) == FIXED32:
        size = 4
    if not 0 <= size <= end - position:
        return key, size, BROKEN
    return key, size, position + size


@inline
def varint_size(value: int) -> int:
    """How many bytes `write_varint` takes."""
    size = 1
    while value >= _MORE_FOLLOWS:
        value >>= _VARINT_BITS
        size += 1
    return size


@inline
def write_varint(data: UInt8Array, position: int, value: int) -> int:
    """Write a number, and return the position after it."""
    while value >= _MORE_FOLLOWS:
        data[unsigned(position)] = (value & _VARINT_MASK) | _MORE_FOLLOWS
        value >>= _VARINT_BITS
        position += 1
    data[unsigned(position)] = value
    return position + 1


@inline
def number_size(value: int) -> int:
    """How many bytes `write_number` takes. Each of CIFF's keys is one byte."""
    return 1 + varint_size(value) if value else 0


@inline
def write_number(data: UInt8Array, position: int, key: int, value: int) -> int:
    """Write a field that holds a number. A zero is left out, as Protocol Buffers' writers do."""
    if not value:
        return position
    position = write_varint(data, position, key)
    return write_varint(data, position, value)


@inline
def text_size(length: int) -> int:
    """How many bytes `write_text` takes."""
    return 1 + varint_size(length) + length


@subroutine
def write_text(
    data: UInt8Array, position: int, key: int, text: UInt8Array, start: int, length: int
) -> int:
    """Write a field that holds `text[start : start + length]`, and return the position after it."""
    position = write_varint(data, position, key)
    position = write_varint(data, position, length)
    for offset in range(length):
        data[position + offset] = text[start + offset]
    return position + length
