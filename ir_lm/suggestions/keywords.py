"""Grouping keywords into the collection's phrases, by Kay's figure of merit.

A phrase's *merit* is the share of the documents with all its words that have them in a row. If 50
documents hold `layer` and `boundary`, and 40 of them say `boundary layer`, its merit is 0.8. Its
*value* is its merit times the number of joins between its words. Phrases are taken greedily, the
most valuable first, as long as their keywords are still unused.

A *key* is a keyword's index in the sorted list of the distinct keywords. A set of keywords is an
integer with one bit for each key, so the set of keys 0 and 2 is 0b101.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.arrays import Int32Array, Int64Array, UInt8Array
from ir_lm.language.text.tokens import check_bag_size
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.suggestions import surface
from ir_lm.suggestions.sampler import MINOR, WANTED, Sampler

MAX_KEYWORDS = 32
"""The most distinct keywords that are grouped at once."""

_MOST_STOP_WORDS = 2
"""How many may stand between two keywords of a phrase, as `of` does in `angle of attack`."""

_LEAST_MERIT = 0.1
"""Below this, words are taken to have met by chance."""

# The size of the sample. A larger one estimates merit better, and takes longer.
_DOCUMENTS_PER_SET = 64
_TOKENS_SCANNED = 100_000

# How much is read to learn how a phrase is written.
_EXAMPLES_READ = 4
_CHARACTERS_READ = 8000

_MOST_CHARACTERS_PER_TERM = 60
"""Terms that are spread more thinly than this over a text are not looked at as a phrase."""

Keys = tuple[int, ...]
"""A phrase, as the keys of its words in order."""


class _TypedWord(NamedTuple):
    spelling: str
    terms: list[str]
    """Empty for a stop word or function word. A word is a keyword if it has exactly one."""


def group(sampler: Sampler, analyzer: Analyzer, text: str) -> list[str]:
    """The phrases that the text's words make, the best first, and then each word left over."""
    unused = _typed_words(analyzer, text)
    keywords = sorted(_count_keywords(unused))
    check_bag_size(len(keywords), MAX_KEYWORDS)
    phrases = []
    for keys, examples in _candidate_phrases(sampler, sampler.look_up(keywords)):
        terms = [keywords[key] for key in keys]
        if not Counter(terms) <= _count_keywords(unused):
            continue
        phrase = _as_written(sampler, analyzer, terms, examples)
        if phrase:
            phrases.append(phrase)
            unused = _left_over(unused, surface.patterns_of(analyzer).word.findall(phrase), terms)
    return phrases + [word.spelling for word in unused]


def _typed_words(analyzer: Analyzer, text: str) -> list[_TypedWord]:
    """The text's words, sorted, so that the order in which they were typed does not matter."""
    spellings = sorted(surface.patterns_of(analyzer).keyword.findall(text))
    return [
        _TypedWord(spelling, surface.content_terms(spelling, analyzer)) for spelling in spellings
    ]


def _count_keywords(words: list[_TypedWord]) -> Counter[str]:
    return Counter(word.terms[0] for word in words if len(word.terms) == 1)


def _left_over(words: list[_TypedWord], in_phrase: list[str], terms: list[str]) -> list[_TypedWord]:
    """The words without one for each of the phrase's terms, and without its stop words."""
    left = list(words)
    for term in terms:
        left.remove(next(word for word in left if word.terms == [term]))
    return [word for word in left if word.terms or word.spelling.lower() not in in_phrase]


def _candidate_phrases(sampler: Sampler, keywords: Terms) -> Iterator[tuple[Keys, Int64Array]]:
    """The phrases with enough merit, the most valuable first, each with documents that hold it."""
    known_keys = np.flatnonzero(keywords.df)
    if len(known_keys) < 2:
        return
    addresses, held_sets = _holders_of_several(sampler, keywords, known_keys)

    # The documents with each set of keywords are sampled apart, or a common pair would hide a rare
    # one. Scaled by the size of its set, a document's lot is about its rank within that set.
    sets, set_numbers, set_sizes = np.unique(held_sets, return_inverse=True, return_counts=True)
    ranks = sampler.lots(addresses) * set_sizes[set_numbers]
    is_early = ranks < _DOCUMENTS_PER_SET
    sample = sampler.lowest(addresses[is_early], ranks[is_early], _TOKENS_SCANNED)

    # A sampled document stands for an equal share of all the documents with its set.
    sampled_sets = set_numbers[np.searchsorted(addresses, sample)]
    sampled_sizes = np.bincount(sampled_sets, minlength=len(sets))
    weights = set_sizes[sampled_sets] / sampled_sizes[sampled_sets]

    ranked = []
    for keys, phrase_owners in _keyword_runs(*sampler.labelled_tokens(sample, keywords)).items():
        examples = sorted(phrase_owners)
        phrase_set = sum(1 << key for key in keys)
        with_phrase = weights[examples].sum()
        with_words = set_sizes[(sets & phrase_set) == phrase_set].sum()
        if with_phrase >= _LEAST_MERIT * with_words:
            # One more in the denominator keeps a single chance meeting from ranking first.
            value = (len(keys) - 1) * with_phrase / (with_words + 1)
            ranked.append((-value, keys, examples))
    for _, keys, examples in sorted(ranked):
        yield keys, sample[examples]


