"""Choosing which of a topic's texts is its query, whatever its format calls them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ir_lm.errors import InputError, notices
from ir_lm.formats.io.columns import Column, all_names
from ir_lm.formats.io.ids import has_surrogate
from ir_lm.formats.io.keys import find_keys, folded
from ir_lm.formats.judgements.inputs import QUERY_COLUMNS
from ir_lm.messages import listed, shown
from ir_lm.options import option

_SYNONYMS = {
    "querytext": "query",
    "contents": "content",
    "desc": "description",
    "narr": "narrative",
}
_STAND_INS = {
    "title": ("query", "text", "content"),
    "query": ("text", "title", "content"),
    "text": ("query", "title", "content"),
    "description": ("question",),
    "question": ("description",),
}
"""What other formats call a field."""
ASKING = (
    *("query", "queries", "querystring", "searchquery", "searchterm", "searchterms"),
    *("question", "questiontext", "q", "claim", "tokens"),
)
"""Beside a field of such a name, a title or a text is as likely that of the answer."""
_LONGER_FORMS = ("description", "summary", "narrative")

_TEXT_COLUMNS = (*_STAND_INS, *_SYNONYMS, "content", "summary")
"""The names that show a table or JSON to hold topics."""
ID_COLUMNS = (QUERY_COLUMNS, ["questionid"], ["_id", "id"], ["number", "num", "no"], ["topic"])
"""The names that the id's column may have, in lists from the surest to the vaguest."""
ID_OF_ANSWER = re.compile(r"(answer|article|chunk|context|corpus|doc|document|passage)id\Z")
"""A folded name that, in a topic, points to what answers it."""


class TopicPicks(NamedTuple):
    """What the user has said of the topics' columns, as `read_topics` describes it."""

    field: str
    id_field: Column | None
    by_position: bool

    def names_id(self, names: Iterable[str]) -> bool:
        """Whether any of these may be the name of the id."""
        return bool(find_keys(names, [*all_names([ID_COLUMNS]), str(self.id_field)]))

    def names_text(self, names: Iterable[str]) -> bool:
        """Whether any of these may be the name of the query."""
        asked = [name for name in asked_fields(self.field) if name and not name.isdigit()]
        return bool(find_keys(names, [*_TEXT_COLUMNS, *asked]))


class RawTopic(NamedTuple):
    """A topic as its file has it."""

    line: int | None
    id: str
    fields: dict[str, str]
    """Its texts, by the names that the file gives them."""


def asked_fields(field: str) -> list[str]:
    """The names in a choice such as `title+description`."""
    return ["title", "description"] if field == "both" else re.split(r"[+,]", field)


def query_texts(topics: Sequence[RawTopic], field: str, source: str) -> list[str]:
    """Each topic's query: the fields that were asked for, or else the evident one."""
    records = [
        {_standard_name(name): text.strip() for name, text in topic.fields.items()}
        for topic in topics
    ]
    filled = [*dict.fromkeys(name for record in records for name in record if record[name])]
    if not filled:
        raise InputError.at(source, None, "none of the topics has any text")
    # Each field's name as the file spells it.
    spelt = {_standard_name(name): str(name) for topic in topics for name in topic.fields}
    outer = {name: _standard_name(spelt[name].partition(".")[0]) for name in filled}
    cure = f"choose {option('field')} from {', '.join(map(spelt.__getitem__, filled)):.200}"
    names = map(_standard_name, asked_fields(field)) if field else _default_names(records, outer)
    choices = []
    for name in names:
        # Nothing stands in for a field that the topics have as an object.
        is_object = name not in filled and name in outer.values()
        stand_ins = () if is_object else _STAND_INS.get(name, ())
        choices.append([other for other in (name, *stand_ins) if other in filled])
        if not choices[-1]:
            raise InputError.at(source, None, f"the topics have no {field}; {cure}")
    if not field and len(choices) != 1:
        raise InputError.at(source, None, f"it is not clear which field is the query; {cure}")

    texts = [_joined(record, choices) for record in records]
    for topic, text in zip(topics, texts, strict=True):
        if has_surrogate(text):
            problem = "holds half of a character (a lone surrogate); remove it"
            raise InputError.at(source, topic.line, problem)
    if not field and (unused := _unused_names(records[0], texts[0])):
        left_out = listed(spelt[name] for name in unused)
        searched = shown(spelt[choices[0][0]])
        notices.info("%s: searched: %s; left out: %s", source, searched, left_out)
    empty = [topic.id for topic, text in zip(topics, texts, strict=True) if not text]
    if empty:
        notices.warning(
            f"{source}: {len(empty):,} of {len(topics):,} topics have no"
            f" {' or '.join(names[0] for names in choices)}, such as {empty[0]}"
        )
    return texts


def _unused_names(record: dict[str, str], query: str) -> list[str]:
    """The fields of one topic that hold words, and that are no part of its query."""
    return [name for name, text in record.items() if _has_letter(text) and text not in query]


def _default_names(records: list[dict[str, str]], outer: dict[str, str]) -> list[str]:
    """The fields that may be the query. Unless there is just one, the user must choose.

    `outer` maps each field that has any text to the object that it lies in, or else to itself.
    """
    filled = list(outer)
    if "query" in filled:
        return ["query"]
    # A field that holds only numbers is a priority or the like.
    worded = [name for name in filled if any(_has_letter(row.get(name, "")) for row in records)]
    short = find_keys(filled, ["text", "title"])[:1]
    short += find_keys(filled, ["content", "question"])
    short += [name for name in worded if outer[name] in ASKING and name not in short]
    if short:
        return short
    unknown = [name for name in worded or filled if name not in _LONGER_FORMS]
    unknown = [name for name in unknown if not ID_OF_ANSWER.search(name)]
    longer = find_keys(filled, ["description", "summary"])[:1]
    # Where the query's own field is there but empty, no unknown one takes its place.
    return longer if _STAND_INS.keys() & records[0].keys() and not longer else unknown + longer


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


@lru_cache(maxsize=1024)
def _standard_name(name: str) -> str:
    key = folded(name)
    return _SYNONYMS.get(key, key)


def _joined(record: dict[str, str], choices: list[list[str]]) -> str:
    """From each list of names, the first text that the topic has. A shared text comes once."""
    texts = []
    for names in choices:
        text = record.get(next(filter(record.__contains__, names), ""))
        if text and text not in texts:
            texts.append(text)
    return " ".join(texts)
