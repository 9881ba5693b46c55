"""A probabilistic context-free grammar as a language model."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import InputError
from ir_lm.formats.io.sources import PathLike, read_text
from ir_lm.formats.language.grammars import Rule, Symbol, Tree, parse_rules, parse_trees
from ir_lm.language.grammar.parser import (
    BinaryGrammar,
    Chart,
    Splits,
    in_any_order,
    in_order,
    next_words,
)
from ir_lm.language.model import LanguageModel, Prediction, Scores, draw, largest
from ir_lm.language.text.inputs import TextOrPath, one_text, refuse_file_name
from ir_lm.language.text.tokens import END, MARKERS, check_bag_size
from ir_lm.records import Text

MAX_SENTENCE_WORDS = 200
MAX_GRAMMAR_BAG = 12
MAX_SYMBOLS = 2000
MAX_RULE_LENGTH = 100
_MOST_EXPANSIONS, _SAMPLING_ATTEMPTS = 10_000, 20
_SUM_TOLERANCE = 0.01 + 1e-9


class Parse(NamedTuple):
    tree: Tree
    logprob: float


class Grammar(LanguageModel):
    """The first rule's left side is the start symbol. A text is one sentence, split on spaces.

    A word that no rule gives counts as `<unk>` if the grammar has that word.
    """

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._choices: dict[str, list[Rule]] = {}
        for rule in rules:
            self._choices.setdefault(rule.left, []).append(rule)
        self._choices = {left: _possible(left, own) for left, own in self._choices.items()}
        _check(self._choices)
        self.rules = [rule for own in self._choices.values() for rule in own]
        self._binary = BinaryGrammar(self.rules)

    @classmethod
    def from_text(cls, text: PathLike, source: str = "the grammar") -> "Grammar":
        """From rules such as `S -> NP VP [1.0]`, or estimated from bracketed trees."""
        if isinstance(text, os.PathLike):
            return cls.from_text(read_text(text), os.fspath(text))
        refuse_file_name(text)
        lines = enumerate(text.split("\n"), start=1)
        if text.lstrip().startswith("("):
            rules = _relative_frequencies(parse_trees(source, lines))
        else:
            rules = parse_rules(source, lines)
        try:
            return cls(rules)
        except InputError as error:
            raise InputError.at(source, None, str(error)) from None

    def __repr__(self) -> str:
        return f"Grammar({len(self.rules)} rules)"

    def describe(self) -> dict[str, Any]:
        sizes = {"rules": self.rules, "symbols": self._choices, "vocabulary": self._binary.lexicon}
        return {"kind": "grammar"} | {name: len(each) for name, each in sizes.items()}

    def parse(self, text: TextOrPath) -> Parse | None:
        """The likeliest tree, or None if the grammar cannot give the sentence."""
        return self._best(self._words(one_text(text)), in_order)

    def best_order(self, words: Sequence[str]) -> tuple[list[str], float]:
        """The order with the likeliest tree, and that tree's log probability."""
        check_bag_size(len(words), MAX_GRAMMAR_BAG)
        best = self._best(words, in_any_order)
        return (best.tree.leaves(), best.logprob) if best else (list(words), -math.inf)

    def _best(self, words: Sequence[str], splits: Splits) -> Parse | None:
        chart = Chart(self._binary, words, self._binary.best, splits)
        if not words or chart.cells[chart.whole][0] == -np.inf:
            return None
        (tree,) = chart.best_children(0, chart.whole)
        assert isinstance(tree, Tree)
        return Parse(tree, float(chart.cells[chart.whole][0]))

    def _words(self, text: Text) -> Sequence[str]:
        words = text.split() if isinstance(text, str) else text
        if len(words) > MAX_SENTENCE_WORDS:
            limit = f"the limit of {MAX_SENTENCE_WORDS} for a grammar"
            raise InputError(f"a sentence of {len(words):,} words is over {limit}")
        return words

    def _score(self, texts: list[Text]) -> Scores:
        rows = []
        for words in map(self._words, texts):
            chart = Chart(self._binary, words, self._binary.summed, in_order)
            logprob = chart.cells[chart.whole][0] if words else -np.inf
            unknown = sum(word not in self._binary.lexicon for word in words)
            rows.append((logprob, len(words), unknown, len(words) + 1))
        return Scores(*map(np.array, zip(*rows, strict=True)))

    def _predict(self, context: Text, n: int) -> list[Prediction]:
        weights, end = next_words(self._binary, self._words(context))
        words, values = [*weights, MARKERS[END]], np.array([*weights.values(), end])
        return [Prediction(words[i], float(values[i] / values.sum())) for i in largest(values, n)]

    def _sample(self, n: int, random: np.random.Generator) -> list[str]:
        weights = {
            left: np.array([rule.probability for rule in rules])
            for left, rules in self._choices.items()
        }
        return [self._sentence(weights, random) for _ in range(n)]

    def _sentence(self, weights: dict[str, Array], random: np.random.Generator) -> str:
        for _ in range(_SAMPLING_ATTEMPTS):
            words, waiting = [], [Symbol(self.rules[0].left)]
            for _ in range(_MOST_EXPANSIONS):
                name, is_word = waiting.pop()
                if is_word:
                    words.append(name)
                else:
                    waiting += self._choices[name][draw(weights[name], random, 1)[0]].right[::-1]
                if not waiting:
                    return " ".join(words)
        raise InputError("the grammar's sentences grow without end; weaken its recursive rules")


