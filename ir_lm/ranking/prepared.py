"""A search with everything settled but its queries, and the ways to answer one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise, repeat

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.box.compiler import compile_boxed
from ir_lm.ranking.box.search_box import BoxQuery, SearchBox
from ir_lm.ranking.box.synonyms import SynonymList
from ir_lm.ranking.operators.all_words import with_all_words
from ir_lm.ranking.operators.detection import check_plain
from ir_lm.ranking.query.queries import Operators, Query, check_k, pinned_queries, pinned_query
from ir_lm.ranking.query.reader import QueryReader
from ir_lm.ranking.query_vectors import QueryVectors, text_of, wanted_text
from ir_lm.ranking.results.explanation import Explanation, explain
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.results.loans import Lender, Loan
from ir_lm.ranking.scorer.bags import Bag, Bags
from ir_lm.ranking.scorer.batch import rank_bags, rank_one
from ir_lm.ranking.scorer.best_passages import (
    best_documents,
    best_passages_of,
    one_per_document,
    packed_result_ids,
)
from ir_lm.ranking.scorer.collocations import with_collocations
from ir_lm.ranking.scorer.counting import counted_bags
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.function import (
    NO_WORDS,
    ScoredDocuments,
    ScoringFunction,
    WholeCollection,
)
from ir_lm.ranking.scorer.index_scorer import BatchResults, IndexScorer
from ir_lm.ranking.scorer.phrases import PhraseTotals, score_phrases
from ir_lm.ranking.scorer.retrieval import (
    OneMachine,
    best_corrected,
    best_scanned,
    filtered_scores,
    in_order,
)
from ir_lm.ranking.scorer.scanner import PostingsScanner, SnapshotScanner, Totals
from ir_lm.ranking.scorer.selection import admitted, keep_best
from ir_lm.ranking.stages.pipeline import Pipeline, Step, apply_stage, stages_among
from ir_lm.ranking.stages.rescorer import (
    Reordering,
    Rescorer,
    needed_depth,
    reorder,
    rescorers_among,
)
from ir_lm.ranking.topk.gains import UNIT
from ir_lm.ranking.topk.result_ids import pack_ids
from ir_lm.ranking.view import IndexView
from ir_lm.smoothing import Model
from ir_lm.smoothing.base import CosineModel
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import POSITIONS


@dataclass(frozen=True)
class PreparedSearch:
    """A ranking, a filter and options, bound to one snapshot. Threads may share it."""

    reader: QueryReader
    view: IndexView
    scorer: IndexScorer
    document_filter: DocumentFilter
    lender: Lender
    stages: tuple[Step, ...] = ()
    """The steps of both kinds, as in a `Pipeline`."""
    operators: Operators = None
    exhaustive: bool = False
    synonyms: SynonymList | None = None
    match_all: bool = False
    by_document: bool = False
    """Whether results are whole documents. It is never so on an index without passages."""
    vectors: QueryVectors | None = None
    """What gives the queries' vectors, if a stage needs them."""

    @cached_property
    def loan(self) -> Loan["PreparedSearch"]:
        """How results hold this search. It lends a copy, as a cycle would outlive the index."""
        # Spelt out, as `replace` would take a twentieth of a short filtered search.
        copy = PreparedSearch(
            self.reader,
            self.view,
            self.scorer,
            self.document_filter,
            self.lender,
            self.stages,
            self.operators,
            self.exhaustive,
            self.synonyms,
            self.match_all,
            self.by_document,
            self.vectors,
        )
        return self.lender.lend(copy)

    @cached_property
    def with_operators(self) -> "PreparedSearch":
        """The same search, reading the query language."""
        return replace(self, operators=True)

    @cached_property
    def lenient(self) -> "PreparedSearch":
        """The same search, reading text as a search box does."""
        return replace(self, operators="lenient")

    @cached_property
    def box(self) -> SearchBox:
        """What reads the lenient syntax and finds synonyms, if the search has either."""
        return SearchBox(self.reader, self.snapshot, self.operators == "lenient", self.synonyms)

    @property
    def analyzer(self) -> Analyzer:
        """What turns text into terms."""
        return self.reader.analyzer

    @property
    def snapshot(self) -> Snapshot:
        """The commit that it searches."""
        return self.scorer.snapshot

    @property
    def model(self) -> Model | Pipeline:
        """The ranking, with the parameters that its model takes on this collection."""
        return Pipeline(self.scorer.model, self.stages) if self.stages else self.scorer.model

    @cached_property
    def model_text(self) -> str:
        """That ranking, spelt out. A server gives it with every page."""
        return str(self.model)

    @cached_property
    def rescorers(self) -> list[Rescorer]:
        """The steps that reorder the results."""
        return rescorers_among(self.stages)

    def function(self, query: Query, skipped: int = NO_ADDRESS) -> ScoringFunction:
        """A query's scoring function, after all the stages."""
        scanner = SnapshotScanner(self.scorer)
        function = self.first_function(query, skipped, scanner, OneMachine())
        for stage in stages_among(self.stages):
            function = apply_stage(stage, function)
        return function

    def first_function(
        self, query: Query, skipped: int, scanner: PostingsScanner, collection: WholeCollection
    ) -> ScoringFunction:
        """A query's scoring function under the model alone."""
        query = pinned_query(query)
        make = self._function_maker(query, skipped, scanner, collection)
        boxed = self._boxed(query)
        if boxed:
            return compile_boxed(self.box, boxed, make())
        if self.operators is True and isinstance(query, str):
            # Imported here, so that a plain search need not wait for the parser's library.
            from ir_lm.ranking.operators.compiler import compile_query

            return compile_query(query, self.reader, make())

        positions, weights, collocations, joined = self.reader.read(query)
        bag = Bags.of(self.snapshot, [weights]).whole
        is_weighted = isinstance(query, dict)
        if is_weighted:
            bag = Bag(bag.words, bag.weights / bag.weights.sum(), bag.terms)
        known = set(bag.words)
        unknown = tuple(word for word in weights if word not in known)
        function = make(
            bag=bag,
            asked=tuple(positions),
            ordered=not is_weighted,
            unknown=unknown,
            find_left_out=partial(self.reader.left_out, query, unknown),
            joined=joined,
        )
        if self.match_all:
            function = with_all_words(function, query, self.reader)
        return with_collocations(function, collocations)

    def query_vector(self, query: Query) -> Float64Array:
        """The vector that was given for a query, or the encoder's for its words."""
        assert self.vectors is not None
        if self.vectors.one is not None:
            return self.vectors.one
        boxed = self._boxed(query)
        if boxed and self.operators:
            return self.vectors.of(wanted_text(boxed.text, boxed.tree))
        if self.operators is True and isinstance(query, str) and "#" in query:
            scanner = SnapshotScanner(self.scorer)
            terms = self.first_function(query, NO_ADDRESS, scanner, OneMachine()).terms
            return self.vectors.of(" ".join(self.view.spell(terms)))
        return self.vectors.of(text_of(query))

    def with_vector(self, vector: Float64Array | None) -> "PreparedSearch":
        """The search for the one query that has this vector, which its results then remember."""
        if vector is None or self.vectors is None:
            return self
        return replace(self, vectors=self.vectors.with_vector(vector))

    def given_vectors(self, names: Collection[str]) -> dict[str, Float64Array]:
        """The ready-made vector of each query of a batch. It is empty if none is needed."""
        return self.vectors.of_each(names) if self.vectors else {}

    def is_plain(self, queries: Collection[Query]) -> bool:
        """Whether the top-k kernel alone answers these queries."""
        if self.stages or self.operators is True or self.exhaustive or self.match_all:
            return False
        if self.by_document:
            return False
        if (self.operators or self.synonyms) and any(map(self._boxed, queries)):
            return False
        return all(map(isinstance, queries, repeat((str, list))))

    def check_batch(self, queries: Iterable[tuple[object, Query]]) -> None:
        """Stop at (id, query) pairs that have operators, unless told how to read them."""
        if self.operators is None:
            check_plain(queries)

    def search_one(self, query: Query, k: int) -> Hits:
        """As `search`, for one query. Text that needs only counting has a quicker way."""
        if self._may_rank_alone and (terms := self.reader.terms_to_count(query)):
            addresses, scores, ids = rank_one(self.scorer, terms, self.document_filter, check_k(k))
            return Hits(self.loan, query, addresses, scores, ids)
        return self.search([query], k)[0]

    def search(
        self,
        queries: Sequence[Query],
        k: int,
        skipped: Int64Array | None = None,
        *,
        is_batch: bool = False,
    ) -> list[Hits]:
        """The k best results of each query, leaving out its address among `skipped`.

        Any query can be answered through its scoring function. Two common kinds have a quicker
        way to the very same results: plain words, and a lone phrase.
        """
        k = check_k(k)
        queries = pinned_queries(queries)
        if skipped is None:
            skipped = np.array([NO_ADDRESS] * len(queries), np.int64)
        if self.is_plain(queries):
            return self._search_plain(queries, k, skipped)

        results = []
        depth = needed_depth(self.rescorers, k) if self.stages else k
        phrases = self._lone_phrases(queries)
        for query, address, phrase in zip(queries, skipped.tolist(), phrases, strict=True):
            if phrase is not None:
                results.append(self._search_phrase(query, phrase, k, address))
            elif len(queries) > 1 and self.is_plain([query]):
                results += self._search_plain([query], k, np.array([address]))
            else:
                function = self.function(query, address)
                ranked = self.best(function, depth)
                # A function can be large, so a batch's are dropped, and made again if asked for.
                is_alone = len(queries) == 1 and not is_batch
                results.append(self.finish(function, ranked, k, keep_function=is_alone))
        return results

    def best(self, function: ScoringFunction, k: int) -> ScoredDocuments:
        """The k best results under a function, before any rescorer."""
        return best_documents(function, k) if self.by_document else best_scanned(function, k)

    def score(self, query: Query, ids: Sequence[str]) -> Float64Array:
        """What a search scores each of these documents, or minus infinity if it is filtered out."""
        function = self.function(query)
        addresses = self.scored_addresses(function, ids)
        scores = filtered_scores(function, addresses)
        for reordering in self._reorderings(function):
            scores = reordering.applied_to(addresses, scores)
        return scores

    def explain(self, query: Query, id: str) -> Explanation:
        """The working of what `score` gives a document."""
        function = self.function(query)
        address = int(self.scored_addresses(function, [id])[0])
        return explain(function, address, self._reorderings(function))

    def rerank(self, query: Query, ids: Sequence[str]) -> Hits:
        """These documents, matching or not, best first. Rescorers reorder the best of these."""
        function = self.function(query)
        ranked = in_order(function, np.unique(self.scored_addresses(function, ids)))
        if self.by_document:
            ranked = one_per_document(self.snapshot, ranked)
        return self.finish(function, ranked, len(ids)).chosen_from(ranked.addresses)

    def finish(
        self,
        function: ScoringFunction,
        ranked: ScoredDocuments,
        k: int,
        *,
        keep_function: bool = False,
    ) -> Hits:
        """Results from the documents that were found: the first k, after any rescorers."""
        addresses, scores = ranked
        reorderings: tuple[Reordering, ...] = ()
        if self.rescorers:
            reordered, reorderings = reorder(self.rescorers, function, ranked, self.by_document)
            addresses, scores = reordered.first(k)
        return Hits(
            self.loan,
            function.query,
            addresses,
            scores,
            packed_result_ids(self.snapshot, addresses, self.by_document),
            function.skipped,
            function=self.lender.lend(function) if keep_function else None,
            reorderings=reorderings,
        )

    def scored_addresses(self, function: ScoringFunction, ids: Sequence[str]) -> Int64Array:
        """The address of each id or, for a whole document, that of its best passage."""
        if self.by_document:
            return best_passages_of(function, self.snapshot.locate_documents(ids))
        return self.snapshot.locate(ids)

    @cached_property
    def _may_rank_alone(self) -> bool:
        """Whether all text is plain, and the model is one that `rank_one` takes."""
        is_usual = self.scorer.is_built_in and not isinstance(self.scorer.model, CosineModel)
        return is_usual and self.is_plain([]) and not (self.operators or self.synonyms)

    def _boxed(self, query: Query) -> BoxQuery | None:
        """The query's tree, if lenient operators or synonyms make it more than plain text."""
        is_in_box = self.operators == "lenient" or self.synonyms is not None
        return self.box.read(query) if is_in_box and isinstance(query, str) else None

    def _function_maker(
        self, query: Query, skipped: int, scanner: PostingsScanner, collection: WholeCollection
    ) -> "partial[ScoringFunction]":
        """What makes a query's function, given its other fields. Without any, it has no words."""
        document_filter = self.document_filter
        if self.by_document and skipped != NO_ADDRESS:
            own_passages = self.snapshot.all_passages(np.array([skipped]))
            document_filter = document_filter.without(own_passages)
        return partial(
            ScoringFunction,
            query=query,
            index=self.view,
            scorer=self.scorer,
            scanner=scanner,
            collection=collection,
            document_filter=document_filter,
            function_terms=self.reader.function_terms,
            bag=NO_WORDS,
            skipped=skipped,
            exhaustive=self.exhaustive,
            match_all=self.match_all,
            find_vector=partial(self.query_vector, query),
        )

    def _reorderings(self, function: ScoringFunction) -> tuple[Reordering, ...]:
        """What the rescorers do in a search with this function."""
        if not self.rescorers:
            return ()
        ranked = self.best(function, needed_depth(self.rescorers, 1))
        _, reorderings = reorder(self.rescorers, function, ranked, self.by_document)
        return reorderings

    def _search_plain(self, queries: Sequence[Query], k: int, skipped: Int64Array) -> list[Hits]:
        read = self.reader.read_many(queries)
        bags = counted_bags(self.snapshot, read)
        found, scores = rank_bags(self.scorer, bags, self.document_filter, skipped, k)
        results = self._hits_of(queries, skipped, found, scores)
        # The few queries with collocations were searched by their words, and are now corrected.
        for number, of_query in read.collocations.items():
            scanner = SnapshotScanner(self.scorer)
            make = self._function_maker(
                queries[number], int(skipped[number]), scanner, OneMachine()
            )
            bag = Bags.of(self.snapshot, [read.weights[number]]).whole
            function = with_collocations(make(bag=bag), of_query)
            if function.clauses:
                own = slice(found.starts[number], found.starts[number + 1])
                by_words = Totals(found.addresses[own], found.totals[own])
                results[number] = self.finish(function, best_corrected(function, by_words, k), k)
        return results

    def _hits_of(
        self,
        queries: Sequence[Query],
        skipped: Int64Array,
        found: BatchResults,
        scores: Float64Array,
    ) -> list[Hits]:
        """Each query's part of a batch's results."""
        loan = self.loan
        addresses = found.addresses
        ids = found.packed_ids.data
        rows = pairwise(found.starts.tolist())
        id_bytes = pairwise(found.id_starts.tolist())
        parts = zip(queries, skipped.tolist(), rows, id_bytes, strict=False)
        return [
            Hits(
                loan, query, addresses[start:stop], scores[start:stop], bytes(ids[first:end]), skip
            )
            for query, skip, (start, stop), (first, end) in parts
        ]

    def _lone_phrases(self, queries: Sequence[Query]) -> Iterable[PhraseTotals | None]:
        """For each query that is just a phrase, and may take the quick way, all that it matches."""
        is_simple = not (self.stages or self.exhaustive or self.by_document)
        if not (is_simple and self.operators and self.snapshot.has(POSITIONS)):
            return [None] * len(queries)
        self.scorer.require_smoothed()
        return score_phrases(queries, self.reader, self.scorer)

    def _search_phrase(self, query: Query, phrase: PhraseTotals, k: int, skipped: int) -> Hits:
        snapshot = self.snapshot
        kept = admitted(phrase.addresses, self.document_filter, skipped)
        addresses, totals = keep_best(snapshot, phrase.addresses[kept], phrase.totals[kept], k)
        packed_ids = pack_ids(snapshot.ids, addresses).tobytes()
        scores = totals / UNIT + phrase.constant
        return Hits(self.loan, query, addresses, scores, packed_ids, skipped)
