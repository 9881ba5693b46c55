"""TREC's SGML and TREC web collections, in which each `<DOC>` element is a document.

The elements inside it become the keys of a record. So

    <DOC>
    <DOCNO> AP-1 </DOCNO> <HL>Tides</HL> <DATE>1998</DATE>
    <TEXT><P>The moon pulls.</P></TEXT>
    </DOC>

is `{"docno": "AP-1", "title": "Tides", "date": "1998", "text": "The moon pulls."}`. The files are
seldom well-formed XML, which is why no XML parser reads them.
"""

import re
from collections.abc import Callable, Iterator

from ir_lm.errors import InputError
from ir_lm.formats.documents.declaration import TextFormat
from ir_lm.formats.documents.keys import KeyRules, named_keys
from ir_lm.formats.documents.readers._crawl import Crawl
from ir_lm.formats.io import sgml, sources
from ir_lm.formats.io.records import FoundRecord
from ir_lm.formats.io.sources import TextSource
from ir_lm.messages import shown
from ir_lm.records import DocumentBatch

# Any other element is searched as text: in an unfamiliar collection that loses the least.
_BOOKKEEPING = """
    bib co correction-date date date1 date_time datetime dd do docid docoldno doctype edition fileid
    first gv ht in lang language length ms ns page parent profile pub pubdate pubyear re second
    section so source st tp type url wordcount year
"""
_KEYS_BY_TAG = {
    **{name: name for name in _BOOKKEEPING.split()},
    **dict.fromkeys(("title", "headline", "head", "hl", "ti", "ttl", "doctitle"), "title"),
    **dict.fromkeys(("author", "authors", "byline", "au"), "author"),
    **dict.fromkeys(("keywords", "keyword"), "keywords"),
    "docno": "docno",
    "id": "id",
}

