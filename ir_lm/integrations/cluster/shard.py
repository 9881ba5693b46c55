"""The engine as a worker runs it: it scans only its own segments, with everyone's statistics."""

import copy
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.arrays import Array
from ir_lm.ranking.scorer.bags import Bags
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.index_scorer import BatchResults, IndexScorer
from ir_lm.smoothing import FactoredModel
from ir_lm.smoothing.base import TermFactors
from ir_lm.storage.files.folder import DiskFolder
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.strings import Lookup, Strings
from ir_lm.strings.lookup import ABSENT

Frequencies = dict[Hashable, tuple[int, int]]
"""The df and cf of phrases and other patterns."""


class WordFrequencies(NamedTuple):
    words: Lookup
    df: Array
    cf: Array


class ShardSnapshot(Snapshot):
    """A whole commit, so that addresses mean the same everywhere and any document can be read."""

    def __init__(self, path: Path, manifest: bytes, own: range) -> None:
        super().__init__(DiskFolder(path), manifest)
        self.own, self.columns = own, slice(own.start, own.stop)
        self.part = Snapshot(self.folder, manifest, self.segments)
        self.part.segments = self.segments[self.columns]
        for file in self.part.files():
            file.verify()
        trust(self)
        self._words: WordFrequencies | None = None

    def knowing(self, words: WordFrequencies) -> "ShardSnapshot":
        """One that looks up only these words, and never in another shard."""
        informed = copy.copy(self)
        informed._words, informed.ids = words, self.ids
        return informed

    def look_up(self, terms: Strings) -> Terms:
        if self._words is None:
            return super().look_up(terms)
        numbers = np.full((len(terms), len(self.segments)), ABSENT)
        numbers[:, self.columns] = self.part.look_up(terms).numbers
        rows = self._words.words.find(terms)
        return Terms(numbers, self._words.df[rows], self._words.cf[rows])

    def term_postings(self, numbers: Array) -> tuple[Array, Array]:
        addresses, counts = self.part.term_postings(numbers[self.columns])
        return addresses + (self.own.start << 32), counts


def trust(snapshot: Snapshot) -> None:
    """Each file is checked by its own worker, before any search. Others read a few pages of it."""
    for file in snapshot.files():
        file.trusted = True


class ShardTables:
    """What the kernel needs for the own segments, made once for all queries."""

    def __init__(self, snapshot: ShardSnapshot, model: FactoredModel) -> None:
        self.scorer, self._columns = IndexScorer(snapshot.part, model), snapshot.columns
        self._document_filters: WeakKeyDictionary[DocumentFilter, DocumentFilter] = (
            WeakKeyDictionary()
        )

    def document_filter(self, whole: DocumentFilter) -> DocumentFilter:
        if whole not in self._document_filters:
            excluded, priors = whole.excluded[self._columns], whole.priors
            part = DocumentFilter(self.scorer.snapshot, excluded, priors and priors[self._columns])
            self._document_filters[whole] = part
        return self._document_filters[whole]


@dataclass
class Known:
    """What the shards have so far found out together about one query."""

    frequencies: Frequencies = field(default_factory=dict)
    tops: list[ScoredDocuments] = field(default_factory=list)
    """The answer to each call of `top` that its stages have made."""


class NeedsOtherShardsError(Exception):
    """A stage asked for the best `k` documents of the whole collection."""

    def __init__(self, function: "ShardFunction", k: int) -> None:
        self.function, self.k = function, k


class ShardScorer(IndexScorer):
    """One query's, or one plain batch's."""

    snapshot: ShardSnapshot

    def __init__(self, snapshot: ShardSnapshot, tables: ShardTables) -> None:
        super().__init__(snapshot, tables.scorer.model)
        self._own = tables
        self.known, self.tops_used = Known(), 0
        self.unshared: Frequencies = {}
        """This shard's part of the frequencies that were asked for and are not yet known."""

    def frequencies(self, pattern: Hashable, counts: Array) -> tuple[int, int]:
        if pattern in self.known.frequencies:
            return self.known.frequencies[pattern]
        # A stand-in lets the stage go on, so that one round finds all its patterns.
        self.unshared[pattern] = super().frequencies(pattern, counts)
        return 1, 1

    def top(
        self,
        bags: Bags,
        factors: TermFactors,
        length_weights: Array,
        document_filter: DocumentFilter,
        skipped: Array,
        k: int,
    ) -> BatchResults:
        terms, offset = bags.whole.terms, self.snapshot.own.start << 32
        terms = terms._replace(numbers=terms.numbers[:, self.snapshot.columns])
        bags, own = bags._replace(whole=bags.whole._replace(terms=terms)), self._own
        found = own.scorer.top(
            bags, factors, length_weights, own.document_filter(document_filter), skipped - offset, k
        )
        return found._replace(addresses=found.addresses + offset)


@dataclass(frozen=True)
class ShardFunction(ScoringFunction):
    scorer: ShardScorer

    def top(self, k: int) -> ScoredDocuments:
        scorer = self.scorer
        if scorer.tops_used == len(scorer.known.tops):
            raise NeedsOtherShardsError(self, k)
        scorer.tops_used += 1
        return scorer.known.tops[scorer.tops_used - 1]

    def own_top(self, k: int) -> ScoredDocuments:
        return super().top(k)

    def admitted(self, addresses: Array) -> Array:
        own, segments = self.scorer.snapshot.own, addresses >> 32
        return super().admitted(addresses[(own.start <= segments) & (segments < own.stop)])
