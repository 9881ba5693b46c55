"""An index with its topics and judgements, on which any system can be run and evaluated."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from itertools import compress
from typing import Any, Protocol, cast, runtime_checkable

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.evaluation.measures.evaluation import check_relevance_level, judge, matched_run
from ir_lm.evaluation.measures.formulas import JudgedRanking
from ir_lm.formats.judgements.agreement import check_documents, judged_topics
from ir_lm.formats.judgements.qrels import Qrels, as_qrels
from ir_lm.formats.judgements.runs import RankedIds, RankedList, as_run
from ir_lm.formats.judgements.topics import TopicIds, read_topics
from ir_lm.index import Index
from ir_lm.messages import examples
from ir_lm.ranking.catalogue import RankingLike
from ir_lm.ranking.query.queries import query_mapping
from ir_lm.ranking.results.runs import Run
from ir_lm.ranking.searcher import check_k


@runtime_checkable
class Retriever(Protocol):
    """An outside system. It may answer with anything that `evaluate` takes as a run."""

    def search_many(self, queries: Mapping[str, str], *, k: int) -> Any: ...


@dataclass(frozen=True)
class Testbed:
    __test__ = False

    index: Index | None
    topics: Mapping[str, str]
    """The judged topics, under the ids that the judgements give them."""
    qrels: Qrels
    k: int = 1000
    relevance_level: int = 1
    exclude_own_id: bool = False
    threads: int | None = None
    topic_ids: TopicIds = "auto"
    operators: bool | None = None
    """Whether our systems read the query language. With None, topics written in it are refused."""

    @classmethod
    def checked(cls, index: Index | None, topics: Any, qrels: Any, **settings: Any) -> "Testbed":
        """The three, once they have been checked against each other."""
        known = [each.name for each in fields(cls)][3:]
        for name in settings.keys() - known:
            raise ParameterError.unknown("option", name, known)
        if not isinstance(index, Index | None):
            raise ParameterError("the first argument must be an Index; make one with Index.build")
        check_k(settings.get("k", 1))
        qrels, judged = as_qrels(qrels), {}
        ids: TopicIds = settings.get("topic_ids", "auto")
        if topics is not None:
            judged = judged_topics(_as_topics(topics, ids), qrels, ids)
        if index is not None:
            documents = list({document for grades in qrels.values() for document in grades})
            check_documents(qrels, set(compress(documents, index.snapshot.find(documents) >= 0)))
        testbed = cls(index, judged, qrels, **settings)
        check_relevance_level(testbed.relevance_level, qrels)
        return testbed

    def search(self, ranking: RankingLike) -> Run:
        """The run of one of our models or presets."""
        if self.index is None or not self.topics:
            raise ParameterError(f"running {ranking} needs documents and topics")
        run = self.index.search_many(
            self.topics,
            model=ranking,
            k=self.k,
            threads=self.threads,
            exclude_own_id=self.exclude_own_id,
            operators=self.operators,
        )
        if empty := [query for query, hits in run.items() if not len(hits)]:
            notices.warning(
                f"topics that find no document count as 0: {len(empty):,} ({examples(empty)})"
            )
        return run

    def judge(self, run: Mapping[str, RankedIds], name: str) -> dict[str, JudgedRanking]:
        return judge(run, self.qrels, name)

    def sampled(self, most: int) -> "Testbed":
        """With at most this many of the judged queries, evenly spaced."""
        every, count = list(self.qrels), min(most, len(self.qrels))
        queries = [every[place * len(every) // count] for place in range(count)]
        return replace(
            self,
            topics={query: self.topics[query] for query in queries if query in self.topics},
            qrels={query: self.qrels[query] for query in queries},
        )

    def description(self) -> dict[str, Any]:
        sizes = {"topics": len(self.qrels), "judgements": sum(map(len, self.qrels.values()))}
        if self.index is None:
            return sizes
        info = self.index.info()
        told = (
            "documents",
            "tokens",
            "terms",
            "postings",
            "language",
            "stemmer",
            "stopwords",
            "tokenizer",
        )
        return sizes | {name: info[name] for name in told if info[name] is not None}

    def document_text(self, document: str) -> str:
        """Empty where the index keeps no text."""
        if self.index is None or self.index.snapshot.minimal:
            return ""
        return self.index.document(document).text if document in self.index else "(not indexed)"

    def outside_run(self, system: Any, name: str) -> Mapping[str, RankedIds]:
        """The run of a `Retriever`, or a finished one, held to the same rules as ours."""
        if not isinstance(system, Retriever):
            # A run may skip topics, so positions in it say nothing.
            ids: TopicIds = "given" if self.topic_ids == "given" else "auto"
            run = matched_run(system, self.qrels, name, ids)
        elif self.topics:
            found = as_run(system.search_many(self.topics, k=self.k + self.exclude_own_id))
            run = matched_run(found, self.qrels, name, "given")
        else:
            raise ParameterError(f"running {name} needs topics")
        if any(len(ranking.scores) > self.k + self.exclude_own_id for ranking in run.values()):
            notices.warning(f"{name} is cut to its first {self.k:,} results a query; -k sets that")
        for query, ranking in run.items():
            if self.exclude_own_id or len(ranking.scores) > self.k:
                own, ids_found = query if self.exclude_own_id else None, ranking.ids
                kept = [at for at, document in enumerate(ids_found) if document != own][: self.k]
                run[query] = RankedList([ids_found[at] for at in kept], ranking.scores[kept])
        return run


def _as_topics(given: Any, ids: TopicIds) -> Mapping[str, str]:
    if isinstance(given, str | os.PathLike):
        return read_topics(given, ids=ids)
    if not (isinstance(given, Mapping) or hasattr(given, "columns")):
        raise InputError(
            "the topics must be a path, a dict from ids to queries, or a DataFrame with the"
            " columns qid and query and a row for each id"
        )
    return cast(dict[str, str], query_mapping(given))


@contextmanager
def each_notice_once() -> Iterator[None]:
    """Every run of the same topics would repeat what the first says about them."""
    seen: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        before = len(seen)
        seen.add(record.getMessage())
        return len(seen) > before

    notices.addFilter(is_new)
    try:
        yield
    finally:
        notices.removeFilter(is_new)
