"""Documents that a Python program holds: mappings, pairs, records, `Document`s and tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.documents import values
from ir_lm.formats.documents.batches import (
    check_field_count,
    in_groups,
    numbered_origin,
    rough_size,
)
from ir_lm.formats.documents.keys import KeyRules, folded
from ir_lm.formats.documents.readers.arrow import read_record_batches
from ir_lm.formats.documents.values import error_at
from ir_lm.messages import listed, shown
from ir_lm.records import Document, DocumentBatch, Origin, Text

_USAGE = "give a mapping of ids to texts, (id, text) pairs, dicts with an id and a text, or paths"
_FRAME_ROWS_AT_ONCE = 1024


def object_batches(documents: Any) -> Iterator[DocumentBatch]:
    rules = KeyRules()
    libraries = {kind.__module__.partition(".")[0] for kind in type(documents).__mro__}
    if "pandas" in libraries and hasattr(documents, "columns"):
        return _frame_batches(documents, rules)
    if "pandas" in libraries and hasattr(documents, "items"):
        documents = documents.astype(object).where(documents.notna(), None)
        return _item_batches(documents.items(), rules)
    if "pyarrow" in libraries and hasattr(documents, "schema"):
        if hasattr(documents, "to_batches"):
            documents = documents.to_batches()
        elif hasattr(documents, "num_rows"):
            documents = [documents]
        return read_record_batches(documents, "the table", rules)
    if isinstance(documents, Mapping):
        if len(documents) <= 16 and rules.id_key(documents) and rules.text_keys(documents):
            raise InputError(
                f"a mapping's keys are ids, but {listed(documents)} look like those of a"
                f" record or table; {_USAGE}"
            )
        return _item_batches(documents.items(), rules)
    if isinstance(documents, Document | DocumentBatch):
        documents = [documents]
    if not isinstance(documents, Iterable) or isinstance(documents, bytes):
        raise InputError(f"cannot read documents from a {type(documents).__name__}; {_USAGE}")
    return _item_batches(documents, rules)


def _frame_batches(frame: Any, rules: KeyRules) -> Iterator[DocumentBatch]:
    if not frame.columns.is_unique:
        raise InputError(f"the table's columns need distinct names: {listed(frame.columns)}")
    for start in range(0, len(frame), _FRAME_ROWS_AT_ONCE):
        part = frame.iloc[start : start + _FRAME_ROWS_AT_ONCE]
        columns = {
            name: column.to_numpy(dtype=object, na_value=None).tolist()
            if column.dtype.kind not in "mM"
            else column.astype(object).where(column.notna(), None).tolist()
            for name, column in part.items()
        }
        if rules.id_key(columns) is None:
            columns["id"] = part.index.tolist()
        yield from _column_batches(columns, start, rules)


def _column_batches(
    columns: Mapping[Any, list[Any]], done: int, rules: KeyRules
) -> Iterator[DocumentBatch]:
    """Rows of a table, of which `done` came before, in batches of the usual size."""
    cell_sizes = [map(rough_size, column) for column in columns.values()]
    sizes = list(map(sum, zip(*cell_sizes, strict=True)))
    for rows in in_groups(range(len(sizes)), sizes.__getitem__):
        part = {name: column[rows[0] : rows[-1] + 1] for name, column in columns.items()}
        origin = numbered_origin("the table, row", done + rows[0], len(rows))
        yield rules.from_columns(part, origin, plain=False)


def _item_batches(items: Iterable[Any], rules: KeyRules) -> Iterator[DocumentBatch]:
    done = 0
    for kind, run in groupby(items, type):
        if issubclass(kind, DocumentBatch):
            yield from (_checked(batch, rules) for batch in run)
            continue
        if kind.__module__.startswith("pyarrow") and hasattr(kind, "num_rows"):
            yield from read_record_batches(run, "the table", rules)
            continue
        for group in in_groups(run, rough_size):
            origin = numbered_origin("document", done, len(group))
            done += len(group)
            if issubclass(kind, Mapping):
                yield from rules.from_records(group, origin, plain=False)
            elif issubclass(kind, Document):
                yield _from_documents(group, origin, rules)
            elif issubclass(kind, tuple) and hasattr(kind, "_asdict") and len(group[0]) > 2:
                yield from rules.from_records([row._asdict() for row in group], origin, plain=False)
            elif issubclass(kind, tuple | list):
                yield _from_pairs(group, origin, rules)
            else:
                raise error_at(origin, 0, f"{shown(group[0])} is no document; {_USAGE}")


def _from_pairs(pairs: list[Any], origin: Origin, rules: KeyRules) -> DocumentBatch:
    if set(map(len, pairs)) != {2}:
        row = next(row for row, pair in enumerate(pairs) if len(pair) != 2)
        raise error_at(origin, row, f"expected (id, text), not {len(pairs[row])} values")
    ids, contents = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if not any(issubclass(kind, Mapping) for kind in set(map(type, contents))):
        return _checked(DocumentBatch(ids, {"text": contents}, None, origin), rules)
    return _from_documents(list(map(_as_document, ids, contents)), origin, rules)


def _as_document(identifier: Any, content: Any) -> Document:
    """In a dict of fields, what is neither text nor tokens is metadata."""
    if not isinstance(content, Mapping):
        return Document(identifier, {"text": content})
    fields: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    for key, value in content.items():
        if key == "metadata" and isinstance(value, Mapping):
            metadata.update(value)
        elif isinstance(value, str | bytes) or _tokens(value) is not None:
            fields[key] = value
        elif value is not None:
            metadata[key] = value
    return Document(identifier, fields, metadata)


def _from_documents(documents: list[Document], origin: Origin, rules: KeyRules) -> DocumentBatch:
    for row, document in enumerate(documents):
        if not isinstance(document.fields, Mapping) or not isinstance(document.metadata, Mapping):
            usage = 'Document("d1", {"text": "..."}, {"year": 1998})'
            raise error_at(origin, row, f"fields and metadata are mappings, as in {usage}")
    names = dict.fromkeys(name for document in documents for name in document.fields)
    check_field_count(names, origin)
    fields = {name: [document.fields.get(name, "") for document in documents] for name in names}
    ids, metadata = [each.id for each in documents], [each.metadata for each in documents]
    return _checked(DocumentBatch(ids, fields, metadata, origin), rules)


def _checked(batch: DocumentBatch, rules: KeyRules) -> DocumentBatch:
    origin, warned = batch.origin, rules.findings.warned
    columns = [*batch.fields.values(), *([batch.metadata] if batch.metadata else [])]
    if any(len(column) != len(batch.ids) for column in columns):
        raise InputError("every column of a DocumentBatch must be as long as its ids")
    fields: dict[str, Sequence[Text]] = {}
    for key, column in batch.fields.items():
        name = folded(key)
        if not name or not name.isprintable():
            raise error_at(origin, 0, f"{shown(key)} cannot be the name of a field")
        texts = _texts_or_tokens(column, name, origin)
        if name in fields:
            if any(one and other for one, other in zip(fields[name], texts, strict=True)):
                raise error_at(origin, 0, f"two fields are called {shown(name)}")
            texts = [one or other for one, other in zip(fields[name], texts, strict=True)]
        fields[name] = values.encodable(texts, origin, warned)
    metadata = None
    if batch.metadata and any(batch.metadata):
        metadata = values.as_json(batch.metadata, origin, warned)
    return DocumentBatch(values.as_ids(list(batch.ids), origin), fields, metadata, origin)


def _texts_or_tokens(column: Sequence[Any], name: str, origin: Origin) -> Sequence[Text]:
    if set(map(type, column)) <= {str}:
        return column
    texts: list[Text] = []
    for row, value in enumerate(column):
        text = str(value) if isinstance(value, str) else "" if value is None else _tokens(value)
        if text is None:
            problem = f"{shown(name)} must be a string or a list of strings, not {shown(value)}"
            raise error_at(origin, row, problem)
        texts.append(text)
    return texts


def _tokens(value: Any) -> Sequence[str] | None:
    items = values.as_list(value)
    if items is None or not all(issubclass(kind, str) for kind in set(map(type, items))):
        return None
    return items
