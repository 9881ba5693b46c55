"""A document's address: one integer that finds it in a snapshot.

The high 32 bits are its segment's number, and the low 32 its document number in that segment.
Document 5 of segment 2 has the address 2 · 2³² + 5, so addresses sort by segment first.

These functions take one integer or an array of them, in Python and in kernels.
"""

from typing import TypeVar

from ir_lm.arrays import Int64Array
from ir_lm.jit import portable

Integers = TypeVar("Integers", int, Int64Array)

NO_ADDRESS = -1
"""Stands where no document is meant, or none was found."""

_DOCUMENT_BITS = 32
_DOCUMENT_MASK = (1 << _DOCUMENT_BITS) - 1


@portable
def address_of(segment: int | Integers, document: Integers) -> Integers:
    """The address of a document number in a segment. With many documents, each may have its own."""
    return document + (segment << _DOCUMENT_BITS)


@portable
def segment_of(address: Integers) -> Integers:
    """The number of the segment that holds the document."""
    return address >> _DOCUMENT_BITS


@portable
def document_of(address: Integers) -> Integers:
    """The document's number within its segment."""
    return address & _DOCUMENT_MASK
