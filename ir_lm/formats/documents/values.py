"""Columns of raw values as valid ids, text and metadata.

Each function looks at the whole column at once, and at single values only when it must.
"""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import chain, filterfalse
from numbers import Number
from operator import countOf
from typing import TYPE_CHECKING, Any

import msgspec

from ir_lm.errors import InputError
from ir_lm.formats.documents.findings import Findings
from ir_lm.formats.io.ids import as_ids, has_surrogate
from ir_lm.formats.io.nested import as_list, dotted_keys
from ir_lm.formats.io.records import MAX_NESTING, TOO_DEEP
from ir_lm.messages import listed, shown
from ir_lm.options import option
from ir_lm.records import DocumentBatch, Origin, Text

if TYPE_CHECKING:
    from ir_lm.arrays import Float64Array

_DEEPEST_LIST = 3
"""A text may be a list of sections, each a list of paragraphs, each a list of sentences."""
_WORD_BREAK = re.compile(r"[\s-]+")
_SURROGATE = re.compile("[\ud800-\udfff]")


def field_name(key: object) -> str:
    """Name the field that a key gives: ` Body Text ` gives `body_text`."""
    return _WORD_BREAK.sub("_", str(key).strip().lower())


def as_valid(raw: DocumentBatch, *, plain: bool, findings: Findings) -> DocumentBatch:
    """Check records' values, by their keys. `plain` ones are of JSON's types and valid Unicode."""
    origin = raw.origin
    ids = as_ids(raw.ids, origin)
    fields: dict[str, Sequence[Text]] = {}
    for key, column in raw.fields.items():
        name = "title" if field_name(key) == "headline" else field_name(key)
        texts = _as_texts(column, key, origin)
        if name in fields:  # Two keys give one field, as `title` and `headline` do.
            pairs = zip(fields[name], texts, strict=True)
            texts = [f"{first}\n{second}".strip() for first, second in pairs]
        fields[name] = texts if plain else encodable(texts, origin, findings)
    metadata = raw.metadata
    if metadata and plain:
        _check_nesting(metadata, origin)
    elif metadata:
        metadata = as_json(metadata, origin, findings)
    vectors = None if raw.vectors is None else as_vectors(raw.vectors, ids, origin)
    return DocumentBatch(ids, fields, metadata, origin, vectors)


def as_vectors(
    values: Sequence[object], ids: Sequence[str], origin: Origin
) -> list["Float64Array"]:
    """Check ready-made vectors. Only the index knows whether they are of the right size."""
    # It needs NumPy, which a command that only lists or checks formats should not wait for.
    from ir_lm.vectors import as_vector

    vectors = []
    for row, value in enumerate(values):
        try:
            vectors.append(as_vector(value, f"the vector of {shown(ids[row])}"))
        except InputError as error:
            raise origin.error(row, str(error)) from None
    return vectors


def _as_texts(values: Sequence[Any], key: str, origin: Origin) -> Sequence[str]:
    """Turn values into text. Null is empty, a number its digits, a list its items, a line each."""
    if countOf(map(type, values), str) == len(values):
        return values
    return [
        value if type(value) is str else _as_text(value, key, origin, row)
        for row, value in enumerate(values)
    ]


def _as_text(value: object, key: str, origin: Origin, row: int, depth: int = 0) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, str | Number):
        return str(value)
    items = as_list(value) if depth < _DEEPEST_LIST else None
    if items is not None:
        return "\n".join(_as_text(item, key, origin, row, depth + 1) for item in items)
    problem = f"{shown(key)} must hold text or a list of texts, not a {type(value).__name__}"
    if isinstance(value, Mapping):
        inner_keys = listed(dotted_keys({key: value}))
        problem += f"; with {option('text_fields')}, name what to search in it: {inner_keys}"
    raise origin.error(row, problem)


def encodable(texts: Sequence[Text], origin: Origin, findings: Findings) -> Sequence[Text]:
    """Put U+FFFD for each lone surrogate, such as half of an emoji leaves, which UTF-8 lacks."""
    if _are_encodable_strings(texts):
        return texts
    mended = list(texts)
    for row, text in enumerate(texts):
        whole = text if isinstance(text, str) else "".join(text)
        if has_surrogate(whole):
            mended[row] = _without_surrogates(text)
            _notice_surrogate(origin, row, findings)
    return mended


def _are_encodable_strings(texts: Sequence[Any]) -> bool:
    """The usual case, in which no line of Python runs for a text that is ASCII."""
    try:
        for text in filterfalse(str.isascii, texts):
            text.encode()
    except (TypeError, UnicodeEncodeError):  # Ready-made tokens, or a surrogate.
        return False
    return True


def _without_surrogates(value: Any) -> Any:
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, Mapping):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_surrogates, value))
    return value


def _notice_surrogate(origin: Origin, row: int, findings: Findings) -> None:
    remark = "half of a character (a lone surrogate) was replaced by U+FFFD, as any others are"
    findings.warn_once(f"{origin.describe(row)}: {remark}", subject="surrogate")


def _as_builtin(value: object) -> object:
    """Stand in for a value that msgspec cannot encode, such as a timestamp, an array or a path."""
    if isinstance(value, str):  # A subclass, such as a term.
        return str.__str__(value)
    for method in ("isoformat", "tolist", "__fspath__"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__name__ in ("Period", "Interval"):  # Those of pandas.
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")


_ENCODER = msgspec.json.Encoder(enc_hook=_as_builtin, decimal_format="number")
_NOT_JSON = (TypeError, ValueError, OverflowError, RecursionError)


def as_json(
    rows: Sequence[Mapping[Any, Any]], origin: Origin, findings: Findings
) -> list[dict[str, Any]]:
    """Copy metadata into JSON's types, in which a date is ISO text and NaN is null."""
    try:
        plain: list[dict[str, Any]] = _through_json(rows)
    except _NOT_JSON:
        plain = [_row_as_json(values, origin, row, findings) for row, values in enumerate(rows)]
    _check_nesting(plain, origin)
    return plain


def _through_json(value: object) -> Any:
    return msgspec.json.decode(_ENCODER.encode(value))


def _row_as_json(values: Mapping[Any, Any], origin: Origin, row: int, findings: Findings) -> Any:
    """One document's metadata, mended if it can be, and otherwise refused with the cause."""
    try:
        try:
            return _through_json(values)
        except UnicodeEncodeError:
            _notice_surrogate(origin, row, findings)
            return _through_json(_without_surrogates(values))
    except RecursionError:
        raise origin.error(row, TOO_DEEP) from None
    except _NOT_JSON as error:
        raise origin.error(row, f"the metadata cannot be kept: {error}") from None


def _check_nesting(rows: Sequence[Any], origin: Origin) -> None:
    """Refuse metadata whose lists and dicts lie more than `MAX_NESTING` deep."""
    if _is_too_deep(rows):
        row = next(row for row, values in enumerate(rows) if _is_too_deep([values]))
        raise origin.error(row, TOO_DEEP)


def _is_too_deep(rows: Sequence[Any]) -> bool:
    """Go down a level at a time, so that deep values cannot overflow the stack."""
    items = list(chain.from_iterable(map(dict.values, rows)))
    for _ in range(MAX_NESTING):
        if {dict, list}.isdisjoint(map(type, items)):
            return False
        dicts = [item.values() for item in items if type(item) is dict]
        lists = [item for item in items if type(item) is list]
        items = list(chain(*dicts, *lists))
    return True
