"""A shard: the run of segments that one worker scans, with the statistics of all of them.

Every worker opens the whole commit, so addresses mean the same everywhere and any document can be
read. What differs from one machine is only what the engine leaves to two protocols: a
`PostingsScanner` that keeps to the shard, and a `WholeCollection` that asks the other shards.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import ParameterError
from ir_lm.integrations.cluster.results import Rankings
from ir_lm.ranking.scorer.bags import Bags
from ir_lm.ranking.scorer.batch import rank_bags
from ir_lm.ranking.scorer.clauses import Belief, Matches
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.nearest import candidates_in, count_admitted, nearest_among
from ir_lm.ranking.scorer.retrieval import OneMachine
from ir_lm.ranking.scorer.scanner import SnapshotScanner, Totals, WordQuery
from ir_lm.smoothing import FactoredModel
from ir_lm.storage.addresses import address_of, segment_of
from ir_lm.storage.files.folder import DiskFolder
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.strings import Lookup, Strings

Part = TypeVar("Part")

PatternFrequencies = dict[Hashable, tuple[int, int]]
"""The df and cf of phrases and other patterns."""


class Shard(NamedTuple):
    """A commit, and the part of it that one worker scans."""

    whole: Snapshot
    segments: range
    part: Snapshot
    """Those segments alone, numbered from 0."""

    @classmethod
    def open(cls, path: Path, manifest: bytes, segments: range) -> "Shard":
        """Open a commit, and check the shard's files. Other workers check the rest."""
        whole = Snapshot(DiskFolder(path), manifest)
        part = whole.part(segments)
        part.verify_files()
        whole.trust_files()
        return cls(whole, segments, part)


class WordFrequencies(NamedTuple):
    """The df and cf of a batch's words, summed over all shards."""

    words: Lookup
    df: Int64Array
    cf: Int64Array


class _ShardTerms(NamedTuple):
    """Looks terms up in one shard alone, and gives them the whole collection's frequencies."""

    part: Snapshot
    frequencies: WordFrequencies

    def look_up(self, terms: Strings) -> Terms:
        words, df, cf = self.frequencies
        rows = words.find(terms)
        return Terms(self.part.look_up(terms).numbers, df[rows], cf[rows])


class ShardScanner:
    """The `PostingsScanner` of a shard.

    It scans the shard's part as a snapshot of its own, and translates addresses both ways.
    """

    def __init__(self, shard: Shard, model: FactoredModel) -> None:
        self._shard = shard
        self._scorer = IndexScorer(shard.part, model)
        self._scanner = SnapshotScanner(self._scorer)
        self._columns = slice(shard.segments.start, shard.segments.stop)
        self._first_address = address_of(shard.segments.start, 0)
        self._filters: WeakKeyDictionary[DocumentFilter, DocumentFilter] = WeakKeyDictionary()

    def postings(self, term_numbers: Int64Array) -> Matches:
        """The shard's documents that hold a term."""
        addresses, counts = self._scanner.postings(term_numbers[self._columns])
        return Matches(addresses + self._first_address, counts)

    def phrase(self, terms: Terms, offsets: Int64Array) -> Matches:
        """The shard's documents that hold a phrase."""
        numbers = np.ascontiguousarray(terms.numbers[:, self._columns])
        addresses, counts = self._scanner.phrase(terms._replace(numbers=numbers), offsets)
        return Matches(addresses + self._first_address, counts)

    def top(self, query: WordQuery, k: int) -> Totals:
        """The shard's k best documents."""
        terms = query.bag.terms._replace(numbers=query.bag.terms.numbers[:, self._columns])
        within_part = query._replace(
            bag=query.bag._replace(terms=terms),
            document_filter=self._part_of(query.document_filter),
            skipped=query.skipped - self._first_address,
        )
        addresses, totals = self._scanner.top(within_part, k)
        return Totals(addresses + self._first_address, totals)

    def own(self, addresses: Int64Array) -> Int64Array:
        """Those of these documents that are in the shard."""
        segments = segment_of(addresses)
        return addresses[(self._columns.start <= segments) & (segments < self._columns.stop)]

    def rank_plain(
        self,
        queries: Sequence[dict[str, float]],
        frequencies: WordFrequencies,
        document_filter: DocumentFilter,
        skipped: Int64Array,
        k: int,
    ) -> Rankings:
        """The shard's k best documents for each bag of words, reading no other shard's files."""
        bags = Bags.of(_ShardTerms(self._shard.part, frequencies), queries)
        found, scores = rank_bags(
            self._scorer, bags, self._part_of(document_filter), skipped - self._first_address, k
        )
        return Rankings(
            sizes=found.starts[1:] - found.starts[:-1],
            addresses=found.addresses[: found.starts[-1]] + self._first_address,
            scores=scores,
            packed_ids=found.packed_ids[: found.id_starts[-1]].tobytes(),
        )

    def _part_of(self, whole: DocumentFilter) -> DocumentFilter:
        """A filter for the shard's part, which is made once for all the queries that share it."""
        if whole not in self._filters:
            self._filters[whole] = whole.part(self._shard.part, self._shard.segments)
        return self._filters[whole]


