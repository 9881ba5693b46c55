"""What an index suggests for a query."""

from ir_lm.analysis import Analyzer
from ir_lm.errors import InputError
from ir_lm.language.model import checked_count
from ir_lm.ranking.box.syntax import QUOTATION_MARKS, read_leniently
from ir_lm.ranking.searcher import Searcher
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.storage.segment.stored_text import STORED_TEXT
from ir_lm.suggestions import completion, keywords, surface
from ir_lm.suggestions.sampler import Sampler

MAX_CHARACTERS = 2000
"""The longest text for which anything is suggested."""

_MOST_TERMS_REGROUPED = 8
"""A longer query is only completed. It is probably a sentence, and grouping it would be slow."""


def suggest(searcher: Searcher, text: str, n: int) -> list[str]:
    """At most `n` whole queries that go on from the text, the best first.

    If the collection has the text's keywords in another order, that order leads the list.
    """
    n = checked_count(n)
    sampler = _checked_sampler(searcher, text)
    if sampler is None:
        return []
    # A space at the end says that the last word is finished, so it must stay.
    final_space = " " if text[-1:].isspace() else ""
    text = surface.on_one_line(text) + final_space
    suggestions = completion.complete(sampler, searcher.analyzer, text, n)
    # Regrouping would lose a search box's operators, and a quotation that is still open.
    has_quotation = any(mark in text for mark in QUOTATION_MARKS)
    is_plain = not has_quotation and read_leniently(text, searcher.snapshot.fields).is_plain
    regrouped = _regrouped(sampler, searcher.analyzer, text) if is_plain else None
    if regrouped is not None:
        suggestions.insert(0, regrouped)
    return list(dict.fromkeys(suggestions))[:n]


def group_keywords(searcher: Searcher, text: str) -> list[str]:
    """The collection's phrases that the text's words make, and then the words left over."""
    sampler = _checked_sampler(searcher, text)
    if sampler is None:
        return sorted(text.split())
    return keywords.group(sampler, searcher.analyzer, text)


def _regrouped(sampler: Sampler, analyzer: Analyzer, text: str) -> str | None:
    """The text's keywords as the collection groups them, if that makes a phrase not yet typed."""
    terms = surface.content_terms(text, analyzer)
    if not 1 < len(terms) <= _MOST_TERMS_REGROUPED or surface.is_cut_into_ngrams(text):
        return None
    groups = keywords.group(sampler, analyzer, text)
    for group in groups:
        group_terms = surface.content_terms(group, analyzer)
        if len(group_terms) > 1 and _between_spaces(group_terms) not in _between_spaces(terms):
            return " ".join(groups)
    return None


def _between_spaces(terms: list[str]) -> str:
    """The terms as one string, in which only whole terms can match another such string."""
    return f" {' '.join(terms)} "


def _checked_sampler(searcher: Searcher, text: str) -> Sampler | None:
    """A sampler of the index, or None if it has no words. Refuses an unfit index or text."""
    snapshot = searcher.snapshot
    snapshot.require(POSITIONS, "suggesting")
    snapshot.require(STORED_TEXT, "suggesting")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text is over the limit of {MAX_CHARACTERS:,} characters to complete")
    searcher.analyzer.positions(text)  # Refuses text that is not valid Unicode.
    if not snapshot.statistics.tokens:
        return None
    return Sampler(snapshot, searcher.analyzer.function_terms)
