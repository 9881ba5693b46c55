"""What an index suggests for a query."""

from ir_lm.errors import InputError
from ir_lm.language.model import checked_count
from ir_lm.ranking.searcher import Searcher
from ir_lm.suggestions import completion, keywords, surface
from ir_lm.suggestions.sample import Evidence

MAX_CHARACTERS = 2000
_MOST_WORDS_REGROUPED = 8


def suggest(searcher: Searcher, text: str, n: int) -> list[str]:
    """Completions, after the keywords regrouped if the collection has them in another order."""
    n, evidence = checked_count(n), _evidence(searcher, text)
    if evidence is None:
        return []
    analyzer, text = searcher.analyzer, surface.on_one_line(text) + " " * text[-1:].isspace()
    suggestions = completion.complete(evidence, analyzer, text, n)
    terms = analyzer.terms(text)
    if 1 < len(terms) <= _MOST_WORDS_REGROUPED and not surface.cut_into_ngrams.search(text):
        groups = keywords.group(evidence, analyzer, text)
        typed = f" {' '.join(terms)} "
        if any(
            f" {' '.join(analyzer.terms(each))} " not in typed
            for each in groups
            if len(analyzer.terms(each)) > 1
        ):
            suggestions.insert(0, " ".join(groups))
    return list(dict.fromkeys(suggestions))[:n]


def group_keywords(searcher: Searcher, text: str) -> list[str]:
    evidence = _evidence(searcher, text)
    return keywords.group(evidence, searcher.analyzer, text) if evidence else sorted(text.split())


def _evidence(searcher: Searcher, text: str) -> Evidence | None:
    searcher.snapshot.require_full("suggesting")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text is over the limit of {MAX_CHARACTERS:,} characters to complete")
    searcher.analyzer.terms(text)  # Refuses text that is not valid Unicode.
    return Evidence(searcher.snapshot) if searcher.snapshot.statistics.tokens else None