# Declarations, comments and a root element may come before the first document.
_OPENS_WITH_DOC = re.compile(
    rb"(?:\s++|<!--.*?-->|<(?!doc[\s>]|html[\s>])[^<>]*+>){0,64}+<doc[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_DOC_WITH_DOCNO = re.compile(rb"^<doc>\s*<docno>", re.IGNORECASE | re.MULTILINE)

# Its groups are the slash of a closing tag, and the attributes.
_DOC_TAG = re.compile(r"<(/?)[Dd][Oo][Cc](\s[^<>]*+)?>")
# Its groups are the name, and the value in double, single or no quotation marks.
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_WEB_PAGE = re.compile(r"<(?:(?P<header>dochdr)>|html[\s>]|!doctype html)", re.IGNORECASE)
_WEB_HEADER_END = re.compile(r"</dochdr>", re.IGNORECASE)
_CONTENT_TYPE = re.compile(r"^content-type:(.*)", re.IGNORECASE | re.MULTILINE)
_DOCNO = re.compile(r"<docno>([^<\udc80-\udcff]*)</docno>", re.IGNORECASE)
# An id and a text with no other markup, which is common and can be read in one step.
_BARE_DOCUMENT = re.compile(
    r"\s*+<(DOCNO|docno)>(?P<id>[^<&]*+)</\1>\s*+"
    r"(?:<(TEXT|text)>(?P<tagged>[^<]*+)</\3>\s*+|(?P<untagged>[^<]*+))"
)
_PADDING = "\0\x1a\ufeff \n"
"""What tapes and MS-DOS left at the end of a file, and `cat` where it joined two."""


def is_trec(head: bytes) -> bool:
    """Whether a file opens with a `<DOC>`, or soon has one with a `<DOCNO>`."""
    return bool(_OPENS_WITH_DOC.match(head) or _DOC_WITH_DOCNO.search(head))


def read_trec(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read each `<DOC>` element as a document."""
    return rules.for_sections().from_stream(_records(source, rules), source.name)


def _records(source: TextSource, rules: KeyRules) -> Iterator[FoundRecord]:
    options = rules.options
    # An element that the user names is a key of its own, and so is taken out of the text.
    named = named_keys(options) | {(options.id_field or "docno").lower()}
    keys_by_tag = _KEYS_BY_TAG | {name: name for name in named}
    crawl = Crawl(source.name, rules)
    for attributes, body, line in _doc_elements(source, rules):
        try:
            record = _record(body, keys_by_tag, crawl, source.encoding)
        except UnicodeEncodeError as error:
            line += body.count("\n", 0, error.start)
            rules.broken(sources.undecodable(source.name, line))
            continue
        if record is None:
            continue
        if attributes:
            for name, *values in _ATTRIBUTE.findall(attributes):
                record.setdefault(name.lower(), sgml.unescape("".join(values)))
        if "docno" in record:
            if "id" in record and not options.id_field:  # The rules would prefer it to DOCNO.
                record["doc.id"] = record.pop("id")
        elif rules.id_key(record) is None and not options.numbered:
            rules.broken(InputError.at(source.name, line, "the document has no <DOCNO>...</DOCNO>"))
            continue
        yield record, line, len(body)
    crawl.finish()


def _doc_elements(source: TextSource, rules: KeyRules) -> Iterator[tuple[str | None, str, int]]:
    """The attributes, contents and first line of each DOC element.

    A web page has an encoding of its own, so bytes that are not UTF-8 are kept, as surrogates.
    """

    def broken(line: int, problem: str) -> None:
        rules.broken(InputError.at(source.name, line, problem))

    line = 1
    unfinished = ""  # The text after the last tag so far.
    opened_at = None  # The line of the <DOC> that is open, if one is.
    attributes = None
    for block in source.blocks():
        # Splitting gives, for each tag, the text before it and then the tag's two groups.
        parts = _DOC_TAG.split(unfinished + block.data.decode(errors="surrogateescape"))
        unfinished = parts.pop()
        for text, closes, tag_attributes in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            if opened_at is None and text != "\n":
                _require_no_text(text, line, broken)
            line += text.count("\n")
            if not closes:
                if opened_at is not None:
                    problem = f"this <DOC> has no </DOC> before the next one, on line {line}"
                    broken(opened_at, problem)
                opened_at = line
                attributes = tag_attributes
            elif opened_at is None:
                broken(line, "this </DOC> has no <DOC>")
            else:
                yield attributes, text, opened_at
                opened_at = None
            if tag_attributes:
                sources.decode_utf8(_stored(tag_attributes), source.name, line)
                line += tag_attributes.count("\n")
        source.holding(len(unfinished))
        if len(unfinished) > sources.MAX_RECORD_BYTES:
            raise sources.too_large(source.name, line, "the document", "is a </DOC> missing?")
    if opened_at is None:
        _require_no_text(unfinished, line, broken)
    else:
        broken(opened_at, "this <DOC> has no </DOC>; is the file cut short?")


def _require_no_text(between: str, line: int, broken: Callable[[int, str], None]) -> None:
    """Between documents there may be comments and a root element, but no words to lose."""
    words = sgml.plain_text(between).strip(_PADDING).strip()
    if not words:
        return
    start = words.partition("\n")[0]
    position = max(between.find(start.split()[0]), 0)
    line += between.count("\n", 0, position)
    readable = _stored(start).decode(errors="replace")
    broken(line, f"the text {shown(readable)} is outside any <DOC>...</DOC>")


def _stored(text: str, encoding: str = "utf-8") -> bytes:
    """The bytes that the file has for some of its text."""
    return text.encode(encoding, errors="surrogateescape")


def _require_utf8(text: str) -> None:
    """Raise a `UnicodeEncodeError` at the first byte that was kept as a surrogate."""
    if not text.isascii():
        text.encode()


def _record(
    body: str, keys_by_tag: dict[str, str], crawl: Crawl, encoding: str
) -> dict[str, str] | None:
    """The keys and texts of what lies between <DOC> and </DOC>, or None if it is left out.

    Bytes that are not UTF-8, outside a web page, raise a `UnicodeEncodeError`.
    """
    bare = _BARE_DOCUMENT.fullmatch(body)
    if not bare and (page := _WEB_PAGE.search(body)):
        return _web_record(body, page, keys_by_tag, crawl, encoding)
    _require_utf8(body)
    if bare:
        _, identifier, _, tagged, untagged = bare.groups("")
        return {"docno": identifier.strip(), "text": sgml.unescape(tagged or untagged).strip()}
    return _elements(body, keys_by_tag)


def _web_record(
    body: str, start: re.Match[str], keys_by_tag: dict[str, str], crawl: Crawl, encoding: str
) -> dict[str, str] | None:
    """A crawled page: TREC's own elements, perhaps a <DOCHDR> with its address, and then HTML."""
    elements = body[: start.start()]
    _require_utf8(elements)
    record = _elements(elements, keys_by_tag)
    markup = body[start.start() :]
    content_type = ""
    header_end = _WEB_HEADER_END.search(body, start.start()) if start["header"] else None
    if header_end:
        header = _stored(body[start.end() : header_end.start()]).decode(errors="replace")
        words = header.split()
        if words and "://" in words[0]:
            record["url"] = words[0]
        if stated := _CONTENT_TYPE.search(header):
            content_type = stated[1]
        markup = body[header_end.end() :].lstrip()
    # DOCNO may follow the page's header, and is no part of its text.
    if docno := _DOCNO.search(markup):
        record.setdefault("docno", docno[1].strip())
        markup = f"{markup[: docno.start()]} {markup[docno.end() :]}"
    # The header's type is not trusted: GOV2 has the text of a PDF under `application/pdf`.
    name = record.get("docno", "a page")
    page = crawl.page(name, _stored(markup, encoding), "text/html", content_type)
    if page is None:
        return None
    for key, text in page.sections().items():
        record[key] = f"{record.get(key, '')}\n{text}".strip()
    return record


def _elements(markup: str, keys_by_tag: dict[str, str]) -> dict[str, str]:
    """The text of the elements that have a key of their own, and all the rest as `text`."""
    # After the first text, splitting gives each tag's slash and name, and the text that follows.
    first_text, *parts = sgml.TAG.split(sgml.without_comments(markup))
    slashes = parts[::3]
    names = list(map(str.lower, parts[1::3]))
    texts = parts[2::3]
    last_closing = {name: number for number, name in enumerate(names) if slashes[number]}

    body = [first_text]
    pieces = {"text": body}
    open_name = None  # The element with a key of its own that is open. It keeps all inside it.
    target = body
    for number, (closes, name, text) in enumerate(zip(slashes, names, texts, strict=True)):
        if open_name is not None:
            if closes and name == open_name:
                open_name = None
                target = body
        elif not closes and name in keys_by_tag and name != "text":
            element = pieces.setdefault(keys_by_tag[name], [])
            is_closed_later = last_closing.get(name, -1) > number
            if is_closed_later:
                open_name = name
                target = element
            else:  # Left open, it holds one line: what follows may be the whole text.
                value, _, text = text.lstrip().partition("\n")
                element.append(value)
        target.append(text)
    return {
        key: sgml.unescape("\n".join(filter(None, map(str.strip, key_pieces))))
        for key, key_pieces in pieces.items()
    }


FORMAT = TextFormat(
    name="trec",
    summary="TREC's <DOC> elements",
    suffixes=("trec",),
    recognises=is_trec,
    read=read_trec,
)
