"""Beam search: building orders from left to right, and keeping only the most promising.

A *hypothesis* is the opening of an order. Each step makes the hypotheses one word longer:

1. Rate every *candidate*, which is a hypothesis and a next word, by its score plus a guess at what
   the words left will gain.
2. Choose as many of the best as the beam holds. Ratings are counted in bins, and not sorted.
3. Merge the chosen that have the same words left and the same states. Their futures are alike, so
   only the one with the best score is kept.

The result is proven best if no candidate that was dropped could have beaten it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float32Array, Float64Array, Int32Array, Int64Array, Matrix, UInt64Array
from ir_lm.jit import allocating, inline, kernel, signed, subroutine, unsigned
from ir_lm.language.ordering.automaton import END_COLUMN, Automaton, BestPath
from ir_lm.language.ordering.heuristic import estimate_gains
from ir_lm.strings.packed import mix

EXACT_WORDS = 8
"""Up to this many words, the beam has room for every order."""

MAX_EXTENSIONS = 1 << 26
"""The beam narrows for a long bag, so that it rates no more candidates than this."""

# Bin 0 has the best candidates, and the last has all that trail by about 32 nats or more. Finer
# bins would choose more exactly, and take longer to clear and to scan.
_BINS = 512
_BINS_PER_NAT = 16

_NO_BIN = _BINS
"""For a candidate whose word is used up, or which has been chosen."""

_PROVABLE_WORDS = 16
"""Beyond this the upper bound is too loose to prove anything, and is not worth working out."""

_EMPTY_SLOT = -1


class _StackedAutomata(NamedTuple):
    """Several automata in one pair of tables, with what is known of each column."""

    gain: Matrix[Float32Array]
    target: Matrix[Int32Array]
    start_states: Int32Array
    counts: Int64Array
    """How often the bag has each word."""
    entering: Float64Array
    """A guess at what the step into each word will gain."""
    leaving: Float64Array
    """A guess at what the step out of it will."""
    max_gain: Float64Array
    """The most that the step into it can gain."""


class _Beam(NamedTuple):
    """The hypotheses of one length, a row for each."""

    score: Float64Array
    states: Int32Array
    """Its state in each automaton."""
    words_left: Int32Array
    """How many of each column's word it has still to use."""
    used_key: UInt64Array
    """A hash of the words that it has used, whatever their order."""
    estimate: Float64Array
    """What the words left will probably gain, up to a constant."""
    upper_bound: Float64Array
    """The most that they can gain."""


class _Extensions(NamedTuple):
    """Working space for one step. Its tables have a cell for each hypothesis and column."""

    score: Float64Array
    bin: Int32Array
    histogram: Int32Array
    """How many candidates each bin has."""
    chosen: Int32Array
    """The candidates that go on, by `_candidate_of`."""
    keys: UInt64Array
    """For each new hypothesis, a hash of its words and states."""
    slots: Int32Array
    """A hash table of the new hypotheses, by those keys."""