def _holders_of_several(
    sampler: Sampler, keywords: Terms, keys: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """The documents with two or more of these keys, in order, and the set that each one holds."""
    holders = sampler.holders(keywords.take(keys))
    addresses = np.concatenate(holders)
    bits = np.repeat(1 << keys, [len(documents) for documents in holders])
    # Sorting brings a document's postings together, and their bits then add up to its set.
    order = np.argsort(addresses, kind="stable")
    addresses = addresses[order]
    firsts = np.flatnonzero(np.diff(addresses, prepend=-1))
    held_sets = np.add.reduceat(bits[order], firsts)
    has_several = np.bitwise_count(held_sets) > 1
    return addresses[firsts[has_several]], held_sets[has_several]


def _keyword_runs(labels: UInt8Array, owners: Int32Array) -> dict[Keys, set[int]]:
    """Each run of two or more distinct keywords in some tokens, with the owners that have it."""
    # Link i joins content words i and i + 1, if they are keywords, close, and in one document.
    content_positions = np.flatnonzero(labels != MINOR)
    content = labels[content_positions]
    content_owners = owners[content_positions]
    is_keyword = content >= WANTED
    is_close = np.diff(content_positions) <= _MOST_STOP_WORDS + 1
    in_one_document = np.diff(content_owners) == 0
    links = np.flatnonzero(is_keyword[:-1] & is_keyword[1:] & is_close & in_one_document)

    runs = defaultdict(set)
    run: list[int] = []
    continuing_link = None
    for link, left_key, key, owner in zip(
        links.tolist(),
        (content[links] - WANTED).tolist(),
        (content[links + 1] - WANTED).tolist(),
        content_owners[links].tolist(),
        strict=True,
    ):
        if link != continuing_link:
            run = [left_key]
        continuing_link = link + 1
        if key in run:
            # No keyword is in a run twice, so the run starts again after its earlier occurrence.
            run = run[run.index(key) + 1 :]
        run.append(key)
        for start in range(len(run) - 1):
            runs[tuple(run[start:])].add(owner)
    return runs


def _as_written(
    sampler: Sampler, analyzer: Analyzer, terms: list[str], examples: Int64Array
) -> str:
    """The phrase's commonest spelling in the examples, or "" if punctuation always breaks it."""
    counts = Counter[str]()
    characters_left = _CHARACTERS_READ
    for text in map(sampler.text, examples[:_EXAMPLES_READ].tolist()):
        counts.update(_spellings_in(text, analyzer, terms))
        characters_left -= len(text)
        if characters_left < 0:
            break
    return min(counts, key=lambda spelling: (-counts[spelling], spelling), default="")


def _spellings_in(text: str, analyzer: Analyzer, terms: list[str]) -> Iterator[str]:
    """Each stretch of the text that has just these terms, in order and with no punctuation."""
    matches = analyzer.find(text, frozenset(terms))
    matched_terms = [term for _, _, term in matches]
    for first in range(len(matches) - len(terms) + 1):
        if matched_terms[first : first + len(terms)] != terms:
            continue
        start, _, _ = matches[first]
        _, end, _ = matches[first + len(terms) - 1]
        if end - start >= _MOST_CHARACTERS_PER_TERM * len(terms):
            continue
        phrase = text[start:end]
        is_unbroken = surface.patterns_of(analyzer).phrase.fullmatch(phrase)
        if is_unbroken and surface.content_terms(phrase, analyzer) == terms:
            yield surface.on_one_line(surface.folded(phrase, analyzer))
