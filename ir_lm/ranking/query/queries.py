"""What users may pass as a query, and the terms and weights that it stands for."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ir_lm.analysis import GAP, Analyzer
from ir_lm.analysis.terms import spare_term
from ir_lm.errors import InputError
from ir_lm.formats.judgements.columns import QUERY_COLUMNS, as_id, find_column
from ir_lm.formats.judgements.pairs import table_columns
from ir_lm.records import Text

Query = Text | Mapping[str, float]
"""Text; ready-made tokens; or words with weights, which are ranked by cross-entropy."""

MAX_CHARACTERS = 1_000_000
MAX_TERMS = 100_000
"""Keeps fixed-point sums within 64 bits at the most extreme parameters."""
MAX_DISTINCT_TERMS = 20_000
_QUERY_COLUMNS = ((*QUERY_COLUMNS, "id"), ("query", "text", "title"))


class Analysed(NamedTuple):
    positions: list[str]
    weights: dict[str, float]


def pinned_query(query: Query) -> Query:
    """The query as it is at this moment, whatever later happens to the user's list or dict."""
    if isinstance(query, str):
        return spare_term(query)
    if isinstance(query, Mapping):
        return dict(query)
    return list(query) if isinstance(query, list) else query


def analyse(analyzer: Analyzer, queries: Sequence[Query]) -> list[Analysed]:
    texts = [query if isinstance(query, str) else _tokens_of(query) for query in queries]
    check_length(max(map(len, texts), default=0), MAX_CHARACTERS, "characters")
    analysed = []
    for query, positions in zip(queries, analyzer.positions_of_many(texts), strict=True):
        if positions or not isinstance(query, Mapping):
            weights: dict[str, float] = {}
            for term in positions:
                weights[term] = weights.get(term, 0) + 1
            weights.pop(GAP, None)
        else:
            weights = _term_weights(analyzer, query)
            positions = list(weights)
        if len(positions) > MAX_DISTINCT_TERMS:
            check_length(len(positions), MAX_TERMS, "words")
            check_length(len(weights), MAX_DISTINCT_TERMS, "different words")
        analysed.append(Analysed(positions, weights))
    return analysed


def check_length(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"a query may have {limit:,} {unit}, and this one has {size:,}")


def _tokens_of(query: object) -> Sequence[str]:
    if isinstance(query, Mapping):
        check_length(len(query), MAX_DISTINCT_TERMS, "different words")
        return ()
    if not isinstance(query, list | tuple):
        raise InputError(
            f"a query is text, a list of tokens or a dict of weights, not {query!r:.60}"
        )
    return query


def _term_weights(analyzer: Analyzer, query: Mapping[str, float]) -> dict[str, float]:
    """Each term of a key gets the key's weight. The largest is 1, so that no sum overflows."""
    for word, weight in query.items():
        if not (isinstance(word, str) and isinstance(weight, Real) and 0 <= weight < math.inf):
            raise InputError(
                f"a word's weight must be a finite number, 0 or more; {word!r} has {weight!r}"
            )
    weights: dict[str, float] = {}
    largest = max(query.values(), default=0)
    analysed = analyzer.positions_of_many([spare_term(word) for word in query])
    for terms, weight in zip(analysed, query.values(), strict=True):
        for term in terms if weight and weight / largest else ():
            weights[term] = weights.get(term, 0) + weight / largest
    weights.pop(GAP, None)
    return weights


def query_mapping(queries: Any) -> dict[str, Query]:
    """Queries by id, from a mapping, (id, query) pairs, a table, or texts, which count from 0."""
    if isinstance(queries, str | PathLike):
        raise InputError("expected several queries; read a file with read_topics, or use search")
    if hasattr(queries, "columns"):
        queries = _from_table(queries)
    items = queries.items() if hasattr(queries, "items") else queries
    named: dict[str, Query] = {}
    for number, item in enumerate(items):
        name, query = item[:2] if isinstance(item, tuple) and len(item) > 1 else (number, item)
        named[name if type(name) is str else as_id(name, "the queries", None)] = pinned_query(query)
        if len(named) <= number:
            raise InputError(f"the query id {name!r} is given twice")
    return named


def _from_table(table: Any) -> Iterator[tuple[Any, Any]]:
    """A pandas or Arrow table."""
    columns = dict(table_columns(table))
    ids, texts = (find_column(columns, names) for names in _QUERY_COLUMNS)
    if ids is None or texts is None:
        raise InputError(
            "a table of queries needs the columns qid (or query_id) and query (or text)"
        )
    return zip(columns[ids], columns[texts], strict=True)


def id_list(ids: str | Iterable[str]) -> list[str]:
    """One id or several. Integers become text, as they do when they are indexed."""
    return [str(ids)] if isinstance(ids, str | int | np.integer) else list(map(str, ids))
