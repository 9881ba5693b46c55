"""JSON documents: an object a line, objects over several lines, or arrays of objects."""

from collections.abc import Iterator
from itertools import chain, islice

from ir_lm.errors import InputError, NoDocumentsError, notices
from ir_lm.formats.documents.batches import rough_size
from ir_lm.formats.documents.declaration import TextFormat
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.documents.nested import with_nested
from ir_lm.formats.io.records import (
    Record,
    Records,
    block_records,
    block_table,
    gathered,
    holds_records,
    is_json,
    is_json_lines,
    read_records,
)
from ir_lm.formats.io.sources import TextSource
from ir_lm.messages import listed, shown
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
    array_keys = [key for key, value in whole.items() if holds_records(value)]
    # A collection may have a title or a description of its own, but then it has no id.
    is_titled_collection = not rules.id_keys(whole) and any(
        rules.id_keys(whole[key][0]) and rules.text_keys(whole[key][0]) for key in array_keys
    )
    columns = with_nested({key: [value] for key, value in whole.items()}, rules.options.text_fields)
    if rules.text_keys(whole) and _holds_columns(whole):
        problem = "holds a table column by column; save it row by row"
        remedy = 'as pandas does with to_json(orient="records")'
        raise InputError.at(source, None, f"{problem}, {remedy}")
    if rules.text_keys(columns) and not is_titled_collection:
        return [whole]
    if len(array_keys) == 1:
        array_key = array_keys[0]
        others = [key for key in whole if key != array_key]
        if others:
            notices.warning("%s: read %s and left out %s", source, shown(array_key), listed(others))
        return list(whole[array_key])
    if holds_records(list(whole.values())):
        return [
            record if rules.id_key(record) else {"id": key, **record}
            for key, record in whole.items()
        ]
    if _holds_texts_by_id(whole, rules):
        return [{"id": key, "text": text} for key, text in whole.items()]
    return [whole]


def _holds_texts_by_id(whole: Record, rules: KeyRules) -> bool:
    """Only a digit tells ids from the keys of one record that has unfamiliar ones."""
    if not whole or rules.options.id_field or rules.options.text_fields:
        return False
    return all(type(text) is str and any(map(str.isdigit, key)) for key, text in whole.items())


def _holds_columns(whole: Record) -> bool:
    """Whether each key maps the same row numbers to values, as in `{"text": {"0": "..."}}`."""
    if not holds_records(list(whole.values())):
        return False
    rows, *other_rows = (column.keys() for column in whole.values())
    return bool(rows) and all(map(str.isdigit, rows)) and all(rows == other for other in other_rows)


FORMAT = TextFormat(
    name="jsonl",
    summary="JSON objects, one a line or in arrays",
    aliases=("json",),
    suffixes=("jsonl", "ndjson", "jsonlines", "json"),
    recognises=is_json,
    read=read_json,
)
