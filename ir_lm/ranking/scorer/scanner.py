"""Reading postings, which is the part of a search that a cluster divides among its workers."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.jit import Bundle
from ir_lm.ranking.scorer.bags import Bag, Bags
from ir_lm.ranking.scorer.clauses import Matches
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.topk.gains import LOWEST
from ir_lm.ranking.topk.inputs import DocumentTables
from ir_lm.smoothing.base import TermFactors
from ir_lm.storage.addresses import address_of, segment_of
from ir_lm.storage.reader.phrases import find_phrase
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms

TableMaker = Callable[[IndexScorer], Bundle[DocumentTables]]
"""It is given the scorer of the segments that are searched, which on a cluster are one shard's."""


class Totals(NamedTuple):
    """Documents with their scores in fixed point, less the constant that all of them share."""

    addresses: Int64Array
    totals: Int64Array


class WordQuery(NamedTuple):
    """The part of one scoring function that the top-k kernel can search by: its plain words."""

    bag: Bag
    factors: TermFactors
    length: float
    document_filter: DocumentFilter
    skipped: int
    tables: TableMaker | None = None
    """Gives factors of documents to use in place of the model's own."""
    floor: int = LOWEST
    """No document with a lower total is wanted."""


class PostingsScanner(Protocol):
    """Finds documents in the segments that this process searches: all of them, or one shard's.

    Addresses and term numbers are always those of the whole snapshot.
    """

    def postings(self, term_numbers: Int64Array) -> Matches:
        """Its documents that hold a term, given the term's number in each segment."""

    def phrase(self, terms: Terms, offsets: Int64Array) -> Matches:
        """Its documents that hold these terms, each at its offset from the first."""

    def top(self, query: WordQuery, k: int) -> Totals:
        """Its k best documents for a query's words, best first."""

    def own(self, addresses: Int64Array) -> Int64Array:
        """Those of these documents that it searches."""


def own_segments(scanner: PostingsScanner, snapshot: Snapshot) -> list[int]:
    """The numbers of the segments that a scanner searches."""
    numbers = np.arange(len(snapshot.segments))
    return list(segment_of(scanner.own(address_of(numbers, np.zeros_like(numbers)))).tolist())


class SnapshotScanner:
    """The `PostingsScanner` of every segment of a scorer's snapshot."""

    def __init__(self, scorer: IndexScorer) -> None:
        self._scorer = scorer

    def postings(self, term_numbers: Int64Array) -> Matches:
        """The documents that hold a term."""
        return Matches(*self._scorer.snapshot.term_postings(term_numbers))

    def phrase(self, terms: Terms, offsets: Int64Array) -> Matches:
        """The documents that hold a phrase."""
        return Matches(*find_phrase(self._scorer.snapshot, terms, offsets))

    def top(self, query: WordQuery, k: int) -> Totals:
        """The k best documents, found by the kernel as a batch of one."""
        found = self._scorer.top(
            Bags.single(query.bag),
            query.factors,
            np.array([query.length]),
            query.document_filter,
            np.array([query.skipped]),
            k,
            floor=query.floor,
            tables=query.tables(self._scorer) if query.tables else None,
        )
        count = found.starts[1]
        return Totals(found.addresses[:count], found.totals[:count])

    def own(self, addresses: Int64Array) -> Int64Array:
        """All of them."""
        return addresses
