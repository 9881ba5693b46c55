"""N-gram models of word classes, which know the shape of sentences whose words are new together."""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array, frozen
from ir_lm.jit import kernel, subroutine
from ir_lm.language.ngram.counts import count_ngrams
from ir_lm.language.ngram.estimation import KneserNey, estimate
from ir_lm.language.ngram.trie import Trie
from ir_lm.language.suffix.array import sort_suffixes
from ir_lm.language.text.tokens import END, MARKERS, START

_WEIGHTS = {40: 0.17, 80: 0.17, 160: 0.17, 400: 0.22}
"""By the number of classes. Chosen on the Penn Treebank's validation split."""
_ORDER = 4
_SAMPLE_TOKENS = 1_200_000


class ClassModel(NamedTuple):
    class_of: Array
    trie: Trie
    weight: float
    """Of its log probability, when words are ordered."""


def learn_classes(tokens: Array, words: int) -> list[ClassModel]:
    """Coarse to fine models. A large corpus is sampled, which bounds the time."""
    sample, models = _sample(tokens), []
    for classes, weight in _WEIGHTS.items():
        class_of = frozen(cluster_words(sample, words, classes))
        text = frozen(class_of[sample])
        levels = count_ngrams(text, sort_suffixes(text), int(class_of.max()) + 1, _ORDER)
        models.append(ClassModel(class_of, estimate(levels, KneserNey())[0], weight))
    return models


def _sample(tokens: Array) -> Array:
    """Evenly spaced sentences."""
    if len(tokens) <= _SAMPLE_TOKENS:
        return tokens
    lengths = np.diff(np.flatnonzero(tokens == START), append=len(tokens))
    taken = np.arange(len(lengths)) * _SAMPLE_TOKENS % len(tokens) < _SAMPLE_TOKENS
    sample = tokens[np.repeat(taken, lengths)][:_SAMPLE_TOKENS]
    # The cut may fall inside a sentence.
    sample[-1] = END
    return sample


# Grouping words that keep the same company, by the exchange method (Kneser and Ney, 1993).

RARE = len(MARKERS)
"""The class of words seen too seldom to place. The markers are classes of their own."""
_MIN_COUNT = 3
_PASSES = 8


class _Neighbours(NamedTuple):
    """For each word, the words next to it on one side and how often."""

    starts: Array
    word: Array
    times: Array


def cluster_words(tokens: Array, words: int, classes: int) -> Array:
    """The class of each word, chosen to make a class bigram model fit the tokens."""
    counts = np.bincount(tokens, minlength=words)
    by_count = RARE + np.argsort(-counts[RARE:], kind="stable")
    movable = by_count[counts[by_count] >= _MIN_COUNT]
    class_of = np.minimum(np.arange(words), RARE)
    class_of[movable] = RARE + 1 + np.minimum(np.arange(len(movable)), classes - 1)
    size = int(class_of.max()) + 1

    inside = tokens[:-1] != END
    left, right = tokens[:-1][inside].astype(np.int64), tokens[1:][inside].astype(np.int64)
    pairs = np.bincount(class_of[left] * size + class_of[right], minlength=size * size)
    pairs = pairs.reshape(size, size)
    totals = np.bincount(class_of[tokens], minlength=size)
    every_count = np.arange(2 * len(tokens) + 1)
    n_log_n = every_count * np.log(np.maximum(every_count, 1))
    sides = _neighbours(left, right, words), _neighbours(right, left, words)
    for _ in range(_PASSES):
        _exchange(movable, counts, *sides, class_of, pairs, pairs.T.copy(), totals, n_log_n)
    return class_of.astype(np.int32)


def _neighbours(word: Array, other: Array, words: int) -> _Neighbours:
    pairs, times = np.unique(word * words + other, return_counts=True)
    return _Neighbours(np.searchsorted(pairs, np.arange(words + 1) * words), pairs % words, times)


@kernel
def _exchange(
    movable: Array,
    counts: Array,
    followers: _Neighbours,
    leaders: _Neighbours,
    class_of: Array,
    pairs: Array,
    transposed: Array,
    totals: Array,
    n_log_n: Array,
) -> None:
    """Take each word out of its class in turn, and put it where the likelihood gains most."""
    size = len(totals)
    after, before = np.empty(size, np.int64), np.empty(size, np.int64)
    gains = np.empty(size, np.float64)
    for word in movable:
        doubled = _tally(followers, word, class_of, after)
        _tally(leaders, word, class_of, before)
        _move(pairs, transposed, class_of[word], after, before, doubled, -1)
        totals[class_of[word]] -= counts[word]
        for group in range(size):
            gains[group] = 2 * (n_log_n[totals[group]] - n_log_n[totals[group] + counts[word]])
            # The two sums below each change the class's own cell, which really changes once.
            own = pairs[group, group]
            gains[group] += n_log_n[own + after[group] + before[group] + doubled] + n_log_n[own]
            gains[group] -= n_log_n[own + after[group]] + n_log_n[own + before[group]]
        _add_gains(transposed, after, n_log_n, gains)
        _add_gains(pairs, before, n_log_n, gains)
        best = class_of[word]
        for group in range(RARE + 1, size):
            if gains[group] > gains[best] + 1e-6:
                best = group
        class_of[word] = best
        _move(pairs, transposed, best, after, before, doubled, 1)
        totals[best] += counts[word]


@subroutine
def _tally(side: _Neighbours, word: int, class_of: Array, by_class: Array) -> int:
    """Count a word's neighbours by class, and return how often it is next to itself."""
    doubled = 0
    for group in range(len(by_class)):
        by_class[group] = 0
    for entry in range(side.starts[word], side.starts[word + 1]):
        if side.word[entry] == word:
            doubled = side.times[entry]
        else:
            by_class[class_of[side.word[entry]]] += side.times[entry]
    return doubled


@subroutine
def _move(
    pairs: Array,
    transposed: Array,
    group: int,
    after: Array,
    before: Array,
    doubled: int,
    sign: int,
) -> None:
    for other in range(len(after)):
        if after[other] or before[other]:
            pairs[group, other] += sign * after[other]
            pairs[other, group] += sign * before[other]
            transposed[other, group] = pairs[group, other]
            transposed[group, other] = pairs[other, group]
    pairs[group, group] += sign * doubled
    transposed[group, group] = pairs[group, group]


@subroutine
def _add_gains(table: Array, times: Array, n_log_n: Array, gains: Array) -> None:
    for other in range(len(times)):
        if times[other]:
            for group in range(len(gains)):
                cell = table[other, group]
                gains[group] += n_log_n[np.uint64(cell + times[other])] - n_log_n[np.uint64(cell)]
