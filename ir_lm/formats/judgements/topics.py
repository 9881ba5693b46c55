"""Reading topics: TREC SGML, XML, SMART, JSON, tables, and lines of `id:query`."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, get_args

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.io.smart import is_smart, smart_records
from ir_lm.formats.io.sources import PathLike, TextSource, open_text
from ir_lm.formats.judgements import columns, cranfield
from ir_lm.formats.judgements.columns import as_id, column_key, find_column
from ir_lm.formats.judgements.topic_fields import ID_COLUMNS, TEXT_COLUMNS, RawTopic, query_texts
from ir_lm.formats.judgements.topic_markup import markup_topics
from ir_lm.formats.judgements.topic_tables import line_topics, table_topics
from ir_lm.options import option

TopicIds = Literal["auto", "given", "position"]
"""Whether topics keep their ids, or are numbered from 1. With `auto`, only Cranfield's are."""

# A tag at the very start, or a topic's tag at the start of any line.
_MARKUP = re.compile(rb"\A\s*<|^[ \t]*<top(ic)?[\s>]", re.IGNORECASE | re.MULTILINE)


def read_topics(
    path: PathLike,
    field: str | None = None,
    *,
    ids: TopicIds = "auto",
    encoding: str = "utf-8",
) -> dict[str, str]:
    r"""Read the queries of a test collection. The format is told from the file's content.

    Parameters
    ----------
    path
        A file, which may be compressed; a BEIR folder; or `-` for standard input.
    field
        `"title"`, `"description"`, `"narrative"` or any other field that the file has, or several
        joined by `+`. By default it is the title, or the only text that the topics have.
    ids
        `"given"` keeps the file's ids. `"position"` numbers the topics from 1, as `"auto"` does
        for Cranfield's alone.
    encoding
        The encoding of the file.

    Returns
    -------
    dict
        The text of each query by its id, in the file's order.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ir_lm import read_topics
    >>> _ = Path("topics.tsv").write_text("7\tspring tides\n8\tsalt marsh\n")
    >>> read_topics("topics.tsv")
    {'7': 'spring tides', '8': 'salt marsh'}
    """
    check_topic_ids(ids)
    with open_text(topics_file(path), encoding) as source:
        topics = list(_raw_topics(source, ids))
    if not topics:
        raise InputError.at(source.name, None, "holds no topics")
    texts = query_texts(topics, field, source.name)
    given_ids = [topic.id for topic in topics]
    if ids == "auto" and cranfield.has_original_numbers(given_ids):
        notices.info(
            f"{source.name}: numbering Cranfield's queries 1 to {len(topics)} by position, as its"
            f" judgements do; {option('ids', 'given')} keeps the file's numbers"
        )
        ids = "position"
    if ids == "position":
        return {str(position): text for position, text in enumerate(texts, 1)}
    _check_unique(topics, source.name)
    return dict(zip(given_ids, texts, strict=True))


def topics_file(path: PathLike) -> PathLike:
    """The path itself, or the queries of a BEIR folder."""
    if not Path(path).is_dir():
        return path
    queries = Path(path) / "queries.jsonl"
    if not queries.is_file():
        raise InputError.at(path, None, "is a folder without queries.jsonl; name a topics file")
    return queries


def check_topic_ids(ids: str) -> None:
    """Refuse a way to number topics that is not known."""
    if ids not in get_args(TopicIds):
        raise ParameterError.unknown("way to number topics", ids, get_args(TopicIds))


def _raw_topics(source: TextSource, ids: TopicIds) -> Iterable[RawTopic]:
    """The topics, by the reader that the start of the file calls for."""
    if is_smart(source.head):
        return _smart_topics(source)
    if columns.is_json(source.head):
        return _json_topics(source)
    if _MARKUP.search(source.head):
        return markup_topics(source.text(), source.name)
    header = columns.find_header(source.head, ID_COLUMNS, TEXT_COLUMNS)
    # Queries hold spaces, so spaces can part only an id from a single text.
    if header and (header.separator != " " or len(header.keys) == 2):
        return table_topics(source, header)
    return line_topics(source, may_lack_ids=ids == "position")


def _smart_topics(source: TextSource) -> Iterator[RawTopic]:
    for record in smart_records(source):
        title = " ".join(record.sections.get("T", "").split())
        words = " ".join(record.sections.get("W", "").split())
        fields = {"text": f"{title} {words}", "title": title, "description": words}
        yield RawTopic(record.line, record.id, fields)


def _json_topics(source: TextSource) -> Iterator[RawTopic]:
    """The topics of one object each, or of objects that map ids to queries or to their fields."""
    for line, record in columns.json_records(source):
        by_key = {column_key(name): value for name, value in record.items()}
        id_key = find_column(by_key, ID_COLUMNS)
        if id_key:
            identifier = as_id(by_key.pop(id_key), source.name, line)
            yield RawTopic(line, identifier, _texts(by_key))
        elif find_column(by_key, TEXT_COLUMNS):
            raise InputError.at(source.name, line, "the topic has no id, _id, qid or query_id")
        else:
            for identifier, value in record.items():
                fields = value if isinstance(value, dict) else {"text": value}
                yield RawTopic(line, as_id(identifier, source.name, line), _texts(fields))


def _texts(record: Mapping[str, object]) -> dict[str, str]:
    """The values that are text or numbers, as text."""
    texts = {}
    for name, value in record.items():
        # NaN is how a table's empty cell is often written.
        is_missing = isinstance(value, float) and math.isnan(value)
        if type(value) in (str, int, float) and not is_missing:
            texts[name] = str(value)
    return texts


def _check_unique(topics: list[RawTopic], source: str) -> None:
    first_lines: dict[str, int | None] = {}
    for line, identifier, _ in topics:
        if identifier in first_lines:
            where = f" on line {first_lines[identifier]}" if first_lines[identifier] else ""
            raise InputError.at(
                source,
                line,
                f"topic {identifier!r} was already given{where}; give each its own id,"
                f" or number them with {option('ids', 'position')}",
            )
        first_lines[identifier] = line
