"""A guess at what each word of a bag will gain, so that hypotheses with different words compare.

Without one, a beam would fill with the hypotheses that have spent their common words first.

In a finished order every word has one word before it and one after. Scaling the table of pair
probabilities until its rows and columns say so (Sinkhorn, 1964) gives each word a factor for being
entered and one for being left. Their logarithms are the guess.

A table of pairs has a row for the left word and a column for the right. Its last row is the
sentence's start, and its last column the sentence's end.
"""

import numpy as np

from ir_lm.arrays import Float32Array, Float64Array, Int32Array, Int64Array, Matrix
from ir_lm.jit import kernel

_SHARPNESS = 1.8
"""The search takes the best order rather than a typical one, so likely pairs count for more."""

_ROUNDS = 12
"""Of scaling. More would balance the table more closely, and take longer for every bag."""

_LEAST_SHARE = 0.01
"""A word that is less likely than this to come before another is not tried as its context."""

_LARGEST_EXPONENT = 80.0
"""Keeps every entry of a table, and so every divisor, finite and above 0."""


def estimate_gains(
    gain: Float32Array,
    target: Int32Array,
    empty_states: Int32Array,
    start_states: Int32Array,
    counts: Int64Array,
) -> tuple[Float64Array, Float64Array]:
    """What the steps into and out of each word will probably gain, under stacked automata."""
    counts = np.append(counts, 1)
    # For each automaton, its state after each left word alone.
    state_after = target[empty_states]
    state_after[:, -1] = start_states

    # A first round, with one word of context, shows which words probably come before each.
    pair_gains = gain[state_after].sum(axis=0, dtype=np.float64)
    pairs = np.exp(np.clip(pair_gains * _SHARPNESS, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
    _, leaving = _balance(pairs, counts)
    shares = pairs * (counts / leaving)[:, None]
    shares /= shares.sum(axis=0)

    # The second round takes those as a further word of context.
    entering, leaving = _balance(_pairs_in_context(gain, target, state_after, shares), counts)
    return np.log(entering) / _SHARPNESS, np.log(leaving) / _SHARPNESS


@kernel
def _balance(pairs: Matrix[Float64Array], counts: Int64Array) -> tuple[Float64Array, Float64Array]:
    """The factors of the columns and of the rows.

    It also changes the table, so that a word follows itself only if the bag has it more than once.
    """
    size = len(counts)
    entering = np.empty(size)
    leaving = np.empty(size)
    for word in range(size):
        pairs[word, word] *= (counts[word] - 1) / counts[word]
        leaving[word] = 1.0
    for _ in range(_ROUNDS):
        for right in range(size):
            entering[right] = 0.0
        for left in range(size):
            scale = counts[left] / leaving[left]
            for right in range(size):
                entering[right] += pairs[left, right] * scale
        for left in range(size):
            total = 0.0
            for right in range(size):
                total += pairs[left, right] * (counts[right] / entering[right])
            leaving[left] = total
    return entering, leaving


@kernel
def _pairs_in_context(
    gain: Matrix[Float32Array],
    target: Matrix[Int32Array],
    state_after: Matrix[Int32Array],
    shares: Matrix[Float64Array],
) -> Float64Array:
    """The table of pairs again, each averaged over the words that probably come before it.

    `shares[before, left]` is the probability that `before` is the word before `left`.
    """
    size = len(shares)
    sentence_start = size - 1
    # In a long bag every share is small.
    least_share = _LEAST_SHARE / (1 + size // 100)
    pairs = np.empty((size, size))
    summed_gains = np.empty(size)
    for left in range(size):
        for right in range(size):
            pairs[left, right] = np.exp(-_LARGEST_EXPONENT)
        for before in range(size):
            if shares[before, left] < least_share:
                continue
            for right in range(size):
                summed_gains[right] = 0.0
            for automaton in range(len(state_after)):
                if left == sentence_start:
                    state = state_after[automaton, left]
                else:
                    state = target[state_after[automaton, before], left]
                for right in range(size):
                    summed_gains[right] += gain[state, right]
            for right in range(size):
                sharpened = min(summed_gains[right] * _SHARPNESS, _LARGEST_EXPONENT)
                pairs[left, right] += shares[before, left] * np.exp(sharpened)
    return pairs
