"""Documents that a Python program holds: mappings, pairs, records, `Document`s and tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.documents import values
from ir_lm.formats.documents.batches import (
    check_field_count,
    evened,
    in_groups,
    rough_size,
)
from ir_lm.formats.documents.findings import Findings
from ir_lm.formats.documents.keys import KeyRules, named_keys
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.roles import named_like_ids
from ir_lm.formats.io.columns import counts_from
from ir_lm.formats.io.frames import frame_tables, is_frame, values_of, with_named_index
from ir_lm.formats.io.ids import as_ids
from ir_lm.formats.io.keys import find_keys
from ir_lm.formats.io.nested import as_list
from ir_lm.formats.io.records import Records
from ir_lm.messages import listed, shown
from ir_lm.options import option
from ir_lm.records import Document, DocumentBatch, Origin, Text

_USAGE = "give a mapping of ids to texts, (id, text) pairs, dicts with an id and a text, or paths"
_TABLE = "the table"
"""What messages call a DataFrame or an Arrow table."""
_NO_OPTIONS = ReadOptions()
_MOST_KEYS_OF_RECORD = 16
"""A larger mapping is taken for documents by id, even if `id` and `text` are among the ids."""


@dataclass(frozen=True)
class HeldDocuments:
    """A program's documents, of any kind that `as_batches` lists, and how to read their keys."""

    documents: Any
    options: ReadOptions

    def batches(self) -> Iterator[DocumentBatch]:
        """Check the documents, and make batches of a few megabytes."""
        findings = Findings(missing=named_keys(self.options))
        rules = KeyRules(self.options, findings, label="row")
        yield from evened(_object_batches(self.documents, rules), may_have_tokens=True)
        findings.finish()


def _object_batches(documents: Any, rules: KeyRules) -> Iterator[DocumentBatch]:
    if is_frame(documents):
        return _frame_batches(documents, rules)
    if hasattr(documents, "iloc") and hasattr(documents, "items"):  # A Series of pandas.
        return _item_batches(zip(documents.index, values_of(documents), strict=True), rules)
    if isinstance(documents, Mapping):
        _refuse_single_record(documents, rules)
        return _item_batches(documents.items(), rules)
    if isinstance(documents, Document | DocumentBatch):
        return _item_batches([documents], rules)
    if not isinstance(documents, Iterable) or isinstance(documents, bytes):
        raise InputError(f"cannot read documents from a {type(documents).__name__}; {_USAGE}")
    return _item_batches(documents, rules)


def _refuse_single_record(mapping: Mapping[Any, Any], rules: KeyRules) -> None:
    """`{"id": "d1", "text": "..."}` would be read as two documents, called `id` and `text`."""
    if len(mapping) > _MOST_KEYS_OF_RECORD:
        return
    is_record = rules.text_keys(mapping) and rules.id_key(mapping)
    # A DataFrame's `to_dict` gives `{"text": {"d1": "..."}}`, and Chroma has a list of `ids`.
    columns = [mapping[key] for key in find_keys(mapping, ["text", "contents", "body"])]
    is_table = any(isinstance(each, Mapping) and not rules.text_keys(each) for each in columns)
    if is_record or is_table or isinstance(mapping.get("ids"), list):
        raise InputError(
            f"a mapping's keys are ids, but {listed(mapping)} look like those of a"
            f" record or table; {_USAGE}"
        )


def _frame_batches(frame: Any, rules: KeyRules) -> Iterator[DocumentBatch]:
    index_name = _name_of_index(frame, rules) if hasattr(frame, "iloc") else None
    if index_name is not None:
        frame = frame.assign(**{index_name: frame.index})
        if not rules.id_keys(frame.columns):
            rules.options = replace(rules.options, id_field=index_name)
    return rules.from_frames(frame_tables(with_named_index(frame), _TABLE))


