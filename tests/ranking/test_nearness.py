"""The counts of a pair of words agree with those of the general matcher."""

import random
from itertools import product

import numpy as np

from ir_lm import Index
from ir_lm.analysis import GAP
from ir_lm.ranking.operators.matcher import Matcher
from ir_lm.ranking.operators.nodes import Ordered, Unordered, Word
from ir_lm.ranking.scorer.clauses import Matches
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.scanner import SnapshotScanner

TERMS = ["wi", "fi", "wifi", "net"]


def matcher_of(records):
    index = Index.build(records)
    scanner = SnapshotScanner(IndexScorer(index.snapshot, index.resolve("jm")))
    return Matcher(index.snapshot, scanner, [*TERMS, GAP])


def test_phrases_and_windows_are_those_of_the_operators():
    chance = random.Random(0)

    def text():
        return " ".join(
            chance.choices([*TERMS, "wi-fi", "fi-wi", "net-s", "hub"], k=chance.randrange(14))
        )

    matcher = matcher_of([{"id": str(n), "title": text(), "text": text()} for n in range(60)])
    for first, second, (gaps, width) in product(TERMS, TERMS, [(0, 2), (1, 3), (2, 8)]):
        phrase = Ordered(1, tuple(map(Word, [first, *[GAP] * gaps, second])))
        window = Unordered(width, (Word(first), Word(second)))
        addresses, near = matcher.nearness(phrase, width)
        np.testing.assert_equal(Matches.among(addresses, near.phrases), matcher.matches(phrase))
        np.testing.assert_equal(Matches.among(addresses, near.windows), matcher.matches(window))


def test_pairs_in_a_row_may_overlap():
    matcher = matcher_of({"a": "net net net net"})
    _, near = matcher.nearness(Ordered(1, (Word("net"), Word("net"))), 4)
    assert np.ravel(near).tolist() == [3, 2, 2]
