"""The most that each packed number of the index can hold, and the check that it is not passed.

Kernels check no bounds, so a number that overflowed its bits would corrupt memory in silence.
The other limits follow from these:

- Counts, frequencies and the starts of postings have 32 bits, and none exceeds the positions.
- A segment of `MAX_DOCUMENTS` (see `postings`) fits the 8 bits of a block and the 13 of an offset.
- Distinct strings fit in 4 GB (see `strings.packed`), so their numbers stay below 2^31.
"""

from ir_lm.errors import InputError

MAX_SEGMENT_POSITIONS = 2**32 - 1
"""The bounds of a field are unsigned 32-bit offsets into the segment's tokens."""

MAX_DOCUMENT_POSITIONS = 2**31 - 1
"""A shape keeps a length in 31 bits, and the widest window must not reach the next field."""

COLUMN_BITS = 11
MAX_COLUMNS = 1 << COLUMN_BITS
"""Where a position is packed with its field, the field's column has `COLUMN_BITS`."""

MAX_INT32 = 2**31 - 1
"""The most for numbers that leave the index in 32 bits, as in a SciPy matrix or a CIFF file."""


def check_limit(count: int, limit: int, what: str, cure: str) -> None:
    """Refuse to go on with more than `limit` of something. `what` names it in the plural."""
    if count > limit:
        raise InputError(f"{count:,} {what} are over the limit of {limit:,}; {cure}")
