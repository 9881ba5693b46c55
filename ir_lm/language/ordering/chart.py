"""Kay's agenda and chart: join strings as αβ and βα, best first, until one uses the whole bag.

A string's priority is its gain in the most favourable context, less a ceiling for each of its
words. No step gains more than its ceiling, so a join never improves the priority, and the first
complete string to leave the agenda is the best. Plain best-first has one ceiling for all words.
A* gives each word its own, which amounts to adding a bound on what the words left can gain.
"""

import heapq
from collections.abc import Iterable
from itertools import accumulate, chain

import numpy as np

from ir_lm.jit import Array, kernel
from ir_lm.language.ordering.automaton import Automaton, Found

MAX_HYPOTHESES = 200_000
MAX_STEPS = 4_000_000
"""Of the search's own bookkeeping. With the above, it bounds the time to a few seconds."""

_TABLE_READS_PER_STEP = 200

String = tuple[int, ...]


class _Agenda:
    """The strings waiting to be joined. Each is rated once."""

    def __init__(self, automaton: Automaton, counts: Array, ceiling: Array) -> None:
        self._automaton, self._words = automaton, int(counts.sum())
        self._regret = ceiling - automaton.gain.astype(np.float64)
        self.waiting: list[tuple[float, int, String]] = []
        self.seen: set[String] = set()
        self.steps = 0

    def add(self, strings: Iterable[String]) -> None:
        if not (new := list(set(strings) - self.seen)):
            return
        self.seen.update(new)
        columns = np.fromiter(chain.from_iterable(new), np.int64)
        self.steps += len(columns) * len(self._regret) // _TABLE_READS_PER_STEP
        if self.steps > MAX_STEPS:
            return
        ends = np.fromiter(accumulate(map(len, new)), np.int64)
        _, target, start, _ = self._automaton
        regrets = _least_regrets(self._regret, target, start, self._words, columns, ends)
        for regret, string in zip(regrets.tolist(), new, strict=True):
            # Among equals the longest goes first, being nearest to an answer.
            heapq.heappush(self.waiting, (regret, -len(string), string))


def chart_search(
    automaton: Automaton, counts: Array, seeds: Iterable[String] = (), *, bounded: bool
) -> Found | None:
    """The best order, or None at the limits. Single words always join the seeds."""
    ceiling = automaton.gain.max(axis=0).astype(np.float64)
    if not bounded:
        ceiling[:] = max(ceiling.max(), 0.0)
    agenda, words = _Agenda(automaton, counts, ceiling), int(counts.sum())
    agenda.add([*seeds, *((column,) for column in range(len(counts)))])

    # A bag is one integer with a field for each word. Taking too many borrows the field's top bit.
    field = words.bit_length() + 2
    one = [1 << field * column for column in range(len(counts))]
    guards = sum(one) << field - 1
    stock = guards + sum(unit * int(count) for unit, count in zip(one, counts, strict=True))

    chart: dict[int, list[String]] = {}
    while len(agenda.seen) <= MAX_HYPOTHESES and agenda.steps <= MAX_STEPS:
        regret, _, alpha = heapq.heappop(agenda.waiting)
        if len(alpha) == words:
            score = float(ceiling @ np.append(counts, 1) - regret)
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
    regret: Array, target: Array, start: int, words: int, columns: Array, ends: Array
) -> Array:
    """How far each string falls short of its ceilings, from the state that suits it best.

    A complete string runs from the sentence's start to its end. Walking the automaton counts the
    corpus strings that a join has made across its seam.
    """
    least, begin = np.empty(len(ends)), 0
    for string in range(len(ends)):
        complete, best = ends[string] - begin == words, np.inf
        for first in range(start if complete else 0, start + 1 if complete else len(regret)):
            state, total = first, 0.0
            for place in range(begin, ends[string]):
                total += regret[state, columns[place]]
                state = target[state, columns[place]]
                if total >= best:
                    break
            best = min(best, total + regret[state, -1] * complete)
        least[string], begin = best, ends[string]
    return least
