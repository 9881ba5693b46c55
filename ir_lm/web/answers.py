"""What the API answers. Each function works on an index alone, and knows nothing of HTTP.

A function in `ROUTES` is served under its own name. Its annotations say what is asked and what is
answered, and its docstring describes it in `/openapi.json`.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NotRequired, TypeVar, cast

import numpy as np
from typing_extensions import TypedDict

from ir_lm.analysis.terms import plain_terms
from ir_lm.index import Index
from ir_lm.ranking.menu import Choice
from ir_lm.ranking.results.explanation import Explanation
from ir_lm.ranking.results.hits import Hits
from ir_lm.smoothing import DocumentSizes
from ir_lm.storage.segment.stored_text import STORED_TEXT
from ir_lm.web.keys import Key, offered_keys
from ir_lm.web.rankings import offered_choices
from ir_lm.web.requests import (
    ApiRequest,
    ClarityRequest,
    DocumentRequest,
    ExplainRequest,
    LanguageModelRequest,
    ModelRequest,
    ResultsRequest,
    SearchRequest,
    SuggestRequest,
)

_QUICK_BYTES_READ = 300_000
"""The most stored text that the event loop decompresses for one answer, while others wait."""

_Shape = TypeVar("_Shape", bound=type)


class NotQuickError(Exception):
    """A search that had to be answered `at_once` found documents that take long to read."""


def _published_as(name: str) -> Callable[[_Shape], _Shape]:
    """Give a class the name that it has in `/openapi.json`, from which clients are generated."""

    def rename(shape: _Shape) -> _Shape:
        shape.__name__ = name
        shape.__qualname__ = name
        return shape

    return rename


@_published_as("Hit")
class HitAnswer(TypedDict):
    """A minimal index gives no text. Highlights count Unicode code points.

    Only an index of passages gives `document_id` and `passage_id`.
    """

    rank: int
    id: str
    score: float
    document_id: NotRequired[str]
    passage_id: NotRequired[str]
    title: NotRequired[str]
    snippet: NotRequired[str]
    highlights: NotRequired[list[tuple[int, int]]]
    metadata: NotRequired[dict[str, Any]]
    left_out: NotRequired[list[str]]


@_published_as("ValueCount")
@dataclass
class ValueCountAnswer:
    """How many of the documents that match have one value of a key."""

    value: str | int | float | bool
    count: int


@_published_as("Results")
@dataclass
class ResultsAnswer:
    """The hits of a search, and how they were found."""

    hits: list[HitAnswer]
    total: int | None
    """How many documents match, if that was asked."""
    facets: dict[str, list[ValueCountAnswer]]
    model: str
    parameters: dict[str, Any]
    notice: str | None
    correction: str | None
    """The query with its misspelt words mended, if that was asked and it has any."""
    left_out: list[str]
    expansion: list[tuple[str, float]]
    documents: int
    milliseconds: float


@_published_as("StoredDocument")
@dataclass
class DocumentAnswer:
    """A document's searched fields, and the rest of it as metadata."""

    id: str
    fields: dict[str, str | list[str]]
    metadata: dict[str, Any]


@_published_as("MarkedField")
@dataclass
class MarkedFieldAnswer:
    """All the text of one field, with the query's words. Highlights count Unicode code points."""

    text: str
    highlights: list[tuple[int, int]]


@_published_as("Term")
@dataclass
class TermAnswer:
    """One term of a document's language model."""

    term: str
    """The collection's commonest word for it."""
    stem: str
    """The term as the index holds it."""
    count: int
    probability: float
    from_collection: float
    """The part of the probability that the term would have had without occurring."""


@_published_as("DocumentModel")
@dataclass
class LanguageModelAnswer:
    """A document's smoothed language model, with some of its terms."""

    id: str
    model: str
    length: int
    distinct_terms: int
    collection_share: float
    terms: list[TermAnswer]


@_published_as("Ranking")
@dataclass
class RankingAnswer:
    """A ranking taken apart. Presets have become their stages, and nothing is yet estimated."""

    model: str
    stages: list[str]
    parameters: dict[str, Any]


def search(index: Index, request: SearchRequest, *, at_once: bool = False) -> list[HitAnswer]:
    """The best documents, as the search command prints them in JSON."""
    return _as_answers(_find_hits(index, request, at_once=at_once))


def results(index: Index, request: ResultsRequest, *, at_once: bool = False) -> ResultsAnswer:
    """The same hits, with any counts, the resolved model, any notice and what feedback added."""
    start = time.perf_counter()
    hits = _find_hits(index, request, at_once=at_once)
    return ResultsAnswer(
        hits=_as_answers(hits),
        total=hits.total if request.total else None,
        facets={key: _commonest(hits, key, request.facet_values) for key in request.facet},
        model=hits.prepared.model_text,
        parameters=hits.prepared.model.parameters,
        notice=hits.notice,
        correction=hits.correction if request.correction else None,
        left_out=list(hits.left_out),
        expansion=list(hits.expansion.items()),
        documents=hits.prepared.snapshot.statistics.documents,
        milliseconds=(time.perf_counter() - start) * 1000,
    )


