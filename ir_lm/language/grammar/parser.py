"""Chart parsing over a grammar in binary form. A cell is a set of word positions, held as bits."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.formats.language.grammars import Rule, Symbol, Tree
from ir_lm.language.text.tokens import MARKERS, UNKNOWN

Splits = Callable[[int], list[tuple[int, int]]]
"""The ways to make a cell from a first and a second part."""


class Closure(NamedTuple):
    """How to add up derivations, and the log weight of getting between symbols by unary rules."""

    add: np.ufunc
    chains: Array


class BinaryGrammar:
    """Rules of one word, one symbol or two. Longer ones go through symbols that have no name."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.names = list(dict.fromkeys(rule.left for rule in rules))
        self._numbers: dict[tuple[Symbol, ...], int] = {
            (Symbol(name),): number for number, name in enumerate(self.names)
        }
        self.lexicon: dict[str, dict[int, float]] = {}
        self._pairs: list[tuple[int, int, int, float]] = []
        self.unary = np.zeros((len(self.names), len(self.names)))
        for left, right, probability in rules:
            self._add(self._numbers[(Symbol(left),)], right, probability)
        self.size = len(self._numbers)
        table = np.array(self._pairs).reshape(-1, 4)
        self.parent, self.first, self.second = table[:, :3].T.astype(np.int64)
        self.weight = np.log(table[:, 3])

        with np.errstate(divide="ignore"):
            best = np.log(np.maximum(self.unary, np.eye(len(self.names))))
            for middle in np.flatnonzero(self.unary.any(axis=0) & self.unary.any(axis=1)):
                best = np.maximum(best, best[:, middle, None] + best[middle])
            summed = np.log(np.abs(np.linalg.inv(np.eye(len(self.names)) - self.unary)))
        self.best = Closure(np.maximum, best)
        self.summed = Closure(np.logaddexp, np.where(np.isfinite(best), summed, -np.inf))

    def _add(self, parent: int, right: tuple[Symbol, ...], probability: float) -> None:
        if len(right) > 1:
            first, second = self._number(right[:1]), self._number(right[1:])
            self._pairs.append((parent, first, second, probability))
        elif right[0].is_word:
            self.lexicon.setdefault(right[0].name, {})[parent] = probability
        else:
            self.unary[parent, self._numbers[right]] = probability

    def _number(self, symbols: tuple[Symbol, ...]) -> int:
        if symbols not in self._numbers:
            self._numbers[symbols] = len(self._numbers)
            self._add(self._numbers[symbols], symbols, 1.0)
        return self._numbers[symbols]


def span(start: int, stop: int) -> int:
    return (1 << stop) - (1 << start)


def in_order(cell: int) -> list[tuple[int, int]]:
    start, stop = (cell & -cell).bit_length() - 1, cell.bit_length()
    return [(span(start, middle), span(middle, stop)) for middle in range(start + 1, stop)]


def in_any_order(cell: int) -> list[tuple[int, int]]:
    splits, part = [], cell
    while part := part - 1 & cell:
        splits.append((cell ^ part, part))
    return splits


