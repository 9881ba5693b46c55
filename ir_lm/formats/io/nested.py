"""Dotted keys, which name a value inside a record's objects.

In `{"story": {"by": "Ann", "parts": [{"body": "A"}, {"body": "B"}]}}`, the key `story.by` has the
value `"Ann"`, and `story.parts.body` has `["A", "B"]`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ir_lm.formats.io.keys import find_key

_DEEPEST = 5
"""How far down a record is looked into, since an object may hold itself."""
_ITEMS_SAMPLED = 8
"""How many items of a list `leaves` looks at, since one may be an embedding."""


def with_nested(columns: Mapping[Any, list[Any]], names: Iterable[str]) -> Mapping[Any, list[Any]]:
    """Move the values that dotted names mean out of their objects, into columns of their own."""
    for name in names:
        if "." not in name or find_key(columns, [name]) is not None:
            continue
        first, *rest = name.split(".")
        outer = find_key(columns, [first])
        if outer is None:
            continue
        pairs = [_taken(value, rest) for value in columns[outer]]
        found = [inner for inner, _ in pairs]
        if any(inner is not None for inner in found):
            columns = {**columns, outer: [left for _, left in pairs], name: found}
    return columns


def _taken(value: Any, path: list[str]) -> tuple[Any, Any]:
    """What is at the end of a path, and a copy of the value without it. Both may be None."""
    if not path:
        return value, None
    if isinstance(value, Mapping):
        key = path[0] if path[0] in value else find_key(value, path[:1])
        if key is not None:
            found, rest = _taken(value[key], path[1:])
            left = {**value, key: rest}
            if rest is None:
                del left[key]
            return found, left or None
    elif any(isinstance(item, Mapping) for item in as_list(value) or ()):
        pairs = [_taken(item, path) for item in value]
        items = [found for found, _ in pairs if found is not None]
        return items or None, [rest for _, rest in pairs if rest is not None] or None
    return None, value


def as_list(value: Any) -> Sequence[Any] | None:
    """Return the items of a list, a tuple or an array, as which pandas keeps Parquet's lists."""
    if isinstance(value, list | tuple):
        return value
    return value.tolist() if getattr(value, "ndim", None) == 1 else None


def flattened(record: Mapping[Any, Any], depth: int = _DEEPEST) -> dict[Any, Any]:
    """Put what a record's objects hold under dotted keys, in place of the objects."""
    flat: dict[Any, Any] = {}
    for key, value in record.items():
        if depth and isinstance(value, dict):
            flat |= {f"{key}.{inner}": item for inner, item in flattened(value, depth - 1).items()}
        else:
            flat[key] = value
    return flat


def leaves(key: str, value: Any, depth: int = _DEEPEST) -> Iterator[tuple[str, Any]]:
    """Yield a sample of the single values inside a value, each with its dotted key."""
    if depth and isinstance(value, Mapping):
        for inner_key, inner in value.items():
            yield from leaves(f"{key}.{inner_key}", inner, depth - 1)
    elif depth and (items := as_list(value)) is not None:
        for item in items[:_ITEMS_SAMPLED]:
            yield from leaves(key, item, depth - 1)
    else:
        yield key, value


def dotted_keys(record: Mapping[Any, Any]) -> list[str]:
    """List what could be named in a record, for a message."""
    paths = (path for key, value in record.items() for path, _ in leaves(str(key), value))
    return list(dict.fromkeys(paths))
