"""Telling users what was left out of a query, or why it found nothing."""

from ir_lm.options import option
from ir_lm.ranking.operators.detection import plain_notice
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.query.reading import OmittedWords
from ir_lm.ranking.scorer.function import ScoringFunction

_MOST_WORDS_NAMED = 20


def notice_for(
    query: Query, function: ScoringFunction, *, found: bool, operators: bool, is_filtered: bool
) -> str | None:
    """One line on how the query was read, or None if it was read just as it was typed."""
    remarks: list[str | None] = [*function.remarks]
    if not operators:
        remarks.append(plain_notice(query))
    left_out = function.left_out
    if function.match_all and left_out.unknown and not found:
        remarks.append(f"not in the collection: {_listed(left_out.unknown)}")
        left_out = left_out._replace(unknown=())
    remarks += remarks_on(left_out)
    if not found:
        remarks.append(_why_nothing(function, is_filtered))
    return "; ".join(remark for remark in remarks if remark) or None


def remarks_on(left_out: OmittedWords) -> list[str]:
    """For each reason for which words were left out, a remark that names them."""
    by_reason = {"not in the collection": left_out.unknown, "too common": left_out.common}
    return [
        f"{reason}, so left out: {_listed(words)}" for reason, words in by_reason.items() if words
    ]


def _listed(words: tuple[str, ...]) -> str:
    more = ["…"] if len(words) > _MOST_WORDS_NAMED else []
    return ", ".join([*words[:_MOST_WORDS_NAMED], *more])


def _why_nothing(function: ScoringFunction, is_filtered: bool) -> str | None:
    """Why a query found nothing, unless its unknown words say so already."""
    if function.bag.words or function.clauses:
        if function.match_all and (function.unknown or not is_filtered):
            return "no document has all of the query's words"
        if is_filtered or not function.document_filter.is_narrowed:
            return "the filters leave no document that matches"
        return "no document has all that the query requires, and nothing that it excludes"
    if function.unknown or any(function.asked):
        return None
    # A stop word leaves an empty term in its place.
    if function.asked:
        keep_all = option("stopwords", "none")
        return f"the query holds only stop words; to search for them, index with {keep_all}"
    if is_filtered and not str(function.query).strip():
        return "the filters leave no document"
    return "the query holds no words to search for"
