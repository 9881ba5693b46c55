"""Reading topics: TREC SGML, XML, SMART, JSON, tables, and lines of `id:query`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, get_args

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.io.columns import Column
from ir_lm.formats.io.smart import is_smart, smart_records
from ir_lm.formats.io.sources import TextSource, source_name
from ir_lm.formats.judgements import cranfield
from ir_lm.formats.judgements.folders import files_of
from ir_lm.formats.judgements.inputs import open_tables
from ir_lm.formats.judgements.topics.fields import RawTopic, TopicPicks, query_texts
from ir_lm.formats.judgements.topics.markup import markup_topics
from ir_lm.formats.judgements.topics.tables import table_topics
from ir_lm.formats.judgements.topics.text import laid_out
from ir_lm.interpreter import garbage_left
from ir_lm.options import option

TopicIds = Literal["auto", "given", "position"]
"""Whether topics keep their ids, or are numbered from 1. With `auto`, only Cranfield's are."""

# A tag at the very start, or a topic's tag at the start of any line.
_MARKUP = re.compile(rb"\A\s*<|^[ \t]*<top(ic)?[\s>]", re.IGNORECASE | re.MULTILINE)


def read_topics(
    source: object,
    field: str | None = None,
    *,
    ids: TopicIds = "auto",
    id_field: Column | None = None,
    split: str | None = None,
    encoding: str = "utf-8",
) -> dict[str, str]:
    r"""Read the queries of a test collection. The format is told from the file's content.

    Parameters
    ----------
    source
        A file, which may be compressed; a folder such as BEIR's; `-` for standard input; or a
        DataFrame or records.
    field
        `"title"`, `"description"`, `"narrative"` or any other field that the file has, or several
        joined by `+`. Without a header, columns are `"1"`, `"2"` and so on. By default it is the
        title, or the only text that the topics have.
    ids
        `"given"` keeps the file's ids. `"position"` numbers the topics from 1, as `"auto"` does
        for Cranfield's alone.
    id_field
        The column, key or tag that holds the id.
    split
        Which topics of a folder to read, if it has several files. The default is `"test"`.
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
    field = "" if field is None else str(field)
    picks = TopicPicks(field, id_field, by_position=ids == "position")
    name = "the topics"
    parts: Iterable[object] = [[source] if isinstance(source, Mapping) else source]
    if isinstance(source, str | os.PathLike):
        name = source_name(source)
        parts = files_of("topics", source, split)
    with garbage_left():  # A query log makes millions of objects, and none is garbage.
        topics = [topic for part in parts for topic in _raw_topics(part, picks, encoding)]
    if not topics:
        raise InputError.at(name, None, "holds no topics")
    texts = query_texts(topics, field, name)
    given_ids = [topic.id for topic in topics]
    if ids == "auto" and cranfield.has_original_numbers(given_ids):
        notices.warning(
            f"{name}: numbering Cranfield's queries 1 to {len(topics)} by position, as its"
            f" judgements do; {option('ids', 'given')} keeps the file's numbers"
        )
        ids = "position"
    if ids == "position":
        return {str(position): text for position, text in enumerate(texts, 1)}
    _check_unique(topics, name)
    return dict(zip(given_ids, texts, strict=True))


def check_topic_ids(ids: str) -> None:
    """Refuse a way to number topics that is not known."""
    if ids not in get_args(TopicIds):
        raise ParameterError.unknown("way to number topics", ids, get_args(TopicIds))


def _raw_topics(given: object, picks: TopicPicks, encoding: str) -> Iterator[RawTopic]:
    """The topics, by the reader that the start of the file calls for."""
    with open_tables(given, encoding, "the topics", ("id", "query")) as source:
        if not isinstance(source, TextSource):
            yield from table_topics(source, picks)
        elif is_smart(source.head):
            yield from _smart_topics(source)
        elif _MARKUP.search(source.head):
            yield from markup_topics(source.text(), source.name, picks.id_field)
        else:
            yield from table_topics(laid_out(source, picks), picks)


def _smart_topics(source: TextSource) -> Iterator[RawTopic]:
    for record in smart_records(source):
        title = " ".join(record.sections.get("T", "").split())
        words = " ".join(record.sections.get("W", "").split())
        fields = {"text": f"{title} {words}", "title": title, "description": words}
        yield RawTopic(record.line, record.id, fields)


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
