"""Codes of one bit for each value of a vector, from which cosines are estimated in a quick scan.

The vectors of many encoders all lie in one narrow cone, where their signs would be much alike. So
a bit says whether the value is above that of a *centre* c, which is near the collection's mean.
For a query q and a document x,

    q·x  =  c·x  +  (q − c)·(x − c)  +  a constant.

The first term is kept for each document. The second is estimated from the signs of x − c, and from
q − c rounded to small integers, its *levels*:

    q − c     0.35  −0.09   0.02  −0.24
    levels       7     −2      0     −5       their sizes add up to 14
    x − c        +      +      −      −       the signs agree on 12, so Σ level × sign is 12 − 2

The query has a table of that agreement for each four signs, so the scan only looks up and adds.
The centre follows the collection, so the codes are made in memory, and are in no file.
"""

import math
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import (
    BoolArray,
    Cube,
    Float32Array,
    Float64Array,
    Int16Array,
    Int64Array,
    Matrix,
    UInt8Array,
)
from ir_lm.jit import inline, kernel, prefetch
from ir_lm.jit.nibbles import COLUMNS, MAX_ENTRY, ROWS, TABLE_SIZE, add_entries
from ir_lm.vectors import LENGTH

TILE = COLUMNS
"""So many documents' codes are interleaved, byte by byte, to be looked up together."""

_GROUP = 8 * ROWS
"""So many values are looked up in one step. A vector is padded to whole groups."""
_NIBBLE_BITS = 4
_TOP_LEVEL = MAX_ENTRY // _NIBBLE_BITS
_BITS_OF_NIBBLES = (np.arange(TABLE_SIZE) >> np.arange(_NIBBLE_BITS)[:, None]) & 1
_CODED_AT_ONCE = 32 * TILE
_CENTRE_STEPS = 8
"""The centre is rounded to this fraction of a typical value, so that few commits move it."""
_ROWS_AHEAD = 8
_TILES_AHEAD = 4
_CACHE_LINE = 64


class SignCodes(NamedTuple):
    """The codes of one segment, padded to whole tiles."""

    centre: Int16Array
    signs: Cube[UInt8Array]
    """By tile and by group: `ROWS` rows with a byte for each document, set where x is above c."""
    alignments: Matrix[Float32Array]
    """By tile and by document: c·x."""


class CodedQuery(NamedTuple):
    """A query's vector, as the scan takes it."""

    tables: Matrix[UInt8Array]
    """By group: for each of its nibbles, the agreement of each of the 16 patterns of signs."""
    total: int
    """The sum of the levels' sizes."""
    unit: float
    """What a level adds to a cosine, if x is at a distance of 1 from c."""
    reach: float
    """1 + c·c. Less 2 c·x, it is the square of that distance."""


def centre_near(mean: Float64Array) -> Int16Array:
    """The centre, in fixed point, for a collection with this mean."""
    step = 1 / (_CENTRE_STEPS * math.sqrt(len(mean)))
    return np.rint(np.clip(np.rint(mean / step) * step, -1, 1) * LENGTH).astype(np.int16)


