"""What a search box looks for as one thing, and the documents that have it."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import GAP, Analyzer
from ir_lm.analysis.forms import split
from ir_lm.analysis.function_words import QueryWord
from ir_lm.ranking.operators.matcher import Matcher
from ir_lm.ranking.operators.nodes import AllOf, InField, Located, Ordered, Pattern, Word, words_in
from ir_lm.ranking.operators.words import spellings_of, window_of
from ir_lm.ranking.scorer.clauses import Matches
from ir_lm.ranking.scorer.scanner import PostingsScanner, own_segments
from ir_lm.ranking.scorer.sets import NOTHING, distinct, union
from ir_lm.storage.addresses import address_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.term_sets import count_any
from ir_lm.storage.reader.words import terms_of_words_starting
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.storage.segment.spellings import LONGEST_WORD, SPELLINGS
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT

_SHORTEST_STEM = 3


class Target(NamedTuple):
    """Scored as one word, whose count is the sum of its patterns' counts, or of its prefix's."""

    patterns: tuple[Located, ...] = ()
    prefix: str = ""
    field: str | None = None

    @property
    def term(self) -> str | None:
        """Its term, if it is only a word, which the top-k kernel can score."""
        if self.field is None and len(self.patterns) == 1 and isinstance(self.patterns[0], Word):
            return self.patterns[0].term
        return None

    def __str__(self) -> str:
        name = f"{self.prefix}*" if self.prefix else " | ".join(map(str, self.patterns))
        return f"{self.field}:{name}" if self.field else name


class Found(NamedTuple):
    """Where a target is, and the terms to mark there."""

    matches: Matches
    terms: list[str]


def phrase_of(words: Sequence[QueryWord]) -> tuple[Located, ...]:
    """The pattern of some words in a row, or none if all are stop words."""
    return tuple(window_of(Ordered, 1, spellings_of(words)))


def tidy_prefix(text: str, analyzer: Analyzer) -> str | None:
    """A prefix spelt as the index's words are, or None if it is not the start of one word."""
    if analyzer.tokenizer_name:
        tokens = analyzer.positions(text)
        # A tokenizer may stem, so only its way with capitals is taken over.
        return text.lower() if len(tokens) == 1 and tokens[0].islower() else text
    (forms,) = split([text], analyzer.alphabet)
    words = analyzer.tidier.tidy_text(b" ".join(forms).decode()).rstrip("-").split()
    return words[0] if len(words) == 1 else None


class TargetFinder:
    """Finds targets in the documents of a scanner, each only once."""

    def __init__(self, snapshot: Snapshot, scanner: PostingsScanner, analyzer: Analyzer) -> None:
        self._snapshot = snapshot
        self._scanner = scanner
        self._analyzer = analyzer
        self._found: dict[Target, Found] = {}
        self._prefix_terms: dict[str, Strings] = {}

    def find(self, target: Target) -> Found:
        """The documents that have a target."""
        if target not in self._found:
            if target.prefix:
                self._found[target] = self._find_prefix(target.prefix, target.field)
            else:
                parts = [self._matches(pattern, target.field) for pattern in target.patterns]
                terms = [term for pattern in target.patterns for term in words_in(pattern)]
                self._found[target] = Found(_added(parts), terms)
        return self._found[target]

    def words_of(self, target: Target) -> list[str]:
        """The terms of a target that is any of some words in any field. Other targets have none."""
        if target.field is not None:
            return []
        if target.prefix:
            return self._terms_starting(target.prefix).tolist()
        words = [pattern.term for pattern in target.patterns if isinstance(pattern, Word)]
        return words if len(words) == len(target.patterns) else []

    def _matches(self, located: Located, field: str | None) -> Matches:
        terms = words_in(located)
        offsets = np.flatnonzero([term != GAP for term in terms])
        words = [term for term in terms if term != GAP]
        pattern: Pattern = located
        if not self._snapshot.has(POSITIONS):
            pattern = _without_order(located)
        elif field is not None:
            pattern = InField(field, (located,))
        elif located == Ordered(1, tuple(map(Word, terms))):
            return self._scanner.phrase(self._snapshot.look_up(Strings.of(words)), offsets)
        return Matcher(self._snapshot, self._scanner, terms).matches(pattern)

    def _terms_starting(self, prefix: str) -> Strings:
        if prefix in self._prefix_terms:
            return self._prefix_terms[prefix]
        # A word of one segment stands for its term in all the others too.
        named = []
        for segment in self._snapshot.segments:
            numbers = terms_of_words_starting(segment, prefix, self._analyzer)
            named.append(segment.terms.strings.take(distinct(np.sort(numbers))))
        if self._analyzer.stemmer != "none" and not self._snapshot.has(SPELLINGS):
            named.append(Strings.of(self._shorter_stems(prefix, any(map(len, named)))))
        return self._prefix_terms.setdefault(prefix, Strings.joined(named))

    def _find_prefix(self, prefix: str, field: str | None) -> Found:
        terms = self._terms_starting(prefix)
        numbers = self._snapshot.look_up(terms).numbers
        addresses = [NOTHING]
        counts = [NOTHING]
        for number in own_segments(self._scanner, self._snapshot):
            column = numbers[:, number]
            in_segment = distinct(np.sort(column[column != ABSENT]))
            documents, their_counts = count_any(self._snapshot.segments[number], in_segment, field)
            addresses.append(address_of(number, documents))
            counts.append(their_counts)
        return Found(Matches(np.concatenate(addresses), np.concatenate(counts)), terms.tolist())

    def _shorter_stems(self, prefix: str, has_longer: bool) -> list[str]:
        """Where only stems are kept: the prefix's own, or else the longest that it begins with."""
        stems = self._analyzer.terms_named_by(prefix)[:1]
        if not has_longer:
            lengths = range(min(len(prefix), LONGEST_WORD), _SHORTEST_STEM - 1, -1)
            stems += [prefix[:length] for length in lengths]
        return list(compress(stems, self._snapshot.look_up(Strings.of(stems)).df))[:1]


def _without_order(pattern: Located) -> Pattern:
    """The nearest that counts alone can come to a pattern: its words, anywhere in a document."""
    if isinstance(pattern, Word):
        return pattern
    if isinstance(pattern, Ordered):
        return AllOf(tuple(_without_order(one) for one in pattern.children if one != Word(GAP)))
    # The other kind is a joined form in either spelling, and its own term comes first.
    return _without_order(pattern.children[0])


def _added(parts: Sequence[Matches]) -> Matches:
    """The documents of any of the parts, with the sums of their counts."""
    if len(parts) == 1:
        return parts[0]
    addresses = union(part.addresses for part in parts)
    counts = np.zeros(len(addresses), np.int64)
    for part in parts:
        counts[addresses.searchsorted(part.addresses)] += part.counts
    return Matches(addresses, counts)
