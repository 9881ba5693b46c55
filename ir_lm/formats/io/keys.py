"""Finding a record's key, or a table's column, however its name is spelt."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeVar

Key = TypeVar("Key")

_DECORATION = re.compile(r"""[\s_"'#.-]+""")
_MOST_KEYS_REMEMBERED = 32
"""Each page of a folder has the same few keys. The many of a mapping by id come only once."""


@lru_cache(maxsize=1024)
def folded(key: object) -> str:
    """Put a key into the form in which keys are compared.

    >>> folded("Query ID"), folded("query-id"), folded("queryId")
    ('queryid', 'queryid', 'queryid')
    """
    name = str(key).lower()
    return _DECORATION.sub("", name) or name.strip()


def find_keys(keys: Iterable[Key], names: Iterable[str]) -> list[Key]:
    """Pick the keys that fold like one of the names, in the order of the names.

    A key that is spelt as a name is, but for its case, hides the others: `_id` is then not `id`.
    """
    keys = tuple(keys)
    search = _found_keys if len(keys) <= _MOST_KEYS_REMEMBERED else _found_keys.__wrapped__
    return list(search(keys, tuple(names)))


@lru_cache(maxsize=256)
def _found_keys(keys: tuple[Any, ...], names: tuple[str, ...]) -> tuple[Any, ...]:
    keys_by_form: dict[str, list[Any]] = {}
    for key in keys:
        keys_by_form.setdefault(folded(key), []).append(key)
    found: list[Any] = []
    for name in names:
        if alike := keys_by_form.get(folded(name)):
            found += [key for key in alike if str(key).lower() == name.lower()] or alike
    return tuple(dict.fromkeys(found))


def find_key(keys: Iterable[Key], names: Iterable[str]) -> Key | None:
    """Pick the key that folds like the earliest of the names, or None if none does."""
    return next(iter(find_keys(keys, names)), None)
