"""What the API answers. Each function works on an index alone, and knows nothing of HTTP."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NotRequired, cast

import numpy as np
from typing_extensions import TypedDict

from ir_lm.index import Index
from ir_lm.ranking.results.explanation import Explanation
from ir_lm.ranking.results.hits import Hits
from ir_lm.smoothing import DocumentSizes
from ir_lm.web import menu
from ir_lm.web.requests import (
    DocumentQuery,
    ExplainQuery,
    LanguageModelQuery,
    Query,
    SearchQuery,
    SuggestQuery,
    are_quick_to_show,
)


class NotQuickError(Exception):
    """A search that had to be answered `at_once` found documents that take long to read."""


class Hit(TypedDict):
    """A minimal index gives the first three only. Highlights count Unicode code points."""

    rank: int
    id: str
    score: float
    title: NotRequired[str]
    snippet: NotRequired[str]
    highlights: NotRequired[list[tuple[int, int]]]
    metadata: NotRequired[dict[str, Any]]


@dataclass
class Results:
    hits: list[Hit]
    model: str
    parameters: dict[str, Any]
    notice: str | None
    expansion: list[tuple[str, float]]
    documents: int
    milliseconds: float


@dataclass
class StoredDocument:
    id: str
    fields: dict[str, str | list[str]]
    metadata: dict[str, Any]


@dataclass
class Term:
    term: str
    count: int
    probability: float
    from_collection: float
    """The part of the probability that the term would have had without occurring."""


@dataclass
class DocumentModel:
    id: str
    model: str
    length: int
    distinct_terms: int
    collection_share: float
    terms: list[Term]


def search(index: Index, query: SearchQuery, *, at_once: bool = False) -> list[Hit]:
    """The best documents, as `ir-lm search --json` prints them."""
    return cast(list[Hit], _hits(index, query, at_once).to_dicts())


def results(index: Index, query: SearchQuery, *, at_once: bool = False) -> Results:
    """The same hits, with the resolved model, any notice and the terms that feedback added."""
    start = time.perf_counter()
    hits = _hits(index, query, at_once)
    model = hits.prepared.model
    return Results(
        hits=cast(list[Hit], hits.to_dicts()),
        model=str(model),
        parameters=model.parameters,
        notice=hits.notice,
        expansion=list(hits.expansion.items()),
        documents=hits.prepared.snapshot.statistics.documents,
        milliseconds=(time.perf_counter() - start) * 1000,
    )


def explain(index: Index, query: ExplainQuery) -> Explanation:
    """Rows that add up to a document's score. Minus infinity is null."""
    return index.explain(query.q, query.id, query.ranker(), **query.options(index.snapshot))


def document(index: Index, query: DocumentQuery) -> StoredDocument:
    """A document as it was indexed."""
    found = index.document(query.id)
    fields = {name: it if isinstance(it, str) else list(it) for name, it in found.fields.items()}
    return StoredDocument(found.id, fields, dict(found.metadata))


def language_model(index: Index, query: LanguageModelQuery) -> DocumentModel:
    """The terms that most set a document's model apart from the collection's."""
    model = index.document_model(query.id, query.pipeline().model)
    smoothing, statistics = model.smoothing, model.background.statistics
    length, distinct = sum(model.counts.values()), len(model.counts)
    sizes = DocumentSizes(np.array(length), np.array(distinct))
    share = float(smoothing.unseen_share(sizes, statistics)) if length else 1.0
    words = [word for word, _ in model.distinctive(query.n)]
    common = smoothing.background_probability(*model.background.frequencies(words), statistics)
    rows = zip(words, model.term_probabilities(words).tolist(), common.tolist(), strict=True)
    terms = [Term(word, model.counts[word], own, share * usual) for word, own, usual in rows]
    return DocumentModel(query.id, str(smoothing), length, distinct, share, terms)


def suggest(index: Index, query: SuggestQuery) -> list[str]:
    """Queries that complete the text with the collection's phrases, best first."""
    return index.suggest(query.q, query.n)


def models(index: Index, query: Query) -> list[menu.Choice]:
    """The models, stages and presets that can search this index, with their parameters."""
    return menu.choices(minimal=index.snapshot.minimal)


def info(index: Index, query: Query) -> dict[str, Any]:
    """What the index holds, as `ir-lm info --json` prints it."""
    return index.info()


ALL: list[Callable[..., object]] = [
    search,
    results,
    explain,
    document,
    language_model,
    suggest,
    models,
    info,
]


def _hits(index: Index, query: SearchQuery, at_once: bool) -> Hits:
    hits = index.search(query.q, query.ranker(), query.k, **query.options(index.snapshot))
    if at_once and not are_quick_to_show(hits):
        raise NotQuickError
    return hits
