"""Completing a query with the words that follow its end in the collection.

Take `turbulent boundary la`. Its *context* is the finished words, `turbulent boundary`, and its
*prefix* is the unfinished one, `la`. There are three steps:

1. The index finds a sample of the documents in which the context's terms are followed by a term
   that the prefix may become.
2. The stored text of those documents gives the *endings*, such as `layer` and `layer separates`,
   as their authors wrote them.
3. The endings are ranked by how many documents of the whole collection seem to have them.

If nothing is found, the context loses its first word and the steps are repeated, much as an n-gram
model backs off. A document must still have the lost words somewhere. If none does, the unfinished
word alone is completed. A name such as `asyncio.ga` is never taken apart.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import regex

from ir_lm.analysis import Analyzer
from ir_lm.analysis.words import normalize
from ir_lm.arrays import Int64Array
from ir_lm.language.text.sentences import unspaced_character
from ir_lm.ranking.box.syntax import CONNECTIVES
from ir_lm.ranking.scorer.sets import union
from ir_lm.strings.lookup import ABSENT
from ir_lm.suggestions import surface
from ir_lm.suggestions.sampler import STOP_WORD, Sampler

_CONTEXT_WORDS = 4
"""The longest context. A longer one is seldom found, and each word costs a round of backing off."""

# The size of a sample. A larger one finds rarer endings and ranks them better, and takes longer.
_TOKENS_SCANNED = 150_000
_DOCUMENTS_READ = 160
_MATCHES_PER_DOCUMENT = 8

_PREFIX_TERMS = 48
"""The most terms whose postings are read for one prefix."""

_SHORTER_STEMS = 3
"""How many stems that are shorter than the prefix are tried, each with a sample of its own."""

_STEM_EFFORT = 0.15
"""The size of each such sample beside the main one, when the main one has enough to read."""

_LONGEST_SUFFIX = 8
"""The most characters that a stemmer is expected to take off a word."""

_SHORTEST_STEM = 2

_TIES = (".", "_", "-", "‐", "‑")
"""What makes one name of two words."""

_REST_OF_NAME = re.compile(r"_[^\W_]")
_COMBINING_ACCENT = re.compile("[\u0300-\u036f]")

Ending = tuple[str, ...]
"""The words that complete a query, each with what stands before it: `("layer", " separates")`."""


class _TermPool(NamedTuple):
    """Terms that may follow the context, and that share one sample of documents."""

    terms: Int64Array | None
    """None if any term may follow."""
    effort: float
    """The size of the sample, as a share of the usual."""


_ANY_TERM = _TermPool(None, 1.0)


def complete(sampler: Sampler, analyzer: Analyzer, text: str, n: int) -> list[str]:
    """At most `n` completions of the text, from the longest context that has any."""
    words = _last_phrase(text, surface.patterns_of(analyzer))
    if not words:
        return []
    # In a script without spaces, each character is a finished word.
    is_unfinished = words[-1].end() == len(text) and not unspaced_character().match(words[-1][0])
    prefix = words.pop()[0] if is_unfinished else ""
    finished = text.removesuffix(prefix)
    starts = [word.start() for word in words[-_CONTEXT_WORDS:]]
    if prefix:
        starts.append(len(finished))

    completer = _Completer(sampler, analyzer, prefix)
    attempts = (
        completer.endings(finished[start:], lost=finished[starts[0] : start])
        for start in starts
        if not finished.endswith(_TIES, starts[0], start)
    )
    endings = next(filter(None, attempts), [])
    if not endings and prefix and words and not finished.endswith(_TIES):
        endings = completer.lone_words(lost=finished[starts[0] :])
    return [finished + "".join(ending) for ending in endings[:n]]


def _last_phrase(text: str, patterns: surface.Patterns) -> list[regex.Match[str]]:
    """The words after the last punctuation mark, connective or excluded word."""
    phrase = []
    next_start = len(text)
    for word in reversed(list(patterns.word.finditer(text))):
        joiner = patterns.joiner.match(text, word.end())
        if not joiner or joiner.end() != next_start:
            break
        is_excluded = f" {text}".endswith(" -", 0, word.start() + 1)
        if word.end() < len(text) and (is_excluded or word[0] in CONNECTIVES):
            break
        phrase.append(word)
        next_start = word.start()
    return phrase[::-1]


class _Completer:
    """Finds the endings that begin with one prefix, which may be empty, after any context."""

    def __init__(self, sampler: Sampler, analyzer: Analyzer, typed_prefix: str) -> None:
        self._sampler = sampler
        self._analyzer = analyzer
        self._patterns = surface.patterns_of(analyzer)
        self._minor_words = analyzer.stopwords | analyzer.function_words
        self._typed_prefix = typed_prefix
        self._prefix = surface.folded(typed_prefix, analyzer)

    def endings(self, context: str, lost: str) -> list[Ending]:
        """The endings that are worth offering after the context, the commonest first.

        `lost` is what was typed before the context, and need not stand before it in a document.
        """
        # Character n-grams overlap, so a phrase's own need not stand in a row in a document.
        # Then any document that holds them all is read, and only its text decides.
        in_a_row = not surface.is_cut_into_ngrams(context + self._prefix)
        required_text = context if in_a_row else f"{context} {self._typed_prefix}"
        required = self._sampler.term_numbers(self._analyzer.positions(required_text))
        if ABSENT in required:
            return []
        elsewhere = self._sampler.term_numbers(surface.content_terms(lost, self._analyzer))
        # A search leaves out a word that no document has, and so does this.
        needed = np.append(required, elsewhere[elsewhere != ABSENT])
        content_terms = np.unique(needed[~self._sampler.are_widespread(needed)])
        candidates = self._sampler.holders_of_all(content_terms) if len(content_terms) else None
        sequence = required if in_a_row else required[:0]
        pools = self._pools if in_a_row else [_ANY_TERM]

        in_sample = Counter[Ending]()
        in_collection: dict[Ending, float] = {}
        for pool in pools:
            matching, total = self._sample_matches(sequence, candidates, pool)
            texts = list(self._sampler.texts(matching, int(_DOCUMENTS_READ * pool.effort)))
            for ending, count in self._count_endings(context, texts).items():
                estimate = count * total / len(texts)
                # Two pools may sample the same documents, so their counts must not be added.
                in_sample[ending] = max(in_sample[ending], count)
                in_collection[ending] = max(in_collection.get(ending, 0), estimate)
        offered = self._without_repeats(_worth_offering(in_sample), lost)
        return sorted(offered, key=lambda ending: (-in_collection[ending], len(ending), ending))

    def lone_words(self, lost: str) -> list[Ending]:
        """The words that begin with the prefix, in whatever documents, the commonest first."""
        words = [ending for ending in self.endings("", lost="") if len(ending) == 1]
        return self._without_repeats(words, lost)

    def _without_repeats(self, endings: Iterable[Ending], lost: str) -> list[Ending]:
        """Leave out those that start with a word that was just typed."""
        typed = self._patterns.word.findall(surface.folded(lost, self._analyzer))
        return [ending for ending in endings if ending[0] not in typed]

    @cached_property
    def _pools(self) -> list[_TermPool]:
        """The terms that the unfinished word may turn out to have.

        Most begin with the prefix. But a word's stem can be shorter than what has been typed of it,
        as `studi` is for `studyi`. Each such stem is sampled apart, or `new` would swamp `newton`.
        """
        if not self._prefix:
            return [_ANY_TERM]
        unaccented = _COMBINING_ACCENT.sub("", normalize("NFD", self._prefix))
        spellings = {self._prefix, self._prefix.casefold(), unaccented, self._typed_prefix}
        spellings.add(surface.as_compared(self._prefix, self._analyzer))
        longer = self._longer_terms(spellings)
        shorter = self._shorter_stems(spellings, longer)

        has_enough = self._sampler.document_frequencies(longer).sum() > _DOCUMENTS_READ
        stem_effort = _STEM_EFFORT if has_enough else 1 / max(len(shorter), 2)
        if any(word.startswith(self._prefix) for word in self._analyzer.stopwords):
            longer = np.append(longer, STOP_WORD)
        stem_pools = [_TermPool(np.array([stem]), stem_effort) for stem in shorter]
        return [_TermPool(longer, 1.0), *stem_pools]

    def _longer_terms(self, spellings: set[str]) -> Int64Array:
        """The terms that begin with a spelling of the prefix, and its own if it is a whole word."""
        found = [self._sampler.terms_starting_with(spelling) for spelling in spellings]
        as_whole_word = self._sampler.term_numbers(self._analyzer.positions(self._typed_prefix)[:1])
        found.append(as_whole_word[as_whole_word > STOP_WORD])
        return np.unique(np.concatenate(found))

    def _shorter_stems(self, spellings: set[str], longer: Int64Array) -> Int64Array:
        """The commonest terms with which a spelling of the prefix begins, apart from `longer`."""
        if self._analyzer.stemmer == "none":
            return np.zeros(0, np.int64)
        shortest = max(_SHORTEST_STEM, len(self._prefix) - _LONGEST_SUFFIX)
        lengths = range(shortest, len(self._prefix))
        stems = {spelling[:length] for spelling in spellings for length in lengths}
        # English stems turn a last y into i.
        stems_in_i = [stem[:-1] + "i" for stem in stems if stem.endswith("y")]
        found = self._sampler.term_numbers([*stems, *stems_in_i])
        others = np.setdiff1d(found[found > STOP_WORD], longer)
        others = others[~self._sampler.are_widespread(others)]
        return self._sampler.commonest(others, _SHORTER_STEMS)

    def _sample_matches(
        self, sequence: Int64Array, candidates: Int64Array | None, pool: _TermPool
    ) -> tuple[Int64Array, float]:
        """Some documents with the sequence and then a term of the pool, and about how many exist.

        Only the `candidates` are sampled, or every document if they are None.
        """
        sampler = self._sampler
        terms = pool.terms
        if terms is not None and candidates is None:
            # Nothing else narrows the search, so the pool must be cut until its postings can.
            terms = sampler.commonest(terms[~sampler.are_widespread(terms)], _PREFIX_TERMS)
        if (
            terms is not None
            and len(terms) <= _PREFIX_TERMS
            and not sampler.are_widespread(terms).any()
        ):
            holders = union(sampler.holders(terms))
            if candidates is not None:
                holders = np.intersect1d(candidates, holders, assume_unique=True)
            candidates = holders
        if candidates is None:
            candidates = sampler.all_documents()

        budget = int(_TOKENS_SCANNED * pool.effort)
        sample = sampler.sample(candidates, sampler.lots(candidates), budget)
        matching = sample[self._having(sample, sequence, terms)]
        return matching, len(matching) * len(candidates) / max(len(sample), 1)

    def _having(
        self, sample: Int64Array, sequence: Int64Array, next_terms: Int64Array | None
    ) -> Int64Array:
        """The indices of the documents with the sequence and then one of the terms, or any term."""
        tokens, owners = self._sampler.tokens(sample)
        # Begin with every position, and keep those that have the whole sequence just before them.
        positions = np.arange(len(sequence), len(tokens))
        for distance, term in enumerate(sequence[::-1], start=1):
            positions = positions[tokens[positions - distance] == term]
        if next_terms is not None:
            positions = positions[np.isin(tokens[positions], next_terms, kind="table")]
        return np.flatnonzero(np.bincount(owners[positions]))

    def _count_endings(self, context: str, texts: list[str]) -> Counter[Ending]:
        """In how many of the texts each ending follows the context."""
        analyzer = self._analyzer
        words = [*self._patterns.word.findall(surface.folded(context, analyzer)), self._prefix]
        phrase = [surface.as_compared(word, analyzer) for word in words]
        tie = context[-1:] if context.endswith(_TIES) else ""
        counts = Counter[Ending]()
        for stored_text in texts:
            text = surface.folded(stored_text, analyzer)
            ends = surface.find_phrase(surface.as_compared(text, analyzer), phrase, self._patterns)
            starts = (end - len(self._prefix) for end in ends)
            tied_alike = (start for start in starts if text.endswith(tie, 0, start))
            endings: set[Ending] = set()
            for start in islice(tied_alike, _MATCHES_PER_DOCUMENT):
                endings.update(self._endings_from(text, start))
            counts.update(endings)
        return counts

    def _endings_from(self, text: str, position: int) -> Iterator[Ending]:
        """The text's next word, next two words and so on, but none that ends in a minor word."""
        next_words = self._patterns.next_words.match(text, position)
        if next_words is None:
            return
        ending: Ending = ()
        for start, end in next_words.spans(1):
            joiner = text[position:start]
            if joiner.isspace():
                joiner = " "
            word = text[start:end]
            ending = (*ending, joiner + word)
            position = end
            is_complete = word not in self._minor_words and not _REST_OF_NAME.match(text, end)
            # The prefix alone would add nothing to what has been typed.
            if is_complete and ending != (self._prefix,):
                yield ending


def _worth_offering(counts: Counter[Ending]) -> set[Ending]:
    """The endings to offer, given the number of documents that have each.

    The shortest way to go on is always offered. A longer one must be in several documents, and
    must not always be the beginning of one that is longer still.
    """
    offered: set[Ending] = set()
    absorbed: set[Ending] = set()
    for ending, count in counts.items():
        beginnings = [ending[:size] for size in range(1, len(ending)) if ending[:size] in counts]
        if count > 1 or not beginnings:
            offered.add(ending)
        absorbed.update(beginning for beginning in beginnings[1:] if counts[beginning] == count)
    return offered - absorbed