def beam_search(automata: Sequence[Automaton], counts: Int64Array, width: int) -> BestPath:
    """The best order found for the sum of the automata's gains, with a beam of this width."""
    words = int(counts.sum())
    if words <= EXACT_WORDS:
        width = math.factorial(words)
    width = max(1, min(width, MAX_EXTENSIONS // (words * len(counts))))
    path, score, dropped_bound, hypotheses = _search(_stack(automata, counts), words, width)
    proven = dropped_bound <= score and all(automaton.complete for automaton in automata)
    return BestPath(path.tolist(), score, proven, hypotheses)


def _stack(automata: Sequence[Automaton], counts: Int64Array) -> _StackedAutomata:
    """Put the automata's tables one below another, and renumber their states to suit."""
    boundaries = np.cumsum([0, *(len(automaton.gain) for automaton in automata)], dtype=np.int32)
    first_states = boundaries[:-1]
    gain = np.concatenate([automaton.gain for automaton in automata])
    target = np.empty(gain.shape, np.int32)
    for automaton, first in zip(automata, first_states, strict=True):
        np.add(automaton.target, first, out=target[first : first + len(automaton.target)])
    start_states = first_states + np.array([automaton.start for automaton in automata], np.int32)
    entering, leaving = estimate_gains(gain, target, first_states, start_states, counts)
    max_gain = _max_gains(gain, boundaries)
    return _StackedAutomata(gain, target, start_states, counts, entering, leaving, max_gain)


@kernel
def _max_gains(gain: Matrix[Float32Array], boundaries: Int32Array) -> Float64Array:
    """For each column, the sum over the automata of its largest gain."""
    columns = gain.shape[1]
    total = np.zeros(columns)
    largest = np.empty(columns, np.float32)
    for automaton in range(len(boundaries) - 1):
        largest.fill(-np.inf)
        for state in range(boundaries[automaton], boundaries[automaton + 1]):
            for column in range(columns):
                largest[column] = max(largest[column], gain[state, column])
        for column in range(columns):
            total[column] += largest[column]
    return total


@inline
def _candidate_of(row: int, column: int, columns: int) -> int:
    """One number for a hypothesis and its next word."""
    return row * columns + column


@inline
def _row_and_column(candidate: int, columns: int) -> tuple[int, int]:
    """The reverse of `_candidate_of`. Division is quickest on unsigned 32-bit numbers."""
    dividend = np.uint32(candidate)
    divisor = np.uint32(columns)
    return int(dividend // divisor), int(dividend % divisor)


@kernel
def _search(
    automata: _StackedAutomata, words: int, width: int
) -> tuple[Int32Array, float, float, int]:
    """The best path, its score, an upper bound on the dropped paths, and the hypotheses made."""
    columns = len(automata.counts)
    beam = _empty_beam(automata, width)
    next_beam = _empty_beam(automata, width)
    extensions = _Extensions(
        np.empty((width, columns)),
        np.empty((width, columns), np.int32),
        np.empty(_NO_BIN + 1, np.int32),
        np.empty(width + 1, np.int32),
        np.empty(width, np.uint64),
        np.empty(4 * width, np.int32),
    )
    # For each length and hypothesis, the candidate that it was made from.
    origins = np.empty((words, width), np.int32)

    size = _begin(automata, beam)
    dropped_bound = -np.inf
    hypotheses = 0
    for position in range(words):
        _rate(automata, beam, size, extensions)
        chosen = _choose(extensions, size)
        if chosen == width:
            if words > _PROVABLE_WORDS:
                dropped_bound = np.inf
            else:
                dropped_bound = max(dropped_bound, _best_dropped(automata, beam, size, extensions))
        size = _merge(automata, beam, next_beam, extensions, chosen, origins[position])
        hypotheses += size
        beam, next_beam = next_beam, beam

    best = _finish(automata, beam, size)
    path = np.empty(words, np.int32)
    row = best
    for position in range(words - 1, -1, -1):
        earlier_row, column = _row_and_column(origins[position, row], columns)
        path[position] = column
        row = signed(earlier_row)
    return path, beam.score[best], dropped_bound, hypotheses


@allocating
def _empty_beam(automata: _StackedAutomata, width: int) -> _Beam:
    """Room for `width` hypotheses."""
    return _Beam(
        np.empty(width),
        np.empty((width, len(automata.start_states)), np.int32),
        np.empty((width, len(automata.counts)), np.int32),
        np.empty(width, np.uint64),
        np.empty(width),
        np.empty(width),
    )


@subroutine
def _begin(automata: _StackedAutomata, beam: _Beam) -> int:
    """Put the hypothesis of no words into the beam, and return the beam's size."""
    beam.score[0] = 0.0
    beam.used_key[0] = 0
    beam.estimate[0] = 0.0
    beam.upper_bound[0] = automata.max_gain[END_COLUMN]
    for automaton in range(len(automata.start_states)):
        beam.states[0, automaton] = automata.start_states[automaton]
    for column in range(len(automata.counts)):
        beam.words_left[0, column] = automata.counts[column]
        beam.upper_bound[0] += automata.counts[column] * automata.max_gain[column]
    # Numba would type a plain 1 as that very number, and compile each step once more for it.
    return len(beam.score[:1])


@subroutine
def _rate(automata: _StackedAutomata, beam: _Beam, size: int, extensions: _Extensions) -> None:
    """Score every candidate, and put it in a bin by how far its rating trails the best."""
    scores = extensions.score
    columns = len(automata.counts)
    best = -np.inf
    for row in range(size):
        for column in range(columns):
            scores[row, column] = beam.score[row]
        for automaton in range(len(automata.start_states)):
            state = np.uint32(beam.states[row, automaton])
            for column in range(columns):
                scores[row, column] += automata.gain[state, column]
        for column in range(columns):
            # The step into this word is now in the score, so its guess comes off.
            rating = scores[row, column] + beam.estimate[row] - automata.entering[column]
            best = max(best, rating if beam.words_left[row, column] else -np.inf)
    for row in range(size):
        for column in range(columns):
            rating = scores[row, column] + beam.estimate[row] - automata.entering[column]
            bins_behind = np.int32(min((best - rating) * _BINS_PER_NAT, _BINS - 1))
            extensions.bin[row, column] = bins_behind if beam.words_left[row, column] else _NO_BIN


@subroutine
def _choose(extensions: _Extensions, size: int) -> int:
    """List the best candidates that fit the beam, take them out of their bins, and count them."""
    bins = extensions.bin
    histogram = extensions.histogram
    columns = bins.shape[1]
    for number in range(len(histogram)):
        histogram[number] = 0
    for row in range(size):
        for column in range(columns):
            histogram[np.uint32(bins[row, column])] += 1

    # The bins before `last_bin` fit whole, and its own first candidates take what room is left.
    room = len(extensions.keys)
    last_bin = 0
    while last_bin < _BINS - 1 and histogram[last_bin] < room:
        room -= histogram[last_bin]
        last_bin += 1

    chosen = 0
    for row in range(size):
        for column in range(columns):
            # To save branches, an entry is always written, and kept only if it is taken.
            number = bins[row, column]
            in_last_bin = number == last_bin
            room -= in_last_bin
            is_taken = (number < last_bin) | (in_last_bin & (room >= 0))
            extensions.chosen[np.uint32(chosen)] = _candidate_of(row, column, columns)
            bins[row, column] = _NO_BIN if is_taken else number
            chosen += is_taken
    return chosen


@subroutine
def _best_dropped(
    automata: _StackedAutomata, beam: _Beam, size: int, extensions: _Extensions
) -> float:
    """The highest score that any candidate which was not chosen could have reached."""
    best = -np.inf
    for row in range(size):
        for column in range(len(automata.counts)):
            score = extensions.score[row, column]
            upper_bound = score + beam.upper_bound[row] - automata.max_gain[column]
            was_dropped = extensions.bin[row, column] != _NO_BIN
            best = max(best, upper_bound if was_dropped else -np.inf)
    return best


@subroutine
def _merge(
    automata: _StackedAutomata,
    beam: _Beam,
    next_beam: _Beam,
    extensions: _Extensions,
    chosen: int,
    origins: Int32Array,
) -> int:
    """Make the chosen candidates the next beam, and return its size."""
    columns = len(automata.counts)
    slots = extensions.slots
    keys = extensions.keys
    # Use a power of two of the slots, such that at most half of them fill.
    slot_mask = 1
    while slot_mask < 2 * chosen - 1:
        slot_mask = 2 * slot_mask + 1
    for cleared in range(slot_mask + 1):
        slots[cleared] = _EMPTY_SLOT

    size = 0
    for number in range(chosen):
        candidate = extensions.chosen[number]
        row, column = _row_and_column(candidate, columns)
        # A sum does not depend on the order in which the words were used.
        used_key = beam.used_key[row] + _hash_in(unsigned(1), column)
        key = used_key
        # The states go into the next free row, which is kept only if the key is new.
        for automaton in range(len(automata.start_states)):
            state = automata.target[beam.states[row, automaton], column]
            next_beam.states[size, automaton] = state
            key = _hash_in(key, state)

        slot = signed(key) & slot_mask
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) & slot_mask
        if slots[slot] == _EMPTY_SLOT:
            slots[slot] = size
            keys[size] = key
            next_beam.score[size] = -np.inf
            next_beam.used_key[size] = used_key
            for other in range(columns):
                next_beam.words_left[size, other] = beam.words_left[row, other]
            next_beam.words_left[size, column] -= 1
            guessed = automata.entering[column] + automata.leaving[column]
            next_beam.estimate[size] = beam.estimate[row] - guessed
            next_beam.upper_bound[size] = beam.upper_bound[row] - automata.max_gain[column]
            size += 1

        merged = slots[slot]
        if extensions.score[row, column] > next_beam.score[merged]:
            next_beam.score[merged] = extensions.score[row, column]
            origins[merged] = candidate
    return size


@inline
def _hash_in(key: int, number: int) -> int:
    """The key of a sequence, after one more number. Equal keys are taken as equal sequences."""
    return mix(mix(key, unsigned(number) << unsigned(1)), unsigned(1))


@subroutine
def _finish(automata: _StackedAutomata, beam: _Beam, size: int) -> int:
    """Add the gain of the sentence's end to each hypothesis, and return the row of the best."""
    best = 0
    for row in range(size):
        for automaton in range(len(automata.start_states)):
            beam.score[row] += automata.gain[beam.states[row, automaton], END_COLUMN]
        if beam.score[row] > beam.score[best]:
            best = row
    return best
