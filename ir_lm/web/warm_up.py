"""Searches whose only purpose is to load kernels and estimate parameters before a client waits."""

from contextlib import suppress

from ir_lm.errors import IrLmError
from ir_lm.index import Index
from ir_lm.ranking.stages import STAGES
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.web.answers import are_quick_to_show


def warm_search(index: Index, *, only_if_quick: bool = False) -> None:
    """Load the kernels of a plain search, and estimate the default model.

    With `only_if_quick`, the document that is found is not read if that would take long.
    """
    hits = index.search(_sample_query(index), k=1)
    if not only_if_quick or are_quick_to_show(hits):
        hits.to_dicts()


def warm_the_rest(index: Index) -> None:
    """Load the kernels of stages, explanations, suggestions, phrases, prefixes and correction."""
    if not index.snapshot.has(POSITIONS):
        # Feedback would first have to invert the whole index.
        return
    query = _sample_query(index)
    for ranking in ("auto", *STAGES):
        # A stage that does not suit this index says so to whoever asks for it.
        with suppress(IrLmError):
            for hit in index.search(query, ranking, k=1):
                hit.explain()
    with suppress(IrLmError):
        index.suggest(query)
        index.search(f'"{query}"', operators=True)
        # With a letter too many, there is a word to mend.
        _ = index.search(f"{query}x {query}*", operators="lenient").correction


def _sample_query(index: Index) -> str:
    """Two of the terms met last, which are rare and so cheap to search for."""
    segments = index.snapshot.segments
    if not segments:
        return ""
    terms = segments[0].terms.strings
    last_two = range(len(terms))[-2:]
    return " ".join(terms[number] for number in last_two)
