"""What users may pass as a query, and the terms and weights that it stands for."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from os import PathLike
from typing import Any, Literal, NamedTuple

import numpy as np

from ir_lm.analysis import GAP, Analyzer
from ir_lm.analysis.terms import spare_term
from ir_lm.errors import InputError
from ir_lm.formats.io.frames import frame_tables, with_named_index
from ir_lm.formats.io.ids import as_id
from ir_lm.formats.io.keys import find_key
from ir_lm.formats.judgements.inputs import QUERY_COLUMNS
from ir_lm.parameters import checked
from ir_lm.records import Text
from ir_lm.strings import Strings

Query = Text | Mapping[str, float]
"""Text; ready-made tokens; or words with weights, which are ranked by cross-entropy."""

Operators = bool | Literal["lenient"] | None
"""How text is read: in the query language, leniently as in a search box, or as plain words."""

MAX_K = 10**9
MAX_CHARACTERS = 1_000_000
MAX_TERMS = 100_000
"""Keeps fixed-point sums within 64 bits at the most extreme parameters."""
MAX_DISTINCT_TERMS = 20_000

# The built-in types come first, since the abstract ones are slow to test for.
_MAPPINGS = (dict, Mapping)
_NUMBERS = (float, int, Real)
_ID_COLUMNS = (*QUERY_COLUMNS, "id")
_TEXT_COLUMNS = ("query", "text", "title")


class AnalysedQuery(NamedTuple):
    """A query's terms. "The tide, the tide" has the positions _ tide _ tide, and one weight, 2."""

    positions: list[str]
    """The terms in order, with `GAP` for each stop word."""
    weights: dict[str, float]


def pinned_query(query: Query) -> Query:
    """The query as it is at this moment, whatever later happens to the user's list or dict."""
    if type(query) is str:  # Nearly every query is, and this is the quickest test.
        return query
    if isinstance(query, str):
        return spare_term(query)
    if isinstance(query, _MAPPINGS):
        return dict(query)
    return list(query) if isinstance(query, list) else query


def pinned_queries(queries: Collection[Query]) -> list[Query]:
    """Each query as it is at this moment."""
    return list(queries if _are_strings(queries) else map(pinned_query, queries))


def _are_strings(values: Iterable[object]) -> bool:
    return {*map(type, values)} == {str}


def analyse(analyzer: Analyzer, queries: Sequence[Query]) -> list[AnalysedQuery]:
    """The terms of each query. All the texts are analysed in one call, which is faster."""
    texts = [query if isinstance(query, str) else _tokens_of(query) for query in queries]
    check_length(max(map(len, texts), default=0), MAX_CHARACTERS, "characters")
    analysed = []
    for query, positions in zip(queries, analyzer.positions_of_many(texts), strict=True):
        # A dict has no positions so far. They are tested first, as `isinstance` is slow here.
        if positions or not isinstance(query, _MAPPINGS):
            weights: dict[str, float] = {}
            for term in positions:
                weights[term] = weights.get(term, 0) + 1
            weights.pop(GAP, None)
        else:
            weights = _term_weights(analyzer, query)
            positions = list(weights)
        check_word_counts(positions, weights)
        analysed.append(AnalysedQuery(positions, weights))
    return analysed


def _tokens_of(query: object) -> Sequence[str]:
    """The tokens of a query that is not text. A dict of weights has none."""
    if isinstance(query, _MAPPINGS):
        check_weights(query)
        return ()
    if not isinstance(query, list | tuple):
        raise InputError(
            f"a query is text, a list of tokens or a dict of weights, not {query!r:.60}"
        )
    return query


def _term_weights(analyzer: Analyzer, query: Mapping[str, float]) -> dict[str, float]:
    """Each term of a key gets the key's weight. The largest is 1, so that no sum overflows."""
    largest = max(query.values(), default=0)
    analysed = analyzer.positions_of_many([spare_term(word) for word in query])
    weights: dict[str, float] = {}
    for terms, weight in zip(analysed, query.values(), strict=True):
        share = weight / largest if weight else 0
        if share:
            for term in terms:
                weights[term] = weights.get(term, 0) + share
    weights.pop(GAP, None)
    return weights


