"""A probabilistic context-free grammar as a language model."""

import math
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.errors import InputError
from ir_lm.formats.io.sources import PathLike, read_text
from ir_lm.formats.language.grammars import Rule, Symbol, Tree, parse_rules, parse_trees
from ir_lm.language.grammar.binary import BinaryGrammar
from ir_lm.language.grammar.chart import ParseChart
from ir_lm.language.grammar.prefixes import next_word_weights
from ir_lm.language.grammar.rules import checked_rules, estimate_rules
from ir_lm.language.model import LanguageModel, Prediction, TextScores
from ir_lm.language.model_file import ModelContents
from ir_lm.language.selection import draw, largest
from ir_lm.language.text.inputs import TextOrPath, one_text, refuse_file_name
from ir_lm.language.text.tokens import END, MARKERS, check_bag_size
from ir_lm.records import Text
from ir_lm.storage.files.arrayfile import ArrayFile

MAX_SENTENCE_WORDS = 200
"""Parsing n words takes time in proportion to n³."""

MAX_GRAMMAR_BAG = 12
"""Ordering n words takes time in proportion to 3ⁿ."""

# A recursive grammar may never finish a sentence. An attempt is given up after so many steps, and
# sampling after so many attempts.
_MOST_EXPANSIONS = 10_000
_SAMPLING_ATTEMPTS = 20


class Parse(NamedTuple):
    """A sentence's tree, which prints in brackets, and the logarithm of its probability."""

    tree: Tree
    logprob: float


