"""Telling from the names of keys, and from their first values, which hold an id and which prose."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from ir_lm.formats.io.columns import Columns, counts_rows
from ir_lm.formats.io.keys import find_keys, folded
from ir_lm.formats.io.nested import leaves

ID_KEYS = ("id", "_id", "docno", "docid", "doc_id", "document_id", "pid")
"""The usual keys of an id."""
TITLE_KEYS = ("title", "headline")
BODY_KEYS = ("abstract", "contents", "content", "text", "body", "passage")
TEXT_KEYS = (*TITLE_KEYS, *BODY_KEYS)
"""The usual keys of text. All of these that a record has are searched."""
OTHER_BODY_KEYS = ("segment", "paragraph", "paragraphs", "description", "summary", "page_content")
"""These are searched only in a file that has none of `BODY_KEYS`, being metadata in many others."""
SECTION_KEYS = ("title", "text", "author", "keywords")
"""What is searched in the formats whose sections the readers name: SMART, TREC and pages."""

_NAMED_LIKE_ID = re.compile(
    r"(?:[\W_](?i:id)|[a-z]I[dD]|^(?i:asin|guid|pmid|sku|uu?id"
    r"|(?:article|item|news|page|paper|post|product|record|review|tweet)id))$"
)

# Text looks like prose if, among its first values, one is long or the average is longish.
_PROSE_SAMPLE = 100
_PROSE_LONGEST_WORDS = 20
_PROSE_AVERAGE_WORDS = 6
_EXTRA_BYTES_PER_WORD = 6
"""Chinese or Thai has no spaces. UTF-8 takes two extra bytes a character, and a word has three."""


def possible_ids(columns: Columns, usual_keys: Sequence[Any]) -> list[Any]:
    """Narrow the usual keys of an id down to those that could be it. One alone is evident.

    A key whose values repeat or have gaps is no id, and keys with the same values are as one. But a
    key that only counts the rows has a rival in any other that is named like an id.
    """
    possible = _distinct(columns, usual_keys) or list(usual_keys[:1])
    counters = [key for key in possible if counts_rows(columns[key])]
    if len(possible) > 1:
        # PyTerrier and Terrier put a document's number in `docid`, and its id in `docno`.
        named = [key for key in possible if key not in counters]
        return named if list(map(folded, named)) == ["docno"] else possible
    if counters and find_keys(counters, ["id"]):
        return _distinct(columns, [*counters, *named_like_ids(columns)])
    return possible


def named_like_ids(keys: Iterable[Any]) -> list[Any]:
    """Pick the keys such as `product_id`, `itemId` or `sku`."""
    return [key for key in keys if _NAMED_LIKE_ID.search(str(key).strip())]


def _distinct(columns: Columns, keys: Iterable[Any]) -> list[Any]:
    """The keys that give each record a value of its own, unless an earlier key gives the same."""
    keys_by_values: dict[tuple[str, ...], Any] = {}
    for key in keys:
        values = tuple(str(value) for value in columns[key] if _may_be_id(value))
        if len(set(values)) == len(columns[key]):
            keys_by_values.setdefault(values, key)
    return list(keys_by_values.values())


def _may_be_id(value: object) -> bool:
    """MongoDB gives each record an `_id` that is an object, beside any id of its own."""
    return value is not None and value != "" and not isinstance(value, dict)


def prose_keys(key: object, column: list[Any]) -> list[str]:
    """Name the key if its values look like prose, or else the dotted keys of any prose inside."""
    texts: dict[str, list[str]] = {}
    present = (value for value in column if value is not None)
    for value in islice(present, _PROSE_SAMPLE):
        for path, leaf in leaves(str(key).strip(), value):
            if isinstance(leaf, str) and leaf:
                texts.setdefault(path, []).append(leaf)
    return [path for path in texts if _look_like_prose(texts[path])]


def word_count(text: str) -> int:
    """Count a text's words roughly, also in a script that is written without spaces."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return max(text.strip().count(" ") + 1, extra_bytes // _EXTRA_BYTES_PER_WORD)


def _look_like_prose(texts: list[str]) -> bool:
    words = list(map(word_count, texts))
    return max(words) >= _PROSE_LONGEST_WORDS or sum(words) >= _PROSE_AVERAGE_WORDS * len(words)
