"""A guess at what each word of a bag will gain, so that hypotheses with different words compare.

In a finished order every word has one word before it and one after. Scaling the table of pair
probabilities until its rows and columns say so (Sinkhorn, 1964) gives each word a factor for being
entered and one for being left. Their logs are the guess.
"""

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import kernel

_SHARPNESS = 1.8
"""The search takes the best order rather than a typical one, so likely pairs count for more."""
_ROUNDS = 12
_LEAST_SHARE = 0.01
_LIMIT = 80.0


def entering_and_leaving(
    gain: Array, target: Array, roots: Array, starts: Array, counts: Array
) -> tuple[Array, Array]:
    """For stacked automata. The last column is the sentence's end, and the last row its start."""
    after = target[roots]
    after[:, -1] = starts
    counts = np.append(counts, 1)
    pairs = np.exp(np.clip(gain[after].sum(axis=0, dtype=np.float64) * _SHARPNESS, -_LIMIT, _LIMIT))
    _, leaving = _balance(pairs, counts)
    shares = pairs * (counts / leaving)[:, None]
    shares /= shares.sum(axis=0)
    entering, leaving = _balance(_with_context(gain, target, after, shares), counts)
    return np.log(entering) / _SHARPNESS, np.log(leaving) / _SHARPNESS


@kernel
def _balance(pairs: Array, counts: Array) -> tuple[Array, Array]:
    """The factors of the columns and of the rows. Also bars a word from following itself."""
    size = len(counts)
    entering, leaving = np.empty(size), np.empty(size)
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
def _with_context(gain: Array, target: Array, after: Array, shares: Array) -> Array:
    """The table of pairs again, each averaged over the words that probably come before it."""
    size = len(shares)
    pairs, row = np.empty((size, size)), np.empty(size)
    for left in range(size):
        for right in range(size):
            pairs[left, right] = np.exp(-_LIMIT)
        for before in range(size):
            if shares[before, left] < _LEAST_SHARE / (1 + size // 100):
                continue
            for automaton in range(len(after)):
                state = after[automaton, left]
                if left < size - 1:
                    state = target[after[automaton, before], left]
                for right in range(size):
                    row[right] = gain[state, right] + (row[right] if automaton else 0.0)
            for right in range(size):
                sharpened = min(row[right] * _SHARPNESS, _LIMIT)
                pairs[left, right] += shares[before, left] * np.exp(sharpened)
    return pairs
