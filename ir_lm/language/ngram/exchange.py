"""Grouping words that keep the same company, by the exchange method (Kneser and Ney, 1993).

Let N(g) count the tokens of class g, and N(g, h) the times that class h follows class g. Apart from
a constant, the log likelihood of the corpus under a bigram model of the classes is

    F = Σ N(g, h) log N(g, h)  −  2 Σ N(g) log N(g)

Each word in turn is taken out of its class, and put into the one where F gains most.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int32Array, Int64Array, Matrix
from ir_lm.jit import kernel, subroutine, unsigned
from ir_lm.language.suffix.array import pair_keys
from ir_lm.language.text.tokens import END, MARKERS

_RARE_CLASS = len(MARKERS)
"""The class of words seen too seldom to place. Below it, each marker is a class of its own."""

_FIRST_LEARNT_CLASS = _RARE_CLASS + 1

_MIN_COUNT = 3
"""A word that occurs less often has too few neighbours to show its class."""

_PASSES = 8
"""Each pass over the words takes as long as the last, and gains less."""

_LEAST_GAIN = 1e-6
"""A word moves only for more than this, so that rounding does not decide its class."""


class _AdjacentWords(NamedTuple):
    """For each word, the words next to it on one side, and how often each is."""

    starts: Int64Array
    """Where each word's entries begin, and then the number of entries."""
    word: Int32Array
    times: Int32Array


class _ClassCounts(NamedTuple):
    """The counts that F is made of."""

    unigrams: Int64Array
    """N(g)."""
    bigrams: Matrix[Int32Array]
    """N(g, h)."""
    transposed: Matrix[Int32Array]
    """N(g, h) at [h, g], so that a column of `bigrams` can be read as quickly as a row."""


class _WordCounts(NamedTuple):
    """What one word adds to the counts of whichever class it is in."""

    occurrences: int
    after: Int64Array
    """How often other words of each class come after it."""
    before: Int64Array
    """How often they come before it."""
    doubled: int
    """How often it follows itself."""


def cluster_words(
    tokens: Int32Array, vocabulary_size: int, class_counts: Iterable[int]
) -> list[Int32Array]:
    """The class of each word, for each of several numbers of classes.

    The markers and the rare words are in further classes, which those numbers do not count.
    """
    occurrences = np.bincount(tokens, minlength=vocabulary_size)
    frequent = len(MARKERS) + np.flatnonzero(occurrences[len(MARKERS) :] >= _MIN_COUNT)
    movable = frequent[np.argsort(-occurrences[frequent], kind="stable")]

    left, right, times = _distinct_pairs(tokens)
    followers = _adjacent_words(left, right, times, vocabulary_size)
    leaders = _adjacent_words(right, left, times, vocabulary_size)

    n_log_n = np.arange(len(tokens) + 1, dtype=np.float64)
    n_log_n[1:] *= np.log(n_log_n[1:])

    clusterings = []
    for classes in class_counts:
        # At first the commonest words have a class each, and all the others share the last.
        class_of = np.minimum(np.arange(vocabulary_size, dtype=np.int32), _RARE_CLASS)
        class_of[movable] = _FIRST_LEARNT_CLASS + np.minimum(np.arange(len(movable)), classes - 1)
        size = int(class_of.max()) + 1
        unigrams = np.bincount(class_of, occurrences, size).astype(np.int64)
        cells = np.bincount(class_of[left] * size + class_of[right], times, size * size)
        bigrams = cells.astype(np.int32).reshape(size, size)
        counts = _ClassCounts(unigrams, bigrams, bigrams.T.copy())
        for _ in range(_PASSES):
            _exchange(movable, occurrences, followers, leaders, class_of, counts, n_log_n)
        clusterings.append(class_of)
    return clusterings


def _distinct_pairs(tokens: Int32Array) -> tuple[Int32Array, Int32Array, Int32Array]:
    """The left word, the right word and the count of each pair of neighbours in a sentence."""
    within_sentence = tokens[:-1] != END
    keys = pair_keys(tokens[:-1][within_sentence], tokens[1:][within_sentence])
    keys, times = np.unique(keys, return_counts=True)
    return (keys >> 32).astype(np.int32), keys.astype(np.int32), times.astype(np.int32)