@dataclass
class SharedAnswers:
    """What the shards have so far found out together about one query."""

    frequencies: PatternFrequencies = field(default_factory=dict)
    replies: list[ScoredDocuments | list[object]] = field(default_factory=list)
    """For each thing that its stages have asked, in order: the best documents, or all parts."""


class NeedsOtherShards(BaseException):
    """Leaves a stage that asked for the best k documents before all shards had given theirs.

    It is no `Exception`, so that a stage's own `except Exception` lets it pass.
    """

    def __init__(self, function: ScoringFunction, k: int) -> None:
        self.function = function
        self.k = k


class NeedsOtherParts(BaseException):
    """Leaves a stage that needs some other thing from every shard, with this shard's part of it."""

    def __init__(self, part: object) -> None:
        self.part = part


class ShardedCollection:
    """The `WholeCollection` of one query on one shard, which replays the shared answers."""

    def __init__(self, segments: range) -> None:
        self._segments = segments
        self.resume(SharedAnswers(), 0)

    def resume(self, answers: SharedAnswers, replies_used: int) -> None:
        """Start a round, after stages that have used this many of the replies."""
        self._answers = answers
        self.replies_used = replies_used
        self.stages_are_running = True
        self.unshared: PatternFrequencies = {}
        """This shard's part of the frequencies that were asked for and are not yet known."""

    def frequencies(self, pattern: Hashable, counts: Int64Array) -> tuple[int, int]:
        """A pattern's df and cf if they are known, and otherwise a stand-in."""
        if pattern in self._answers.frequencies:
            return self._answers.frequencies[pattern]
        # The stand-in lets the stage go on, so that one round finds all its patterns.
        self.unshared[pattern] = OneMachine().frequencies(pattern, counts)
        return 1, 1

    def best(self, function: ScoringFunction, k: int) -> ScoredDocuments:
        """The next of the shared answers. Raises `NeedsOtherShards` if there is none yet."""
        if not self.stages_are_running:
            raise ParameterError("on a cluster, a stage may call best only within apply")
        if self.replies_used == len(self._answers.replies):
            raise NeedsOtherShards(function, k)
        return cast(ScoredDocuments, self._next_reply())

    def nearest(self, function: ScoringFunction, vector: Float64Array, k: int) -> ScoredDocuments:
        """The nearest among the candidates that each shard finds in its own segments."""
        own = self._segments
        document_filter = function.document_filter
        admitted = None
        if document_filter.is_narrowed:
            # A filter that comes from the query's words is right only for this shard's documents.
            counts = self._parts(lambda: count_admitted(own, document_filter, function.skipped))
            admitted = sum(counts)
        parts = self._parts(
            lambda: candidates_in(
                own,
                document_filter,
                vector,
                k,
                function.skipped,
                exhaustive=function.exhaustive,
                admitted=admitted,
            )
        )
        return nearest_among(function.scorer.snapshot, parts, k)

    def covering(self, function: ScoringFunction, addresses: Int64Array) -> ScoringFunction:
        """The function for these documents alone, with each clause's gains from their shards."""
        if not function.clauses:
            return function
        own = function.scanner.own(addresses)
        parts = self._parts(lambda: np.array([it.belief.gains_at(own) for it in function.clauses]))
        # The shards come in the order of their addresses.
        clauses = tuple(
            replace(clause, belief=Belief(addresses, gains, clause.belief.constant))
            for clause, gains in zip(function.clauses, np.hstack(parts), strict=True)
        )
        return replace(function, clauses=clauses)

    def _parts(self, find_part: Callable[[], Part]) -> list[Part]:
        """What every shard found. Raises `NeedsOtherParts` if they have not yet been asked."""
        if self.replies_used == len(self._answers.replies):
            raise NeedsOtherParts(find_part())
        return cast(list[Part], self._next_reply())

    def _next_reply(self) -> ScoredDocuments | list[object]:
        self.replies_used += 1
        return self._answers.replies[self.replies_used - 1]
