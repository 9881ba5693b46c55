"""An index's analyser, checked against the index's own documents where its record leaves doubt.

Queries must be analysed as the documents were. Two things can change that unnoticed: another
release of the stemmer, and another function under the name of the user's tokenizer. Both are found
by analysing stored documents again and comparing the result with the counts in the index.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ir_lm.analysis import GAP, Analyzer, Tokenizer, tokenizers
from ir_lm.analysis.forms import spaced_pieces
from ir_lm.analysis.stemmer import Analyse, Doubt, StoredTerms
from ir_lm.arrays import Int64Array
from ir_lm.errors import notices
from ir_lm.records import Text
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.stored_text import STORED_TEXT
from ir_lm.strings import Strings

_DOCUMENTS_AT_ONCE = 32
"""Each term of a batch is counted in each of its documents, so a large batch wastes work."""

# A larger sample finds a difference more surely, but a search waits for it. A user's tokenizer may
# be slow, and is checked every time that the index is opened, so it gets the smaller one.
_SAMPLED_DOCUMENTS = 256
_TOKENS_SAMPLED_FOR_STEMS = 10_000
_TOKENS_SAMPLED_FOR_A_TOKENIZER = 500

_MANY_DOCUMENTS = 100_000
"""Checking more takes long enough that the user is told why."""

_MOST_COUNTED_WORDS = 500_000
"""Counting more distinct words at once would analyse fewer of them twice, and take more memory."""

_EVERY_TERM = ""
"""As a beginning of terms, it puts them all in doubt."""


def analyzer_of(
    snapshot: Snapshot, tokenizer: Tokenizer | None, *, adding: bool = False
) -> Analyzer:
    """The analyser that the index records. Nothing is read until a stem is in doubt.

    An index that records no release of the stemmer most likely has the installed one's stems, so
    a search checks only a sample of it. Adding checks it all, and the commit records the result.
    """
    settings = snapshot.manifest.analyzer
    thorough = adding or settings.get("stemmer_version") is not None
    return Analyzer.from_settings(settings, tokenizer, _IndexTerms(snapshot, thorough))


def require_own_tokenizer(snapshot: Snapshot, analyzer: Analyzer) -> None:
    """Refuse a tokenizer that does not give a few stored documents the terms that they have."""
    tokenizer = analyzer.tokenizer
    if tokenizer is None or tokenizer is str.split or not snapshot.has(STORED_TEXT):
        return
    sample = _sample(snapshot, snapshot.live_addresses(), _TOKENS_SAMPLED_FOR_A_TOKENIZER)
    # A tokenizer need not take the documents any more: it may be a table of a run's own texts.
    with suppress(LookupError):
        if not _give_their_terms(snapshot, sample, analyzer.positions_of_many):
            _refuse_unless_varying(analyzer.tokenizer_name, tokenizer, analyzer.tokenizer_digest)


def _refuse_unless_varying(name: str | None, tokenizer: Tokenizer, digest: str | None) -> None:
    # A tokenizer that draws its tokens at random is not expected to repeat them.
    if (digest or tokenizers.digest_of(tokenizer)) != tokenizers.VARYING:
        raise tokenizers.another_tokenizer(name, "the index's own documents")


class _IndexTerms(StoredTerms):
    """The terms of an index, with its stored text as further evidence."""

    def __init__(self, snapshot: Snapshot, thorough: bool) -> None:
        super().__init__(lambda: (segment.terms.strings for segment in snapshot.segments))
        self._snapshot = snapshot
        self._thorough = thorough

    def come_from(self, analyse: Analyse, doubt: Doubt) -> bool | None:
        """Whether the analysis gives the doubted terms, or None if there is no text to tell by."""
        snapshot = self._snapshot
        if not snapshot.has(STORED_TEXT):
            return None
        if self._thorough and snapshot.statistics.documents > _MANY_DOCUMENTS:
            notices.info("checking that the installed PyStemmer gives this index's stems")
        addresses = self._documents_in(doubt)
        sample = _sample(snapshot, addresses, _TOKENS_SAMPLED_FOR_STEMS)
        if not _give_their_terms(snapshot, sample, analyse, doubt.terms):
            return False
        if not self._thorough:
            return True
        if _EVERY_TERM in doubt.terms:
            return _gives_its_frequencies(snapshot, analyse)
        return _give_their_terms(snapshot, addresses, analyse, doubt.terms)

    def _documents_in(self, doubt: Doubt) -> Int64Array:
        """The addresses of the documents that hold a doubted term, in order."""
        snapshot = self._snapshot
        if _EVERY_TERM in doubt.terms:
            return snapshot.live_addresses()
        terms = snapshot.look_up(Strings.of(list(self.beginning_with(doubt.terms))))
        holders = [snapshot.term_postings(numbers)[0] for numbers in terms.numbers]
        return np.unique(np.concatenate([np.empty(0, np.int64), *holders]))


def _give_their_terms(
    snapshot: Snapshot,
    addresses: Int64Array,
    analyse: Analyse,
    beginnings: tuple[str, ...] = (_EVERY_TERM,),
) -> bool:
    """Whether the documents, analysed again, have the indexed counts of terms that begin so."""
    for start in range(0, len(addresses), _DOCUMENTS_AT_ONCE):
        batch = addresses[start : start + _DOCUMENTS_AT_ONCE]
        documents = map(snapshot.document, batch.tolist())
        texts = [text for document in documents for text in document.fields.values()]
        counts = Counter(term for terms in analyse(texts) for term in terms if term != GAP)
        doubted = [term for term in counts if term.startswith(beginnings)]
        indexed = snapshot.term_counts(snapshot.look_up(Strings.of(doubted)).numbers, batch)
        if indexed.sum(axis=1).tolist() != [counts[term] for term in doubted]:
            return False
        # Where every term is compared, none may be left over in the index either.
        lengths, _ = snapshot.sizes(batch)
        if _EVERY_TERM in beginnings and counts.total() != lengths.sum():
            return False
    return True


def _gives_its_frequencies(snapshot: Snapshot, analyse: Analyse) -> bool:
    """Whether all the text, analysed again, gives each term its collection frequency."""
    frequencies: Counter[str] = Counter()
    for pieces in _counted_pieces(snapshot):
        for terms, count in zip(analyse(list(pieces)), pieces.values(), strict=True):
            for term in terms:
                frequencies[term] += count
    del frequencies[GAP]
    indexed = snapshot.look_up(Strings.of(list(frequencies))).cf
    return bool(indexed.tolist() == list(frequencies.values()))


def _counted_pieces(snapshot: Snapshot) -> Iterator[Counter[Text]]:
    """The stored text's spaced words and lists of tokens, so that a repeat is analysed once."""
    pieces: Counter[Text] = Counter()
    for document in snapshot.documents():
        for text in document.fields.values():
            pieces.update(spaced_pieces(text) if isinstance(text, str) else [tuple(text)])
        if len(pieces) > _MOST_COUNTED_WORDS:
            yield pieces
            pieces = Counter()
    yield pieces


def _sample(snapshot: Snapshot, addresses: Int64Array, tokens: int) -> Int64Array:
    """Evenly spaced documents with about this many tokens in all, or the shortest one alone."""
    spaced = addresses[:: len(addresses) // _SAMPLED_DOCUMENTS + 1]
    lengths, _ = snapshot.sizes(spaced)
    shortest_first = np.argsort(lengths, kind="stable")
    fitting = int(np.cumsum(lengths[shortest_first]).searchsorted(tokens, "right"))
    return np.sort(spaced[shortest_first[: max(fitting, 1)]])
