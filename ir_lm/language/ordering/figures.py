"""Automata from the suffix index: for Kay's figures of merit, and for variable-length contexts.

Except for pairs of words, the states are the bag's `AttestedStrings`, under the same numbers.
"""

from collections.abc import Callable

import numpy as np

from ir_lm.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from ir_lm.language.ngram.model import NgramModel
from ir_lm.language.ngram.variable import absolute_discounting
from ir_lm.language.ordering.automaton import IMPOSSIBLE, Automaton
from ir_lm.language.ordering.trie_automaton import ngram_automaton
from ir_lm.language.suffix.array import count_pairs, distinct_followers
from ir_lm.language.suffix.attested import EMPTY_STRING, START_STRING, AttestedStrings
from ir_lm.language.suffix.index import SuffixIndex
from ir_lm.language.text.tokens import END, START

Figure = Callable[[Float64Array, Int64Array], Float64Array]
"""What maximal strings are worth, given their merits and their lengths."""

# A pair of words gains these imaginary counts. So two that share no sentence have a merit of 0.1,
# and the more sentences they share without ever being adjacent, the lower it falls.
_PRIOR_OCCURRENCES = 0.2
_PRIOR_SENTENCES = 2.0


def squared_joins_times_merit(merit: Float64Array, length: Int64Array) -> Float64Array:
    """(length − 1)² × merit: of the figures that were tried, the one that orders best."""
    worth: Float64Array = (length - 1) ** 2 * merit
    return worth


def kay_automaton(
    corpus: SuffixIndex,
    words: Int64Array,
    counts: Int64Array,
    figure: Figure = squared_joins_times_merit,
) -> Automaton:
    """The sum of a figure over an order's maximal attested substrings, markers included."""
    strings = corpus.attested(words, counts)
    merit = strings.occurrences / corpus.sentences_holding(words, strings)
    worth = np.where(strings.length > 1, figure(merit, strings.length), 0.0)
    target = _longest_attested_ends(strings)
    # A step gains the worth of the string that it ends. If that is the state's own string made
    # longer, the latter was not maximal after all, and gives its worth back.
    given_back = np.where(strings.child != EMPTY_STRING, worth[:, None], 0.0)
    gain = worth[target] - given_back
    return Automaton(gain.astype(np.float32), target, START_STRING, strings.complete)


def pair_merit_automaton(corpus: SuffixIndex, words: Int64Array) -> Automaton:
    """The log of Kay's figure for each two neighbours, smoothed so that new pairs have one.

    After the empty state comes a state for each column's word. The last is the sentence's start.
    """
    seconds = np.append(words, END)
    firsts = np.append(words, START)
    columns = len(seconds)
    adjacent = count_pairs(corpus.suffixes, firsts, seconds)

    # Both markers are in every sentence, so this table is symmetric, and half of it is counted.
    together = np.empty((columns, columns))
    i, j = np.triu_indices(columns)
    sentences = corpus.sentence_sets.count_holding(seconds, np.column_stack([i, j]))
    together[i, j] = sentences
    together[j, i] = sentences

    gain = np.zeros((columns + 1, columns), np.float32)
    gain[1:] = np.log((adjacent + _PRIOR_OCCURRENCES) / (together + _PRIOR_SENTENCES))
    # No path is ever in the empty state, so it must not raise any column's upper bound.
    gain[0] = gain[1:].min()
    target = np.tile(np.arange(1, columns + 1, dtype=np.int32), (columns + 1, 1))
    return Automaton(gain, target, start=columns, complete=True)


def variable_automaton(model: NgramModel, words: Int64Array, counts: Int64Array) -> Automaton:
    """Log probabilities under the variable-length model that backs off to this one."""
    strings = model.corpus.attested(words, counts)
    ngrams = ngram_automaton(model.trie, words, counts)

    # Every string begins with the gains of the n-gram state that its words lead to.
    ngram_state = np.zeros(len(strings.length), np.int32)
    ngram_state[START_STRING] = ngrams.start
    for level in _strings_by_length(strings):
        parent_states = ngram_state[strings.parent[level]]
        ngram_state[level] = ngrams.target[parent_states, strings.last_column[level]]
    gain = ngrams.gain[ngram_state]

    # Shorter strings come first, so each long context finds the one below it finished.
    is_long_context = (strings.length >= model.order) & (strings.last_column != len(words))
    for string in np.flatnonzero(is_long_context).tolist():
        gain[string] = _long_context_gains(model, strings, string, gain[strings.shortened[string]])
    target = _longest_attested_ends(strings)
    return Automaton(gain, target, START_STRING, strings.complete and ngrams.complete)


def _long_context_gains(
    model: NgramModel, strings: AttestedStrings, string: int, shorter_gains: Float32Array
) -> Float32Array | Float64Array:
    """The gains after a long context, given those after it without its first word."""
    length = strings.length[string]
    total = strings.occurrences[string]
    says_nothing_new = total == strings.occurrences[strings.shortened[string]]
    if length > model.order and says_nothing_new:
        return shorter_gains
    low = strings.first_row[string]
    distinct = distinct_followers(model.corpus.suffixes, low, low + total, length)
    longer = strings.child[string]
    counts = np.where(longer != EMPTY_STRING, strings.occurrences[longer], 0)
    shorter: Float64Array = np.exp(shorter_gains, dtype=np.float64)
    probabilities = absolute_discounting(counts, total, distinct, shorter)
    with np.errstate(divide="ignore"):
        gains: Float64Array = np.maximum(np.log(probabilities), IMPOSSIBLE)
    return gains


def attested_columns(
    corpus: SuffixIndex, words: Int64Array, counts: Int64Array
) -> list[tuple[int, ...]]:
    """The bag's maximal strings and all their substrings, as columns: Kay's first agenda."""
    strings = corpus.attested(words, counts)
    # A string with a marker is not entered, and so neither is any that extends it.
    columns_of: dict[int, tuple[int, ...]] = {EMPTY_STRING: ()}
    links = zip(strings.parent.tolist(), strings.last_column.tolist(), strict=True)
    for string, (parent, last_column) in enumerate(links):
        if parent in columns_of and 0 <= last_column < len(words):
            columns_of[string] = (*columns_of[parent], last_column)
    del columns_of[EMPTY_STRING]
    return list(columns_of.values())


def _strings_by_length(strings: AttestedStrings) -> list[slice]:
    """The strings of each length from 1 up, START_STRING aside."""
    lengths = np.arange(1, strings.length[-1] + 1)
    stops = np.searchsorted(strings.length, lengths, side="right")
    starts = [START_STRING + 1, *stops[:-1]]
    return list(map(slice, starts, stops))


def _longest_attested_ends(strings: AttestedStrings) -> Int32Array:
    """For each string and next word, the longest attested string that the two end with."""
    target = strings.child.copy()
    for level in [slice(START_STRING, START_STRING + 1), *_strings_by_length(strings)]:
        without_first_word = target[strings.shortened[level]]
        target[level] = np.where(target[level] != EMPTY_STRING, target[level], without_first_word)
    return target
