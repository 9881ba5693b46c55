"""The types that a kernel is compiled for, which its annotations declare.

So every kernel can be compiled before its first call, and none is compiled a second time for an
array that differs only in being read-only, or for a narrower integer.

| Annotation | What the kernel takes |
|---|---|
| `int`, `float`, `bool`, `bytes`, `None` | That, with 64 bits for a number |
| `Int64Array` and its like | A contiguous array with one dimension |
| `Matrix[Int64Array]`, `Cube[Int64Array]` | The same with two or three |
| `Annotated[NDArray[np.void], dtype]` | An array of records |
| `Bundle[Schema]` | What `pack` returns |
| A `NamedTuple` or a `tuple[...]` | One whose members follow this table |
| A union | Any of its members, with a compiled kernel for each |
"""

from collections.abc import Callable
from itertools import product
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from numba import from_dtype, typeof, types

from ir_lm.arrays import dtypes_of

Signature = tuple[Any, ...]
"""Numba's type of each argument."""

_SCALARS = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    bytes: typeof(b""),
    NoneType: types.none,
}


def declared_signatures(owner: Callable[..., object]) -> list[Signature]:
    """Every way to choose among the types of a function's parameters, or a named tuple's fields."""
    annotations = get_type_hints(owner, include_extras=True)
    annotations.pop("return", None)
    return list(product(*map(_types_of, annotations.values())))


def _types_of(annotation: Any) -> list[Any]:
    origin = get_origin(annotation)
    members = get_args(annotation)
    if annotation in _SCALARS:
        return [_SCALARS[annotation]]
    if origin in (Union, UnionType):
        return [kind for member in members for kind in _types_of(member)]
    if origin is tuple:
        return [types.Tuple(fields) for fields in product(*map(_types_of, members))]
    if hasattr(annotation, "_fields"):
        choices = declared_signatures(annotation)
        return [types.BaseTuple.from_types(fields, annotation) for fields in choices]
    if hasattr(origin, "stands_for"):
        return _types_of(origin.stands_for)
    if origin is not Annotated:
        return _arrays(dtypes_of(annotation), 1)
    array, detail = members
    if isinstance(detail, np.dtype):
        return _arrays([detail], 1)
    return [kind.copy(ndim=detail) for kind in _types_of(array)]


def _arrays(dtypes: list[np.dtype[np.generic]], dimensions: int) -> list[Any]:
    return [types.Array(from_dtype(dtype), dimensions, "C") for dtype in dtypes]


def fits(given: Any, declared: Any) -> bool:
    """Whether code that was compiled for the declared type can take a value of the given one."""
    if isinstance(declared, types.Array):
        return isinstance(given, types.Array) and bool(given.copy(readonly=False) == declared)
    if isinstance(declared, types.BaseTuple):
        return (
            isinstance(given, types.BaseTuple)
            and getattr(given, "fields", len(given)) == getattr(declared, "fields", len(declared))
            and all(map(fits, given, declared))
        )
    if declared == types.int64:
        return isinstance(given, types.Integer)
    if declared == types.float64:
        return isinstance(given, types.Integer | types.Float)
    return bool(given == declared)
