"""Telling users what was left out of a query, or why it found nothing."""

from ir_lm.analysis import Analyzer
from ir_lm.ranking.operators.detection import plain_notice
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.scorer.function import ScoringFunction

_MOST_NAMED = 20


def notice_for(
    query: Query, function: ScoringFunction, analyzer: Analyzer, *, found: bool, operators: bool
) -> str | None:
    parts = [_left_out(query, function.unknown, analyzer)] if function.unknown else []
    if not found and (function.bag.words or function.clauses):
        parts.append("the filters leave no document that matches")
    elif not found and not parts and not any(function.asked):
        parts.append(
            "the query holds only stop words; to search for them, index with --stopwords none"
            if function.asked
            else "the query holds no words to search for"
        )
    unread = None if operators else plain_notice(query)
    return "; ".join(filter(None, [unread, *parts])) or None


def _left_out(query: Query, terms: tuple[str, ...], analyzer: Analyzer) -> str:
    """Names words as they were typed, where they were, rather than by their stems."""
    named, typed = terms[:_MOST_NAMED], {}
    if isinstance(query, str):
        places = analyzer.find(query, frozenset(named))
        typed = {term: query[start:end] for start, end, term in places}
    words = dict.fromkeys(typed.get(term, term) for term in named)
    more = ", …" * (len(terms) > len(named))
    return f"not in the collection, so left out: {', '.join(words)}{more}"
