"""Kay's agenda and chart: join strings as αβ and βα, best first, until one uses the whole bag.

The *agenda* holds strings that wait their turn, in order of regret (see `ceilings`). The first of
them, α, moves to the *chart*, and is joined both ways with each string β there for which the bag
has the words left. The results go onto the agenda. A join never lessens regret, so the first
complete string to leave the agenda is the best order.

With one ceiling for all steps this is plain best-first search. With ceilings that fit the bag's
words it is A*: they amount to an upper bound on what the words outside a string can gain.
"""

import heapq
from collections.abc import Iterable
from itertools import accumulate, chain

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.language.ordering.automaton import Automaton, BestPath
from ir_lm.language.ordering.beam import EXACT_WORDS
from ir_lm.language.ordering.ceilings import (
    Ceilings,
    ceiling_total,
    fitted_ceilings,
    flat_ceilings,
    least_regrets,
)

MAX_WORDS = 40
MAX_HYPOTHESES = 200_000
MAX_STEPS = 4_000_000
"""A step is the work of one join. With the limits above, this bounds the time to a few seconds."""

# How much other work takes about as long as a step.
_TABLE_READS_PER_STEP = 200
_BAG_TESTS_PER_STEP = 4

ColumnString = tuple[int, ...]
"""Some of the bag's words in order, as their columns."""


class _Agenda:
    """The strings that wait to be joined. Each is rated once, however often it is made."""

    def __init__(self, automaton: Automaton, words: int, ceilings: Ceilings) -> None:
        self._automaton = automaton
        self._words = words
        self._ceilings = ceilings
        self._heap: list[tuple[float, int, ColumnString]] = []
        self.seen: set[ColumnString] = set()
        self.steps = 0

    @property
    def is_over_limit(self) -> bool:
        """Whether the search must give up. A short bag has so few strings that it never does."""
        is_costly = len(self.seen) > MAX_HYPOTHESES or self.steps > MAX_STEPS
        return is_costly and self._words > EXACT_WORDS

    def add(self, strings: Iterable[ColumnString]) -> None:
        """Rate the strings that are new, and let them wait."""
        new = list(set(strings) - self.seen)
        if not new:
            return
        self.seen.update(new)
        columns = np.fromiter(chain.from_iterable(new), np.int64)
        self.steps += len(columns) * len(self._automaton.gain) // _TABLE_READS_PER_STEP
        if self.is_over_limit:
            return
        ends = np.fromiter(accumulate(map(len, new)), np.int64)
        regrets = least_regrets(self._automaton, self._ceilings, self._words, columns, ends)
        for regret, string in zip(regrets.tolist(), new, strict=True):
            # Among equals the longest goes first, being nearest to an answer.
            heapq.heappush(self._heap, (regret, -len(string), string))

    def pop(self) -> tuple[ColumnString, float]:
        """Take off the string with the least regret, and return both."""
        regret, _, string = heapq.heappop(self._heap)
        return string, regret


class _StringChart:
    """The strings that have left the agenda, grouped by the words that they use.

    A bag of words is packed into one integer, with a field of bits for each column's count. In the
    whole bag, the top bit of each field is set as a guard. Taking away more of a word than there is
    borrows from its guard, so one subtraction tests all the words:

        the whole bag {a, b, b}    1_0010 1_0001     (b, a)
        without {a, b}             1_0001 1_0000     both guards stand
        without {a} as well        1_0000 0_1111     a's guard is gone: there was no a left
    """

    def __init__(self, counts: Int64Array) -> None:
        # Two strings may use twice the bag, which takes one bit more. The guard takes another.
        field_bits = int(counts.sum()).bit_length() + 2
        self._one_of = [1 << (field_bits * column) for column in range(len(counts))]
        self._guards = sum(self._one_of) << (field_bits - 1)
        every_word = np.repeat(np.arange(len(counts)), counts).tolist()
        self._whole_bag = self._guards + self._packed_bag(every_word)
        self.by_bag: dict[int, list[ColumnString]] = {}

    def enter(self, string: ColumnString) -> list[ColumnString]:
        """Add a string, and return the chart's strings that the bag has room for beside it."""
        bag = self._packed_bag(string)
        self.by_bag.setdefault(bag, []).append(string)
        rest = self._whole_bag - bag
        guards = self._guards
        partners = []
        for other_bag, strings in self.by_bag.items():
            if ((rest - other_bag) & guards) == guards:
                partners += strings
        return partners

    def _packed_bag(self, columns: Iterable[int]) -> int:
        return sum(map(self._one_of.__getitem__, columns))


def chart_search(
    automaton: Automaton, counts: Int64Array, seeds: Iterable[ColumnString] = (), *, astar: bool
) -> BestPath | None:
    """The best order, or None at the limits. The agenda starts with the seeds and single words."""
    words = int(counts.sum())
    if words > MAX_WORDS:
        return None
    ceilings = fitted_ceilings(automaton, counts) if astar else flat_ceilings(automaton)
    chart = _StringChart(counts)
    agenda = _Agenda(automaton, words, ceilings)
    single_words = [(column,) for column in range(len(counts))]
    agenda.add([*seeds, *single_words])

    while not agenda.is_over_limit:
        alpha, regret = agenda.pop()
        if len(alpha) == words:
            score = ceiling_total(ceilings, counts) - regret
            return BestPath(list(alpha), score, automaton.complete, len(agenda.seen))
        partners = chart.enter(alpha)
        agenda.steps += len(chart.by_bag) // _BAG_TESTS_PER_STEP + len(partners)
        agenda.add([alpha + beta for beta in partners] + [beta + alpha for beta in partners])
    return None