def _name_of_index(frame: Any, rules: KeyRules) -> str | None:
    """The key under which a DataFrame's index is read, or None unless it may hold the ids."""
    name = str(frame.index.name or "index")
    if name in frame.columns or rules.options.numbered:
        return None
    if rules.id_keys([name]):
        return name
    if rules.id_keys(frame.columns) or rules.options.id_field:
        return None
    is_row_number = frame.index.name is None and frame.index.dtype.kind in "iu"
    for column in named_like_ids(frame.columns):
        if is_row_number and frame[column].astype(str).is_unique:
            raise InputError(
                f"the table's id could be its index or {shown(column)}; choose with"
                f" {option('id_field', column)} or {option('id_field', name)}"
            )
    return name


def _item_batches(items: Iterable[Any], rules: KeyRules) -> Iterator[DocumentBatch]:
    """Batches of items of any mixture of types. Neighbours of one type are handled together."""
    done = 0
    for kind, alike in groupby(items, key=type):
        if issubclass(kind, DocumentBatch):
            for batch in alike:
                yield _checked(batch, rules)
        elif is_frame(kind):
            for frame in alike:
                yield from _frame_batches(frame, rules)
        else:
            size_of = _document_size if issubclass(kind, Document) else rough_size
            for group in in_groups(alike, size_of):
                origin = Origin.counted("document", done, len(group))
                yield from _group_batches(group, origin, rules)
                done += len(group)


def _document_size(document: Document) -> int:
    """As `rough_size`, but quicker, since it need not find out what the object is."""
    return rough_size(document.fields) + rough_size(document.metadata)


