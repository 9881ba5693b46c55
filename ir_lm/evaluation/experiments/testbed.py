"""An index with its topics and judgements, on which any system can be run and evaluated."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Protocol, TypedDict, Unpack, cast, runtime_checkable

from ir_lm.errors import InputError, ParameterError, UnknownDocumentError, notices
from ir_lm.evaluation.measures.agreement import check_documents, judged_topics, match_queries
from ir_lm.evaluation.measures.evaluation import Evaluation
from ir_lm.evaluation.measures.judging import check_relevance_level, judge, matched_run
from ir_lm.evaluation.measures.names import Measure
from ir_lm.formats.judgements.qrels import Qrels, as_qrels, judged_documents
from ir_lm.formats.judgements.ranked_lists import RankedIds, RankedList
from ir_lm.formats.judgements.topics import TopicIds, read_topics
from ir_lm.index import Index
from ir_lm.messages import examples
from ir_lm.options import option, options_of
from ir_lm.ranking.query.queries import check_k, query_mapping
from ir_lm.ranking.query_vectors import VectorsLike, vectors_by_id
from ir_lm.ranking.results.runs import Run
from ir_lm.ranking.spelling import RankingLike, as_pipeline
from ir_lm.storage.segment.stored_text import STORED_TEXT

_DESCRIBED = (
    "documents",
    "tokens",
    "terms",
    "postings",
    "language",
    "stemmer",
    "stopwords",
    "tokenizer",
    "whole_documents",
    "passage_words",
    "encoder",
)
"""The keys of `Index.info` that go into an experiment's record."""


class ExperimentOptions(TypedDict, total=False):
    """The keywords of `experiment` and `tune` that say how every system is run and judged."""

    k: int
    """How many results to keep for each query, also in a finished run. The default is 1,000."""
    relevance_level: float
    """The lowest grade that counts as relevant. The default is 1."""
    exclude_own_id: bool
    """Whether to leave the document with a query's own id out of its results."""
    threads: int | None
    """How many threads search. The default is one for each processor."""
    topic_ids: TopicIds
    """`"given"` keeps the topics' ids, and `"position"` numbers them from 1. The default, `"auto"`,
    numbers only Cranfield's by position, as its judgements do."""
    operators: bool | None
    """Whether topics are read in the query language. By default they are plain words, and a topic
    that is written with Indri's operators is refused."""
    by_document: bool
    """Whether an index of passages ranks whole documents, each by its best passage, as it does by
    default. Turn it off where the judgements are of the passages themselves."""
    vectors: VectorsLike | None
    """The topics' vectors, for an index with ready-made ones, as `Index.search_many` takes them."""


DEFAULT_OPTIONS = ExperimentOptions(
    k=1000,
    relevance_level=1,
    exclude_own_id=False,
    threads=None,
    topic_ids="auto",
    operators=None,
    by_document=True,
    vectors=None,
)


def with_defaults(given: ExperimentOptions) -> ExperimentOptions:
    """Every option, once those that were given have been checked."""
    unknown = [name for name in given if name not in DEFAULT_OPTIONS]
    if unknown:
        raise ParameterError.unknown("option", unknown[0], DEFAULT_OPTIONS)
    options = DEFAULT_OPTIONS | given
    check_k(options["k"])
    return options


@runtime_checkable
class OutsideSystem(Protocol):
    """Another engine, to be compared with ours."""

    def search_many(self, queries: Mapping[str, str], *, k: int) -> object:
        """The best k for each query, as anything that `evaluate` takes as a run."""


