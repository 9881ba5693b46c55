"""Gathering the columns that are neither id nor text into each document's metadata."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ir_lm.formats.io.columns import Columns
from ir_lm.formats.io.keys import find_keys, folded

_WRAPPER_KEY = "metadata"
"""The key under which BEIR and others keep a record's metadata in an object of its own."""
_MAPPINGS = (dict, Mapping)  # The first is much quicker to test for.


def is_empty_wrapper(key: object, column: list[Any]) -> bool:
    """Whether this is the empty `metadata` that most BEIR collections have in every record."""
    return _is_wrapper(key) and set(map(type, column)) == {dict} and not any(column)


def metadata_rows(
    columns: Columns, unused_keys: Collection[Any], named: Sequence[str] | None
) -> list[dict[str, Any]] | None:
    """Make each document's metadata, if any has some, of the `named` keys or else the unused."""
    wanted = list(unused_keys) if named is None else find_keys(columns, named)
    keys = [key for key in columns if key in wanted or (key in unused_keys and _is_wrapper(key))]
    rows: list[dict[str, Any]] = []
    # The wrapper goes last, so that its keys give way to the record's own.
    for key in sorted(keys, key=_is_wrapper):
        if is_empty_wrapper(key, columns[key]):
            continue
        rows = rows or [{} for _ in columns[key]]
        name = str(key).strip()
        is_wrapper = _is_wrapper(key)
        is_wanted = key in wanted
        for row, value in zip(rows, columns[key], strict=True):
            if is_wrapper and isinstance(value, _MAPPINGS):
                # Naming the wrapper itself asks for all that it holds.
                _unwrap(value, row, None if is_wanted else named)
            elif is_wanted and value is not None:
                row[name] = value
    return rows if any(rows) else None


def _is_wrapper(key: object) -> bool:
    return folded(key) == _WRAPPER_KEY


def _unwrap(wrapper: Mapping[Any, Any], row: dict[str, Any], named: Sequence[str] | None) -> None:
    for key in wrapper if named is None else find_keys(wrapper, named):
        if wrapper[key] is not None:
            row[f"{_WRAPPER_KEY}.{key}" if key in row else key] = wrapper[key]
