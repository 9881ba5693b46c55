"""The worked examples at the heads of the modules are what the code builds."""

import numpy as np
import pytest

from ir_lm import Grammar, NgramModel, SuffixIndex
from ir_lm.language.grammar.binary import BinaryGrammar
from ir_lm.language.grammar.chart import ParseChart
from ir_lm.language.suffix.array import common_prefixes


def test_the_suffix_array():
    tokens, positions, _ = SuffixIndex.build(["red fish", "blue fish swim"]).suffixes
    assert positions.tolist() == [0, 4, 3, 8, 1, 2, 6, 5, 7]
    assert common_prefixes(tokens, positions).tolist() == [0, 1, 0, 1, 0, 0, 1, 0, 0]


def test_the_trie():
    trie = NgramModel.train(["red fish", "red"], 2, "jm").trie
    assert trie.level_starts.tolist() == [0, 1, 6, 10]
    assert trie.word.tolist() == [0, 0, 1, 2, 3, 4, 3, 2, 4, 2]
    assert trie.first_child.tolist() == [1, 6, 6, 7, 7, 9, 10]


def test_the_attested_strings():
    corpus = SuffixIndex.build(["red fish"])
    strings = corpus.attested(corpus.vocabulary.numbers("red fish"), np.array([1, 1]))
    assert strings.parent.tolist() == [0, 0, 0, 0, 0, 1, 2, 3, 5, 6, 8]
    assert strings.shortened.tolist() == [0, 0, 0, 0, 0, 2, 3, 4, 6, 7, 9]
    assert strings.child[:4].tolist() == [[2, 3, 4], [5, 0, 0], [0, 6, 0], [0, 0, 7]]


def test_the_parse_chart():
    rules = Grammar.from_text("""
        S -> NP VP [1]
        VP -> V NP [0.6] | V [0.4]
        NP -> 'Ada' [0.5] | 'notes' [0.5]
        V -> 'writes' [1]
    """).rules
    grammar = BinaryGrammar(rules)
    chart = ParseChart(grammar, ["Ada", "writes", "notes"], grammar.inside)
    expected = {(0b010, "VP"): 0.4, (0b011, "S"): 0.2, (0b110, "VP"): 0.3, (0b111, "S"): 0.15}
    for (cell, symbol), probability in expected.items():
        assert np.exp(chart.cells[cell][grammar.names.index(symbol)]) == pytest.approx(probability)