def _adjacent_words(
    words: Int32Array, others: Int32Array, times: Int32Array, vocabulary_size: int
) -> _AdjacentWords:
    """Group the distinct pairs (words[i], others[i]) by their first word."""
    by_word = np.argsort(words)
    starts = np.append(0, np.bincount(words, minlength=vocabulary_size).cumsum())
    return _AdjacentWords(starts, others[by_word], times[by_word])


@kernel
def _exchange(
    movable: Int64Array,
    occurrences: Int64Array,
    followers: _AdjacentWords,
    leaders: _AdjacentWords,
    class_of: Int32Array,
    counts: _ClassCounts,
    n_log_n: Float64Array,
) -> None:
    """Make one pass over the movable words, keeping `class_of` and `counts` up to date."""
    classes = len(counts.unigrams)
    after = np.empty(classes, np.int64)
    before = np.empty(classes, np.int64)
    gains = np.empty(classes, np.float64)
    for word in movable:
        doubled = _count_by_class(followers, word, class_of, after)
        _count_by_class(leaders, word, class_of, before)
        word_counts = _WordCounts(occurrences[word], after, before, doubled)

        best = class_of[word]
        _add_word(counts, best, word_counts, -1)
        _rate_classes(counts, word_counts, n_log_n, gains)
        for g in range(_FIRST_LEARNT_CLASS, classes):
            if gains[g] > gains[best] + _LEAST_GAIN:
                best = g
        _add_word(counts, best, word_counts, 1)
        class_of[word] = best


@subroutine
def _count_by_class(
    side: _AdjacentWords, word: int, class_of: Int32Array, by_class: Int64Array
) -> int:
    """Count a word's other neighbours by class, and return how often it is next to itself."""
    for g in range(len(by_class)):
        by_class[g] = 0
    doubled = 0
    for entry in range(side.starts[word], side.starts[word + 1]):
        if side.word[entry] == word:
            doubled = side.times[entry]
        else:
            by_class[class_of[side.word[entry]]] += side.times[entry]
    return doubled


@subroutine
def _add_word(counts: _ClassCounts, g: int, word: _WordCounts, sign: int) -> None:
    """Add a word's counts to those of class g, or with a sign of -1 take them away."""
    bigrams = counts.bigrams
    counts.unigrams[g] += sign * word.occurrences
    for h in range(len(word.after)):
        if word.after[h] or word.before[h]:
            bigrams[g, h] += sign * word.after[h]
            bigrams[h, g] += sign * word.before[h]
            counts.transposed[h, g] = bigrams[g, h]
            counts.transposed[g, h] = bigrams[h, g]
    bigrams[g, g] += sign * word.doubled
    counts.transposed[g, g] = bigrams[g, g]


@subroutine
def _rate_classes(
    counts: _ClassCounts, word: _WordCounts, n_log_n: Float64Array, gains: Float64Array
) -> None:
    """Work out what F gains if the word, which is in no class, joins each one."""
    for g in range(len(gains)):
        tokens = counts.unigrams[g]
        gains[g] = 2 * (n_log_n[tokens] - n_log_n[tokens + word.occurrences])
        # N(g, g) grows once, by the neighbours on both sides. The two sums below each let it grow
        # by one side alone, which is made good here.
        within = counts.bigrams[g, g]
        grown = within + word.after[g] + word.before[g] + word.doubled
        gains[g] += n_log_n[grown] + n_log_n[within]
        gains[g] -= n_log_n[within + word.after[g]] + n_log_n[within + word.before[g]]
    _add_bigram_gains(counts.transposed, word.after, n_log_n, gains)
    _add_bigram_gains(counts.bigrams, word.before, n_log_n, gains)


@subroutine
def _add_bigram_gains(
    table: Matrix[Int32Array], neighbours: Int64Array, n_log_n: Float64Array, gains: Float64Array
) -> None:
    """Add to each class g what F gains when every table[h, g] grows by neighbours[h]."""
    for h, added in enumerate(neighbours):
        if added:
            row = table[h]
            for g in range(len(gains)):
                count = row[g]
                gains[g] += n_log_n[unsigned(count + added)] - n_log_n[unsigned(count)]