@dataclass(frozen=True)
class Testbed:
    """What every system of an experiment has in common. Make one with `checked`."""

    # Its name would make pytest collect it.
    __test__ = False

    index: Index | None
    topics: Mapping[str, str]
    """The judged topics, under the ids that the judgements give them."""
    qrels: Qrels
    options: ExperimentOptions
    """Every option, with its default if it was not given."""

    @classmethod
    def checked(
        cls,
        index: Index | None,
        topics: object,
        qrels: object,
        **given: Unpack[ExperimentOptions],
    ) -> "Testbed":
        """Read the topics and the judgements, and check them and the index against each other."""
        options = with_defaults(given)
        if not isinstance(index, Index | None):
            raise ParameterError("the first argument must be an Index; make one with Index.build")

        judgements = as_qrels(qrels)
        judged = {}
        if topics is not None:
            ids = options["topic_ids"]
            every_topic = as_topics(topics, ids)
            judged = judged_topics(every_topic, judgements, ids)
            if options["vectors"] is not None:
                vectors = vectors_by_id(options["vectors"], every_topic)
                # The judgements may know a topic by another id.
                own_ids = match_queries(every_topic, judgements, "the topics", ids)
                options["vectors"] = {
                    query: vectors[own_id] for query, own_id in own_ids.items() if own_id in vectors
                }
        check_relevance_level(options["relevance_level"], judgements)
        return cls(None, judged, judgements, options).on(index)

    def on(self, index: Index | None) -> "Testbed":
        """The testbed with this index, which must hold some of the judged documents."""
        if index is not None and self.qrels:
            documents = judged_documents(self.qrels)
            snapshot = index.snapshot
            find = snapshot.find_documents if self.options["by_document"] else snapshot.find
            is_indexed = find(documents) >= 0
            check_documents(self.qrels, set(compress(documents, is_indexed)))
        return replace(self, index=index)

    def index_for(self, ranking: RankingLike) -> Index:
        """The index, for a ranking that cannot do without it and the topics."""
        if self.index is None or not self.topics:
            raise ParameterError(f"running {ranking} needs documents and topics")
        return self.index

    def search(self, ranking: RankingLike) -> Run:
        """The run of one of our rankings, with a notice of any topics that find nothing."""
        run = self.search_quietly(ranking)
        empty = [query for query, hits in run.items() if len(hits) == 0]
        if empty:
            notices.warning(
                f"topics that find no document count as 0: {len(empty):,} ({examples(empty)})"
            )
        return run

    def search_quietly(self, ranking: RankingLike) -> Run:
        """The same run, without the notice."""
        return self.index_for(ranking).search_many(
            self.topics,
            model=ranking,
            k=self.options["k"],
            threads=self.options["threads"],
            exclude_own_id=self.options["exclude_own_id"],
            operators=self.options["operators"],
            by_document=self.options["by_document"],
            vectors=self.vectors_for(ranking),
        )

    def vectors_for(self, ranking: RankingLike) -> VectorsLike | None:
        """The topics' ready-made vectors, if there are any and the ranking uses them."""
        needs_vectors = as_pipeline(ranking, trusted=True).needs_vectors
        return self.options["vectors"] if needs_vectors else None

    def outside_run(self, system: object, name: str) -> Mapping[str, RankedIds]:
        """The run of an `OutsideSystem`, or a finished one, held to the same rules as ours."""
        k = self.options["k"]
        # One more result makes up for the one that may be left out.
        depth = k + 1 if self.options["exclude_own_id"] else k
        if not isinstance(system, OutsideSystem):
            # A run may skip topics, so positions in it say nothing.
            ids: TopicIds = "given" if self.options["topic_ids"] == "given" else "auto"
            run = matched_run(system, self.qrels, name, ids)
        elif self.topics:
            run = matched_run(system.search_many(self.topics, k=depth), self.qrels, name, "given")
        else:
            raise ParameterError(f"running {name} needs topics")
        if any(len(ranked.scores) > depth for ranked in run.values()):
            notices.warning(
                f"{name} is cut to its first {k:,} results a query; {option('k')} sets that"
            )
        return {query: self.trimmed(query, ranked) for query, ranked in run.items()}

    def trimmed(self, query: str, ranked: RankedIds) -> RankedIds:
        """The first k results, without the query's own id if that is to be left out."""
        k = self.options["k"]
        excluded = query if self.options["exclude_own_id"] else None
        if excluded is None and len(ranked.scores) <= k:
            return ranked
        ids = ranked.ids
        kept = [position for position, document in enumerate(ids) if document != excluded][:k]
        return RankedList([ids[position] for position in kept], ranked.scores[kept])

    def evaluate(
        self, run: Mapping[str, RankedIds], measures: Sequence[Measure], name: str
    ) -> Evaluation:
        """Score a run that this testbed gave. Messages call it `name`."""
        return Evaluation(judge(run, self.qrels, name), measures, self.options["relevance_level"])

    def sampled(self, most: int) -> "Testbed":
        """The testbed with at most this many of its topics, evenly spaced."""
        if max(len(self.topics), len(self.qrels)) <= most:
            return self
        queries = list(self.topics)
        count = min(most, len(queries))
        sample = [queries[number * len(queries) // count] for number in range(count)]
        return replace(
            self,
            topics={query: self.topics[query] for query in sample},
            qrels={query: self.qrels[query] for query in sample if query in self.qrels},
        )

    def description(self) -> dict[str, object]:
        """The sizes of the collection, and how its text was analysed."""
        description: dict[str, object] = {
            "topics": len(self.qrels),
            "judgements": sum(map(len, self.qrels.values())),
        }
        if self.index is not None:
            info = self.index.info()
            description |= {name: info[name] for name in _DESCRIBED if info.get(name) is not None}
        return description

    def document_text(self, document: str) -> str:
        """The text of a document, for a report. It is empty where the index keeps no text."""
        if self.index is None or not self.index.snapshot.has(STORED_TEXT):
            return ""
        try:
            return self.index.document(document, by_document=self.options["by_document"]).text
        except UnknownDocumentError:
            return "(not indexed)"


def as_topics(given: object, ids: TopicIds) -> Mapping[str, str]:
    """The queries by their ids, from a path, a table or a dict."""
    if isinstance(given, str | os.PathLike) or hasattr(given, "columns"):
        with options_of("read_topics"):
            return read_topics(given, ids=ids)
    if not isinstance(given, Mapping):
        raise InputError(
            "the topics must be a path, a dict from ids to queries, or a DataFrame with the"
            " columns qid and query and a row for each id"
        )
    return cast(dict[str, str], query_mapping(given))
