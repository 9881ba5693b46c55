"""Choosing which of a topic's texts is its query, whatever its format calls them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ir_lm.errors import InputError, notices
from ir_lm.formats.judgements.columns import QUERY_COLUMNS, column_key, find_column
from ir_lm.options import option

_SYNONYMS = {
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

ID_COLUMNS = (*QUERY_COLUMNS, "id", "number", "num", "no", "topic")
"""The keys under which a table or JSON may have a topic's id."""
TEXT_COLUMNS = (*_DEFAULT_FIELDS, *_SYNONYMS)
"""The keys that show a table or JSON to hold topics."""


class RawTopic(NamedTuple):
    """A topic as its file has it."""

    line: int | None
    id: str
    fields: dict[str, str]
    """Its texts, by the names that the file gives them."""


def asked_fields(field: str) -> list[str]:
    """The names in a choice such as `title+description`."""
    return ["title", "description"] if field == "both" else re.split(r"[+,]", field)


def query_texts(topics: Sequence[RawTopic], field: str | None, source: str) -> list[str]:
    """Each topic's query: the fields that were asked for, or else its shortest form."""
    records = [_filled_fields(topic) for topic in topics]
    present = dict.fromkeys(name for record in records for name in record)
    if not present:
        raise InputError.at(source, None, "none of the topics has any text")
    if field is None:
        names = [find_column(present, _DEFAULT_FIELDS) or "title"]
    else:
        names = [_standard_name(name) for name in asked_fields(field)]
    if not all(name in present or _STAND_INS.get(name) in present for name in names):
        raise InputError.at(
            source,
            None,
            f"the topics have no {field or 'title or text'};"
            f" choose {option('field')} from {', '.join(present)}",
        )
    texts = [_joined(record, names) for record in records]
    empty = [topic.id for topic, text in zip(topics, texts, strict=True) if not text]
    if empty:
        notices.warning(
            f"{source}: {len(empty):,} of {len(topics):,} topics have no {' or '.join(names)},"
            f" such as {empty[0]}"
        )
    return texts


def _filled_fields(topic: RawTopic) -> dict[str, str]:
    """The texts that are not blank, under their standard names."""
    fields = topic.fields
    return {_standard_name(name): text.strip() for name, text in fields.items() if text.strip()}


def _standard_name(name: str) -> str:
    key = column_key(name)
    return _SYNONYMS.get(key, key)


def _joined(record: Mapping[str, str], names: list[str]) -> str:
    """The named texts as one. A text that two fields share comes once."""
    texts = []
    for name in names:
        text = record.get(name) or record.get(_STAND_INS.get(name, name))
        if text and text not in texts:
            texts.append(text)
    return " ".join(texts)
