"""One page of results: from any offset, in any order, and with or without a query."""

from collections.abc import Sequence
from dataclasses import replace

from ir_lm.errors import ParameterError
from ir_lm.options import option
from ir_lm.parameters import checked
from ir_lm.ranking.matches.match_set import MatchSet
from ir_lm.ranking.matches.order import first_matches
from ir_lm.ranking.matches.ranks import SortKey, sort_keys
from ir_lm.ranking.prepared import PreparedSearch
from ir_lm.ranking.query.queries import MAX_K, Query, check_k
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.stages.pipeline import stages_among

Sort = str | Sequence[str]
"""A key such as `"year"`, `"-year"` for the greatest first, or a list of such keys."""


def search_page(
    prepared: PreparedSearch,
    query: Query,
    k: int,
    offset: int,
    sort: Sort | None,
    is_filtered: bool,
) -> Hits:
    """The k results after the first `offset`. With a filter or a sort, an empty query browses."""
    offset = checked("offset", offset, 0, MAX_K, whole=True)
    depth = min(offset + check_k(k), MAX_K)
    keys = [] if sort is None else sort_keys(sort, prepared.snapshot)
    if keys:
        hits = _from_all_matches(prepared, prepared.function(query), keys, depth)
    else:
        hits = prepared.search([query], depth)[0]
        if is_filtered and not hits and _is_browsing(prepared, hits.function):
            hits = _from_all_matches(prepared, hits.function, keys, depth)
    return hits[offset:] if offset else hits


def _is_browsing(prepared: PreparedSearch, function: ScoringFunction) -> bool:
    """Whether the query is empty, or only excludes, and no stage has given it anything to find."""
    query = function.query
    has_terms = bool(function.bag.words or function.clauses)
    finds_some = len(function.blend.candidates) if function.blend else has_terms
    if finds_some or not isinstance(query, str):
        return False
    excluded = function.document_filter.excluded_sets
    is_narrowed = excluded is not prepared.document_filter.excluded_sets
    return not query.strip() or (is_narrowed and not any(function.asked))


def _from_all_matches(
    prepared: PreparedSearch, function: ScoringFunction, keys: Sequence[SortKey], k: int
) -> Hits:
    prepared.scorer.require_smoothed()
    if _is_browsing(prepared, function):
        matches = MatchSet.passing(function)
        # An encoder, a model of the fields or a rescorer has no query to judge by.
        function = replace(function, blend=None, document_model=None)
        prepared = replace(prepared, stages=stages_among(prepared.stages))
    elif prepared.rescorers:
        raise ParameterError(
            f"{option('sort')} and {prepared.rescorers[0].name} would each put the results in an"
            " order of their own; leave one of them out"
        )
    else:
        matches = MatchSet.found_by(function)
    if prepared.by_document:
        matches = matches.documents(prepared.snapshot)
    ranked = first_matches(function, matches.addresses(), keys, k, prepared.by_document)
    return prepared.finish(function, ranked, k, keep_function=True).chosen_from(matches)
