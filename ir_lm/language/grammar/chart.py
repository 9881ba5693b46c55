"""Chart parsing: the probability that each symbol gives each part of a sentence.

A *cell* is a set of word positions, held as the bits of an integer, with the first word lowest. Its
scores come from those of the smaller cells that it splits into. With these rules,

    S -> NP VP [1]     VP -> V NP [0.6] | V [0.4]     NP -> 'Ada' [0.5] | 'notes' [0.5]
    V -> 'writes' [1]

the chart of `Ada writes notes` holds the logarithms of:

    cell    words              scores
    0b001   Ada                NP 0.5
    0b010   writes             V 1, and so VP 0.4 by a unary rule
    0b011   Ada writes         S  = 1 · 0.5 · 0.4 = 0.2     from 0b001 and 0b010
    0b100   notes              NP 0.5
    0b110   writes notes       VP = 0.6 · 1 · 0.5 = 0.3     from 0b010 and 0b100
    0b111   Ada writes notes   S  = 1 · 0.5 · 0.3 = 0.15    from 0b001 and 0b110

Summing over derivations makes this the inside algorithm (Baker, 1979), and keeping the best makes
it Viterbi parsing. A sentence needs only the cells of adjacent words. For a bag, every subset is a
cell, and splits in every way, so the best tree gives the best order.
"""

from collections.abc import Sequence

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.formats.language.grammars import Tree
from ir_lm.language.grammar.binary import START_SYMBOL, BinaryGrammar, Semiring
from ir_lm.language.text.tokens import MARKERS, UNKNOWN


def span_cell(start: int, stop: int) -> int:
    """The cell of the positions from `start` up to `stop`."""
    return (1 << stop) - (1 << start)


def _first_position(cell: int) -> int:
    lowest_bit = cell & -cell
    return lowest_bit.bit_length() - 1


def _is_one_word(cell: int) -> bool:
    return cell.bit_count() == 1


def _span_splits(cell: int) -> list[tuple[int, int]]:
    """Each way to cut a run of adjacent words in two."""
    start = _first_position(cell)
    stop = cell.bit_length()
    return [(span_cell(start, cut), span_cell(cut, stop)) for cut in range(start + 1, stop)]


def _subset_splits(cell: int) -> list[tuple[int, int]]:
    """Each way to share a set of words between a first and a second part."""
    splits = []
    # Taking 1 off a subset, and keeping only the cell's bits, gives the next smaller subset.
    second = (cell - 1) & cell
    while second:
        splits.append((cell ^ second, second))
        second = (second - 1) & cell
    return splits


class ParseChart:
    """The filled chart of a sentence or, with `any_order`, of a bag of words."""

    def __init__(
        self,
        grammar: BinaryGrammar,
        words: Sequence[str],
        semiring: Semiring,
        *,
        any_order: bool = False,
    ) -> None:
        self._grammar = grammar
        self._words = words
        self._semiring = semiring
        self._splits = _subset_splits if any_order else _span_splits
        self._whole = span_cell(0, len(words))
        self.cells: dict[int, Float64Array] = {}
        """The log probability with which each symbol gives the words of each cell."""

        # In both orders, a cell comes after all its parts.
        if any_order:
            for cell in range(1, self._whole + 1):
                self._fill(cell)
        else:
            for stop in range(1, len(words) + 1):
                for start in reversed(range(stop)):
                    self._fill(span_cell(start, stop))

    @property
    def logprob(self) -> float:
        """The log probability with which the start symbol gives all the words."""
        return float(self.cells[self._whole][START_SYMBOL]) if self._words else -np.inf

    def best_tree(self) -> Tree:
        """The likeliest tree. The chart must be a Viterbi one, with a finite `logprob`."""
        (tree,) = self._best_subtrees(START_SYMBOL, self._whole)
        assert isinstance(tree, Tree)
        return tree

    def _fill(self, cell: int) -> None:
        scores = self._scores_before_chains(cell)
        named = len(self._grammar.names)
        possible = np.flatnonzero(scores[:named] > -np.inf)
        through_chains = self._semiring.chains[:, possible] + scores[possible]
        scores[:named] = self._semiring.add.reduce(through_chains, axis=1, initial=-np.inf)
        self.cells[cell] = scores

    def _scores_before_chains(self, cell: int) -> Float64Array:
        """Each symbol's score by the derivations that do not begin with a unary rule."""
        scores = np.full(self._grammar.size, -np.inf)
        if _is_one_word(cell):
            lexicon = self._grammar.lexicon
            word = self._words[_first_position(cell)]
            entries = lexicon.get(word) or lexicon.get(MARKERS[UNKNOWN], {})
            scores[list(entries)] = np.log(list(entries.values()))
        else:
            rules, table = self._binary_scores(cell)
            add = self._semiring.add
            add.at(scores, self._grammar.parent[rules], add.reduce(table, axis=0))
        return scores

    def _binary_scores(self, cell: int) -> tuple[Int64Array, Float64Array]:
        """The binary rules that may apply, and a table of scores by split and by rule."""
        grammar = self._grammar
        splits = self._splits(cell)
        firsts = np.array([self.cells[first] for first, _ in splits])
        seconds = np.array([self.cells[second] for _, second in splits])
        # Most rules of a large grammar need a symbol that no part has.
        upper_bounds = firsts.max(axis=0)[grammar.first] + seconds.max(axis=0)[grammar.second]
        rules = np.flatnonzero(upper_bounds > -np.inf)
        parts = firsts[:, grammar.first[rules]] + seconds[:, grammar.second[rules]]
        return rules, parts + grammar.logprob[rules]

    def _best_subtrees(self, symbol: int, cell: int) -> list[Tree | str]:
        """What a symbol's best derivation adds to its parent: one tree, or more if it is nameless.

        The chart keeps no back pointers. The few choices that a tree needs are worked out again.
        """
        names = self._grammar.names
        if symbol >= len(names):
            return self._best_children(symbol, cell)
        by_bottom = self._semiring.chains[symbol] + self._scores_before_chains(cell)[: len(names)]
        bottom = int(by_bottom.argmax())
        subtrees = self._best_children(bottom, cell)
        for link in reversed(self._best_chain(symbol, bottom)):
            subtrees = [Tree(names[link], tuple(subtrees))]
        return subtrees

    def _best_children(self, symbol: int, cell: int) -> list[Tree | str]:
        """The children in a symbol's best derivation that does not begin with a unary rule."""
        if _is_one_word(cell):
            return [self._words[_first_position(cell)]]
        grammar = self._grammar
        rules, table = self._binary_scores(cell)
        table[:, grammar.parent[rules] != symbol] = -np.inf
        split, column = divmod(int(table.argmax()), len(rules))
        first_cell, second_cell = self._splits(cell)[split]
        first = self._best_subtrees(grammar.first[rules[column]], first_cell)
        second = self._best_subtrees(grammar.second[rules[column]], second_cell)
        return first + second

    def _best_chain(self, top: int, bottom: int) -> list[int]:
        """The symbols along the likeliest run of unary rules, both ends included."""
        chain = [top]
        while chain[-1] != bottom:
            symbol = chain[-1]
            with np.errstate(divide="ignore"):
                by_next = np.log(self._grammar.unary[symbol]) + self._semiring.chains[:, bottom]
            by_next[symbol] = -np.inf  # A rule from a symbol to itself never helps.
            chain.append(int(by_next.argmax()))
        return chain
