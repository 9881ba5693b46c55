"""Completing a query. Stored terms find the documents with its end, and their text goes on."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np
import regex

from ir_lm.analysis import Analyzer
from ir_lm.analysis.words import normalize
from ir_lm.arrays import Array
from ir_lm.language.text.sentences import unspaced_character
from ir_lm.ranking.scorer.sets import union
from ir_lm.strings.lookup import ABSENT
from ir_lm.suggestions import surface
from ir_lm.suggestions.sample import STOP_WORD, Evidence

_CONTEXT_WORDS, _ADDED_WORDS = 4, 4
_TOKENS_SCANNED, _DOCUMENTS_READ = 150_000, 160
_PREFIX_TERMS, _SHORTER_STEMS, _STEM_SHARE = 48, 3, 0.15
_LONGEST_ENDING = 8
_MATCHES_PER_DOCUMENT = 8

_ONWARD = regex.compile(f"(?:{surface.JOINER}?({surface.WORD})){{1,{_ADDED_WORDS}}}", regex.V1)

Ending = tuple[str, ...]
"""The words that complete a query, each with what stands before it."""


def complete(evidence: Evidence, analyzer: Analyzer, text: str, n: int) -> list[str]:
    """Backs off from the longest end of the text that the collection goes on from."""
    words = _last_phrase(text)
    if not words:
        return []
    unfinished = words[-1].end() == len(text) and not unspaced_character().match(words[-1][0])
    prefix = words.pop()[0] if unfinished else ""
    kept, words = text[: len(text) - len(prefix)], words[-_CONTEXT_WORDS:]
    completer = _Completer(evidence, analyzer, prefix)
    for first in range(len(words) + bool(prefix)):
        context = text[words[first].start() : words[-1].end()] if first < len(words) else ""
        if endings := completer.endings(context):
            return ["".join([kept, *ending]) for ending in endings[:n]]
    return []


def _last_phrase(text: str) -> list[regex.Match[str]]:
    """The words after the last punctuation mark."""
    words, end = list[regex.Match[str]](), len(text)
    for word in reversed(list(surface.word_pattern.finditer(text))):
        if not surface.joiner_pattern.fullmatch(text, word.end(), end):
            break
        words, end = [word, *words], word.start()
    return words


class _Completer:
    def __init__(self, evidence: Evidence, analyzer: Analyzer, prefix: str) -> None:
        self._evidence, self._analyzer = evidence, analyzer
        self._prefix, self._typed = surface.folded(prefix, analyzer), prefix

    def endings(self, context: str) -> list[Ending]:
        """The commonest first. A long one must recur, and not only within a longer one."""
        in_order = not surface.cut_into_ngrams.search(context + self._prefix)
        spelt = self._analyzer.positions(context if in_order else f"{context} {self._typed}")
        pattern = self._evidence.numbers(spelt)
        if ABSENT in pattern:
            return []
        holding = self._holding_all(np.unique(pattern[pattern != STOP_WORD]))
        seen, estimate = Counter[Ending](), dict[Ending, float]()
        for terms, share in self._pools if in_order else [(None, 1.0)]:
            addresses, total = self._documents(
                pattern[: len(pattern) * in_order], holding, terms, share
            )
            texts = list(self._evidence.texts(addresses, int(_DOCUMENTS_READ * share)))
            for ending, times in self._count(context, texts).items():
                seen[ending] = max(seen[ending], times)
                estimate[ending] = max(estimate.get(ending, 0), times * total / len(texts))
        return sorted(_worth_offering(seen), key=lambda each: (-estimate[each], len(each), each))

    @cached_property
    def _pools(self) -> list[tuple[Array | None, float]]:
        """Sets of terms that the unfinished word may have, each with its share of the effort.

        A stem shorter than what is typed is sampled apart, or `new` would swamp `newton`.
        """
        if not self._prefix:
            return [(None, 1.0)]
        evidence, prefix = self._evidence, self._prefix
        unaccented = re.sub("[\u0300-\u036f]", "", normalize("NFD", prefix))
        spellings = {prefix, prefix.casefold(), unaccented, self._typed}
        stem = evidence.numbers(self._analyzer.terms(self._typed)[:1])
        longer = np.unique(
            np.concatenate([*map(evidence.starting_with, spellings), stem[stem > STOP_WORD]])
        )
        shorter = np.zeros(0, np.int64)
        if self._analyzer.stemmer != "none":
            cuts = range(max(2, len(prefix) - _LONGEST_ENDING), len(prefix))
            stems = {each[:cut] for each in spellings for cut in cuts}
            # English stems turn a last y into i.
            found = evidence.numbers(
                [*stems, *(each[:-1] + "i" for each in stems if each[-1] == "y")]
            )
            shorter = evidence.commonest(
                np.setdiff1d(found[found > STOP_WORD], longer), _SHORTER_STEMS
            )
        busy = evidence.vocabulary.df[longer].sum() > _DOCUMENTS_READ
        share = _STEM_SHARE if busy else 1 / max(len(shorter), 2)
        if any(word.startswith(prefix) for word in self._analyzer.stopwords):
            longer = np.append(longer, STOP_WORD)
        return [(longer, 1.0), *((terms, share) for terms in shorter.reshape(-1, 1))]

    def _holding_all(self, terms: Array) -> Array | None:
        if not len(terms):
            return None
        terms = terms[np.argsort(self._evidence.vocabulary.df[terms])]
        return self._evidence.holding_all(terms[1:], self._evidence.holders(terms[:1])[0])

    def _documents(
        self, pattern: Array, holding: Array | None, terms: Array | None, share: float
    ) -> tuple[Array, float]:
        """Some documents with the pattern and then one of the terms, and about how many exist."""
        evidence = self._evidence
        if terms is not None and holding is None:
            terms = evidence.commonest(terms[terms != STOP_WORD], _PREFIX_TERMS)
        if terms is not None and len(terms) <= _PREFIX_TERMS and STOP_WORD not in terms:
            either = union(evidence.holders(terms))
            holding = either if holding is None else np.intersect1d(holding, either, True)
        if holding is None:
            holding = evidence.everything()
        sample = evidence.sample(holding, evidence.lots(holding), int(_TOKENS_SCANNED * share))
        tokens, owners = evidence.tokens(sample)
        following = np.arange(len(pattern), len(tokens))
        for back, term in enumerate(pattern[::-1], start=1):
            following = following[tokens[following - back] == term]
        if terms is not None:
            following = following[np.isin(tokens[following], terms, kind="table")]
        matching = sample[np.flatnonzero(np.bincount(owners[following]))]
        return matching, len(matching) * len(holding) / max(len(sample), 1)

    def _count(self, context: str, texts: list[str]) -> Counter[Ending]:
        """In how many of the texts each ending follows the context."""
        words = surface.word_pattern.findall(surface.folded(context, self._analyzer))
        counts = Counter[Ending]()
        for text in texts:
            text = surface.folded(text, self._analyzer)
            ends = islice(surface.find_phrase(text, [*words, self._prefix]), _MATCHES_PER_DOCUMENT)
            starts = (end - len(self._prefix) for end in ends)
            counts.update({ending for start in starts for ending in self._onward(text, start)})
        return counts

    def _onward(self, text: str, start: int) -> Iterator[Ending]:
        """What follows, up to each word that is not a stop word."""
        ending: Ending = ()
        found = _ONWARD.match(text, start)
        for first, end in found.spans(1) if found else ():
            joiner = " " if text[start:first].isspace() else text[start:first]
            ending, start = (*ending, joiner + text[first:end]), end
            if text[first:end] not in self._analyzer.stopwords and ending != (self._prefix,):
                yield ending


def _worth_offering(seen: Counter[Ending]) -> set[Ending]:
    offered, absorbed = set[Ending](), set[Ending]()
    for ending, times in seen.items():
        shorter = [ending[:size] for size in range(1, len(ending)) if ending[:size] in seen]
        if times > 1 or not shorter:
            offered.add(ending)
        absorbed.update(each for each in shorter[1:] if seen[each] == times)
    return offered - absorbed