def code_documents(vectors: Int16Array, centre: Int16Array) -> SignCodes:
    """The codes of a segment's vectors."""
    tiles = math.ceil(len(vectors) / TILE)
    groups = math.ceil(len(centre) / _GROUP)
    signs = np.zeros((tiles, groups * ROWS, TILE), np.uint8)
    alignments = np.zeros(tiles * TILE, np.float32)
    for start in range(0, len(vectors), _CODED_AT_ONCE):
        documents = np.arange(start, min(start + _CODED_AT_ONCE, len(vectors)))
        is_above = vectors[start : start + _CODED_AT_ONCE] > centre
        packed = np.packbits(is_above, axis=1, bitorder="little")
        signs[documents // TILE, : packed.shape[1], documents % TILE] = packed
        alignments[documents] = products(vectors, documents, centre) / LENGTH**2
    return SignCodes(centre, signs.reshape(tiles, groups, -1), alignments.reshape(tiles, TILE))


def code_query(query: Int16Array, centre: Int16Array) -> CodedQuery:
    """Round a query's difference from the centre to levels, and make its tables."""
    groups = math.ceil(len(centre) / _GROUP)
    difference = np.zeros(groups * _GROUP, np.int64)
    difference[: len(query)] = query.astype(np.int64) - centre
    step = max(int(np.abs(difference).max()), 1) / _TOP_LEVEL
    levels = np.rint(difference / step).astype(np.int64).reshape(-1, _NIBBLE_BITS)
    tables = levels.clip(min=0) @ _BITS_OF_NIBBLES + (-levels).clip(min=0) @ (1 - _BITS_OF_NIBBLES)
    # If the values of x − c are normal, a sign stands for this share of their whole length.
    sign_size = math.sqrt(math.pi / (2 * len(centre)))
    return CodedQuery(
        tables=tables.astype(np.uint8).reshape(groups, -1),
        total=int(np.abs(levels).sum()),
        unit=sign_size * step / LENGTH,
        reach=1 + int(np.square(centre, dtype=np.int64).sum()) / LENGTH**2,
    )


@inline
def product(first: Int16Array, second: Int16Array) -> np.int32:
    """The exact product of two vectors in fixed point."""
    # It is at most LENGTH², and a sum in 32 bits lets one instruction take many values.
    total = np.int32(0)
    for value in range(len(first)):
        total = np.int32(total + first[value] * second[value])
    return total


@kernel
def products(vectors: Matrix[Int16Array], documents: Int64Array, query: Int16Array) -> Int64Array:
    """The exact product of the query with each of these documents' vectors."""
    result = np.empty(len(documents), np.int64)
    for place in range(len(documents)):
        coming = vectors[documents[min(place + _ROWS_AHEAD, len(documents) - 1)]]
        for value in range(0, len(query), _CACHE_LINE // query.itemsize):
            prefetch(coming, value)
        result[place] = product(query, vectors[documents[place]])
    return result


@kernel
def estimated_above(
    codes: SignCodes, query: CodedQuery, excluded: BoolArray, floor: float, stride: int
) -> tuple[Int64Array, Float32Array]:
    """The documents whose estimates reach the floor, with those, in one tile of every `stride`."""
    documents = np.empty(len(excluded), np.int64)
    kept_estimates = np.empty(len(excluded), np.float32)
    kept = 0
    agreements = np.zeros(TILE, np.uint16)
    estimates = np.empty(TILE, np.float32)
    # In 32 bits, one instruction takes twice as many.
    total = np.float32(query.total)
    unit = np.float32(query.unit)
    reach = np.float32(query.reach)
    least = np.float32(floor)
    two = np.float32(2)
    for tile in range(0, len(codes.signs), stride):
        coming = codes.signs[min(tile + _TILES_AHEAD * stride, len(codes.signs) - 1)]
        for group in range(len(query.tables)):
            for byte in range(0, ROWS * TILE, _CACHE_LINE):
                prefetch(coming[group], byte)
            add_entries(agreements, codes.signs[tile, group], query.tables[group])

        alignments = codes.alignments[tile]
        any_reaches = False
        for offset in range(len(alignments)):
            distance = np.sqrt(abs(reach - two * alignments[offset]))
            signed_levels = two * np.float32(agreements[offset]) - total
            agreements[offset] = 0
            estimates[offset] = alignments[offset] + unit * distance * signed_levels
            any_reaches |= estimates[offset] >= least
        if not any_reaches:
            continue

        first = tile * TILE
        for offset in range(min(TILE, len(excluded) - first)):
            if estimates[offset] >= least and not excluded[first + offset]:
                documents[kept] = first + offset
                kept_estimates[kept] = estimates[offset]
                kept += 1
    return documents[:kept], kept_estimates[:kept]
