"""One result of a search, and what the results that are shown together share."""

from functools import cached_property
from typing import Any, Protocol

from ir_lm.arrays import Int64Array
from ir_lm.formats.documents.passages import document_id
from ir_lm.ranking.results.explanation import Explanation, explain
from ir_lm.ranking.results.snippets import Highlighter, Snippet
from ir_lm.ranking.results.source import SourceOfHits
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.stages.rescorer import Reordering
from ir_lm.records import Document
from ir_lm.storage.reader.whole_documents import whole_document
from ir_lm.storage.segment.stored_text import STORED_TEXT, OpenedChunks

_SNIPPETS_AT_ONCE = 10
"""More would share the cost of starting a search for terms, and hold more text in memory."""


class ResultList(Protocol):
    """What a hit needs of the list that it is in."""

    addresses: Int64Array
    reorderings: tuple[Reordering, ...]

    @property
    def ranks(self) -> range:
        """The rank at each place."""

    @property
    def has_index(self) -> bool:
        """Whether the hits came from an index in this process."""

    @property
    def prepared(self) -> SourceOfHits:
        """The search that found the hits."""

    @property
    def function(self) -> ScoringFunction:
        """The query's scoring function."""

    @property
    def highlighter(self) -> Highlighter:
        """What marks the query's words in a text."""

    @property
    def left_out(self) -> tuple[str, ...]:
        """The words that were left out of the query."""


class Showing:
    """What some hits share, so that their snippets are made together when one is asked for."""

    def __init__(self, hits: ResultList, places: range) -> None:
        self.hits = hits
        self._places = places
        self._waiting: dict[int, tuple[Document, Snippet]] = {}

    @cached_property
    def has_text(self) -> bool:
        """Whether there is stored text to show."""
        return self.hits.has_index and self.hits.prepared.snapshot.has(STORED_TEXT)

    @cached_property
    def has_passages(self) -> bool:
        """Whether the hits come from an index of passages."""
        return self.hits.has_index and self.hits.prepared.snapshot.has_passages

    @cached_property
    def left_out(self) -> tuple[str, ...]:
        """The words that were left out of the query, as far as that is known."""
        return self.hits.left_out if self.hits.has_index else ()

    def take(self, place: int) -> tuple[Document, Snippet]:
        """The passage and the snippet of one hit, which then keeps them itself."""
        if waiting := self._waiting.pop(place, None):
            return waiting
        first = self._places.index(place) // _SNIPPETS_AT_ONCE * _SNIPPETS_AT_ONCE
        places = self._places[first : first + _SNIPPETS_AT_ONCE]
        addresses = self.hits.addresses[places.start : places.stop].tolist()
        snapshot = self.hits.prepared.snapshot
        # Neighbours in a collection are often found together.
        opened: OpenedChunks = {}
        passages = [snapshot.document(address, opened) for address in addresses]
        snippets = self.hits.highlighter.snippets(passages)
        made = dict(zip(places, zip(passages, snippets, strict=True), strict=True))
        taken = made.pop(place)
        self._waiting.update(made)
        return taken

    def passage(self, place: int) -> Document:
        """The passage of one hit."""
        if waiting := self._waiting.get(place):
            return waiting[0]
        return self.hits.prepared.snapshot.document(self.hits.addresses.item(place))


class Hit:
    """One result of a search.

    Attributes
    ----------
    rank : int
        Its place among the results, from 1.
    id : str
        The document's id or, if the result is a passage, the passage's.
    score : float
        For a model alone, the natural logarithm of the query's probability. Higher is better.
    """

    __slots__ = ("_passage", "_showing", "_snippet", "id", "rank", "score")

    def __init__(self, showing: Showing, rank: int, id: str, score: float) -> None:
        self._showing = showing
        self.rank = rank
        self.id = id
        self.score = score
        self._passage: Document | None = None
        self._snippet: Snippet | None = None

    @property
    def document(self) -> Document:
        """What is stored under `id`, with its fields and metadata."""
        if self.passage.id == self.id:
            return self.passage
        return whole_document(self._hits.prepared.snapshot, self._address)

    @property
    def passage(self) -> Document:
        """The stored passage that has the score. Where documents are not cut, it is `document`."""
        if self._passage is None:
            self._passage = self._showing.passage(self._place)
        return self._passage

    @property
    def document_id(self) -> str:
        """The id of the whole document, also if the result is a passage of it."""
        prepared = self._hits.prepared
        is_passage = prepared.snapshot.has_passages and not prepared.by_document
        return document_id(self.id) if is_passage else self.id

    @property
    def title(self) -> str:
        """The document's title, which is empty if it has none."""
        return self.passage.title

    @property
    def snippet(self) -> Snippet:
        """The stretch of the document that best shows why it matched."""
        if self._snippet is None:
            passage, self._snippet = self._showing.take(self._place)
            self._passage = self._passage or passage
        return self._snippet

    @property
    def highlighted(self) -> dict[str, Snippet]:
        """Each field of the whole document, with the query's words marked in it."""
        return self._hits.highlighter.whole(self.document)

    def explain(self) -> Explanation:
        """Show how the score was reached.

        Returns
        -------
        Explanation
            What each word, and each stage, adds to the score. It prints as a table.
        """
        return explain(self._hits.function, self._address, self._hits.reorderings)

    def to_dict(self) -> dict[str, Any]:
        """Give the hit as plain values, ready to be written as JSON.

        Returns
        -------
        dict
            Its `rank`, `id` and `score`. If the index stores text, there are also the `title`,
            the `snippet`, the snippet's `highlights` and the `metadata`. If words were left out of
            the query, `left_out` has them. An index of passages adds the `document_id` and the
            `passage_id`.
        """
        values: dict[str, Any] = {"rank": self.rank, "id": self.id, "score": self.score}
        if self._showing.has_passages:
            values["document_id"] = self.document_id
            values["passage_id"] = self._hits.prepared.snapshot.id_of(self._address)
        if self._showing.has_text:
            snippet = self.snippet
            passage = self.passage
            values["title"] = passage.title
            values["snippet"] = snippet.text
            values["highlights"] = snippet.highlights
            values["metadata"] = passage.metadata
        if self._showing.left_out:
            values["left_out"] = list(self._showing.left_out)
        return values

    def __repr__(self) -> str:
        return f"Hit(rank={self.rank}, id={self.id!r}, score={self.score:.4f})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hit) and self._values == other._values

    def __hash__(self) -> int:
        return hash(self._values)

    @property
    def _values(self) -> tuple[int, str, float]:
        return self.rank, self.id, self.score

    @property
    def _hits(self) -> ResultList:
        return self._showing.hits

    @property
    def _place(self) -> int:
        return self._showing.hits.ranks.index(self.rank)

    @property
    def _address(self) -> int:
        return int(self._hits.addresses[self._place])
