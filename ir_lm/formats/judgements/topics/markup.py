"""Topics in TREC's SGML of any year, and in the XML of its later tracks, CLEF, FIRE and Indri."""

import re
from collections.abc import Iterator

from ir_lm.errors import InputError
from ir_lm.formats.io import sgml
from ir_lm.formats.io.smart import smart_id
from ir_lm.formats.judgements.topics.fields import RawTopic
from ir_lm.options import option

_RECORD_TAGS = ("top", "topic", "doc", "query")
_ID_TAGS = ("num", "number", "docno", "identifier", "qid", "query_id", "topic_id", "id")
_ID_ATTRIBUTE = re.compile(r"""\s(?:number|num|qid|id)\s*=\s*["']?([^\s"'<>]+)""", re.IGNORECASE)
# CLEF writes <EN-title> for <title>.
_LANGUAGE_PREFIX = re.compile(r"^[a-z]{1,2}-")
_EMPHASIS = frozenset(("b", "i", "u", "em", "strong", "br", "p", "sub", "sup"))
_INDRI_TEXT = re.compile(r"<text>((?:(?!</?text>).)*+)</text>", re.IGNORECASE | re.DOTALL)
# TREC starts a field with its name, as in `<desc> Description: ...`.
_LABELS = {
    "num": "number",
    "title": "topic",
    "desc": "description",
    "narr": "narrative",
    "smry": "summary",
    "dom": "domain",
    "con": "concept(s)",
    "def": "definition(s)",
}


def markup_topics(markup: str, source: str, id_tag: object = None) -> Iterator[RawTopic]:
    """The topics in a file's text. Messages call the file `source`."""
    markup = sgml.without_comments(markup)
    tags = list(sgml.TAG.finditer(markup))
    names = {_tag_name(tag) for tag in tags}
    record_name = next((name for name in _RECORD_TAGS if name in names), None)
    if record_name is None:
        raise InputError.at(source, None, "has no <top> or <topic> element, so it holds no topics")

    # A topic runs to the next tag of its own name, whether that closes it or opens another.
    record_tags = [tag for tag in tags if _tag_name(tag) == record_name]
    ends = [tag.start() for tag in record_tags[1:]] + [len(markup)]
    line = 1
    counted_to = 0
    for tag, end in zip(record_tags, ends, strict=True):
        if _is_closing(tag):
            continue
        line += markup.count("\n", counted_to, tag.start())
        counted_to = tag.start()
        body = markup[tag.end() : end]
        fields = _indri_fields(body, source, line) if "parameters" in names else _fields(body)
        identifier = fields.pop(str(id_tag).lower(), None) or _take_id(tag[0], fields)
        if not identifier:
            cure = f"give it one in <num>, or name its tag with {option('id_field')}"
            raise InputError.at(source, line, f"the topic has no number; {cure}")
        # TREC numbers its early topics 051, and judges them as 51.
        yield RawTopic(line, smart_id(identifier) if record_name == "top" else identifier, fields)


def _tag_name(tag: re.Match[str]) -> str:
    return tag[2].lower()


def _is_closing(tag: re.Match[str]) -> bool:
    return bool(tag[1])


def _take_id(opening_tag: str, fields: dict[str, str]) -> str:
    """The topic's id, from an attribute or else a field. Such fields are taken out of the texts."""
    in_fields = [fields.pop(name) for name in _ID_TAGS if name in fields]
    attribute = _ID_ATTRIBUTE.search(opening_tag)
    if attribute:
        return attribute[1]
    return in_fields[0] if in_fields else ""


def _indri_fields(body: str, source: str, line: int) -> dict[str, str]:
    """In Indri's parameter files, all of <text> is the query, even what looks like a tag."""
    fields = _fields(body)
    if "workingsetdocno" in fields:
        problem = "<workingSetDocno> is not read; give those documents to rerank as a run"
        raise InputError.at(source, line, problem)
    if "feedbackdocno" in fields:
        cure = f"give those documents to search as {option('relevant')}"
        raise InputError.at(source, line, f"<feedbackDocno> is not read; {cure}")
    text = _INDRI_TEXT.search(body)
    if text is None:
        return fields
    others = _fields(body[: text.start()] + body[text.end() :])
    return others | {"text": _plain_text(text[1])}


def _fields(body: str) -> dict[str, str]:
    """A field runs to the next tag, as closing tags are optional. Untagged text is `text`."""
    # Splitting gives the text before the first tag, and then three parts for each tag.
    opening, *parts = sgml.TAG.split(body)
    name = "text"
    pieces = {name: [opening]}
    for slash, tag, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if tag.lower() not in _EMPHASIS:
            name = "text" if slash else _LANGUAGE_PREFIX.sub("", tag.lower())
        pieces.setdefault(name, []).append(text)
    fields = {
        name: _without_label(name, _plain_text(" ".join(texts))) for name, texts in pieces.items()
    }
    # Beside a title, untagged text is a stray remark and not the query.
    if any(text for name, text in fields.items() if name not in ("text", *_ID_TAGS)):
        del fields["text"]
    return fields


def _plain_text(markup: str) -> str:
    return " ".join(sgml.unescape(markup).split())


def _without_label(name: str, text: str) -> str:
    label, colon, rest = text.partition(":")
    if colon and label.strip().lower() == _LABELS.get(name):
        return rest.strip()
    return text