class Chart:
    """The log probability that each symbol gives the words of each cell: the inside algorithm."""

    def __init__(
        self, grammar: BinaryGrammar, words: Sequence[str], closure: Closure, splits: Splits
    ) -> None:
        self._grammar, self._words, self._closure, self._splits = grammar, words, closure, splits
        self.cells: dict[int, Array] = {}
        self.whole = span(0, len(words))
        if splits is in_order:
            stops = range(1, len(words) + 1)
            cells = [span(start, stop) for stop in stops for start in reversed(range(stop))]
        else:
            cells = list(range(1, self.whole + 1))
        named = len(grammar.names)
        for cell in cells:
            scores = self.cells[cell] = self._without_chains(cell)
            live = np.flatnonzero(scores[:named] > -np.inf)
            chained = closure.chains[:, live] + scores[live]
            scores[:named] = closure.add.reduce(chained, axis=1, initial=-np.inf)

    def _without_chains(self, cell: int) -> Array:
        scores = np.full(self._grammar.size, -np.inf)
        if cell.bit_count() == 1:
            lexicon, word = self._grammar.lexicon, self._words[cell.bit_length() - 1]
            entries = lexicon.get(word) or lexicon.get(MARKERS[UNKNOWN], {})
            scores[list(entries)] = np.log(list(entries.values()))
        else:
            rules, table = self._joins(cell)
            add = self._closure.add
            add.at(scores, self._grammar.parent[rules], add.reduce(table, axis=0))
        return scores

    def _joins(self, cell: int) -> tuple[Array, Array]:
        """The binary rules that may apply, and the score of each at each split."""
        grammar, parts = self._grammar, zip(*self._splits(cell), strict=True)
        firsts, seconds = (np.array([self.cells[part] for part in side]) for side in parts)
        reached = firsts.max(axis=0)[grammar.first] + seconds.max(axis=0)[grammar.second]
        rules = np.flatnonzero(reached > -np.inf)
        table = firsts[:, grammar.first[rules]] + seconds[:, grammar.second[rules]]
        return rules, table + grammar.weight[rules]

    def best_children(self, symbol: int, cell: int) -> list[Tree | str]:
        """What the best derivation adds to its parent: one tree, or more for a nameless symbol."""
        names, labels = self._grammar.names, []
        if symbol < len(names):
            below = self._closure.chains[symbol] + self._without_chains(cell)[: len(names)]
            labels = list(self._chain(symbol, int(below.argmax())))
            symbol = labels[-1]
        children: list[Tree | str] = [self._words[cell.bit_length() - 1]]
        if cell.bit_count() > 1:
            rules, table = self._joins(cell)
            table[:, self._grammar.parent[rules] != symbol] = -np.inf
            split, place = divmod(int(table.argmax()), len(rules))
            first, second = self._splits(cell)[split]
            children = self.best_children(self._grammar.first[rules[place]], first)
            children += self.best_children(self._grammar.second[rules[place]], second)
        for label in reversed(labels):
            children = [Tree(names[label], tuple(children))]
        return children

    def _chain(self, top: int, bottom: int) -> Iterator[int]:
        """The symbols along the likeliest run of unary rules."""
        yield top
        while top != bottom:
            with np.errstate(divide="ignore"):
                onward = np.log(self._grammar.unary[top]) + self._closure.chains[:, bottom]
            onward[top] = -np.inf
            yield (top := int(onward.argmax()))


def next_words(grammar: BinaryGrammar, words: Sequence[str]) -> tuple[dict[str, float], float]:
    """Weights in proportion to the probability of each next word, and of the sentence's end.

    They are the prefix probabilities of Jelinek and Lafferty (1991).
    """
    from scipy import sparse
    from scipy.sparse.linalg import splu

    chart, size = Chart(grammar, words, grammar.summed, in_order), grammar.size
    above, below = np.nonzero(grammar.unary)
    weights = np.append(np.exp(grammar.weight), grammar.unary[above, below])
    corners = np.append(grammar.first, below), np.append(grammar.parent, above)
    left_corner = sparse.csc_array((weights, corners), shape=(size, size))
    descend = splu(sparse.csc_array(sparse.eye_array(size) - left_corner)).solve

    # At each position: the log probability of the words so far and of each symbol starting there.
    expected: list[Array] = []
    for stop in range(len(words) + 1):
        starting = np.full(size, -np.inf)
        starting[0] = -np.inf if stop else 0.0
        for start in range(stop):
            done = expected[start][grammar.parent] + chart.cells[span(start, stop)][grammar.first]
            np.logaddexp.at(starting, grammar.second, done + grammar.weight)
        scale = starting.max() if starting.max() > -np.inf else 0.0
        with np.errstate(divide="ignore"):
            expected.append(np.log(np.maximum(descend(np.exp(starting - scale)), 0)) + scale)
    end = chart.cells[chart.whole][0] if words else -np.inf
    scale = max(expected[-1].max(), end)
    if scale == -np.inf:
        return {}, 0.0
    chance = np.exp(expected[-1] - scale).tolist()
    weights_of = {
        word: sum(chance[symbol] * probability for symbol, probability in entries.items())
        for word, entries in grammar.lexicon.items()
    }
    return weights_of, float(np.exp(end - scale))
