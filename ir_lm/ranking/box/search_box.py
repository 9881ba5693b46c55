"""Telling the texts that need the search box's compiler from the plain ones, which most are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ir_lm.errors import InputError
from ir_lm.ranking.box.synonyms import SynonymList, key_of, table_for
from ir_lm.ranking.box.syntax import Group, as_plain_text, may_have_operators, read_leniently
from ir_lm.ranking.query.reader import QueryReader
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import POSITIONS

CHARACTERS_READ = 5000
"""Where a text is cut if it has operators, or is too long for a plain query."""

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
"""What no index can hold."""


class BoxQuery(NamedTuple):
    """The text that is read of a query, and its tree."""

    text: str
    tree: Group
    is_cut: bool = False


@dataclass(frozen=True)
class SearchBox:
    """Reads the queries of one snapshot leniently, or with synonyms, or both."""

    reader: QueryReader
    snapshot: Snapshot
    is_lenient: bool
    synonyms: SynonymList | None

    def read(self, query: str) -> BoxQuery | None:
        """The query's tree, or None if it means here just what it means as plain text."""
        if not self.is_lenient:
            self._check_length(query)
            return BoxQuery(query, as_plain_text(query)) if self._has_synonyms(query) else None
        is_short_text = len(query) <= CHARACTERS_READ and query.isprintable()
        if is_short_text and self.synonyms is None and not may_have_operators(query):
            # Most queries end here, at the cost of a microsecond or two.
            return None
        text = _NOT_TEXT.sub(" ", query)
        beginning = text[:CHARACTERS_READ]
        tree = self.tree(beginning) if may_have_operators(beginning) else None
        is_plain = tree is None or tree.is_plain
        if len(text) > CHARACTERS_READ and not (is_plain and self._is_plain_and_fits(text)):
            return BoxQuery(beginning, tree or as_plain_text(beginning), is_cut=True)
        if tree and not is_plain:
            return BoxQuery(text, tree)
        if text != query or self._has_synonyms(text):
            return BoxQuery(text, as_plain_text(text))
        return None

    def tree(self, text: str) -> Group:
        """The tree of a text, with the fields of this index."""
        if not self.is_lenient:
            return as_plain_text(text)
        return read_leniently(text, self.snapshot.fields if self.snapshot.has(POSITIONS) else ())

    def synonym_spans(self, text: str) -> Iterator[tuple[int, int, list[str]]]:
        """Each entry's first position in a text, the one after it, and the entry's synonyms.

        They come from left to right, and the longest first.
        """
        if self.synonyms is None:
            return
        table = table_for(self.synonyms, self.reader)
        key = key_of(text, self.reader.analyzer)
        for start in range(len(key)):
            for stop in table.stops(key, start):
                yield start, stop, table.alternatives[key[start:stop]]

    def _has_synonyms(self, text: str) -> bool:
        return self.synonyms is not None and any(self.synonym_spans(text))

    def _check_length(self, text: str) -> None:
        """Hold a long text to the limits on a plain query."""
        if len(text) > CHARACTERS_READ:
            self.reader.read(text)

    def _is_plain_and_fits(self, text: str) -> bool:
        try:
            self._check_length(text)
        except InputError:
            return False
        return not may_have_operators(text) or self.tree(text).is_plain
