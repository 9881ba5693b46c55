"""Queries that are read in bulk and counted by a kernel give what the rules give, one by one."""

import random

import numpy as np
import pytest
import Stemmer

from ir_lm import Index
from ir_lm.analysis import pieces
from ir_lm.analysis.stemmer import stem
from ir_lm.errors import InputError
from ir_lm.ranking.query.reader import QueryReader
from ir_lm.ranking.scorer.bags import Bags
from ir_lm.ranking.scorer.counting import counted_bags

FRAGMENTS = [
    *("the", "The", "a", "I", "it", "die", "tides", "Moon", "ISPARTA", "wi", "fi", "type", "3"),
    *("14", "000", "généralité", "École", "ёлка", "月亮", "的", "ภาษา", "ß", "’s", "n't", "™"),
    *(".", ",", ".", ",", "-", "-\n", "'", "?", ":", "(", "&", "/", '"', "_", "+", "#", "|"),
    *("\0", "\1", "\2", "\3", "\x1f", "，", *" " * 22),
]
ANALYSES = [
    {},
    {"stopwords": "lucene", "splitting": "plain"},
    {"stopwords": "none"},
    {"splitting": "plain"},
    *({"language": language} for language in ("de", "fr", "tr", "zh")),
]


def texts(seed, count):
    chance = random.Random(seed)
    return ["".join(chance.choices(FRAGMENTS, k=chance.randint(0, 7))) for _ in range(count)]


class FullReader(QueryReader):
    """Analyses every piece in full, and so takes no short cut."""

    def _recall_words(self, spaced):
        self._learn([piece for own in spaced for piece in own], self._pieces)
        return self._pieces.words


@pytest.mark.parametrize("analysis", ANALYSES, ids=str)
def test_any_text_is_read_as_the_rules_read_it(analysis):
    queries = texts(0, 200)
    index = Index.build({"a": " ".join(queries[:100]).replace("\0", " ")}, minimal=True, **analysis)
    reader = index.searcher.reader
    oracle = FullReader(reader.analyzer, index.snapshot)
    batch = reader.read_many(queries)
    phrases = reader.simple_phrases(queries)
    for number, (query, weights) in enumerate(zip(queries, batch.all_weights(), strict=True)):
        expected = oracle._read_in_full(query)
        assert list(weights.items()) == list(expected.weights.items()), query
        assert list(batch.collocations.get(number, ())) == list(expected.collocations), query
        assert reader.read(query)[:2] == expected[:2], query
        words = oracle.words(query)
        assert reader.words(query) == words, query
        if '"' not in query:
            is_simple = not any(word.joined for word in words)
            assert phrases[number] == [word.term for word in words if is_simple], query


def test_no_stemmer_changes_the_marks_among_the_words():
    marks = [pieces._END, pieces.UNUSUAL]
    for algorithm in Stemmer.algorithms():
        assert stem(marks, algorithm) == marks, algorithm


def test_a_full_cache_of_pieces_is_replaced_without_a_loss(monkeypatch):
    monkeypatch.setattr("ir_lm.ranking.query.reader._MOST_CACHED_CHARACTERS", 3)
    index = Index.build({"a": "vitamin a tides", "b": "moon"})
    queries = ["Tides, of the moon", "vitamin a"]
    expected = [index.search(query, exhaustive=True) for query in queries]
    assert [index.search(query) for query in queries] == expected
    assert list(index.search_many(queries).values()) == expected


def test_the_kernel_counts_as_python_does_over_several_segments():
    words = [f"w{number}" for number in range(60)]
    index = Index.build({"a": " ".join(words[:30]), "gone": "w59"})
    index.add({"b": " ".join(reversed(words[20:50])) + " wi-fi"})
    index.delete(["gone"])
    chance = random.Random(1)
    queries = [" ".join(chance.choices([*words, "the"], k=size)) for size in range(40)]
    queries += ["w1 wi-fi w1", {"w2": 3, "w55": 1, "w40": 2}, ["w3", "w3"], "w4 w4"]
    batch = index.searcher.reader.read_many(queries)
    counted = counted_bags(index.snapshot, batch)
    expected = Bags.of(index.snapshot, batch.all_weights())
    np.testing.assert_array_equal(counted.starts, expected.starts)
    np.testing.assert_equal(counted.whole[1:], expected.whole[1:])


@pytest.mark.parametrize("query", ["half \ud800", ["a\0b"], ["\ud800"]])
def test_what_no_index_can_hold_is_refused(query):
    with pytest.raises(InputError, match=r"Unicode|NUL"):
        Index.build({"a": "sea"}).search_many({"1": "sea", "2": query})
