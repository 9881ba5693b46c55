"""Results as users hold them. They are arrays; objects and text are made only when asked for."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, overload

from ir_lm.errors import StorageError, require
from ir_lm.formats.display import Markup, html_table
from ir_lm.formats.records import Document
from ir_lm.jit import Array
from ir_lm.ranking.explanation import Explanation, explain
from ir_lm.ranking.formula import NO_ADDRESS, Formula
from ir_lm.ranking.notices import notice_for
from ir_lm.ranking.queries import Query
from ir_lm.ranking.snippets import Snippet, make_snippets
from ir_lm.strings.packed import unpack

if TYPE_CHECKING:
    from ir_lm.ranking.searcher import Request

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
        return int(self._hits.addresses[self.rank - 1])

    @property
    def document(self) -> Document:
        self._document = self._document or self._hits.request.snapshot.document(self._address)
        return self._document

    @property
    def title(self) -> str:
        return self.document.title

    @property
    def snippet(self) -> Snippet:
        return next(make_snippets([self.document], self._hits.terms, self._hits.request.analyzer))

    def explain(self) -> Explanation:
        return explain(self._hits.formula, self._address)

    def to_dict(self) -> dict[str, Any]:
        """As `search --json` prints it. A minimal index has no title, snippet or metadata."""
        return self._as_dict(None if self._hits.request.snapshot.minimal else self.snippet)

    def _as_dict(self, snippet: Snippet | None) -> dict[str, Any]:
        values: dict[str, Any] = {"rank": self.rank, "id": self.id, "score": self.score}
        if snippet:
            values["title"] = self.title
            values["snippet"], values["highlights"] = snippet
            values["metadata"] = self.document.metadata
        return values


class Hits(Sequence[Hit]):
    """One query's results, best first. Pickling keeps only the ids and scores."""

    __slots__ = (
        "_formula",
        "_request",
        "_skipped",
        "_terms",
        "addresses",
        "packed_ids",
        "query",
        "scores",
    )

    def __init__(
        self,
        request: "Request | None",
        query: Query,
        addresses: Array,
        scores: Array,
        packed_ids: bytes,
        skipped: int = NO_ADDRESS,
        formula: Formula | None = None,
    ) -> None:
        self._request, self.query, self._skipped, self._formula = request, query, skipped, formula
        self.addresses, self.scores, self.packed_ids = addresses, scores, packed_ids
        self._terms: frozenset[str] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Hits, (None, self.query, self.addresses, self.scores, self.packed_ids)

    @property
    def ids(self) -> list[str]:
        return _unpacked(self.packed_ids)

    @property
    def request(self) -> "Request":
        if self._request is None:
            raise StorageError("these hits were copied from another process without their index")
        return self._request

    @property
    def formula(self) -> Formula:
        self._formula = self._formula or self.request.formula(self.query, self._skipped)
        return self._formula

    @property
    def terms(self) -> frozenset[str]:
        """What snippets highlight: the query's words, and the strongest of an expansion."""
        if self._terms is None:
            added = islice(self.expansion, _HIGHLIGHTED_EXPANSION)
            self._terms = frozenset(filter(None, [*self.formula.asked, *added]))
        return self._terms

    @property
    def unknown_terms(self) -> tuple[str, ...]:
        """What was left out of the query, because it is nowhere in the collection."""
        return self.formula.unknown

    @property
    def expansion(self) -> dict[str, float]:
        """The terms that feedback chose and their shares, largest first."""
        return self.formula.expansion

    @property
    def notice(self) -> str | None:
        """What the user should know of how the query was read."""
        return notice_for(self.query, self.formula, self.request.analyzer, found=bool(self))

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Hit]:
        for at, pair in enumerate(zip(self.ids, self.scores.tolist(), strict=True)):
            yield Hit(self, at + 1, *pair)

    @overload
    def __getitem__(self, at: int) -> Hit: ...
    @overload
    def __getitem__(self, at: slice) -> list[Hit]: ...
    def __getitem__(self, at: int | slice) -> Hit | list[Hit]:
        chosen = range(len(self))[at]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return Hit(
            self,
            chosen + 1,
            self.ids[chosen],
            float(self.scores[chosen]),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        shown = [f"{hit.id!r}: {hit.score:.4f}" for hit in self[:_SHOWN]]
        shown += ["…"] * (len(self) > _SHOWN)
        notice = self._request and self.notice
        return f"Hits({{{', '.join(shown)}}}{f', notice={notice!r}' if notice else ''})"

    def _repr_html_(self) -> str:
        columns = ["rank", "id", "score"]
        rows: list[list[object]] = [[hit.rank, hit.id, hit.score] for hit in self[:_SHOWN]]
        if self._request and not self._request.snapshot.minimal:
            columns += ["title", "snippet"]
            for row, hit in zip(rows, self, strict=False):
                row += [hit.title, Markup(hit.snippet.html())]
        count = f"{len(rows)} of {len(self):,} hits" if len(self) > _SHOWN else None
        notice = self.notice if self._request else None
        return html_table(columns, rows, "; ".join(filter(None, [count, notice])))

    def to_dicts(self) -> list[dict[str, Any]]:
        """Each hit's `to_dict`, made together and so faster."""
        if self.request.snapshot.minimal:
            return [hit.to_dict() for hit in self]
        dicts: list[dict[str, Any]] = []
        hits = iter(self)
        while some := list(islice(hits, _SNIPPETS_AT_ONCE)):
            documents = [hit.document for hit in some]
            snippets = make_snippets(documents, self.terms, self.request.analyzer)
            dicts += map(Hit._as_dict, some, snippets)
        return dicts

    def to_pandas(self) -> Any:
        return require("pandas", "tables").DataFrame(self._columns())

    def to_arrow(self) -> Any:
        return require("pyarrow", "tables").table(self._columns())

    def _columns(self) -> dict[str, Any]:
        return {"rank": range(1, len(self) + 1), "id": self.ids, "score": self.scores}
