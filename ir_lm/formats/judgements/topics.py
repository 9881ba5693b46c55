"""Reading topics: TREC SGML, XML, SMART, JSON, tables, and lines of `id:query`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.io.rows import SEPARATORS
from ir_lm.formats.io.smart import is_smart, smart_records
from ir_lm.formats.io.sources import PathLike, TextSource, open_text, opening_lines
from ir_lm.formats.judgements import columns, cranfield
from ir_lm.formats.judgements.columns import column_key, find_column
from ir_lm.formats.judgements.topic_markup import RawTopic, markup_topics

TopicIds = Literal["auto", "given", "position"]

_ID_COLUMNS = (*columns.QUERY_COLUMNS, "id", "number", "num", "no", "topic")
_FIELD_NAMES = {
    "query": "text",
    "querytext": "text",
    "contents": "text",
    "desc": "description",
    "question": "description",
    "narr": "narrative",
}
# The short form of a topic is its title in some formats and its query in others.
_STAND_INS = {"title": "text", "text": "title"}
_DEFAULT_FIELDS = ("text", "title", "description", "summary")
_TEXT_COLUMNS = (*_DEFAULT_FIELDS, *_FIELD_NAMES)
_MARKUP = re.compile(rb"\A\s*<|^[ \t]*<top(ic)?[\s>]", re.IGNORECASE | re.MULTILINE)
_JUDGEMENT = re.compile(r"\S+\s+Q?0\s+\S+\s+-?[0-9]+(\s+\S+\s+\S+)?\s*")
_LIST_NUMBER = re.compile(r"[0-9]+[.)]")
# Without a tab, only a digit tells an id from the first word of a query. #uw8( is an operator.
_ID_FIRST = re.compile(
    r'\s*+"?+(?!#\w*+[(\[])(?=[^\s:,;|]*[0-9])[^\s:,;|]++\s*?([:,;|]|\s(?![\s:,;|])|$)'
)


def read_topics(
    path: PathLike,
    field: str | None = None,
    *,
    ids: TopicIds = "auto",
    encoding: str = "utf-8",
) -> dict[str, str]:
    """The query text of each topic, by id, in the file's order.

    `field` is `title`, `description`, `narrative` or any other that the file has, or several
    joined by `+`. By default it is the title, or the only text that the topics have.
    `ids="position"` numbers the topics from 1, as `auto` does for Cranfield's alone.
    """
    check_topic_ids(ids)
    with open_text(topics_file(path), encoding) as source:
        topics = list(_raw_topics(source, ids))
    if not topics:
        raise InputError.at(source.name, None, "holds no topics")
    texts = _chosen_texts(topics, field, source.name)
    identifiers = [identifier for _, identifier, _ in topics]
    if ids == "auto" and cranfield.has_original_numbers(identifiers):
        notices.info(
            f"{source.name}: numbering Cranfield's queries 1 to {len(topics)} by position, as its"
            " judgements do; --topic-ids given keeps the file's numbers"
        )
        ids = "position"
    if ids == "position":
        return {str(position): text for position, text in enumerate(texts, 1)}
    _check_unique(topics, source.name)
    return dict(zip(identifiers, texts, strict=True))


def topics_file(path: PathLike) -> PathLike:
    """The path itself, or the queries of a BEIR folder."""
    if not Path(path).is_dir():
        return path
    if not (Path(path) / "queries.jsonl").is_file():
        raise InputError.at(path, None, "is a folder without queries.jsonl; name a topics file")
    return Path(path) / "queries.jsonl"


def check_topic_ids(ids: str) -> None:
    if ids not in get_args(TopicIds):
        raise ParameterError.unknown("way to number topics", ids, get_args(TopicIds))


def _raw_topics(source: TextSource, ids: TopicIds) -> Iterable[RawTopic]:
    if is_smart(source.head):
        return _smart_topics(source)
    if columns.is_json(source.head):
        return _json_topics(source)
    if _MARKUP.search(source.head):
        return markup_topics(source.text(), source.name)
    header = columns.find_header(source.head, _ID_COLUMNS, _TEXT_COLUMNS)
    if header and (header.separator != " " or len(header.keys) == 2):
        return _table_topics(source, header)
    return _line_topics(source, ids)


def _smart_topics(source: TextSource) -> Iterator[RawTopic]:
    for record in smart_records(source):
        title, words = (" ".join(record.sections.get(tag, "").split()) for tag in "TW")
        fields = {"text": f"{title} {words}", "title": title, "description": words}
        yield record.line, record.id, fields


def _json_topics(source: TextSource) -> Iterator[RawTopic]:
    for line, record in columns.json_records(source):
        keyed = {column_key(name): value for name, value in record.items()}
        if id_key := find_column(keyed, _ID_COLUMNS):
            yield line, columns.as_id(keyed.pop(id_key), source.name, line), _strings(keyed)
        elif find_column(keyed, _TEXT_COLUMNS):
            raise InputError.at(source.name, line, "the topic has no id, _id, qid or query_id")
        else:
            for identifier, value in record.items():
                fields = _strings(value if isinstance(value, dict) else {"text": value})
                yield line, columns.as_id(identifier, source.name, line), fields


def _strings(record: Mapping[str, Any]) -> dict[str, str]:
    """NaN, which is how a table's empty cell is often written, is no text."""
    plain = {name: text for name, text in record.items() if type(text) in (str, int, float)}
    return {name: str(text) for name, text in plain.items() if text == text}


