from collections import Counter

import pytest
from hypothesis import given

from ir_lm import SuffixIndex
from ir_lm.errors import InputError
from tests.language.corpora import bags, corpora, holders, phrase_counts, sentences, substrings


@given(corpora, sentences)
def test_counts_and_merit_are_the_naive_ones(corpus, other):
    index, counts = SuffixIndex.build(corpus), phrase_counts(corpus, marked=True)
    for words in {*substrings(["<s>", *corpus[0], "</s>", "<s>"]), *substrings([*other, "z"])}:
        phrase, holding = index.phrase(words), holders(corpus, words)
        assert index.count(words) == phrase.occurrences == counts[words]
        assert (phrase.sentences, phrase.merit) == (holding, counts[words] / (holding or 1))


@given(corpora)
def test_repeats_are_the_naive_ones(corpus):
    counts = phrase_counts(corpus)
    extensible = {part for k, n in counts.items() for part in (k[1:], k[:-1]) if counts[part] == n}
    expected = {
        (" ".join(k), n, len(k)) for k, n in counts.items() if n > 1 and k not in extensible
    }
    index = SuffixIndex.build(corpus)
    assert sorted(index.repeats(min_length=1)) == sorted(expected)
    long_and_common = {each for each in expected if each[1] >= 3 and each[2] >= 2}
    assert set(index.repeats(min_count=3)) == long_and_common
    for longest, column in ((False, 1), (True, 2)):
        best = [each[column] for each in index.repeats(3, min_length=1, longest=longest)]
        assert best == sorted((each[column] for each in expected), reverse=True)[:3]


@given(corpora, bags(9))
def test_maximal_strings_are_the_naive_ones(corpus, bag):
    counts = phrase_counts(corpus)
    fitting = {phrase for phrase in counts if Counter(phrase) <= Counter(bag)}
    inside = {part for phrase in fitting for part in substrings(phrase) if part != phrase}
    found = SuffixIndex.build(corpus).maximal_strings(bag)
    expected = [(" ".join(k), counts[k], holders(corpus, k)) for k in fitting - inside]
    assert sorted(found) == sorted(expected)
    assert [each.merit for each in found] == sorted((each.merit for each in found), reverse=True)


def test_an_empty_phrase_and_a_huge_bag_are_refused(story):
    with pytest.raises(InputError, match="no words"):
        story.corpus.count(" ")
    with pytest.raises(InputError, match="limit of 1,000"):
        story.corpus.maximal_strings("the " * 1001)