class Grammar(LanguageModel):
    r"""A probabilistic context-free grammar. A sentence's probability is the sum of its trees'.

    Make one with `from_text`, or open one with `load_model`. The first rule's left side is the
    start symbol. A text is one sentence, split on white space. A word that no rule gives counts as
    `<unk>` if the grammar has that word.

    Examples
    --------
    >>> from ir_lm import Grammar
    >>> grammar = Grammar.from_text("S -> 'the' N [1]\nN -> 'cat' [0.4] | 'dog' [0.6]")
    >>> print(grammar.parse("the cat").tree)
    (S the (N cat))
    """

    kind = "grammar"

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules_of = checked_rules(rules)
        self.rules = [rule for choices in self._rules_of.values() for rule in choices]
        self._binary = BinaryGrammar(self.rules)

    @classmethod
    def from_text(cls, text: PathLike, source: str = "the grammar") -> "Grammar":
        """Read a grammar's rules, or estimate them from trees.

        Parameters
        ----------
        text
            Rules such as `S -> NP VP [1.0]`, bracketed trees such as `(S (NP Ada) (VP writes))`,
            or the `Path` of a file of either.
        source
            What an error's message calls the text.

        Returns
        -------
        Grammar
            The grammar. From trees, each rule has its relative frequency.
        """
        if isinstance(text, os.PathLike):
            return cls.from_text(read_text(text), os.fspath(text))
        refuse_file_name(text)
        lines = enumerate(text.split("\n"), start=1)
        if text.lstrip().startswith("("):
            rules = estimate_rules(parse_trees(source, lines))
        else:
            rules = parse_rules(source, lines)
        try:
            return cls(rules)
        except InputError as error:
            raise InputError.at(source, None, str(error)) from None

    def __repr__(self) -> str:
        return f"Grammar({len(self.rules)} rules)"

    def describe(self) -> dict[str, object]:
        """Say what the model is.

        Returns
        -------
        dict
            Its `kind`, and the sizes of its `rules`, `symbols` and `vocabulary`.
        """
        return {
            "kind": self.kind,
            "rules": len(self.rules),
            "symbols": len(self._rules_of),
            "vocabulary": len(self._binary.lexicon),
        }

    def parse(self, text: TextOrPath) -> Parse | None:
        """Find a sentence's likeliest tree.

        Parameters
        ----------
        text
            One sentence, as a string, a list of words or the `Path` of a file.

        Returns
        -------
        Parse or None
            The `tree` and its `logprob`, or None if the grammar cannot give the sentence.
        """
        return self._best_parse(_words_of(one_text(text)), any_order=False)

    def best_order(self, words: Sequence[str]) -> tuple[list[str], float]:
        """Find the order of some words that has the likeliest tree.

        Parameters
        ----------
        words
            At most 12 words.

        Returns
        -------
        tuple
            The ordered words, and their tree's log probability. If no order has a tree, the words
            as they were given, and minus infinity.
        """
        check_bag_size(len(words), MAX_GRAMMAR_BAG)
        best = self._best_parse(words, any_order=True)
        if best is None:
            return list(words), -math.inf
        return best.tree.leaves(), best.logprob

    def _best_parse(self, words: Sequence[str], *, any_order: bool) -> Parse | None:
        chart = ParseChart(self._binary, words, self._binary.viterbi, any_order=any_order)
        if chart.logprob == -math.inf:
            return None
        return Parse(chart.best_tree(), chart.logprob)

    def _score(self, texts: list[Text]) -> TextScores:
        logprobs = []
        lengths = []
        unknown = []
        for words in map(_words_of, texts):
            logprobs.append(ParseChart(self._binary, words, self._binary.inside).logprob)
            lengths.append(len(words))
            unknown.append(sum(word not in self._binary.lexicon for word in words))
        # The sentence's end counts as predicted, so that perplexities compare with an n-gram's.
        predicted = np.array(lengths) + 1
        # A tree's probability cannot be divided among its words, so whole sentences are left out.
        is_known = np.array(unknown) == 0
        return TextScores(
            logprob=np.array(logprobs),
            words=np.array(lengths),
            unknown=np.array(unknown),
            predicted=predicted,
            known_logprob=np.where(is_known, logprobs, 0.0),
            known_predicted=predicted * is_known,
        )

    def _predict(self, context: Text, n: int) -> list[Prediction]:
        word_weights, end_weight = next_word_weights(self._binary, _words_of(context))
        words = [*word_weights, MARKERS[END]]
        weights = np.array([*word_weights.values(), end_weight])
        total = weights.sum()
        return [Prediction(words[i], float(weights[i] / total)) for i in largest(weights, n)]

    def _sample(self, n: int, random: np.random.Generator) -> list[str]:
        return [self._draw_sentence(random) for _ in range(n)]

    def _draw_sentence(self, random: np.random.Generator) -> str:
        """Expand the leftmost symbol by a random rule, until only words are left."""
        for _ in range(_SAMPLING_ATTEMPTS):
            words = []
            stack = [Symbol(self.rules[0].left)]
            for _ in range(_MOST_EXPANSIONS):
                name, is_word = stack.pop()
                if is_word:
                    words.append(name)
                else:
                    choice = draw(self._probabilities_of[name], random, 1)[0]
                    stack.extend(reversed(self._rules_of[name][choice].right))
                if not stack:
                    return " ".join(words)
        raise InputError("the grammar's sentences grow without end; weaken its recursive rules")

    @cached_property
    def _probabilities_of(self) -> dict[str, Float64Array]:
        return {
            left: np.array([rule.probability for rule in choices])
            for left, choices in self._rules_of.items()
        }

    def _contents(self) -> ModelContents:
        return ModelContents(arrays={}, settings={"model": self.kind, "rules": self.rules})

    @classmethod
    def restore(cls, file: ArrayFile) -> Self:
        """The grammar in an opened file, for `load_model`."""
        return cls(
            Rule(left, tuple(map(Symbol._make, right)), probability)
            for left, right, probability in file.settings["rules"]
        )


def _words_of(sentence: Text) -> Sequence[str]:
    words = sentence.split() if isinstance(sentence, str) else sentence
    if len(words) > MAX_SENTENCE_WORDS:
        raise InputError(
            f"a sentence of {len(words):,} words is over the limit of {MAX_SENTENCE_WORDS} for a"
            " grammar"
        )
    return words
