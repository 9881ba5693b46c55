"""From a user's model and options to a prepared search, reusing what earlier searches made."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ir_lm.analysis import Analyzer
from ir_lm.errors import ParameterError, notices
from ir_lm.interpreter import reuse_freed_memory
from ir_lm.options import option
from ir_lm.ranking.box.synonyms import SynonymList, SynonymsLike, as_synonym_list
from ir_lm.ranking.operators.all_words import needs_all_words
from ir_lm.ranking.prepared import PreparedSearch
from ir_lm.ranking.query.conditions import Condition, Where, parse_conditions
from ir_lm.ranking.query.exclusion import excluded_by
from ir_lm.ranking.query.queries import Operators, id_list
from ir_lm.ranking.query.reader import QueryReader
from ir_lm.ranking.query_vectors import QueryVectors, VectorsLike
from ir_lm.ranking.results.loans import Lender
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.spelling import DEFAULT_MODEL, RankingLike, as_pipeline, parse_ranking
from ir_lm.ranking.stages.pipeline import Pipeline, Step
from ir_lm.ranking.view import IndexView
from ir_lm.smoothing import BUILT_IN, Model
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.reader.index_encoder import IndexEncoder
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.storage.segment.vectors import VECTORS

_REMEMBERED = 8
"""How many models, and how many filters, keep their tables. Each takes memory for every block."""

_SIMPLE_OPTIONS = {"operators", "where"}
"""Those that a search without steps or filters may have, if its `where` is empty."""


class ScoreOptions(TypedDict, total=False):
    """What every way of scoring takes beside the model."""

    preset: str | None
    """The name of a preset, such as "best", whose stages are added to the model."""
    where: Where | None
    """Conditions that a document's metadata, fields or id must meet."""
    match: Literal["any", "all"]
    """Whether a result must have any word of the query, or all of them."""
    operators: Operators
    """True reads the query language, and "lenient" what people type into a search box.

    Left out or None, text is plain, and a batch evidently written with operators is refused.
    """
    synonyms: SynonymsLike | None
    """Words and phrases to take for one another."""
    vector: ArrayLike | None
    """The query's vector, for an index that has ready-made vectors and no encoder."""
    by_document: bool
    """On an index of passages, deal in whole documents, each with its best passage's score."""


class Options(ScoreOptions, total=False):
    """What searching takes too."""

    ids: Iterable[str] | None
    """Return only these documents."""
    vectors: VectorsLike | None
    """The same as `vector` for each query of a batch."""
    exhaustive: bool
    """Score every candidate. The results are the same; it is there to check that."""


