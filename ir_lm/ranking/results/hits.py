"""Results as users hold them. They are arrays; objects and text are made only when asked for."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ir_lm.analysis.terms import Term
from ir_lm.arrays import Array
from ir_lm.display import Markup, html_table
from ir_lm.errors import StorageError, require
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.results.explanation import Explanation, explain
from ir_lm.ranking.results.loans import Loan
from ir_lm.ranking.results.notices import notice_for
from ir_lm.ranking.results.snippets import Snippet, make_snippets
from ir_lm.ranking.scorer.function import NO_ADDRESS, ScoringFunction
from ir_lm.records import Document
from ir_lm.strings.packed import unpack

if TYPE_CHECKING:
    from ir_lm.ranking.searcher import PreparedSearch

_SHOWN = 20
_HIGHLIGHTED_EXPANSION = 5
_SNIPPETS_AT_ONCE = 10

_last_read: list[tuple[bytes, list[str] | None]] = [(b"", None)]


def _unpacked(packed: bytes) -> list[str]:
    """Keeping every query's strings would take six times the memory, and most of the time. So only
    ids that are read twice in a row are kept, for the sake of loops over `hits.ids[i]`."""
    last, ids = _last_read[0]
    if last is not packed:
        _last_read[0] = packed, None
        return unpack(packed)
    ids = ids or unpack(packed)
    _last_read[0] = packed, ids
    return ids.copy()


class Hit:
    __slots__ = ("_document", "_hits", "id", "rank", "score")

    def __init__(self, hits: "Hits", rank: int, id: str, score: float) -> None:
        self._hits, self.rank, self.id, self.score = hits, rank, id, score
        self._document: Document | None = None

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
    def _address(self) -> int:
        return int(self._hits.addresses[self._hits.ranks.index(self.rank)])

    @property
    def document(self) -> Document:
        self._document = self._document or self._hits.prepared.snapshot.document(self._address)
        return self._document

    @property
    def title(self) -> str:
        return self.document.title

    @property
    def snippet(self) -> Snippet:
        return next(make_snippets([self.document], self._hits.terms, self._hits.prepared.analyzer))

    def explain(self) -> Explanation:
        return explain(self._hits.function, self._address)

    def to_dict(self) -> dict[str, Any]:
        """As `search --json` prints it. A minimal index has no title, snippet or metadata."""
        return self._as_dict(None if self._hits.prepared.snapshot.minimal else self.snippet)

    def _as_dict(self, snippet: Snippet | None) -> dict[str, Any]:
        values: dict[str, Any] = {"rank": self.rank, "id": self.id, "score": self.score}
        if snippet:
            values["title"] = self.title
            values["snippet"], values["highlights"] = snippet
            values["metadata"] = self.document.metadata
        return values


class Hits(Sequence[Hit]):
    """One query's results, best first. A slice of them is `Hits` too, and keeps its ranks.

    Ids, scores and ranks are all that is left after pickling, or once the index is closed.
    """

    __slots__ = (
        "_function",
        "_id_starts",
        "_prepared",
        "_ranks",
        "_skipped",
        "_terms",
        "_whole",
        "addresses",
        "packed_ids",
        "query",
        "scores",
    )

    def __init__(
        self,
        prepared: "Loan[PreparedSearch] | None",
        query: Query,
        addresses: Array,
        scores: Array,
        packed_ids: bytes,
        skipped: int = NO_ADDRESS,
        function: Loan[ScoringFunction] | None = None,
        ranks: range | None = None,
    ) -> None:
        self._prepared, self.query, self._skipped, self._function = (
            prepared,
            query,
            skipped,
            function,
        )
        self.addresses, self.scores, self.packed_ids = addresses, scores, packed_ids
        self._ranks = ranks
        self._terms: frozenset[str] | None = None
        self._id_starts: Array | None = None
        self._whole: Hits | None = None
        """For a slice, the results that it was cut from."""

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = self.addresses, self.scores, self.packed_ids
        return Hits, (None, self.query, *arrays, NO_ADDRESS, None, self._ranks)

    @property
    def ids(self) -> list[str]:
        return _unpacked(self.packed_ids)

    @property
    def ranks(self) -> range:
        """Each hit's rank in the search that found it, from 1."""
        return range(1, len(self) + 1) if self._ranks is None else self._ranks

    @property
    def prepared(self) -> "PreparedSearch":
        if self._prepared is None:
            raise StorageError("these hits were copied from another process without their index")
        return self._prepared.value

    @property
    def function(self) -> ScoringFunction:
        if self._whole is not None:
            return self._whole.function
        if self._function is None:
            prepared = self.prepared
            self._function = prepared.lender.lend(prepared.function(self.query, self._skipped))
        return self._function.value

    @property
    def terms(self) -> frozenset[str]:
        """What snippets highlight: the query's words, and the strongest of an expansion."""
        if self._terms is None:
            added = islice(self.expansion, _HIGHLIGHTED_EXPANSION)
            self._terms = frozenset(map(Term, filter(None, [*self.function.asked, *added])))
        return self._terms

    @property
    def unknown_terms(self) -> tuple[str, ...]:
        """What was left out of the query, because it is nowhere in the collection."""
        return tuple(map(Term, self.function.unknown))

    @property
    def expansion(self) -> dict[str, float]:
        """The terms that feedback chose and their shares, largest first."""
        return {Term(word): share for word, share in self.function.expansion.items()}

    @property
    def notice(self) -> str | None:
        """What the user should know of how the query was read."""
        if self._whole is not None:
            return self._whole.notice
        prepared = self.prepared
        return notice_for(
            self.query,
            self.function,
            prepared.analyzer,
            found=bool(self),
            operators=bool(prepared.operators),
        )

    @property
    def _has_index(self) -> bool:
        return self._prepared is not None and not self._prepared.has_ended

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Hit]:
        for values in zip(self.ranks, self.ids, self.scores.tolist(), strict=True):
            yield Hit(self, *values)

    @overload
    def __getitem__(self, at: int) -> Hit: ...
    @overload
    def __getitem__(self, at: slice) -> "Hits": ...
    def __getitem__(self, at: int | slice) -> "Hit | Hits":
        if isinstance(at, slice):
            return self._slice(at)
        place = range(len(self))[at]
        id = self._packed_between(place, place + 1)[:-1].decode()
        return Hit(self, self.ranks[place], id, float(self.scores[place]))

    def _slice(self, chosen: slice) -> "Hits":
        places = range(len(self))[chosen]
        if places.step == 1:
            packed = self._packed_between(places.start, places.stop)
        else:
            packed = b"".join(self._packed_between(at, at + 1) for at in places)
        arrays = self.addresses[chosen], self.scores[chosen], packed
        part = Hits(self._prepared, self.query, *arrays, ranks=self.ranks[chosen])
        part._whole = self if self._whole is None else self._whole
        return part

    def _packed_between(self, start: int, stop: int) -> bytes:
        """The ids at these places, each ended by NUL, without unpacking the others."""
        if self._id_starts is None:
            self._id_starts = np.flatnonzero(np.frombuffer(b"\0" + self.packed_ids, np.uint8) == 0)
        return self.packed_ids[self._id_starts[start] : self._id_starts[stop]]

    def __contains__(self, wanted: object) -> bool:
        """Whether a hit, or a document's id, is among these."""
        return self._place_of(wanted) is not None

    def index(self, wanted: object, start: int = 0, stop: int | None = None) -> int:
        """The place of a hit, or of a document's id, counted from 0."""
        place = self._place_of(wanted)
        if place is None or place not in range(len(self))[start:stop]:
            raise ValueError(f"{wanted!r} is not among the hits")
        return place

    def count(self, wanted: object) -> int:
        """1 if a hit, or a document's id, is among these, and else 0."""
        return int(wanted in self)

    def _place_of(self, wanted: object) -> int | None:
        if isinstance(wanted, Hit):
            if wanted.rank not in self.ranks:
                return None
            place = self.ranks.index(wanted.rank)
            return place if self[place] == wanted else None
        # Integers are their digits, as they are when they are indexed.
        if not isinstance(wanted, str | int | np.integer) or "\0" in str(wanted):
            return None
        framed = f"\0{wanted}\0".encode(errors="surrogatepass")
        offset = (b"\0" + self.packed_ids).find(framed)
        return None if offset < 0 else self.packed_ids.count(0, 0, offset)

    def __add__(self, others: "Hits | list[Hit]") -> list[Hit]:
        return [*self, *others]

    def __radd__(self, others: list[Hit]) -> list[Hit]:
        return [*others, *self]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        shown = [f"{hit.id!r}: {hit.score:.4f}" for hit in self[:_SHOWN]]
        shown += ["…"] * (len(self) > _SHOWN)
        notice = self.notice if self._has_index else None
        return f"Hits({{{', '.join(shown)}}}{f', notice={notice!r}' if notice else ''})"

    def _repr_html_(self) -> str:
        columns = ["rank", "id", "score"]
        rows: list[list[object]] = [[hit.rank, hit.id, hit.score] for hit in self[:_SHOWN]]
        if self._has_index and not self.prepared.snapshot.minimal:
            columns += ["title", "snippet"]
            for row, hit in zip(rows, self, strict=False):
                row += [hit.title, Markup(hit.snippet.html())]
        count = f"{len(rows)} of {len(self):,} hits" if len(self) > _SHOWN else None
        notice = self.notice if self._has_index else None
        return html_table(columns, rows, "; ".join(filter(None, [count, notice])))

    def to_dicts(self) -> list[dict[str, Any]]:
        """Each hit's `to_dict`, made together and so faster."""
        if self.prepared.snapshot.minimal:
            return [hit.to_dict() for hit in self]
        dicts: list[dict[str, Any]] = []
        hits = iter(self)
        while some := list(islice(hits, _SNIPPETS_AT_ONCE)):
            documents = [hit.document for hit in some]
            snippets = make_snippets(documents, self.terms, self.prepared.analyzer)
            dicts += map(Hit._as_dict, some, snippets)
        return dicts

    def to_pandas(self) -> Any:
        return require("pandas", "tables").DataFrame(self._columns())

    def to_arrow(self) -> Any:
        return require("pyarrow", "tables").table(self._columns())

    def _columns(self) -> dict[str, Any]:
        return {"rank": self.ranks, "id": self.ids, "score": self.scores}
