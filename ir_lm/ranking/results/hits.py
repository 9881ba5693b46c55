"""One query's results, as users hold them.

A batch can have millions of results, so `Hits` holds three arrays, and a `Hit`, a string or a
snippet is made only when it is asked for:

    addresses    [7, 2]               where the index has each document
    scores       [-3.1, -4.2]
    packed_ids   b"d8<NUL>d3<NUL>"    the ids in UTF-8, each ended by NUL
"""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ir_lm.analysis.terms import Term
from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.display import Markup, html_table
from ir_lm.errors import StorageError, require
from ir_lm.ranking.matches.match_set import MatchSet
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.results.hit import Hit, Showing
from ir_lm.ranking.results.loans import Loan
from ir_lm.ranking.results.notices import notice_for
from ir_lm.ranking.results.packed_ids import find_id, id_starts, read_ids
from ir_lm.ranking.results.snippets import Highlighter
from ir_lm.ranking.results.source import SourceOfHits
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.stages.rescorer import Reordering
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.segment.stored_text import STORED_TEXT

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_HITS_PRINTED = 20


class Hits(Sequence[Hit]):
    """One query's results, best first unless they were sorted by a key: a sequence of `Hit`.

    A slice is `Hits` too, and keeps its ranks, but one that runs backwards is a list. Ids, scores
    and ranks are all that is left after pickling or once the index is closed, and all that a run
    made from a dict or table has.

    Attributes
    ----------
    query : str, list or dict
        The query as it was given.
    scores : numpy.ndarray
        The score of each hit.

    Examples
    --------
    >>> from ir_lm import Index
    >>> index = Index.build({"a": "sea", "b": "blue sea", "c": "deep blue sea"})
    >>> hits = index.search("sea", "dirichlet")
    >>> hits.ids
    ['a', 'b', 'c']
    >>> [(hit.rank, hit.id) for hit in hits[1:]]
    [(2, 'b'), (3, 'c')]
    >>> "c" in hits
    True
    """

    __slots__ = (
        "_function",
        "_highlighter",
        "_id_starts",
        "_matches",
        "_prepared",
        "_ranks",
        "_skipped",
        "_whole",
        "addresses",
        "packed_ids",
        "query",
        "reorderings",
        "scores",
    )

    def __init__(
        self,
        prepared: Loan[SourceOfHits] | None,
        query: Query,
        addresses: Int64Array,
        scores: Float64Array,
        packed_ids: bytes,
        skipped: int = NO_ADDRESS,
        function: Loan[ScoringFunction] | None = None,
        ranks: range | None = None,
        reorderings: tuple[Reordering, ...] = (),
    ) -> None:
        self._prepared = prepared
        self.query = query
        self.addresses = addresses
        self.scores = scores
        self.packed_ids = packed_ids
        self._skipped = skipped
        self._function = function
        self._ranks = ranks
        self.reorderings = reorderings
        self._highlighter: Loan[Highlighter] | None = None
        self._id_starts: Int64Array | None = None
        self._matches: MatchSet | Int64Array | None = None
        self._whole: Hits | None = None
        """For a slice, the results that it was cut from."""

    @property
    def ids(self) -> list[str]:
        """The id of each hit, in a new list."""
        return read_ids(self.packed_ids)

    @property
    def ranks(self) -> range:
        """Each hit's rank in the search that found it, from 1."""
        return range(1, len(self) + 1) if self._ranks is None else self._ranks

    @property
    def total(self) -> int:
        """How many documents match, on any page. They are counted only when this is asked for."""
        return self._all_matches().size

    @property
    def terms(self) -> frozenset[str]:
        """What snippets highlight: the query's terms, and the strongest of an expansion."""
        return frozenset(map(Term, self.highlighter.terms))

    @property
    def correction(self) -> str | None:
        """The query with its misspelt words mended, or None if it seems right as it is.

        It is only an offer, which is worked out each time that it is asked for.
        """
        # Imported here, so that a search starts sooner.
        from ir_lm.ranking.correction.corrector import correct

        if not isinstance(self.query, str):
            return None
        return correct(self.query, self.prepared.box, self.prepared.operators)

    @property
    def unknown_terms(self) -> tuple[str, ...]:
        """What was left out of the query, because it is nowhere in the collection."""
        return tuple(map(Term, self.function.unknown))

    @property
    def left_out(self) -> tuple[str, ...]:
        """The words that were left out of the query, for any reason, as they were typed."""
        return self.function.left_out.words

    @property
    def expansion(self) -> dict[str, float]:
        """The words that feedback chose and their shares, largest first. Each has its `stem`."""
        shares = self.function.expansion
        if not shares:
            return {}
        words = self.function.index.spell(list(shares))
        return dict(zip(words, shares.values(), strict=True))

    @property
    def notice(self) -> str | None:
        """What the user should know of how the query was read, if there is anything."""
        if self._whole is not None:
            return self._whole.notice
        return notice_for(
            self.query,
            self.function,
            found=bool(self),
            operators=bool(self.prepared.operators),
            is_filtered=self.prepared.document_filter.is_narrowed,
        )

    @property
    def has_index(self) -> bool:
        """Whether the hits came from an index in this process, and not from a pickle or a table."""
        return self._prepared is not None

    @property
    def prepared(self) -> SourceOfHits:
        """The search that found the hits."""
        if self._prepared is None:
            raise StorageError(
                "these hits are without their index, as they came from another process, a dict or"
                " a table; they have only ids, scores and ranks"
            )
        return self._prepared.value

    @property
    def function(self) -> ScoringFunction:
        """The query's scoring function. A batch keeps none, so it may have to be made again."""
        if self._whole is not None:
            return self._whole.function
        if self._function is None:
            prepared = self.prepared
            function = prepared.function(self.query, self._skipped)
            self._function = prepared.lender.lend(function)
        return self._function.value

    @property
    def highlighter(self) -> Highlighter:
        """What marks the query's words in a text."""
        if self._highlighter is None:
            prepared = self.prepared
            self._highlighter = prepared.lender.lend(Highlighter(self.function, prepared.analyzer))
        return self._highlighter.value

    def facet(self, key: str) -> dict[Any, int]:
        """Count all the documents that match, on any page, by their values under a key.

        Parameters
        ----------
        key
            A key of the metadata, or a searched field.

        Returns
        -------
        dict
            How many documents have each value, the commonest first. A document with a list counts
            once for each of its values, and one without the key counts for none.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build([
        ...     {"id": "a", "text": "sea", "tags": ["blue", "deep"]},
        ...     {"id": "b", "text": "sea", "tags": ["deep"]},
        ... ])
        >>> index.search("sea", k=1).facet("tags")
        {'deep': 2, 'blue': 1}
        """
        return self._all_matches().count_by(self.prepared.snapshot, key)

    def commonest(self, key: str, most: int) -> dict[Any, int]:
        """The first values of `facet`, without the cost of listing the others."""
        return self._all_matches().count_by(self.prepared.snapshot, key, most)

    def chosen_from(self, matches: MatchSet | Int64Array) -> "Hits":
        """Have `total` and `facet` count these documents, and not those that the query finds."""
        self._matches = matches
        return self

    def index(self, wanted: object, start: int = 0, stop: int | None = None) -> int:
        """Find a document among the hits, or raise `ValueError`.

        Parameters
        ----------
        wanted
            A hit, or a document's id.
        start, stop
            The places to look between, as for a list.

        Returns
        -------
        int
            Its place, counted from 0.
        """
        place = self._place_of(wanted)
        if place is None or place not in range(len(self))[start:stop]:
            raise ValueError(f"{wanted!r} is not among the hits")
        return place

    def count(self, wanted: object) -> int:
        """Count a document among the hits.

        Parameters
        ----------
        wanted
            A hit, or a document's id.

        Returns
        -------
        int
            1 if it is among them, and else 0.
        """
        return int(wanted in self)

    def to_dicts(self) -> list[dict[str, Any]]:
        """Give every hit as plain values.

        Returns
        -------
        list of dict
            What `Hit.to_dict` gives for each.
        """
        return [hit.to_dict() for hit in self]

    def to_pandas(self) -> "pd.DataFrame":
        """Give the hits as a data frame.

        Returns
        -------
        pandas.DataFrame
            A row for each hit, with its `rank`, `id` and `score`.
        """
        frame: pd.DataFrame = require("pandas", "tables").DataFrame(self._columns())
        return frame

    def to_arrow(self) -> "pa.Table":
        """Give the hits as an Arrow table.

        Returns
        -------
        pyarrow.Table
            A row for each hit, with its `rank`, `id` and `score`.
        """
        return require("pyarrow", "tables").table(self._columns())

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Hit]:
        showing = Showing(self, range(len(self)))
        return map(Hit, repeat(showing), self.ranks, self.ids, self.scores.tolist())

    @overload
    def __getitem__(self, chosen: int) -> Hit: ...

    # No type tells a backwards slice from the others, so this one is that of the usual kind.
    @overload
    def __getitem__(self, chosen: slice) -> "Hits": ...

    def __getitem__(self, chosen: int | slice) -> "Hit | Hits | list[Hit]":
        if isinstance(chosen, slice):
            # `Hits` are always best first, which writing and evaluating a run rely on.
            is_backwards = chosen.step is not None and chosen.step < 0
            return list(self)[chosen] if is_backwards else self._slice(chosen)
        # The range counts a negative place from the end, and refuses one that is out of bounds.
        place = range(len(self))[chosen]
        id = self._packed_between(place, place + 1)[:-1].decode()
        showing = Showing(self, range(place, place + 1))
        return Hit(showing, self.ranks[place], id, float(self.scores[place]))

    def __contains__(self, wanted: object) -> bool:
        return self._place_of(wanted) is not None

    def __add__(self, others: "Hits | list[Hit]") -> list[Hit]:
        return [*self, *others]

    def __radd__(self, others: list[Hit]) -> list[Hit]:
        return [*others, *self]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __reduce__(self) -> tuple[object, ...]:
        arrays = (self.addresses, self.scores, self.packed_ids)
        return Hits, (None, self.query, *arrays, NO_ADDRESS, None, self._ranks)

    def __repr__(self) -> str:
        entries = [f"{hit.id!r}: {hit.score:.4f}" for hit in self[:_HITS_PRINTED]]
        if len(self) > _HITS_PRINTED:
            entries.append("…")
        scores = "{" + ", ".join(entries) + "}"
        if self._has_open_index and self.notice:
            return f"Hits({scores}, notice={self.notice!r})"
        return f"Hits({scores})"

    def _repr_html_(self) -> str:
        shown = list(self[:_HITS_PRINTED])
        columns = ["rank", "id", "score"]
        rows: list[list[object]] = [[hit.rank, hit.id, hit.score] for hit in shown]
        if self._has_open_index and self.prepared.snapshot.has(STORED_TEXT):
            columns += ["title", "snippet"]
            for row, hit in zip(rows, shown, strict=True):
                row += [hit.title, Markup(hit.snippet.html())]
        remarks = []
        if len(shown) < len(self):
            remarks.append(f"{len(shown)} of {len(self):,} hits")
        if self._has_open_index and self.notice:
            remarks.append(self.notice)
        return html_table(columns, rows, "; ".join(remarks))

    @property
    def _has_open_index(self) -> bool:
        return self._prepared is not None and not self._prepared.has_ended

    def _all_matches(self) -> MatchSet:
        if self._whole is not None:
            return self._whole._all_matches()
        if self._matches is None:
            self._matches = MatchSet.found_by(self.function)
            if self.prepared.by_document:
                self._matches = self._matches.documents(self.prepared.snapshot)
        elif not isinstance(self._matches, MatchSet):
            self._matches = MatchSet.of(self.prepared.snapshot, self._matches)
        return self._matches

    def _columns(self) -> dict[str, object]:
        return {"rank": self.ranks, "id": self.ids, "score": self.scores}

    def _slice(self, chosen: slice) -> "Hits":
        places = range(len(self))[chosen]
        if places.step == 1:
            packed_ids = self._packed_between(places.start, places.stop)
        else:
            packed_ids = b"".join(self._packed_between(place, place + 1) for place in places)
        part = Hits(
            self._prepared,
            self.query,
            self.addresses[chosen],
            self.scores[chosen],
            packed_ids,
            ranks=self.ranks[chosen],
            reorderings=self.reorderings,
        )
        part._whole = self if self._whole is None else self._whole
        return part

    def _packed_between(self, start: int, stop: int) -> bytes:
        """The packed ids at these places, without unpacking the others."""
        if self._id_starts is None:
            self._id_starts = id_starts(self.packed_ids)
        return self.packed_ids[self._id_starts[start] : self._id_starts[stop]]

    def _place_of(self, wanted: object) -> int | None:
        # An integer stands for its digits, as it does when it is indexed.
        if isinstance(wanted, str | int | np.integer):
            return find_id(self.packed_ids, str(wanted))
        if isinstance(wanted, Hit) and wanted.rank in self.ranks:
            place = self.ranks.index(wanted.rank)
            if self[place] == wanted:
                return place
        return None
