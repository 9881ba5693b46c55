"""JSON documents: an object a line, objects over several lines, or arrays of objects."""

from collections.abc import Iterator
from itertools import chain, islice

from ir_lm.errors import InputError, NoDocumentsError
from ir_lm.formats.documents.batches import rough_size
from ir_lm.formats.documents.declaration import TextFormat
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.documents.roles import BODY_KEYS
from ir_lm.formats.io.keys import find_keys
from ir_lm.formats.io.nested import flattened, with_nested
from ir_lm.formats.io.records import (
    Record,
    Records,
    block_records,
    block_table,
    gathered,
    holds_records,
    is_json,
    is_json_lines,
    only_array,
    read_records,
    refuse_columns,
)
from ir_lm.formats.io.sources import TextSource
from ir_lm.formats.io.tables import MAX_COLUMNS
from ir_lm.records import DocumentBatch

_MOST_EXPECTED_KEYS = 256
"""Records that make up their keys as they go would otherwise widen the decoder without end."""


def read_json(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read each object of a file as a document, whatever the layout."""
    if source.head.lstrip().startswith(b"[") and not is_json(source.head):
        problem = 'expected JSON objects like {"id": "d1", "text": "..."} in the array'
        raise NoDocumentsError.at(source.name, None, problem)
    if is_json_lines(source.head):
        return read_json_lines(source, rules)
    groups = read_records(source)
    first_two = list(islice(groups, 2))
    if len(first_two) == 1 and len(first_two[0].rows) == 1:
        return _read_lone_object(first_two[0], rules)
    return rules.from_records(chain(first_two, groups))


def read_json_lines(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read a file, or a stretch of one, in which no object goes on past its line."""
    keys: tuple[str, ...] = ()  # Those that earlier blocks have had.
    id_key = None
    for block in source.blocks():
        if keys and (table := block_table(block, keys, id_key)):
            yield rules.from_table(table)
            continue
        for records in block_records(source, block, rules.broken):
            yield from rules.from_records([records])
            keys = tuple(dict.fromkeys(chain(keys, *records.rows)))[:_MOST_EXPECTED_KEYS]
        id_key = rules.id_key(keys)


def _read_lone_object(found: Records, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read a file that is one object, which may be a record, hold records, or be no document."""
    (whole,) = found.rows
    source = found.origin.source
    line = found.origin.line(0) or 1
    inner = _records_inside(whole, source, rules)
    records = ((record, line, rough_size(record)) for record in inner)
    try:
        yield from rules.from_records(gathered(records, source))
    except InputError as error:
        if inner[0] is whole and rules.count == 0:  # It lacks an id or a text, as settings do.
            raise NoDocumentsError(str(error)) from None
        raise


def _records_inside(whole: Record, source: str, rules: KeyRules) -> list[Record]:
    """Open up `{"documents": [...]}`, `{"d1": {...}}` or `{"d1": "text"}`, and nothing else."""
    # No record has so many keys, and looking for usual names among them all would be slow.
    if len(whole) > MAX_COLUMNS and (by_id := _records_by_id(whole, rules)):
        return by_id
    if rules.text_keys(whole):
        refuse_columns(whole, source)
    columns = with_nested({key: [value] for key, value in whole.items()}, rules.options.text_fields)
    if rules.text_keys(columns) and not _is_titled_collection(whole, rules):
        return [whole]
    # Solr's answer has its documents further down in `response.docs`, and Elasticsearch's too.
    is_answer = "response" in whole or "hits" in whole
    inner = only_array(whole, source) or (is_answer and only_array(flattened(whole), source))
    return inner or _records_by_id(whole, rules) or [whole]


def _records_by_id(whole: Record, rules: KeyRules) -> list[Record]:
    """The records of an object whose keys are ids. Any other object has none."""
    if holds_records(list(whole.values())):
        return [
            record if rules.id_key(record) else {"id": key, **record}
            for key, record in whole.items()
        ]
    if _holds_texts_by_id(whole, rules):
        return [{"id": key, "text": text} for key, text in whole.items()]
    return []


def _is_titled_collection(whole: Record, rules: KeyRules) -> bool:
    """A collection may have a title of its own, and an id too if `documents` are its only text."""
    keys = list(whole)
    if rules.id_keys(whole):
        keys = [] if find_keys(whole, BODY_KEYS) else find_keys(whole, ["documents", "docs"])
    firsts = (whole[key][0] for key in keys if holds_records(whole[key]))
    return any(rules.id_keys(first) and rules.text_keys(first) for first in firsts)


def _holds_texts_by_id(whole: Record, rules: KeyRules) -> bool:
    """Only a digit tells ids from the keys of one record that has unfamiliar ones."""
    if not whole or rules.options.id_field or rules.options.text_fields:
        return False
    return all(type(text) is str and any(map(str.isdigit, key)) for key, text in whole.items())


FORMAT = TextFormat(
    name="jsonl",
    summary="JSON objects, one a line or in arrays",
    aliases=("json",),
    suffixes=("jsonl", "ndjson", "jsonlines", "json"),
    recognises=is_json,
    read=read_json,
)
