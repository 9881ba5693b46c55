"""Cutting documents into passages at the ends of sentences, and joining those again.

With at most four words to a passage:

    document  a     title "Tides"   text "The moon pulls. Seas rise. They fall."
    passages  a#1   title "Tides"   text "The moon pulls. "
              a#2   title "Tides"   text "Seas rise. They fall."

Every passage's id has a number, even if it is its document's only one. So no two are alike: the
first passage of a document that is itself called `a#1` is `a#1#1`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from ir_lm.formats.documents.batches import DOCUMENT_OVERHEAD, in_groups, origin_of_rows, rough_size
from ir_lm.options import option
from ir_lm.records import Document, DocumentBatch, as_string

if TYPE_CHECKING:
    from regex import Pattern

LONGEST_REPEATED_TITLE = 1000
"""In characters. The first passage has all of a longer title, and the others only so much."""

_MOST_GROWTH = 2
"""Repeating titles and metadata may make a batch this many times as large before it is divided."""

_BETWEEN_FIELDS = "\n\n"
"""A blank line, since a field's end is a sentence's."""

_UNSPACED_LETTERS = (
    "\u3005-\u3007\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d"  # Kana.
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han.
    "\u0e01-\u0e2e\u0e81-\u0eae\u0f40-\u0f6c"  # The consonants of Thai, Lao and Tibetan,
    "\u1000-\u102a\u1780-\u17b3"  # and those of Myanmar and Khmer.
)
# What `\s` matches. Spelt out, it joins the letters in one table, which is much faster.
_SPACES = "\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_WORD = f"[^{_SPACES}][^{_SPACES}{_UNSPACED_LETTERS}]*+"
"""A word runs up to a space. In a script without spaces, each letter starts another."""


class _CutDocument(NamedTuple):
    row: int
    passages: list[dict[str, str]]
    """The fields of each."""
    size: int
    """About how many characters they hold, with what is repeated in each."""


def passage_id(document: str, number: int) -> str:
    """The id of a document's passage. They are numbered from 1."""
    return f"{document}#{number}"


def document_id(passage: str) -> str:
    """The id of the document that a passage was cut from."""
    return passage.rpartition("#")[0]


def cut_batches(batches: Iterable[DocumentBatch], words: int) -> Iterator[DocumentBatch]:
    """The documents' passages, in order. All those of one document are in one batch."""
    for batch in batches:
        documents = (_cut_document(batch, row, words) for row in range(len(batch)))
        for group in in_groups(documents, attrgetter("size"), _MOST_GROWTH):
            yield _as_batch(group, batch)


def joined_passages(passages: Sequence[Document], field_order: Sequence[str]) -> Document:
    """The document that these are all the passages of, in order."""
    first = passages[0]
    fields = {}
    for name in field_order:
        holders = [first] if name == "title" else passages
        fields[name] = "".join(as_string(passage.fields.get(name, "")) for passage in holders)
    present = {name: text for name, text in fields.items() if text}
    return Document(document_id(first.id), present, first.metadata)


def cuts(text: str, words: int) -> list[int]:
    """Where each passage of a text starts, and then where the last one ends.

    A passage takes as many whole sentences as fit in so many words, and the space after them.
    """
    places = [0]
    window = _window(words)
    while True:
        start = places[-1]
        match = window.match(text, start)
        if match is None or match.end() == len(text):
            return [*places, len(text)]
        places.append(_best_cut(text, match.start("words"), match.end()))


def _cut_document(batch: DocumentBatch, row: int, words: int) -> _CutDocument:
    # By name, so that the cuts do not depend on which field came first in the collection.
    texts: dict[str, Any] = {
        name: column[row] for name, column in sorted(batch.fields.items()) if column[row]
    }
    if not all(isinstance(text, str) for text in texts.values()):
        problem = f"{option('passages')} cuts text at its sentences, which ready-made tokens lack"
        raise batch.origin.error(row, f"{problem}; give the text itself")
    title = texts.pop("title", "")
    passages = _cut_fields(texts, words)
    repeated_title = title[:LONGEST_REPEATED_TITLE]
    for passage in passages:
        passage["title"] = repeated_title
    passages[0]["title"] = title
    metadata_size = rough_size(batch.metadata[row]) if batch.metadata else 0
    repeated_size = DOCUMENT_OVERHEAD + len(repeated_title) + metadata_size
    return _CutDocument(
        row, passages, sum(map(len, texts.values())) + len(passages) * repeated_size
    )


def _as_batch(documents: Sequence[_CutDocument], source: DocumentBatch) -> DocumentBatch:
    ids = []
    rows = []
    columns: dict[str, list[str]] = {name: [] for name in source.fields}
    for row, passages, _ in documents:
        for number, passage in enumerate(passages, 1):
            ids.append(passage_id(source.ids[row], number))
            rows.append(row)
            for name, column in columns.items():
                column.append(passage.get(name, ""))
    metadata = [source.metadata[row] for row in rows] if source.metadata else None
    return DocumentBatch(ids, columns, metadata, origin_of_rows(source.origin, rows))


def _cut_fields(fields: Mapping[str, str], words: int) -> list[dict[str, str]]:
    """Cut the fields as one text, so that a passage may run on from one field into the next."""
    whole = _BETWEEN_FIELDS.join(fields.values())
    spans = list(pairwise(cuts(whole, words)))
    passages: list[dict[str, str]] = [{} for _ in spans]
    offset = 0
    for name, text in fields.items():
        for passage, (start, end) in zip(passages, spans, strict=True):
            passage[name] = text[max(start - offset, 0) : max(end - offset, 0)]
        offset += len(text) + len(_BETWEEN_FIELDS)
    return passages


def _best_cut(text: str, start: int, end: int) -> int:
    """The last place after `start`, and up to `end`, of the best kind that there is."""
    for endings in _endings():
        found = endings.search(text, start, end + 1)
        if found:
            return found.end("ending")
    return end


@cache
def _window(words: int) -> re.Pattern[str]:
    """Matches up to so many words, and the space around them."""
    space = f"[{_SPACES}]*+"
    return re.compile(f"{space}(?P<words>(?:{_WORD}{space}){{1,{words}}}+)")


@cache
def _endings() -> list["Pattern[str]"]:
    """From the best kind to the worst, patterns that find the last ending in a stretch of text.

    The group `ending` takes in any closing quotes and the space, up to where a passage may start.
    """
    # Imported late, since only cutting needs it.
    import regex

    stops = r"\p{Sentence_Terminal}…།"
    wide_stops = "。！？｡"  # These need no space after them.
    closing = r"""\p{Pe}\p{Pf}"'"""
    # German closes a quotation with what opens one in English, and Markdown may close emphasis.
    stop = rf"[{stops}][{closing}\p{{Pi}}*_]*+\s++"
    wide_stop = rf"[{wide_stops}][{closing}]*+\s*+(?![{wide_stops}])"
    abbreviated = r"(?<=\b(?:\p{L}|Mrs?|Ms|Dr|Prof|St|Mt|vs|cf|al|[Ff]ig))\."
    blank_line = r"\n[^\S\n]*+\n\s*+"
    kinds = [
        (rf"[{stops}\n]", f"(?!{abbreviated}){stop}|{wide_stop}|{blank_line}"),
        (rf"[{stops}\n]", rf"{stop}|\n\s*+"),
        (r"\s", r"\s++"),
    ]
    # The search runs backwards to an ending's first character, and only then reads forwards.
    return [
        regex.compile(rf"(?=(?P<ending>{ending})\S){first}", regex.REVERSE)
        for first, ending in kinds
    ]
