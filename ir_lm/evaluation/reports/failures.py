"""The queries on which a system does worst, with the documents that it missed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from ir_lm.evaluation.reports.contents import Contents
from ir_lm.evaluation.statistics.significance import TIE
from ir_lm.formats.judgements.ranked_lists import RankedIds

TOP_RANKS = 10
"""A relevant document counts as missed if it is not within these ranks."""
_MISSED_SHOWN = 5
_FIRST_SHOWN = 3
_EXCERPT_CHARACTERS = 180


@dataclass(frozen=True)
class ShownDocument:
    """A document in the account of a failure."""

    id: str
    excerpt: str
    grade: float | None
    """None if it is not judged."""
    ranks: dict[str, int | None]
    """Its rank under each system, or None where it was not retrieved."""
    has: dict[str, float]
    """The query's words that it has, with their counts."""
    lacks: list[str]


@dataclass(frozen=True)
class Failure:
    """A query for which relevant documents are missing from the top ranks."""

    query: str
    text: str
    value: float
    """The query's value in the first measure."""
    relevant: int
    missed: int
    missed_documents: list[ShownDocument]
    """A few of those that were missed, the highest grades first."""
    first_documents: list[ShownDocument]
    """What the system ranked first instead."""


def failures(contents: Contents, system: str) -> Iterator[Failure]:
    """The system's failures, from the query with the lowest value in the first measure."""
    result = contents.comparison.results[system]
    for query, value in _worst_first(contents, system).items():
        grades = contents.qrels[query]
        ranks = {name: _ranks(run.get(query)) for name, run in contents.runs.items()}
        top = list(islice(ranks[system], TOP_RANKS))
        relevant = {document for document in grades if grades[document] >= result.relevance_level}
        missed = sorted(relevant - set(top), key=lambda document: (-grades[document], document))
        if missed:
            yield Failure(
                query=query,
                text=contents.topics.get(query, ""),
                value=value,
                relevant=len(relevant),
                missed=len(missed),
                missed_documents=_shown(missed[:_MISSED_SHOWN], contents, query, ranks),
                first_documents=_shown(top[:_FIRST_SHOWN], contents, query, ranks),
            )


def ties(contents: Contents, system: str, shown: Iterable[Failure]) -> dict[float, list[str]]:
    """For each value of the failures shown that several queries share, all those queries."""
    values = _worst_first(contents, system)
    sharing = {
        failure.value: [query for query, value in values.items() if value == failure.value]
        for failure in shown
    }
    return {value: queries for value, queries in sharing.items() if len(queries) > 1}


def _worst_first(contents: Contents, system: str) -> dict[str, float]:
    """The first measure of each query that the system was run on. The others show nothing of it."""
    result = contents.comparison.results[system]
    values = result.values(contents.comparison.measures[0])
    answered = {
        query: round(value / TIE) * TIE
        for query, value in zip(result.judged_lists, values, strict=True)
        if query in contents.runs[system]
    }
    return dict(sorted(answered.items(), key=lambda item: item[1]))


def _ranks(ranked: RankedIds | None) -> dict[str, int]:
    """The rank of each retrieved document, best first."""
    if ranked is None:
        return {}
    return {document: rank for rank, document in enumerate(ranked.ids, 1)}


def _shown(
    documents: list[str],
    contents: Contents,
    query: str,
    ranks_by_system: Mapping[str, Mapping[str, int]],
) -> list[ShownDocument]:
    shown = []
    for document in documents:
        counts = contents.query_words(query, document)
        shown.append(
            ShownDocument(
                id=document,
                excerpt=_excerpt(contents.document_text(document)),
                grade=contents.qrels[query].get(document),
                ranks={system: ranks.get(document) for system, ranks in ranks_by_system.items()},
                has={word: count for word, count in counts.items() if count},
                lacks=[word for word, count in counts.items() if not count],
            )
        )
    return shown


def _excerpt(text: str) -> str:
    # Only the start of a long text is split, with room for white space that will collapse.
    start = " ".join(text[: 4 * _EXCERPT_CHARACTERS].split())
    if len(start) <= _EXCERPT_CHARACTERS:
        return start
    return f"{start[:_EXCERPT_CHARACTERS]}…"
