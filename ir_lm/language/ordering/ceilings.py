"""Ceilings on what each step of an order can gain, and a string's regret under them.

A step from the word a to the word b has the ceiling leaving[a] + entering[b], which is at least its
gain in any context. Every order leaves and enters each word once, so the ceilings of all orders
have the same total. A string's *regret* is how far its steps fall short of their ceilings, and so

    an order's score = the total of the ceilings − its regret.

The best order is the one with the least regret, and making a string longer never lessens its own.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.jit import inline, kernel
from ir_lm.language.ordering.automaton import END_COLUMN, Automaton

_SHARPNESS_BY_ROUND = np.geomspace(0.5, 20, 30)
"""Balancing starts soft, where it settles quickly, and ends sharp, where sums are nearly maxima."""

_SENTENCE_START = -1


class Ceilings(NamedTuple):
    """The two parts of each step's ceiling, by column."""

    leaving: Float64Array
    """The last entry is for the sentence's start."""
    entering: Float64Array
    """The last entry is for the sentence's end."""
    least_leaving: Float64Array
    """For each state, the least `leaving` of the words that lead to it."""


def ceiling_total(ceilings: Ceilings, counts: Int64Array) -> float:
    """What the ceilings of any order of the bag add up to."""
    return float((ceilings.leaving + ceilings.entering) @ np.append(counts, 1))


def flat_ceilings(automaton: Automaton) -> Ceilings:
    """One ceiling for all steps, as plain best-first search has."""
    states, columns = automaton.gain.shape
    highest = max(float(automaton.gain.max()), 0.0)
    return Ceilings(np.zeros(columns), np.full(columns, highest), np.zeros(states))


def fitted_ceilings(automaton: Automaton, counts: Int64Array) -> Ceilings:
    """Low ceilings that suit the bag's words, for A*."""
    states_after = [np.unique(targets) for targets in automaton.target.T[:END_COLUMN]]
    states_after.append(np.array([automaton.start], np.int32))

    # The most that each word, by column, gains after each word, by row, in any context.
    best_gain = np.array(
        [automaton.gain[states].max(axis=0) for states in states_after], np.float64
    )
    counts = np.append(counts, 1)
    single = np.flatnonzero(counts == 1)
    best_gain[single, single] = -np.inf

    # Any `leaving` gives true ceilings once `entering` is raised to suit it.
    leaving = _balanced_leaving(best_gain, counts)
    entering = (best_gain - leaving[:, None]).max(axis=0)

    least_leaving = np.full(len(automaton.gain), np.inf)
    for states, value in zip(states_after, leaving, strict=True):
        least_leaving[states] = np.minimum(least_leaving[states], value)
    return Ceilings(leaving, entering, least_leaving)


def _balanced_leaving(best_gain: Float64Array, counts: Int64Array) -> Float64Array:
    """A `leaving` that makes the total low, by Sinkhorn's scaling in logarithms.

    The total nears the gain of the best assignment of a follower to each word, which is the least
    that it can be.
    """
    log_counts = np.log(counts)
    leaving = np.zeros(len(counts))
    for sharpness in _SHARPNESS_BY_ROUND:
        by_column = (best_gain - leaving[:, None]) * sharpness + log_counts[:, None]
        entering = np.logaddexp.reduce(by_column, axis=0) / sharpness
        by_row = (best_gain - entering) * sharpness + log_counts
        leaving = np.logaddexp.reduce(by_row, axis=1) / sharpness
    return leaving


@kernel
def least_regrets(
    automaton: Automaton, ceilings: Ceilings, words: int, columns: Int64Array, ends: Int64Array
) -> Float64Array:
    """The regret of each string, in the context that suits it best.

    The strings lie end to end in `columns`, and `ends` has where each stops. One with all the bag's
    `words` runs from the sentence's start to its end. Any other may begin in any state.
    """
    regrets = np.empty(len(ends))
    start = 0
    for number, stop in enumerate(ends):
        string = columns[start:stop]
        if len(string) == words:
            leaving = ceilings.leaving[_SENTENCE_START]
            least, state = _walk(automaton, ceilings, string, automaton.start, leaving, np.inf)
            end_ceiling = ceilings.leaving[string[-1]] + ceilings.entering[END_COLUMN]
            least += end_ceiling - automaton.gain[state, END_COLUMN]
        else:
            least = np.inf
            for first_state in range(len(automaton.gain)):
                leaving = ceilings.least_leaving[first_state]
                regret, _ = _walk(automaton, ceilings, string, first_state, leaving, least)
                least = min(least, regret)
        regrets[number] = least
        start = stop
    return regrets


@inline
def _walk(
    automaton: Automaton,
    ceilings: Ceilings,
    string: Int64Array,
    state: int,
    leaving: float,
    enough: float,
) -> tuple[float, int]:
    """A string's regret from one state, and the state after it. It stops at a regret of `enough`.

    Walking the whole string also counts the corpus strings that a join has made across its seam.
    """
    regret = 0.0
    for column in string:
        ceiling = leaving + ceilings.entering[column]
        regret += max(ceiling - automaton.gain[state, column], 0.0)
        if regret >= enough:
            break
        state = automaton.target[state, column]
        leaving = ceilings.leaving[column]
    return regret, state
