"""Running queries on a snapshot: plain ones in batches through the kernel, others one by one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from types import NoneType
from typing import TypedDict, Unpack

import numpy as np

from ir_lm import progress
from ir_lm.analysis import Analyzer
from ir_lm.arrays import Array
from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.judgements.ranked_lists import RankedIds
from ir_lm.jit.workers import Workers
from ir_lm.parameters import checked
from ir_lm.ranking.catalogue import DEFAULT_MODEL, RankingLike, as_pipeline
from ir_lm.ranking.operators.detection import check_plain
from ir_lm.ranking.query.conditions import Condition, Where, excluded_by, parse_conditions
from ir_lm.ranking.query.queries import Query, analyse, id_list, pinned_query
from ir_lm.ranking.results.explanation import Explanation, explain
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.results.loans import Lender, Loan
from ir_lm.ranking.scorer.bags import Bags
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.function import NO_ADDRESS, ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.phrases import rank_phrases
from ir_lm.ranking.stages.pipeline import Pipeline, Stage
from ir_lm.ranking.topk.result_order import pack_ids
from ir_lm.ranking.view import IndexView
from ir_lm.smoothing import BUILT_IN, Model
from ir_lm.storage.reader.snapshot import Snapshot

MAX_K = 10**9
_QUERIES_AT_ONCE = 512
_RESULTS_AT_ONCE = 2**16
_BATCHES_PER_THREAD = 16
_REMEMBERED = 8


class ScoreOptions(TypedDict, total=False):
    """What every way of scoring takes beside the model."""

    preset: str | None
    """"best" adds its stages to the model."""
    where: Where | None
    operators: bool | None
    """Read the query language, rather than plain text.

    Left out or None, text is plain, and a batch evidently written with operators is refused.
    """


class Options(ScoreOptions, total=False):
    """What searching takes too."""

    ids: Iterable[str] | None
    """Return only these documents."""
    exhaustive: bool
    """Score every candidate. The results are the same; it is there to check that."""


@dataclass(frozen=True)
class PreparedSearch:
    """Everything about a search but its queries."""

    analyzer: Analyzer
    scorer: IndexScorer
    document_filter: DocumentFilter
    stages: tuple[Stage, ...]
    operators: bool | None
    exhaustive: bool
    lender: Lender

    @cached_property
    def loan(self) -> Loan["PreparedSearch"]:
        """How results hold this request. It lends a copy, as a cycle would outlive the index."""
        return self.lender.lend(replace(self))

    @property
    def snapshot(self) -> Snapshot:
        return self.scorer.snapshot

    @property
    def model(self) -> Model | Pipeline:
        return Pipeline(self.scorer.model, self.stages) if self.stages else self.scorer.model

    def function(self, query: Query, skipped: int = NO_ADDRESS) -> ScoringFunction:
        query = pinned_query(query)
        if self.operators and isinstance(query, str):
            from ir_lm.ranking.operators.compiler import compile_query

            function = compile_query(query, self.analyzer, self.scorer, self.document_filter)
        else:
            function = self._plain_function(query)
        if skipped != NO_ADDRESS or self.exhaustive:
            function = replace(function, skipped=skipped, exhaustive=self.exhaustive)
        for stage in self.stages:
            function = stage.apply(function)
        return function

    def is_plain(self, queries: Iterable[Query]) -> bool:
        """Whether the kernel alone answers them, in one call."""
        staged = self.stages or self.operators or self.exhaustive
        return not staged and all(isinstance(query, (str, list)) for query in queries)

    def check_batch(self, queries: Iterable[tuple[object, Query]]) -> None:
        """Stop at (id, query) pairs that have operators, unless told how to read them."""
        if self.operators is None:
            check_plain(queries)

    def search(self, queries: Sequence[Query], k: int, skipped: Array | None = None) -> list[Hits]:
        k = check_k(k)
        queries = list(map(pinned_query, queries))
        skipped = np.array([NO_ADDRESS] * len(queries), np.int64) if skipped is None else skipped
        if self.is_plain(queries):
            return self._search_plain(queries, k, skipped)
        ranked: Iterable[ScoredDocuments | None] = [None] * len(queries)
        if self.operators and not (self.stages or self.exhaustive or self.snapshot.minimal):
            self.scorer.require_smoothed()
            ranked = rank_phrases(
                queries, self.analyzer, self.scorer, self.document_filter, skipped, k
            )
        results = []
        for query, left_out, known in zip(queries, skipped.tolist(), ranked, strict=True):
            if known:
                results.append(self.hits(query, known, left_out))
            else:
                # A formula can be large, so a batch's are dropped, and made again if asked for.
                function = self.function(query, left_out)
                kept = function if len(queries) == 1 else None
                results.append(self.hits(query, function.top(k), left_out, kept))
        return results

    def search_each(
        self, queries: Mapping[str, Query], k: int, threads: int | None, exclude_own_id: bool
    ) -> Iterator[tuple[str, Hits]]:
        """Results in the order of the queries, a few batches being worked on at a time."""
        self.check_batch(queries.items())
        k, names, texts = check_k(k), list(queries), list(queries.values())
        skipped = self.snapshot.find(names) if exclude_own_id else np.full(len(names), NO_ADDRESS)

        def search_alone(at: int) -> Hits:
            try:
                return self.search([texts[at]], k, skipped[at : at + 1])[0]
            except InputError as error:
                raise InputError(f"query {names[at]}: {error}") from None

        def search(own: slice) -> list[Hits]:
            try:
                return self.search(texts[own], k, skipped[own])
            except InputError:
                return [search_alone(at) for at in range(len(names))[own]]

        with Workers(threads) as workers, progress.task("Searching", len(names)) as advance:
            # Many batches a thread, so that they all finish at about the same time.
            shares = 1 if workers.threads == 1 else _BATCHES_PER_THREAD * workers.threads
            most = 16 if self.stages else min(_QUERIES_AT_ONCE, _RESULTS_AT_ONCE // k)
            size = max(min(most, len(names) // shares), 1)
            batches = [slice(start, start + size) for start in range(0, len(names), size)]
            for own, results in zip(batches, workers.map(search, batches), strict=True):
                yield from zip(names[own], results, strict=True)
                advance(len(results))

    def score(self, query: Query, ids: Sequence[str]) -> Array:
        return self.function(query).filtered_scores(self.snapshot.locate(ids))

    def explain(self, query: Query, id: str) -> Explanation:
        return explain(self.function(query), int(self.snapshot.locate([id])[0]))

    def rerank(self, query: Query, ids: Sequence[str]) -> Hits:
        function, addresses = self.function(query), np.unique(self.snapshot.locate(ids))
        addresses = addresses[function.document_filter.admits(addresses)]
        return self.hits(pinned_query(query), function.best_of(addresses, max(len(addresses), 1)))

    def rerank_each(
        self, queries: Mapping[str, Query], run: Mapping[str, RankedIds], depth: int | None
    ) -> Iterator[tuple[str, Hits]]:
        if missing := [name for name in run if name not in queries]:
            raise InputError(
                f"{len(missing):,} of the run's queries are not among the topics; "
                f"the first is {missing[0]!r}"
            )
        self.check_batch((name, queries[name]) for name in run)
        own = slice(None if depth is None else check_k(depth))
        with progress.task("Reranking", len(run)) as advance:
            for name, ranking in run.items():
                yield name, self.rerank(queries[name], ranking.ids[own])
                advance(1)

    def hits(
        self,
        query: Query,
        ranked: ScoredDocuments,
        skipped: int = NO_ADDRESS,
        function: ScoringFunction | None = None,
    ) -> Hits:
        packed = pack_ids(self.snapshot.ids, ranked.addresses)
        kept = None if function is None else self.lender.lend(function)
        return Hits(self.loan, query, *ranked, packed.tobytes(), skipped, kept)

    def _plain_function(self, query: Query) -> ScoringFunction:
        ((positions, weights),) = analyse(self.analyzer, [query])
        bag, weighted = Bags.of(self.snapshot, [weights]).whole, isinstance(query, Mapping)
        if weighted:
            bag = bag._replace(weights=bag.weights / bag.weights.sum())
        known = set(bag.words)
        unknown = tuple(word for word in weights if word not in known)
        return ScoringFunction(
            self.scorer, self.document_filter, bag, tuple(positions), not weighted, unknown
        )

    def _search_plain(self, queries: Sequence[Query], k: int, skipped: Array) -> list[Hits]:
        bags = Bags.of(self.snapshot, [each.weights for each in analyse(self.analyzer, queries)])
        _, weights, terms = bags.whole
        factors = self.scorer.term_factors(terms.df, terms.cf)
        lengths = bags.sums(weights)
        # The limit on a query's length keeps the built-in models' sums in range.
        if not self.scorer.is_built_in:
            heaviest = bags.sums(weights * factors.weight).max(initial=0)
            self.scorer.check_weights(heaviest, lengths.max(initial=0))
        totals, addresses, starts, packed, offsets = self.scorer.top(
            bags, factors, lengths, self.document_filter, skipped, k
        )
        scores = bags.scores(totals, starts, factors.constant)
        text, bounds, edges = packed.data, starts.tolist(), offsets.tolist()
        loan = self.loan
        return [
            Hits(loan, query, addresses[start:stop], scores[start:stop], bytes(text[first:last]))
            for query, start, stop, first, last in zip(
                queries, bounds, bounds[1:], edges, edges[1:], strict=False
            )
        ]


class Searcher:
    """A snapshot, with the tables of the models and filters that were last used on it."""

    def __init__(self, snapshot: Snapshot, analyzer: Analyzer, lender: Lender) -> None:
        self.snapshot, self.analyzer, self.lender = snapshot, analyzer, lender
        self.view = IndexView(snapshot, analyzer)
        self._gone_without: set[str] = set()
        document_filter = self._document_filter = lru_cache(_REMEMBERED)(
            partial(_document_filter, snapshot)
        )

        def plain(model: Model) -> PreparedSearch:
            scorer = IndexScorer(snapshot, model.resolve(snapshot.statistics))
            return PreparedSearch(analyzer, scorer, document_filter(()), (), None, False, lender)

        self._new_plain = plain
        self._remembered_plain = lru_cache(_REMEMBERED)(plain)

    def prepare(self, model: RankingLike = None, **options: Unpack[Options]) -> PreparedSearch:
        if not options and isinstance(model, (Model, NoneType)):
            return self._plain(model or DEFAULT_MODEL)
        for name in options.keys() - Options.__annotations__.keys():
            raise ParameterError.unknown("option", name, Options.__annotations__)
        pipeline, where = as_pipeline(model, options.get("preset")), options.get("where")
        document_filter = self._document_filter(parse_conditions(where) if where else ())
        if (ids := options.get("ids")) is not None:
            addresses = self.snapshot.find(listed := id_list(ids))
            if len(missing := np.flatnonzero(addresses == NO_ADDRESS)):
                message = "the index lacks %d of the ids given, such as %r"
                notices.info(message, len(missing), listed[missing[0]])
            document_filter = document_filter.only(addresses[addresses != NO_ADDRESS])
        return PreparedSearch(
            self.analyzer,
            self._plain(pipeline.model).scorer,
            document_filter,
            tuple(stage.pinned() for stage in pipeline.stages if self._is_usable(stage)),
            options.get("operators"),
            options.get("exhaustive", False),
            self.lender,
        )

    def _plain(self, model: Model) -> PreparedSearch:
        if type(model) in BUILT_IN:
            return self._remembered_plain(model)
        # A user's model may equal one that scores differently, or may have changed since last time.
        return self._new_plain(model.pinned())

    def _is_usable(self, stage: Stage) -> bool:
        if not (stage.needs_positions and self.snapshot.minimal):
            return True
        if not stage.dispensable:
            self.snapshot.require_full(f"the stage {stage.name}")
        if stage.name not in self._gone_without:
            self._gone_without.add(stage.name)
            notices.warning(
                "going without %s, since a --minimal index has no positions", stage.name
            )
        return False


def _document_filter(snapshot: Snapshot, conditions: tuple[Condition, ...]) -> DocumentFilter:
    return DocumentFilter(snapshot, excluded_by(snapshot, conditions) if conditions else None)


def check_k(k: int) -> int:
    return int(checked("k", k, 1, MAX_K, whole=True))