def _table_topics(source: TextSource, header: columns.Header) -> Iterator[RawTopic]:
    id_key = find_column(header.keys, _ID_COLUMNS)
    width = max(place for place, key in enumerate(header.keys, 1) if key)
    for line, cells in columns.split_rows(source, header.separator, header.line):
        if header.separator == "\t":
            cells = _tab_cells(cells)
        if any(map(str.strip, cells[len(header.keys) :])):
            # An unquoted separator can only belong to the query when that is the one text.
            if width > 2 or header.keys[0] != id_key:
                problem = f"has {len(cells)} columns, but the header names {width}"
                raise InputError.at(source.name, line, problem)
            cells = [cells[0], _rejoined(cells[1:], header.separator)]
        fields = dict(zip(header.keys, map(str.strip, cells), strict=False))
        identifier = fields.pop(str(id_key), "")
        if not identifier or _is_stray(cells):
            raise InputError.at(source.name, line, "the topic has no id")
        yield line, identifier, fields


def _tab_cells(cells: list[str]) -> list[str]:
    """Quotation marks are part of a query, unless they show a spreadsheet's hand."""
    identifier = columns.unquoted(cells[0])
    all_quoted = identifier != cells[0].strip()
    texts = [columns.unquoted(cell) if all_quoted or '""' in cell else cell for cell in cells[1:]]
    return [identifier, *(text.replace("\n", " ") for text in texts)]


def _rejoined(cells: list[str], separator: str) -> str:
    return f"{separator.strip()} ".join(filter(None, map(str.strip, cells)))


def _line_topics(source: TextSource, ids: TopicIds) -> Iterator[RawTopic]:
    """Lines of an id and a query, without a header. The first line shows what parts them."""
    lines = opening_lines(source.head)
    first = next((line for line in lines if line.strip(" \t,;") and not _is_remark(line)), "")
    if first and all(_JUDGEMENT.fullmatch(line) for line in [first, *lines[1:5]] if line):
        raise InputError.at(source.name, None, "looks like judgements or a run, not like topics")
    match = _ID_FIRST.match(first)
    if "\t" in first.strip() or (match and not match[1]):
        separator = "\t"
    elif match:
        separator = match[1].strip() or " "
    elif ".csv" in source.name.lower() and "," in first:
        separator = ","
    else:
        separator = ""
    rows: Iterable[tuple[int, list[str]]]
    if separator and separator in SEPARATORS:
        rows = columns.split_rows(source, separator)
    else:
        rows = ((number, [line]) for number, line in source.lines() if line.strip())
    for line, cells in rows:
        if _is_remark(cells[0]):
            continue
        if not separator and ids == "position":
            cells = ["", *cells]
        elif separator in (" ", ":") and _ID_FIRST.match(cells[0]):
            cells = cells[0].split(separator.strip() or None, 1)
        elif separator == "\t":
            cells = _tab_cells(cells)
        identifier = cells[0].strip()
        if _LIST_NUMBER.fullmatch(identifier):
            identifier = identifier[:-1]
        if _is_stray(cells) or (separator and not identifier):
            raise InputError.at(
                source.name,
                line,
                f"expected an id, a tab and a query, but found {cells[0][:60]!r}; if no line has"
                " an id, --topic-ids position numbers them from 1",
            )
        yield line, identifier, {"text": _rejoined(cells[1:], separator)}


def _is_stray(cells: list[str]) -> bool:
    """Whether a row is a lone cell that cannot be the id of an empty query."""
    return len(cells) == 1 and (len(cells[0].split()) > 1 or not _ID_FIRST.match(cells[0]))


def _is_remark(text: str) -> bool:
    return text.startswith("# ")


def asked_fields(field: str) -> list[str]:
    """The names in a choice such as `title+description`."""
    return ["title", "description"] if field == "both" else re.split(r"[+,]", field)


def _field_name(name: str) -> str:
    key = column_key(name)
    return _FIELD_NAMES.get(key, key)


def _chosen_texts(topics: list[RawTopic], field: str | None, source: str) -> list[str]:
    records = [
        {_field_name(name): text.strip() for name, text in fields.items() if text.strip()}
        for _, _, fields in topics
    ]
    present = dict.fromkeys(name for record in records for name in record)
    if not present:
        raise InputError.at(source, None, "none of the topics has any text")
    if field is None:
        names = [find_column(present, _DEFAULT_FIELDS) or "title"]
    else:
        names = [_field_name(name) for name in asked_fields(field)]
    if not all(name in present or _STAND_INS.get(name) in present for name in names):
        raise InputError.at(
            source,
            None,
            f"the topics have no {field or 'title or text'};"
            f" choose --topic-field from {', '.join(present)}",
        )
    texts = [_joined(record, names) for record in records]
    if empty := [topic[1] for topic, text in zip(topics, texts, strict=True) if not text]:
        notices.warning(
            f"{source}: {len(empty):,} of {len(topics):,} topics have no {' or '.join(names)},"
            f" such as {empty[0]}"
        )
    return texts


def _joined(record: Mapping[str, str], names: list[str]) -> str:
    texts = (record.get(name) or record.get(_STAND_INS.get(name, name)) for name in names)
    return " ".join(dict.fromkeys(filter(None, texts)))


def _check_unique(topics: list[RawTopic], source: str) -> None:
    lines: dict[str, int | None] = {}
    for line, identifier, _ in topics:
        if identifier in lines:
            where = f" on line {lines[identifier]}" if lines[identifier] else ""
            raise InputError.at(
                source,
                line,
                f"topic {identifier!r} was already given{where}; give each its own id,"
                " or number them with --topic-ids position",
            )
        lines[identifier] = line
