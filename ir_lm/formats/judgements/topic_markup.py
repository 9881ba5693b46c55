"""Topics in TREC's SGML of any year, and in the XML of its later tracks, CLEF, FIRE and Indri."""

import re
from collections.abc import Iterator

from ir_lm.errors import InputError
from ir_lm.formats.io import sgml
from ir_lm.formats.io.smart import smart_id

RawTopic = tuple[int | None, str, dict[str, str]]
"""A topic's line, its id, and its texts by the names that the file gives them."""

_RECORD_TAGS = ("top", "topic", "doc", "query")
_ID_TAGS = ("num", "number", "docno", "identifier", "qid", "id")
_ID_ATTRIBUTE = re.compile(r"""\s(?:number|num|qid|id)\s*=\s*["']?([^\s"'<>]+)""", re.IGNORECASE)
_LANGUAGE_PREFIX = re.compile(r"^[a-z]{1,2}-")
_EMPHASIS = frozenset(("b", "i", "u", "em", "strong", "br", "p", "sub", "sup"))
_INDRI_TEXT = re.compile(r"<text>((?:(?!</?text>).)*+)</text>", re.IGNORECASE | re.DOTALL)
_INDRI_DOCUMENT_LISTS = {
    "workingsetdocno": "<workingSetDocno> is not read; give those documents to rerank as a run",
    "feedbackdocno": "<feedbackDocno> is not read; give those documents to search as --relevant",
}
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


def markup_topics(markup: str, source: str) -> Iterator[RawTopic]:
    markup = sgml.without_comments(markup)
    tags = list(sgml.TAG.finditer(markup))
    names = {tag[2].lower() for tag in tags}
    record = next((name for name in _RECORD_TAGS if name in names), None)
    if record is None:
        raise InputError.at(source, None, "has no <top> or <topic> element, so it holds no topics")
    bounds = [tag for tag in tags if tag[2].lower() == record]
    line, counted = 1, 0
    for tag, following in zip(bounds, [*bounds[1:], None], strict=True):
        if tag[1]:
            continue
        line += markup.count("\n", counted, tag.start())
        counted = tag.start()
        body = markup[tag.end() : following.start() if following else None]
        fields = _fields(body)
        if "parameters" in names:
            fields = _indri_fields(body, fields, source, line)
        attribute = _ID_ATTRIBUTE.search(tag[0])
        given = [fields.pop(name) for name in _ID_TAGS if name in fields]
        identifier = attribute[1] if attribute else next(iter(given), "")
        if not identifier:
            raise InputError.at(source, line, "the topic has no number; give it one in <num>")
        # TREC numbers its early topics 051, and judges them as 51.
        yield line, smart_id(identifier), fields


def _indri_fields(body: str, fields: dict[str, str], source: str, line: int) -> dict[str, str]:
    """In Indri's parameter files, all of <text> is the query, even what looks like a tag."""
    for name, problem in _INDRI_DOCUMENT_LISTS.items():
        if name in fields:
            raise InputError.at(source, line, problem)
    text = _INDRI_TEXT.search(body)
    if text is None:
        return fields
    others = _fields(body[: text.start()] + body[text.end() :])
    return others | {"text": " ".join(sgml.unescape(text[1]).split())}


def _fields(body: str) -> dict[str, str]:
    """A field runs to the next tag, as closing tags are optional. Untagged text is `text`."""
    opening, *parts = sgml.TAG.split(body)
    name = "text"
    pieces = {name: [opening]}
    for slash, tag, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if tag.lower() not in _EMPHASIS:
            name = "text" if slash else _LANGUAGE_PREFIX.sub("", tag.lower())
        pieces.setdefault(name, []).append(text)
    fields = {}
    for name, texts in pieces.items():
        text = " ".join(sgml.unescape(" ".join(texts)).split())
        label, colon, rest = text.partition(":")
        fields[name] = (
            rest.strip() if colon and label.strip().lower() == _LABELS.get(name) else text
        )
    # Beside a title, untagged text is a stray remark and not the query.
    if any(text for name, text in fields.items() if name not in ("text", *_ID_TAGS)):
        del fields["text"]
    return fields
