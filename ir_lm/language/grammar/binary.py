"""A grammar in the form that a chart needs: each rule gives one word, one symbol or two symbols.

Longer rules, and words among other symbols, go through new symbols that have no name:

    S -> 'if' S S [0.2]     becomes     S  -> X1 X2 [0.2]
                                        X1 -> 'if'  [1]
                                        X2 -> S S   [1]

Symbols are numbered with the named ones first, and the start symbol is 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.formats.language.grammars import Rule, Symbol

START_SYMBOL = 0


class Semiring(NamedTuple):
    """A way to combine the log probabilities of different derivations of the same words."""

    add: np.ufunc
    chains: Float64Array
    """At [a, b], the combination of all runs of unary rules from a to b, the empty run included."""


class BinaryGrammar:
    """The rules as tables.

    Attributes
    ----------
    names
        The named symbols.
    size
        The number of symbols, named or not.
    lexicon
        For each word, the symbols that give it, with the probability of each rule.
    unary
        At [a, b], the probability of the rule a -> b. Only named symbols have such rules.
    parent, first, second, logprob
        The parts of each binary rule, parent -> first second.
    viterbi, inside
        The semirings that keep the best derivation, and that sum all of them.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.names = list(dict.fromkeys(rule.left for rule in rules))
        self.lexicon: dict[str, dict[int, float]] = {}
        self.unary = np.zeros((len(self.names), len(self.names)))
        self._binary_rules: list[tuple[int, int, int, float]] = []
        self._numbers: dict[tuple[Symbol, ...], int] = {
            (Symbol(name),): number for number, name in enumerate(self.names)
        }
        for left, right, probability in rules:
            self._add_rule(self._numbers[(Symbol(left),)], right, probability)
        self.size = len(self._numbers)

        table = np.array(self._binary_rules).reshape(-1, 4)
        self.parent, self.first, self.second = table[:, :3].T.astype(np.int64)
        self.logprob = np.log(table[:, 3])

        best_chains = _best_chains(self.unary)
        # Where no chain exists, inverting a matrix leaves rounding errors in place of zeros.
        summed_chains = np.where(np.isfinite(best_chains), _summed_chains(self.unary), -np.inf)
        self.viterbi = Semiring(np.maximum, best_chains)
        self.inside = Semiring(np.logaddexp, summed_chains)

    def _add_rule(self, parent: int, right: tuple[Symbol, ...], probability: float) -> None:
        if len(right) > 1:
            first = self._symbol_for(right[:1])
            second = self._symbol_for(right[1:])
            self._binary_rules.append((parent, first, second, probability))
        elif right[0].is_word:
            self.lexicon.setdefault(right[0].name, {})[parent] = probability
        else:
            self.unary[parent, self._numbers[right]] = probability

    def _symbol_for(self, sequence: tuple[Symbol, ...]) -> int:
        """The symbol that stands for a sequence. A nameless one is made if there is none."""
        if sequence not in self._numbers:
            self._numbers[sequence] = len(self._numbers)
            self._add_rule(self._numbers[sequence], sequence, 1.0)
        return self._numbers[sequence]


def _best_chains(unary: Float64Array) -> Float64Array:
    """The log probability of the likeliest chain between each two symbols, by Floyd-Warshall."""
    with np.errstate(divide="ignore"):
        best: Float64Array = np.log(np.maximum(unary, np.eye(len(unary))))
    can_be_inside_a_chain = unary.any(axis=0) & unary.any(axis=1)
    for middle in np.flatnonzero(can_be_inside_a_chain):
        best = np.maximum(best, best[:, middle, None] + best[middle])
    return best


def _summed_chains(unary: Float64Array) -> Float64Array:
    """The log of I + U + U² + ... = (I − U)⁻¹, which sums every chain, cycles included."""
    sums = np.linalg.inv(np.eye(len(unary)) - unary)
    with np.errstate(divide="ignore"):
        logs: Float64Array = np.log(np.abs(sums))
    return logs
