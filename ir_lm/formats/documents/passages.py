"""Cutting documents into passages at the ends of sentences, and joining those again.

With at most four words to a passage:

    document  a     title "Tides"   text "The moon pulls. Seas rise. They fall."
    passages  a#1   title "Tides"   text "The moon pulls. "
              a#2   title "Tides"   text "Seas rise. They fall."

Every passage's id has a number, even if it is its document's only one. So no two are alike: the
first passage of a document that is itself called `a#1` is `a#1#1`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ir_lm.arrays import Int64Array, UInt8Array
from ir_lm.formats.documents.batches import DOCUMENT_OVERHEAD, in_groups, rough_size
from ir_lm.options import option
from ir_lm.records import Document, DocumentBatch, Origin, as_string

if TYPE_CHECKING:
    from regex import Pattern

LONGEST_REPEATED_TITLE = 1000
"""In characters. The first passage has all of a longer title, and the others only so much."""

_MOST_GROWTH = 2
"""Repeating titles and metadata may make a batch this many times as large before it is divided."""

_BETWEEN_FIELDS = "\n\n"
"""A blank line, since a field's end is a sentence's."""

_CHARACTERS_AT_ONCE = 2**16
"""Finding words takes some 15 bytes for each character, so a long text is read in blocks."""

_SPACE = 0
_OTHER = 1
_UNSPACED_LETTER = 2

_UNSPACED_RANGES = (
    *((0x3005, 0x3007), (0x3041, 0x3096), (0x30A1, 0x30FA), (0xFF66, 0xFF9D)),  # Kana.
    *((0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)),  # Han.
    *((0x0E01, 0x0E2E), (0x0E81, 0x0EAE), (0x0F40, 0x0F6C)),  # Thai, Lao and Tibetan consonants,
    *((0x1000, 0x102A), (0x1780, 0x17B3)),  # and those of Myanmar and Khmer.
)
"""The first and last letters of the scripts that are written without spaces."""

_LAST_SPACE = 0x3000


class _CutDocument(NamedTuple):
    row: int
    passages: int
    pieces: dict[str, list[str]]
    """What each passage has of each field."""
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
    if len(text) <= words:
        return [0, len(text)]
    places = [0]
    starts = _word_starts(text)
    first = 0  # The number of the passage's first word.
    while first + words < len(starts):
        # A stop that needs no space may have put the last cut within that word.
        start = max(starts.item(first), places[-1])
        places.append(_best_cut(text, start, starts.item(first + words)))
        first = int(starts.searchsorted(places[-1], "right")) - 1
    return [*places, len(text)]


def _cut_document(batch: DocumentBatch, row: int, words: int) -> _CutDocument:
    # By name, so that the cuts do not depend on which field came first in the collection.
    texts: dict[str, Any] = {
        name: column[row] for name, column in sorted(batch.fields.items()) if column[row]
    }
    if not all(isinstance(text, str) for text in texts.values()):
        problem = f"{option('passages')} cuts text at its sentences, which ready-made tokens lack"
        raise batch.origin.error(row, f"{problem}; give the text itself")
    title = texts.pop("title", "")
    passages, pieces = _cut_fields(texts, words)
    repeated_title = title[:LONGEST_REPEATED_TITLE]
    pieces["title"] = [title] + [repeated_title] * (passages - 1)
    metadata_size = rough_size(batch.metadata[row]) if batch.metadata else 0
    repeated_size = DOCUMENT_OVERHEAD + len(repeated_title) + metadata_size
    size = sum(map(len, texts.values())) + passages * repeated_size
    return _CutDocument(row, passages, pieces, size)


def _as_batch(documents: Sequence[_CutDocument], source: DocumentBatch) -> DocumentBatch:
    ids = []
    rows = []
    columns: dict[str, list[str]] = {name: [] for name in source.fields}
    for row, passages, pieces, _ in documents:
        ids += [passage_id(source.ids[row], number) for number in range(1, passages + 1)]
        rows += [row] * passages
        for name, column in columns.items():
            column += pieces.get(name) or [""] * passages
    metadata = [source.metadata[row] for row in rows] if source.metadata else None
    origin = Origin(source.origin.source, rows, source.origin.describe)
    return DocumentBatch(ids, columns, metadata, origin)


def _cut_fields(fields: Mapping[str, str], words: int) -> tuple[int, dict[str, list[str]]]:
    """How many passages the fields make, and each field's pieces.

    They are cut as one text, so that a passage may run on from one field into the next.
    """
    places = cuts(_BETWEEN_FIELDS.join(fields.values()), words)
    pieces = {}
    offset = 0
    for name, text in fields.items():
        in_field = [max(place - offset, 0) for place in places] if offset else places
        pieces[name] = [text[start:end] for start, end in pairwise(in_field)]
        offset += len(text) + len(_BETWEEN_FIELDS)
    return len(places) - 1, pieces


def _word_starts(text: str) -> Int64Array:
    """Where each word starts: after a space, or at any letter of a script without spaces."""
    spaced = f" {text}"
    starts = []
    for offset in range(0, len(text), _CHARACTERS_AT_ONCE):
        # A block begins with the character before its own first.
        block = spaced[offset : offset + _CHARACTERS_AT_ONCE + 1]
        codes = np.frombuffer(block.encode("utf-32-le", "surrogatepass"), np.uint32)
        kinds = _kinds().take(codes, mode="clip")
        is_start = (kinds[1:] > kinds[:-1]) | (kinds[1:] == _UNSPACED_LETTER)
        starts.append(is_start.nonzero()[0] + offset)
    return np.concatenate(starts)


@cache
def _kinds() -> UInt8Array:
    """The kind of each character. The last stands for all those beyond the table."""
    kinds = np.full(max(last for _, last in _UNSPACED_RANGES) + 2, _OTHER, np.uint8)
    kinds[[code for code in range(_LAST_SPACE + 1) if chr(code).isspace()]] = _SPACE
    for first, last in _UNSPACED_RANGES:
        kinds[first : last + 1] = _UNSPACED_LETTER
    return kinds


def _best_cut(text: str, start: int, end: int) -> int:
    """The last place after `start`, and up to `end`, of the best kind that there is."""
    for endings in _endings():
        found = endings.search(text, start, end + 1)
        if found:
            return found.end("ending")
    return end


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
    no_space = r"[^\s\x1c-\x1f]"  # Python takes four more characters for spaces than Unicode does.
    # The search runs backwards to an ending's first character, and only then reads forwards.
    return [
        regex.compile(rf"(?=(?P<ending>{ending}){no_space}){first}", regex.REVERSE)
        for first, ending in kinds
    ]
