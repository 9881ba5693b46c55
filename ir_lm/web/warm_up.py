"""Work that is done before a client waits: compiling, estimating parameters and listing words."""

from contextlib import suppress

from ir_lm.errors import IrLmError
from ir_lm.index import Index
from ir_lm.jit.preparation import every_version, load_kernels
from ir_lm.ranking.stages import STAGES
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.web.answers import are_quick_to_show

NEVER_SERVED = (
    "ir_lm.integrations",
    "ir_lm.language.ngram",
    "ir_lm.language.ordering",
    "ir_lm.language.suffix",
)
"""The packages whose kernels no request can reach."""


def warm_kernels() -> None:
    """Load every kernel that a request can need, whatever later commits put into the index."""
    load_kernels(every_version(but_for=NEVER_SERVED))


def warm_search(index: Index, *, only_if_quick: bool = False) -> None:
    """Estimate the default model, and make the tables of a plain search.

    With `only_if_quick`, the document that is found is not read if that would take long.
    """
    hits = index.search(_sample_query(index), k=1)
    if not only_if_quick or are_quick_to_show(hits):
        hits.to_dicts()


def warm_the_rest(index: Index) -> None:
    """Make the tables of stages, suggestions, phrases, prefixes and correction."""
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