def _group_batches(group: list[Any], origin: Origin, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Batches of items that are all of one type, and are a document each."""
    first = group[0]
    names = getattr(first, "_fields", ())
    if isinstance(first, Mapping):
        yield from rules.from_records([Records(group, origin)])
    elif isinstance(first, Document):
        yield _from_documents(group, origin, rules)
    elif len(names) > 2 or rules.id_keys(names[1:]):
        # A named tuple of two is an id and a text, unless its names say that the id comes last.
        yield from rules.from_records([Records([row._asdict() for row in group], origin)])
    elif isinstance(first, tuple | list):
        yield _from_pairs(group, origin, rules)
    else:
        raise origin.error(0, f"{shown(first)} is no document; {_USAGE}")


def _from_pairs(pairs: list[Any], origin: Origin, rules: KeyRules) -> DocumentBatch:
    if set(map(len, pairs)) != {2}:
        row = next(row for row, pair in enumerate(pairs) if len(pair) != 2)
        raise origin.error(row, f"expected (id, text), not {len(pairs[row])} values")
    ids = list(map(itemgetter(0), pairs))
    contents = list(map(itemgetter(1), pairs))
    if hasattr(contents[0], "iloc") and contents[0].index.dtype.kind not in "iu":
        raise origin.error(0, "a row of a DataFrame is no text; give the DataFrame itself")
    if any(issubclass(kind, Mapping) for kind in set(map(type, contents))):
        _refuse_row_numbers(ids, contents[0], origin, rules)
        return _from_documents(list(map(_as_document, ids, contents)), origin, rules)
    return _checked(DocumentBatch(ids, {"text": contents}, None, origin), rules)


def _refuse_row_numbers(ids: list[Any], first: Any, origin: Origin, rules: KeyRules) -> None:
    """`enumerate(records)`, or a DataFrame's `to_dict("index")`, numbers what has ids already."""
    key = rules.id_key(first) if isinstance(first, Mapping) else None
    if key and str(first[key]) != "0" and type(ids[0]) is int and counts_from(0, ids):
        problem = f"the id could be the row's number or {shown(key)} ({shown(first[key])})"
        raise origin.error(0, f"{problem}; give the records alone, or the numbers as strings")


def _as_document(identifier: Any, content: Any) -> Document:
    """In a dict of fields, what is neither text nor tokens is metadata."""
    if not isinstance(content, Mapping):
        return Document(identifier, {"text": content})
    fields: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    for key, value in content.items():
        if key == "metadata" and isinstance(value, Mapping):
            metadata.update(value)
        elif isinstance(value, str | bytes) or _as_tokens(value) is not None:
            fields[key] = value  # Bytes were meant as text, and are refused as such later.
        elif value is not None:
            metadata[key] = value
    return Document(identifier, fields, metadata)


def _from_documents(documents: list[Document], origin: Origin, rules: KeyRules) -> DocumentBatch:
    ids = [document.id for document in documents]
    fields = [document.fields for document in documents]
    metadata = [document.metadata for document in documents]
    if not _are_all(Mapping, chain(fields, metadata)):
        pairs = enumerate(zip(fields, metadata, strict=True))
        row = next(row for row, pair in pairs if not _are_all(Mapping, pair))
        usage = 'Document("d1", {"text": "..."}, {"year": 1998})'
        raise origin.error(row, f"fields and metadata are mappings, as in {usage}")
    names = dict.fromkeys(chain.from_iterable(fields))
    check_field_count(names, origin)  # Before a column is made for each.
    columns = {name: [texts.get(name, "") for texts in fields] for name in names}
    return _checked(DocumentBatch(ids, columns, metadata, origin), rules)


def _are_all(wanted: type, items: Iterable[object]) -> bool:
    """Like `isinstance` for each item, but much quicker, since each type is tested once."""
    return all(issubclass(kind, wanted) for kind in set(map(type, items)))


def _checked(batch: DocumentBatch, rules: KeyRules) -> DocumentBatch:
    """A batch that holds a user's values as they were given, made valid or refused."""
    if replace(rules.options, vector_field=None) != _NO_OPTIONS:
        raise ParameterError(
            f"options such as {option('text_fields')} are for files, records and tables, not for"
            " ids with their texts or for Documents"
        )
    lengths = set(map(len, batch.fields.values()))
    if batch.metadata:
        lengths.add(len(batch.metadata))
    if not lengths <= {len(batch.ids)}:
        raise InputError("every column of a DocumentBatch must be as long as its ids")
    findings = rules.findings
    fields = _checked_fields(batch.fields, batch.origin, findings)
    ids = as_ids(list(batch.ids), batch.origin)
    rows = batch.metadata or ()
    vectors = None
    if key := rules.options.vector_field:
        found = [row.get(key) for row in rows] or [None] * len(ids)
        vectors = values.as_vectors(found, ids, batch.origin)
        rows = [{name: row[name] for name in row if name != key} for row in rows]
    metadata = values.as_json(rows, batch.origin, findings) if any(rows) else None
    return DocumentBatch(ids, fields, metadata, batch.origin, vectors)


def _checked_fields(
    columns: Mapping[str, Sequence[object]], origin: Origin, findings: Findings
) -> dict[str, Sequence[Text]]:
    fields: dict[str, Sequence[Text]] = {}
    for key, column in columns.items():
        name = values.field_name(key)
        if not name or not name.isprintable():
            raise origin.error(0, f"{shown(key)} cannot be the name of a field")
        texts = _texts_or_tokens(column, name, origin)
        if name in fields:  # Some documents may say `Title` and others `title`, but none both.
            pairs = list(zip(fields[name], texts, strict=True))
            if any(first and second for first, second in pairs):
                raise origin.error(0, f"two fields are called {shown(name)}")
            texts = [first or second for first, second in pairs]
        fields[name] = values.encodable(texts, origin, findings)
    return fields


def _texts_or_tokens(column: Sequence[Any], name: str, origin: Origin) -> Sequence[Text]:
    if set(map(type, column)) <= {str}:
        return column
    texts: list[Text] = []
    for row, value in enumerate(column):
        if value is None:
            texts.append("")
        elif isinstance(value, str):
            texts.append(str(value))
        else:
            tokens = _as_tokens(value)
            if tokens is None:
                problem = f"{shown(name)} must be a string or a list of strings, not {shown(value)}"
                raise origin.error(row, problem)
            texts.append(tokens)
    return texts


def _as_tokens(value: object) -> Sequence[str] | None:
    """The items of a list, tuple or array of strings, and None for any other value."""
    items = as_list(value)
    if items is None or not _are_all(str, items):
        return None
    return items