def explain(index: Index, request: ExplainRequest) -> Explanation:
    """Rows that add up to a document's score. Minus infinity is null."""
    options = request.options(index.snapshot)
    return index.explain(request.q, request.id, request.ranking(), **options)


def clarity(index: Index, request: ClarityRequest) -> float:
    """How far the language of the query's results is from the collection's, in bits."""
    options = request.options(index.snapshot)
    return index.clarity(request.q, request.ranking(), request.documents, **options)


def document(index: Index, request: DocumentRequest) -> DocumentAnswer:
    """A document as it was indexed."""
    found = index.document(request.id, by_document=request.by_document)
    fields = {
        name: value if isinstance(value, str) else list(value)
        for name, value in found.fields.items()
    }
    return DocumentAnswer(found.id, fields, dict(found.metadata))


def highlight(index: Index, request: ExplainRequest) -> dict[str, MarkedFieldAnswer]:
    """Each field of a document, with the query's words marked."""
    options = request.options(index.snapshot)
    fields = index.highlight(request.q, request.id, request.ranking(), **options)
    return {name: MarkedFieldAnswer(*marked) for name, marked in fields.items()}


def language_model(index: Index, request: LanguageModelRequest) -> LanguageModelAnswer:
    """The terms that most set a document's model apart from the collection's."""
    model = index.document_model(request.id, request.pipeline().model)
    smoothing = model.smoothing
    statistics = model.background.statistics
    length = sum(model.counts.values())
    distinct_terms = len(model.counts)
    # An empty document has nothing of its own, so all of its model is the collection's.
    collection_share = 1.0
    if length:
        sizes = DocumentSizes(np.array(length), np.array(distinct_terms))
        collection_share = float(smoothing.unseen_share(sizes, statistics))

    words = [word for word, _ in model.distinctive(request.n)]
    stems = plain_terms(words)
    probabilities = model.term_probabilities(stems).tolist()
    frequencies = model.background.frequencies(stems)
    backgrounds = smoothing.background_probability(*frequencies, statistics).tolist()
    terms = [
        TermAnswer(word, stem, model.counts[stem], probability, collection_share * background)
        for word, stem, probability, background in zip(
            words, stems, probabilities, backgrounds, strict=True
        )
    ]
    return LanguageModelAnswer(
        request.id, str(smoothing), length, distinct_terms, collection_share, terms
    )


def suggest(index: Index, request: SuggestRequest) -> list[str]:
    """Queries that complete the text with the collection's phrases, best first."""
    return index.suggest(request.q, request.n)


def models(index: Index, request: ApiRequest) -> list[Choice]:
    """The models, stages and presets that can search this index, with their parameters."""
    return offered_choices(index.snapshot)


def ranking(index: Index, request: ModelRequest) -> RankingAnswer:
    """The model, the stages and the parameters that a request's ranking stands for."""
    pipeline = request.pipeline()
    stages = [stage.name for stage in pipeline.stages]
    return RankingAnswer(pipeline.model.name, stages, pipeline.parameters)


def keys(index: Index, request: ApiRequest) -> list[Key]:
    """The keys that results can be filtered, sorted and counted by."""
    return offered_keys(index.snapshot)


def info(index: Index, request: ApiRequest) -> dict[str, Any]:
    """What the index holds, as the info command prints it in JSON."""
    return index.info()


ROUTES: list[Callable[..., object]] = [
    search,
    results,
    explain,
    clarity,
    document,
    highlight,
    language_model,
    suggest,
    models,
    ranking,
    keys,
    info,
]


def are_quick_to_show(hits: Hits) -> bool:
    """Whether there is little to read, counting whatever is compressed together with a hit."""
    snapshot = hits.prepared.snapshot
    if not snapshot.has(STORED_TEXT):
        return True
    return sum(map(snapshot.stored_bytes, hits.addresses.tolist())) <= _QUICK_BYTES_READ


def _find_hits(index: Index, request: SearchRequest, *, at_once: bool) -> Hits:
    options = request.options(index.snapshot)
    hits = index.search(
        request.q, request.ranking(), request.k, offset=request.offset, sort=request.sort, **options
    )
    if at_once and not are_quick_to_show(hits):
        raise NotQuickError
    return hits


def _commonest(hits: Hits, key: str, n: int) -> list[ValueCountAnswer]:
    return [ValueCountAnswer(*pair) for pair in hits.commonest(key, n).items()]


def _as_answers(hits: Hits) -> list[HitAnswer]:
    return cast(list[HitAnswer], hits.to_dicts())
