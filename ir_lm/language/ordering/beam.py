"""Left-to-right search. Hypotheses with the same words left and the same states are merged."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import allocating, inline, kernel, subroutine
from ir_lm.language.ordering.automaton import Automaton, Found
from ir_lm.language.ordering.heuristic import entering_and_leaving
from ir_lm.strings.packed import mix

EXACT_WORDS = 8
"""Up to this many words, the beam has room for every order."""

MAX_EXTENSIONS = 1 << 26
"""The beam narrows for a long bag, so that it tries no more words than this."""

_BINS, _BINS_PER_NAT = 512, 16
_PROVABLE_WORDS = 16
"""Beyond this the bound is too loose to prove anything, and is not worth working out."""


class _Tables(NamedTuple):
    """Several automata, stacked."""

    gain: Array
    target: Array
    starts: Array
    counts: Array
    entering: Array
    leaving: Array
    ceiling: Array
    """The most that each word can gain."""


class _Beam(NamedTuple):
    """The hypotheses of one length."""

    score: Array
    states: Array
    left: Array
    bag_key: Array
    estimate: Array
    """What the words left will probably gain, up to a constant."""
    bound: Array
    """The most that they can gain."""


class _Candidates(NamedTuple):
    """Each hypothesis with each next word."""

    score: Array
    bin: Array
    histogram: Array
    chosen: Array
    keys: Array
    slots: Array


def beam_search(automata: Sequence[Automaton], counts: Array, width: int) -> Found:
    """The best order found for the sum of the automata's gains."""
    offsets = np.cumsum([0, *(len(each.gain) for each in automata[:-1])], dtype=np.int32)
    gain = np.concatenate([each.gain for each in automata], dtype=np.float32)
    target = np.empty(gain.shape, np.int32)
    for each, at in zip(automata, offsets, strict=True):
        np.add(each.target, at, out=target[at : at + len(each.target)])
    starts = offsets + np.array([each.start for each in automata], np.int32)
    entering, leaving = entering_and_leaving(gain, target, offsets, starts, counts)
    ceiling = _column_maxima(gain, np.append(offsets, len(gain)))
    words = int(counts.sum())
    if words <= EXACT_WORDS:
        width = math.factorial(words)
    width = max(1, min(width, MAX_EXTENSIONS // (words * len(counts))))
    tables = _Tables(gain, target, starts, counts, entering, leaving, ceiling)
    path, score, lost, hypotheses = _search(tables, words, width)
    proven = lost <= score and all(each.whole for each in automata)
    return Found(path.tolist(), score, proven, hypotheses)


@kernel
def _column_maxima(gain: Array, offsets: Array) -> Array:
    """For each column, the sum over the automata of its largest gain."""
    total, best = np.zeros(gain.shape[1]), np.empty(gain.shape[1], np.float32)
    for automaton in range(len(offsets) - 1):
        best.fill(-np.inf)
        for state in range(offsets[automaton], offsets[automaton + 1]):
            for column in range(len(best)):
                best[column] = max(best[column], gain[state, column])
        for column in range(len(best)):
            total[column] += best[column]
    return total


@allocating
def _empty_beam(width: int, automata: int, columns: int) -> _Beam:
    states, left = np.empty((width, automata), np.int32), np.empty((width, columns), np.int32)
    bag_key = np.empty(width, np.uint64)
    return _Beam(np.empty(width), states, left, bag_key, np.empty(width), np.empty(width))


@kernel
def _search(tables: _Tables, words: int, width: int) -> tuple[Array, float, float, int]:
    """The best path, its score, a bound on the paths that were dropped, and the hypotheses made."""
    columns, automata = len(tables.counts), len(tables.starts)
    beam, following = _empty_beam(width, automata, columns), _empty_beam(width, automata, columns)
    candidates = _Candidates(
        np.empty((width, columns)),
        np.empty((width, columns), np.int32),
        np.empty(_BINS + 1, np.int32),
        np.empty(width + 1, np.int32),
        np.empty(width, np.uint64),
        np.empty(4 * width, np.int32),
    )
    origins = np.empty((words, width), np.int32)
    _open(tables, beam)
    size, lost, hypotheses = len(beam.score[:1]), -np.inf, 0
    for place in range(words):
        _rate(tables, beam, size, candidates)
        count = _choose(candidates, size)
        if count == width and words > _PROVABLE_WORDS:
            lost = np.inf
        elif count == width:
            lost = max(lost, _best_dropped(tables, beam, size, candidates))
        size = _merge(tables, beam, following, candidates, count, origins[place])
        beam, following, hypotheses = following, beam, hypotheses + size
    best = 0
    for row in range(size):
        for automaton in range(automata):
            beam.score[row] += tables.gain[beam.states[row, automaton], columns]
        if beam.score[row] > beam.score[best]:
            best = row
    path, row = np.empty(words, np.int32), best
    for place in range(words - 1, -1, -1):
        row, path[place] = origins[place, row] // columns, origins[place, row] % columns
    return path, beam.score[best], lost, hypotheses


@subroutine
def _open(tables: _Tables, beam: _Beam) -> None:
    beam.score[0], beam.bag_key[0], beam.estimate[0] = 0.0, 0, 0.0
    beam.bound[0] = tables.ceiling[-1]
    for automaton in range(len(tables.starts)):
        beam.states[0, automaton] = tables.starts[automaton]
    for column in range(len(tables.counts)):
        beam.left[0, column] = tables.counts[column]
        beam.bound[0] += tables.counts[column] * tables.ceiling[column]


@subroutine
def _rate(tables: _Tables, beam: _Beam, size: int, candidates: _Candidates) -> None:
    """Score every next word of every hypothesis, and bin it by how far it trails the best."""
    scores, columns, best = candidates.score, len(tables.counts), -np.inf
    for row in range(size):
        for column in range(columns):
            scores[row, column] = beam.score[row]
        for automaton in range(len(tables.starts)):
            state = np.uint32(beam.states[row, automaton])
            for column in range(columns):
                scores[row, column] += tables.gain[state, column]
        for column in range(columns):
            priority = scores[row, column] + beam.estimate[row] - tables.entering[column]
            best = max(best, priority if beam.left[row, column] else -np.inf)
    for row in range(size):
        for column in range(columns):
            priority = scores[row, column] + beam.estimate[row] - tables.entering[column]
            behind = np.int32(min((best - priority) * _BINS_PER_NAT, _BINS - 1))
            candidates.bin[row, column] = behind if beam.left[row, column] else _BINS


@subroutine
def _choose(candidates: _Candidates, size: int) -> int:
    """List the best candidates that fit the beam, and take them out of their bins."""
    bins, histogram, columns = candidates.bin, candidates.histogram, candidates.bin.shape[1]
    for number in range(_BINS + 1):
        histogram[number] = 0
    for row in range(size):
        for column in range(columns):
            histogram[np.uint32(bins[row, column])] += 1
    spare, last = len(candidates.keys), 0
    while last < _BINS - 1 and histogram[last] < spare:
        spare -= histogram[last]
        last += 1
    count = 0
    for row in range(size):
        for column in range(columns):
            number = bins[row, column]
            spare -= number == last
            taken = (number < last) | ((number == last) & (spare >= 0))
            candidates.chosen[np.uint32(count)] = row * columns + column
            bins[row, column] = _BINS if taken else number
            count += taken
    return count


@subroutine
def _best_dropped(tables: _Tables, beam: _Beam, size: int, candidates: _Candidates) -> float:
    best = -np.inf
    for row in range(size):
        for column in range(len(tables.counts)):
            bound = candidates.score[row, column] + beam.bound[row] - tables.ceiling[column]
            best = max(best, bound if candidates.bin[row, column] < _BINS else -np.inf)
    return best


@subroutine
def _merge(
    tables: _Tables,
    beam: _Beam,
    following: _Beam,
    candidates: _Candidates,
    count: int,
    origins: Array,
) -> int:
    """Make the chosen candidates the following beam, and return its size."""
    slots, keys, columns = candidates.slots, candidates.keys, np.uint32(len(tables.counts))
    mask, made = 1, 0
    while mask < 2 * count - 1:
        mask = 2 * mask + 1
    for cleared in range(mask + 1):
        slots[cleared] = -1
    for number in range(count):
        origin = np.uint32(candidates.chosen[number])
        row, column = origin // columns, origin % columns
        # A sum does not depend on the order in which the words were used.
        key = bag_key = beam.bag_key[row] + _scrambled(np.uint64(1), column)
        for automaton in range(len(tables.starts)):
            state = tables.target[beam.states[row, automaton], column]
            following.states[made, automaton], key = state, _scrambled(key, state)
        slot: Any = np.int64(key) & mask
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], keys[made], following.bag_key[made] = made, key, bag_key
            for other in range(len(tables.counts)):
                following.left[made, other] = beam.left[row, other]
            following.left[made, column] -= 1
            spent = tables.entering[column] + tables.leaving[column]
            following.estimate[made] = beam.estimate[row] - spent
            following.bound[made] = beam.bound[row] - tables.ceiling[column]
            following.score[made] = -np.inf
            made += 1
        if candidates.score[row, column] > following.score[slots[slot]]:
            following.score[slots[slot]] = candidates.score[row, column]
            origins[slots[slot]] = origin
    return made


@inline
def _scrambled(key: Any, number: Any) -> Any:
    return mix(mix(key, np.uint64(number) << np.uint64(1)), np.uint64(1))