def _relative_frequencies(trees: Iterable[Tree]) -> list[Rule]:
    counts, roots = Counter[tuple[str, tuple[Symbol, ...]]](), Counter[str]()
    for tree in trees:
        roots[tree.label] += 1
        for label, children in (node for node in tree.walk() if isinstance(node, Tree)):
            right = (Symbol(c.label) if isinstance(c, Tree) else Symbol(c, True) for c in children)
            counts[label, tuple(right)] += 1
    totals = Counter[str]()
    for (left, _), count in counts.items():
        totals[left] += count
    rules = [Rule(left, right, count / totals[left]) for (left, right), count in counts.items()]
    if len(roots) < 2:
        return rules
    start = "ROOT"
    while start in totals:
        start += "^"
    return [Rule(start, (Symbol(root),), n / roots.total()) for root, n in roots.items()] + rules


def _possible(left: str, rules: list[Rule]) -> list[Rule]:
    """A sum that rounding put above 1 is scaled down, or a recursive rule's would be infinite."""
    total = sum(rule.probability for rule in rules)
    if not abs(total - 1) <= _SUM_TOLERANCE:
        raise InputError(f"the probabilities of the rules for {left} sum to {total:g}, not 1")
    scale = total if total > 1 + 1e-12 else 1.0
    kept = [
        rule._replace(probability=rule.probability / scale)
        for rule in rules
        if rule.probability > 0
    ]
    if len(kept) > 1 and max(rule.probability for rule in kept) == 1:
        raise InputError(f"one rule for {left} leaves no probability for the others")
    return kept


def _check(choices: dict[str, list[Rule]]) -> None:
    if not choices:
        raise InputError("there are no rules")
    if len(choices) > MAX_SYMBOLS:
        raise InputError(f"{len(choices):,} symbols are over the limit of {MAX_SYMBOLS:,}")
    for left, rules in choices.items():
        if len({rule.right for rule in rules}) < len(rules):
            raise InputError(f"a rule for {left} is given twice")
        if max(len(rule.right) for rule in rules) > MAX_RULE_LENGTH:
            raise InputError(f"a rule for {left} is over the limit of {MAX_RULE_LENGTH} symbols")
        for name, is_word in (symbol for rule in rules for symbol in rule.right):
            if not is_word and name not in choices:
                raise InputError(f"{name} has no rules; if it is a word, write it as '{name}'")
    endless = dict(choices)
    while ending := [
        left
        for left, rules in endless.items()
        if any(all(word or name not in endless for name, word in rule.right) for rule in rules)
    ]:
        for left in ending:
            del endless[left]
    if endless:
        raise InputError(f"{next(iter(endless))} never leads to words alone")