class Searcher:
    """A snapshot, with the tables of the models and filters that were last used on it."""

    def __init__(
        self,
        snapshot: Snapshot,
        analyzer: Analyzer,
        lender: Lender,
        encoder: IndexEncoder | None = None,
    ) -> None:
        reuse_freed_memory()
        self.encoder = encoder or IndexEncoder()
        self.snapshot = snapshot
        self.analyzer = analyzer
        self.lender = lender
        self.view = IndexView(snapshot, analyzer)
        self.reader = QueryReader(analyzer, snapshot)
        self._gone_without: set[str] = set()

        # The caches hold no reference to `self`: a cycle would keep the index's files open.
        self._filter_for = lru_cache(_REMEMBERED)(partial(_new_filter, snapshot))
        self._new_search = partial(
            _new_search, snapshot, self.reader, self.view, lender, self._filter_for
        )
        self._remembered_search = lru_cache(_REMEMBERED)(self._new_search)
        self._filtered_search = lru_cache(_REMEMBERED)(
            partial(_new_filtered_search, self._remembered_search, self._filter_for)
        )

    def prepare(self, model: RankingLike = None, **options: Unpack[Options]) -> PreparedSearch:
        """Settle everything about a search but its queries. A model's text may name a class."""
        if model is None:
            model = DEFAULT_MODEL
        elif isinstance(model, str):
            model = parse_ranking(model, trusted=True)
        # The commonest searches are kept whole, since making one costs as much as a short query.
        is_simple = not options or (options.keys() <= _SIMPLE_OPTIONS and not options.get("where"))
        if isinstance(model, Model) and is_simple:
            return self._simple_search(model, options.get("operators"))
        if isinstance(model, Model) and type(model) in BUILT_IN and options.keys() == {"where"}:
            where = options["where"]
            return self._filtered_search(model, parse_conditions(where) if where else ())

        unknown = options.keys() - Options.__annotations__.keys()
        if unknown & {"offset", "sort"}:
            raise ParameterError(
                "offset= and sort= choose a page of one search; a run is always in order of score"
            )
        if unknown:
            raise ParameterError.unknown("option", min(unknown), Options.__annotations__)
        pipeline = as_pipeline(model, options.get("preset"))
        document_filter = self._filter(options.get("where"), options.get("ids"))
        return PreparedSearch(
            self.reader,
            self.view,
            self._simple_search(pipeline.model, None).scorer,
            document_filter,
            self.lender,
            stages=tuple(step.pinned() for step in pipeline.stages if self._can_run(step)),
            operators=_checked_operators(options.get("operators")),
            synonyms=_synonyms_among(options),
            exhaustive=options.get("exhaustive", False),
            match_all=needs_all_words(options.get("match", "any")),
            by_document=bool(options.get("by_document")) and self.snapshot.has_passages,
            vectors=self._vectors(pipeline, options),
        )

    def _simple_search(self, model: Model, operators: Operators) -> PreparedSearch:
        """The search with this model, and with no steps or filters."""
        if type(model) in BUILT_IN:
            search = self._remembered_search(model)
        else:
            # A user's model may equal one that scores differently, or may have changed since.
            search = self._new_search(model.pinned())
        if operators is None:
            return search
        if _checked_operators(operators) == "lenient":
            return search.lenient
        return search.with_operators if operators else replace(search, operators=False)

    def _filter(self, where: Where | None, ids: Iterable[str] | None) -> DocumentFilter:
        document_filter = self._filter_for(parse_conditions(where) if where else ())
        if ids is None:
            return document_filter
        listed = id_list(ids)
        snapshot = self.snapshot
        addresses = snapshot.find_documents(listed)
        missing = np.flatnonzero(addresses == NO_ADDRESS)
        if len(missing):
            snapshot.refuse_passages([listed[place] for place in missing.tolist()])
            message = "the index lacks %d of the ids given, such as %r"
            notices.info(message, len(missing), listed[missing[0]])
        return document_filter.only(snapshot.all_passages(addresses[addresses != NO_ADDRESS]))

    def _vectors(self, pipeline: Pipeline, options: Options) -> QueryVectors | None:
        one = options.get("vector")
        many = options.get("vectors")
        if pipeline.needs_vectors:
            self.snapshot.require(VECTORS, "ranking by meaning")
            return QueryVectors.checked(self.snapshot, self.encoder, one, many)
        if one is not None or many is not None:
            message = "%s has no effect, since the ranking uses no vectors; try %s"
            given = option("vectors" if one is None else "vector")
            notices.warning(message, given, option("preset", "semantic"))
        return None

    def _can_run(self, step: Step) -> bool:
        """Whether the index has what a step needs. If not, the step must be dispensable."""
        if not step.needs_positions or self.snapshot.has(POSITIONS):
            return True
        if not step.dispensable:
            self.snapshot.require(POSITIONS, f"the stage {step.name}")
        if step.name not in self._gone_without:
            self._gone_without.add(step.name)
            message = "going without %s, since a %s index has no positions"
            notices.warning(message, step.name, option("minimal", True))
        return False


def _checked_operators(operators: Operators) -> Operators:
    if not isinstance(operators, str):
        return None if operators is None else bool(operators)
    if operators != "lenient":
        raise ParameterError(f'operators must be True, False or "lenient", not {operators!r:.60}')
    return operators


def _synonyms_among(options: Options) -> SynonymList | None:
    synonyms = options.get("synonyms")
    if synonyms is None:
        return None
    if _checked_operators(options.get("operators")) is True:
        raise ParameterError(
            f"synonyms go with plain text or {option('operators', 'lenient')}; "
            f"with {option('operators', True)}, write them as #syn(tv television)"
        )
    return as_synonym_list(synonyms)


def _new_filter(snapshot: Snapshot, conditions: tuple[Condition, ...]) -> DocumentFilter:
    return DocumentFilter(snapshot, excluded_by(snapshot, conditions) if conditions else None)


def _new_search(
    snapshot: Snapshot,
    reader: QueryReader,
    view: IndexView,
    lender: Lender,
    filter_for: Callable[[tuple[Condition, ...]], DocumentFilter],
    model: Model,
) -> PreparedSearch:
    scorer = IndexScorer(snapshot, model.resolve(snapshot.statistics))
    return PreparedSearch(reader, view, scorer, filter_for(()), lender)


def _new_filtered_search(
    search_with: Callable[[Model], PreparedSearch],
    filter_for: Callable[[tuple[Condition, ...]], DocumentFilter],
    model: Model,
    conditions: tuple[Condition, ...],
) -> PreparedSearch:
    return replace(search_with(model), document_filter=filter_for(conditions))
