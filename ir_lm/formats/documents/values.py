"""Columns of raw values as valid ids, text and metadata.

Each function looks at the whole column at once, and at single values only when it must.
"""

import re
from collections.abc import Mapping, Sequence
from numbers import Integral, Number
from typing import Any
from uuid import UUID

import msgspec

from ir_lm.errors import InputError, notices
from ir_lm.formats.io.json_objects import MAX_NESTING, TOO_DEEP
from ir_lm.messages import shown
from ir_lm.records import Origin, Text

MAX_ID_LENGTH = 4096
_SURROGATE = re.compile("[\ud800-\udfff]")


def error_at(origin: Origin, row: int, problem: str) -> InputError:
    return InputError.at(origin.describe(row), None, problem)


def as_ids(values: list[Any], origin: Origin) -> list[str]:
    try:
        joined = "".join(values)
    except TypeError:
        values = [_as_id(value, origin, row) for row, value in enumerate(values)]
        joined = "".join(values)
    if (
        not all(values)
        or "\0" in joined
        or max(map(len, values), default=0) > MAX_ID_LENGTH
        or (not joined.isascii() and _SURROGATE.search(joined))
    ):
        for row, identifier in enumerate(values):
            if problem := _fault_of_id(identifier):
                raise error_at(origin, row, problem)
    return values


def _as_id(value: object, origin: Origin, row: int) -> str:
    if type(value) is int or (
        isinstance(value, str | Integral | UUID) and not isinstance(value, bool)
    ):
        return str(value)
    if value is None:
        raise error_at(origin, row, "the document has no id")
    raise error_at(origin, row, f"an id must be a string or an integer, not {shown(value)}")


def _fault_of_id(identifier: str) -> str | None:
    if not identifier:
        return "the document's id is empty"
    if len(identifier) > MAX_ID_LENGTH:
        return f"the id {shown(identifier)} is over the limit of {MAX_ID_LENGTH:,} characters"
    if "\0" in identifier or _SURROGATE.search(identifier):
        return f"the id {shown(identifier)} holds a NUL or a character that is not valid Unicode"
    return None


def as_texts(values: list[Any], key: str, origin: Origin) -> list[str]:
    """Null is empty, a number is its digits and a list is its items, a line each."""
    if set(map(type, values)) <= {str}:
        return values
    return [
        value if type(value) is str else _as_text(value, key, origin, row)
        for row, value in enumerate(values)
    ]


def _as_text(value: Any, key: str, origin: Origin, row: int, inside_list: bool = False) -> str:
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, str | Number):
        return str(value)
    if not inside_list and (items := as_list(value)) is not None:
        return "\n".join(_as_text(item, key, origin, row, inside_list=True) for item in items)
    kind = type(value).__name__
    raise error_at(origin, row, f"{shown(key)} must hold text or a list of texts, not a {kind}")


def as_list(value: Any) -> Sequence[Any] | None:
    """The items of a list, tuple or one-dimensional array."""
    if isinstance(value, list | tuple):
        return value
    return value.tolist() if getattr(value, "ndim", None) == 1 else None


def encodable(texts: Sequence[Text], origin: Origin, warned: set[str]) -> Sequence[Text]:
    """The texts with U+FFFD for each lone surrogate, such as half of an emoji leaves."""
    mended = None
    for row, text in enumerate(texts):
        whole = text if isinstance(text, str) else "".join(text)
        if whole.isascii():
            continue
        try:
            whole.encode()
        except UnicodeEncodeError:
            mended = mended or list(texts)
            mended[row] = _mended(text)
            warn_once(warned, "surrogate", f"{origin.describe(row)}: {_HALF_CHARACTER}")
    return mended or texts


_HALF_CHARACTER = "half of a character (a lone surrogate) was replaced by U+FFFD, as any others are"


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, Mapping):
        return {_mended(key): _mended(item) for key, item in value.items()}
    return list(map(_mended, value)) if isinstance(value, list | tuple) else value


def warn_once(warned: set[str], subject: str, message: str) -> None:
    if subject not in warned:
        warned.add(subject)
        notices.warning("%s", message)


def _builtin(value: Any) -> Any:
    if isinstance(value, str):  # A subclass, such as a term.
        return str.__str__(value)
    for method in ("isoformat", "tolist", "__fspath__"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")


_ENCODER = msgspec.json.Encoder(enc_hook=_builtin, decimal_format="number")
_NOT_JSON = (TypeError, ValueError, OverflowError, RecursionError)


def as_json(rows: Sequence[Mapping[Any, Any]], origin: Origin, warned: set[str]) -> list[Any]:
    """Metadata in JSON's types: a date becomes ISO text and NaN becomes null."""
    try:
        plain: list[Any] = msgspec.json.decode(_ENCODER.encode(rows))
    except _NOT_JSON:
        plain = [_row_as_json(values, origin, row, warned) for row, values in enumerate(rows)]
    check_nesting(plain, origin)
    return plain


def _row_as_json(values: Mapping[Any, Any], origin: Origin, row: int, warned: set[str]) -> Any:
    try:
        try:
            return msgspec.json.decode(_ENCODER.encode(values))
        except UnicodeEncodeError:
            warn_once(warned, "surrogate", f"{origin.describe(row)}: {_HALF_CHARACTER}")
            return msgspec.json.decode(_ENCODER.encode(_mended(values)))
    except RecursionError:
        raise error_at(origin, row, TOO_DEEP) from None
    except _NOT_JSON as error:
        raise error_at(origin, row, f"the metadata cannot be kept: {error}") from None


def check_nesting(rows: Sequence[Any], origin: Origin) -> None:
    if _too_deep(rows):
        row = next(row for row, values in enumerate(rows) if _too_deep([values]))
        raise error_at(origin, row, TOO_DEEP)


def _too_deep(level: Sequence[Any]) -> bool:
    for _ in range(MAX_NESTING):
        level = [
            item
            for container in level
            for item in (container.values() if type(container) is dict else container)
            if type(item) is dict or type(item) is list
        ]
        if not level:
            return False
    return True
