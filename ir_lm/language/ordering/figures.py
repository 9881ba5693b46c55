"""Scores that come from the suffix index: Kay's figures of merit, and variable-length contexts."""

from collections.abc import Callable

import numpy as np

from ir_lm.arrays import Array
from ir_lm.language.ngram.variable import VariableLengthModel, discounted
from ir_lm.language.ordering.automaton import IMPOSSIBLE, Automaton, ngram_automaton
from ir_lm.language.suffix.index import SuffixIndex
from ir_lm.language.suffix.search import Attested, count_pairs, distinct_followers
from ir_lm.language.text.tokens import END, START

Figure = Callable[[Array, Array], Array]
"""What a maximal string is worth, from its merit and its length."""

_PRIOR_OCCURRENCES, _PRIOR_SENTENCES = 0.2, 2.0


def squared_joins_times_merit(merit: Array, length: Array) -> Array:
    worth: Array = (length - 1) ** 2 * merit
    return worth


def kay_automaton(
    corpus: SuffixIndex, words: Array, counts: Array, figure: Figure = squared_joins_times_merit
) -> Automaton:
    """The sum of a figure over an order's maximal attested substrings, markers included."""
    strings = corpus.attested(words, counts)
    merit = strings.occurrences / corpus.string_holders(words, strings)
    worth = np.where(strings.length > 1, figure(merit, strings.length), 0.0)
    target = _longest_ends(strings)
    # A string that grows was not maximal, and gives back what it was worth.
    gain = worth[target] - worth[:, None] * (strings.child > 0)
    return Automaton(gain.astype(np.float32), target, 1, strings.whole)


def pair_merit_automaton(corpus: SuffixIndex, words: Array) -> Automaton:
    """The log of Kay's figure for each two neighbours, smoothed so that new pairs have one."""
    size, columns = len(words), np.append(words, END)
    together = np.empty((size + 1, size + 1))
    first, second = np.triu_indices(size + 1)
    holding = corpus.holders(columns, np.column_stack([first, second]))
    together[first, second] = together[second, first] = holding
    adjacent = count_pairs(corpus.suffixes, np.append(words, START), columns)
    gain = np.zeros((size + 2, size + 1), np.float32)
    gain[1:] = np.log((adjacent + _PRIOR_OCCURRENCES) / (together + _PRIOR_SENTENCES))
    gain[0] = gain[1:].min()
    target = np.tile(np.arange(1, size + 2, dtype=np.int32), (size + 2, 1))
    return Automaton(gain, target, size + 1, True)


def variable_automaton(model: VariableLengthModel, words: Array, counts: Array) -> Automaton:
    """Log probabilities under the variable-length model."""
    strings = model.corpus.attested(words, counts)
    ngrams = ngram_automaton(model.trie, words, counts)
    state = np.zeros(len(strings.last), np.int32)
    state[1] = ngrams.start
    for level in _levels(strings):
        state[level] = ngrams.target[state[strings.parent[level]], strings.last[level]]
    gain = ngrams.gain[state]
    for string in np.flatnonzero((strings.length >= model.order) & (strings.last != len(words))):
        low, total, length = (
            strings.low[string],
            strings.occurrences[string],
            strings.length[string],
        )
        shorter, longer = strings.shortened[string], strings.child[string]
        gain[string] = gain[shorter]
        if length == model.order or total != strings.occurrences[shorter]:
            followers = distinct_followers(model.corpus.suffixes, low, low + total, length)
            seen = strings.occurrences[longer] * (longer > 0)
            mixed = discounted(seen, total, followers, np.exp(gain[shorter], dtype=np.float64))
            with np.errstate(divide="ignore"):
                gain[string] = np.maximum(np.log(mixed), IMPOSSIBLE)
    return Automaton(gain, _longest_ends(strings), 1, strings.whole and ngrams.whole)


def attested_strings(corpus: SuffixIndex, words: Array, counts: Array) -> list[tuple[int, ...]]:
    """The bag's maximal strings and all their substrings, as columns: Kay's first agenda."""
    strings = corpus.attested(words, counts)
    spelt: dict[int, tuple[int, ...]] = {0: ()}
    for string, (parent, last) in enumerate(zip(strings.parent, strings.last, strict=True)):
        if parent in spelt and 0 <= last < len(words):
            spelt[string] = (*spelt[parent], int(last))
    return list(spelt.values())[1:]


def _levels(strings: Attested) -> list[slice]:
    """The strings of each length from 1, the start marker aside."""
    ends = np.searchsorted(strings.length, np.arange(strings.length[-1]) + 1, side="right")
    return list(map(slice, [2, *ends[:-1]], ends))


def _longest_ends(strings: Attested) -> Array:
    """For each string and next word, the longest attested string that the two end with."""
    target = strings.child.copy()
    for level in [slice(1, 2), *_levels(strings)]:
        target[level] = np.where(target[level], target[level], target[strings.shortened[level]])
    return target