def check_k(k: int) -> int:
    """The number of results that was asked for, if it is one."""
    return checked("k", k, 1, MAX_K, whole=True)


def check_length(size: int, limit: int, unit: str) -> None:
    """Refuse a query that has more than `limit` of something."""
    if size > limit:
        raise InputError(f"a query may have {limit:,} {unit}, and this one has {size:,}")


def check_word_counts(positions: Sequence[str], weights: Mapping[str, float]) -> None:
    """Refuse a query that has too many words, or too many different ones."""
    if len(positions) > MAX_DISTINCT_TERMS:
        check_length(len(positions), MAX_TERMS, "words")
        check_length(len(weights), MAX_DISTINCT_TERMS, "different words")


def check_weights(weights: Mapping[str, float]) -> None:
    """Refuse anything but a dict of words to finite weights, 0 or more."""
    if not isinstance(weights, _MAPPINGS):
        raise InputError(f"expected a dict of words to weights, and not {weights!r:.60}")
    check_length(len(weights), MAX_DISTINCT_TERMS, "different words")
    for word, weight in weights.items():
        is_valid = isinstance(weight, _NUMBERS) and 0 <= weight < math.inf
        if not (is_valid and isinstance(word, str)):
            raise InputError(
                f"a word's weight must be a finite number, 0 or more; {word!r} has {weight!r}"
            )


def packed_terms(terms: Sequence[str]) -> Strings:
    """Terms that a user's own code gave, ready to be looked up."""
    if isinstance(terms, str) or not all(isinstance(term, str) for term in terms):
        raise InputError(f"expected terms, each of them a string, and not {terms!r:.60}")
    try:
        return Strings.of(list(terms))
    except ValueError:
        raise InputError(
            f"a term cannot hold NUL or half of a surrogate pair, as in {terms!r:.60}"
        ) from None


@contextmanager
def naming_query(name: str) -> Iterator[None]:
    """Put a query's id before the message of any `InputError` that is raised inside the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"query {name}: {error}") from None


def query_mapping(queries: Any) -> dict[str, Query]:
    """Queries by id, from a mapping, (id, query) pairs, a table, or texts, which count from 0."""
    if isinstance(queries, str | PathLike):
        raise InputError("expected several queries; read a file with read_topics, or use search")
    if type(queries) is dict and _are_strings(queries) and _are_strings(queries.values()):
        return queries.copy()
    if hasattr(queries, "columns"):
        queries = _from_table(queries)
    items = queries.items() if hasattr(queries, "items") else queries
    named: dict[str, Query] = {}
    for number, item in enumerate(items):
        is_pair = isinstance(item, tuple) and len(item) > 1
        name = item[0] if is_pair else number
        query = item[1] if is_pair else item
        key = name if type(name) is str else as_id(name, "the queries", None)
        if key in named:
            raise InputError(f"the query id {name!r} is given twice")
        named[key] = pinned_query(query)
    return named


def _from_table(table: object) -> Iterator[tuple[object, object]]:
    """The (id, query) pairs of a pandas or Arrow table."""
    for part in frame_tables(with_named_index(table), "the queries"):
        ids = find_key(part.columns, _ID_COLUMNS)
        texts = find_key(part.columns, _TEXT_COLUMNS)
        if ids is None or texts is None:
            raise InputError(
                "a table of queries needs the columns qid (or query_id) and query (or text)"
            )
        yield from zip(part.columns[ids], part.columns[texts], strict=True)


def id_list(ids: str | Iterable[str]) -> list[str]:
    """One id or several. Integers become text, as they do when they are indexed."""
    if isinstance(ids, str | int | np.integer):
        return [str(ids)]
    return list(map(str, ids))
