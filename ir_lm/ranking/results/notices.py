"""Telling users what was left out of a query, or why it found nothing."""

from ir_lm.analysis import Analyzer
from ir_lm.options import option
from ir_lm.ranking.operators.detection import plain_notice
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.scorer.function import ScoringFunction

_MOST_WORDS_NAMED = 20


def notice_for(
    query: Query, function: ScoringFunction, analyzer: Analyzer, *, found: bool, operators: bool
) -> str | None:
    """One line on how the query was read, or None if it was read as anyone would expect."""
    remarks = []
    if not operators:
        remarks.append(plain_notice(query))
    if function.unknown:
        remarks.append(_left_out(query, function.unknown, analyzer))
    if not found:
        remarks.append(_why_nothing(function))
    return "; ".join(remark for remark in remarks if remark) or None


def _why_nothing(function: ScoringFunction) -> str | None:
    """Why a query found nothing, unless its unknown words say so already."""
    if function.bag.words or function.clauses:
        return "the filters leave no document that matches"
    if function.unknown or any(function.asked):
        return None
    # A stop word leaves an empty term in its place.
    if function.asked:
        keep_all = option("stopwords", "none")
        return f"the query holds only stop words; to search for them, index with {keep_all}"
    return "the query holds no words to search for"


def _left_out(query: Query, terms: tuple[str, ...], analyzer: Analyzer) -> str:
    """Name the unknown words as they were typed, rather than by their stems."""
    named = terms[:_MOST_WORDS_NAMED]
    typed = {}
    if isinstance(query, str):
        for start, end, term in analyzer.find(query, frozenset(named)):
            typed[term] = query[start:end]
    words = list(dict.fromkeys(typed.get(term, term) for term in named))
    if len(terms) > len(named):
        words.append("…")
    return f"not in the collection, so left out: {', '.join(words)}"
