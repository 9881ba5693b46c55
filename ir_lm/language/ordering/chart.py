"""Kay's agenda and chart: join strings as αβ and βα, best first, until one uses the whole bag.

Every step has a ceiling on its gain, and the ceilings add up to the same total in every order.
A string's regret is how far it falls short of its ceilings, in the context that suits it best. So
a join never lessens regret, and the first complete string to leave the agenda is the best one.
Plain best-first has one ceiling for all steps. A* has ceilings that fit the bag's words, which
amounts to adding a bound on what the words outside a string can gain.
"""

import heapq
from collections.abc import Iterable
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import kernel
from ir_lm.language.ordering.automaton import Automaton, Found
from ir_lm.language.ordering.beam import EXACT_WORDS

MAX_WORDS = 40
MAX_HYPOTHESES = 200_000
MAX_STEPS = 4_000_000
"""Of the search's own bookkeeping. With the above, it bounds the time to a few seconds."""

_TABLE_READS_PER_STEP = 200
_BALANCING_ROUNDS = 30

String = tuple[int, ...]


class _Ceilings(NamedTuple):
    """A step from word a to word b gains at most leaving[a] + entering[b].

    The last place is the sentence's start in `leaving`, and its end in `entering`.
    """

    leaving: Array
    entering: Array
    least_leaving: Array
    """For each state, the least `leaving` of the words that lead to it."""


def _flat_ceilings(automaton: Automaton) -> _Ceilings:
    states, columns = automaton.gain.shape
    top = max(float(automaton.gain.max()), 0.0)
    return _Ceilings(np.zeros(columns), np.full(columns, top), np.zeros(states))


def _fitted_ceilings(automaton: Automaton, counts: Array) -> _Ceilings:
    """Any `leaving` is admissible once `entering` is raised to suit it. Balancing makes it tight.

    The total then nears that of the best assignment of a follower to each word.
    """
    arrivals = [*map(np.unique, automaton.target.T[:-1]), np.array([automaton.start])]
    best = np.array([automaton.gain[states].max(axis=0) for states in arrivals], np.float64)
    times = np.append(counts, 1)
    alone = np.flatnonzero(times == 1)
    best[alone, alone] = -np.inf
    leaving, log_times = np.zeros(len(times)), np.log(times)
    for sharpness in np.geomspace(0.5, 20, _BALANCING_ROUNDS):
        columns = (best - leaving[:, None]) * sharpness + log_times[:, None]
        entering = np.logaddexp.reduce(columns, axis=0) / sharpness
        leaving = np.logaddexp.reduce((best - entering) * sharpness + log_times, axis=1) / sharpness
    least = np.full(len(automaton.gain), np.inf)
    for states, value in zip(arrivals, leaving, strict=True):
        least[states] = np.minimum(least[states], value)
    return _Ceilings(leaving, (best - leaving[:, None]).max(axis=0), least)


class _Agenda:
    """The strings waiting to be joined. Each is rated once."""

    def __init__(self, automaton: Automaton, counts: Array, ceilings: _Ceilings) -> None:
        self._automaton, self._words = automaton, int(counts.sum())
        self._ceilings = ceilings
        self.waiting: list[tuple[float, int, String]] = []
        self.seen: set[String] = set()
        self.steps = 0

    @property
    def exhausted(self) -> bool:
        """A short bag has so few strings that it needs no limit."""
        over = len(self.seen) > MAX_HYPOTHESES or self.steps > MAX_STEPS
        return over and self._words > EXACT_WORDS

    def add(self, strings: Iterable[String]) -> None:
        if not (new := list(set(strings) - self.seen)):
            return
        self.seen.update(new)
        columns = np.fromiter(chain.from_iterable(new), np.int64)
        self.steps += len(columns) * len(self._automaton.gain) // _TABLE_READS_PER_STEP
        if self.exhausted:
            return
        ends = np.fromiter(accumulate(map(len, new)), np.int64)
        regrets = _least_regrets(self._automaton, self._ceilings, self._words, columns, ends)
        for regret, string in zip(regrets.tolist(), new, strict=True):
            # Among equals the longest goes first, being nearest to an answer.
            heapq.heappush(self.waiting, (regret, -len(string), string))


def chart_search(
    automaton: Automaton, counts: Array, seeds: Iterable[String] = (), *, bounded: bool
) -> Found | None:
    """The best order, or None at the limits. Single words always join the seeds."""
    if counts.sum() > MAX_WORDS:
        return None
    ceilings = _fitted_ceilings(automaton, counts) if bounded else _flat_ceilings(automaton)
    agenda, words = _Agenda(automaton, counts, ceilings), int(counts.sum())
    agenda.add([*seeds, *((column,) for column in range(len(counts)))])

    # A bag is one integer with a field for each word. Taking too many borrows the field's top bit.
    field = words.bit_length() + 2
    one = [1 << field * column for column in range(len(counts))]
    guards = sum(one) << field - 1
    stock = guards + sum(unit * int(count) for unit, count in zip(one, counts, strict=True))

    chart: dict[int, list[String]] = {}
    while not agenda.exhausted:
        regret, _, alpha = heapq.heappop(agenda.waiting)
        if len(alpha) == words:
            score = float((ceilings.leaving + ceilings.entering) @ np.append(counts, 1) - regret)
            return Found(list(alpha), score, automaton.whole, len(agenda.seen))
        bag = sum(one[column] for column in alpha)
        chart.setdefault(bag, []).append(alpha)
        left = stock - bag
        fitting = [beta for used in chart if left - used & guards == guards for beta in chart[used]]
        agenda.steps += len(chart) // 4 + len(fitting)
        agenda.add([*(alpha + beta for beta in fitting), *(beta + alpha for beta in fitting)])
    return None


@kernel
def _least_regrets(
    automaton: Automaton, ceilings: _Ceilings, words: int, columns: Array, ends: Array
) -> Array:
    """A complete string runs from the sentence's start to its end; any other, from any state.

    Walking the automaton counts the corpus strings that a join has made across its seam.
    """
    gain, target, start = automaton.gain, automaton.target, automaton.start
    least, begin = np.empty(len(ends)), 0
    for string in range(len(ends)):
        complete, best = ends[string] - begin == words, np.inf
        for first in range(start if complete else 0, start + 1 if complete else len(gain)):
            state, total = first, 0.0
            leaving = ceilings.leaving[-1] if complete else ceilings.least_leaving[first]
            for place in range(begin, ends[string]):
                column = columns[place]
                total += max(leaving + ceilings.entering[column] - gain[state, column], 0.0)
                state, leaving = target[state, column], ceilings.leaving[column]
                if total >= best:
                    break
            if complete:
                total += leaving + ceilings.entering[-1] - gain[state, -1]
            best = min(best, total)
        least[string], begin = best, ends[string]
    return least
