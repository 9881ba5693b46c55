import random
from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_lm import NgramModel, Orderer, UnigramModel, VariableLengthModel
from ir_lm.arrays import frozen
from ir_lm.errors import InputError, ParameterError
from ir_lm.language.ngram.exchange import cluster_words
from ir_lm.language.ngram.token_scores import score_tokens
from ir_lm.language.ordering import chart
from ir_lm.language.ordering.comparison import compare_models
from ir_lm.language.ordering.orderer import METHODS, SEARCHES
from tests.language.corpora import STORY, bags, corpora, generated, holders, phrase_counts


def kay_scores(corpus, orders):
    counts = phrase_counts(corpus, marked=True)
    usable = {k: n for k, n in counts.items() if set(k) <= {"<s>", "</s>", *orders[0]}}
    holding = {words: holders(corpus, words) for words in set(map(frozenset, usable))}
    worth = {k: (len(k) - 1) ** 2 * n / holding[frozenset(k)] for k, n in usable.items()}
    for order in orders:
        words, total, reached = ("<s>", *order, "</s>"), 0, 0
        for start in range(len(words)):
            stop = start
            while stop < len(words) and words[start : stop + 1] in worth:
                stop += 1
            if stop > max(reached, start):
                total, reached = total + worth[words[start:stop]], stop
        yield total


def check_against_brute_force(corpus, model, method, bag):
    orders = sorted(set(permutations(bag)))
    if method == "kay":
        scores = list(kay_scores(corpus, orders))
    else:
        scores = (VariableLengthModel.over(model) if method == "variable" else model).logprobs(
            orders
        )
    for search in SEARCHES[: 3 if len(bag) < 8 else 2]:
        found = Orderer(model, method, search=search, beam=1).order(bag)
        assert found.proven
        assert found.score == pytest.approx(max(scores), abs=1e-3)
        assert scores[orders.index(found.words)] == pytest.approx(max(scores), abs=1e-3)


@pytest.mark.parametrize("method", ["ngram", "variable", "kay"])
@given(corpus=corpora, bag=bags(6), order=st.integers(1, 5))
def test_every_search_equals_brute_force(method, corpus, bag, order):
    check_against_brute_force(corpus, NgramModel.train(corpus, order), method, bag)


@pytest.mark.parametrize("method", ["ngram", "variable", "kay"])
@pytest.mark.parametrize("bag", ["w1 w2 w3 w4 w5 w7 w9 new", "w1 w1 w2 w2 w3 w6 w8 w4"])
def test_eight_words_equal_brute_force(skewed, method, bag):
    corpus = [sentence.split() for sentence in generated(1, 1500)]
    check_against_brute_force(corpus, skewed, method, bag.split())


def test_the_mixture_equals_brute_force_over_its_parts(skewed):
    corpus, bag = [each.split() for each in generated(1, 1500)], ["w1", "w1", "w2", "w5", "w9"]
    counts = phrase_counts(corpus, marked=True)
    orders = sorted(set(permutations(bag)))
    scores = 0.4 * skewed.logprobs(orders)
    for at, order in enumerate(orders):
        for pair in pairwise(("<s>", *order, "</s>")):
            scores[at] += 0.25 * np.log((counts[pair] + 0.2) / (holders(corpus, pair) + 2))
        tokens = skewed.vocabulary.encode([order]).tokens
        for class_of, trie, weight in skewed.class_models:
            scores[at] += weight * score_tokens(trie, frozen(class_of[tokens])).sum()
    found = Orderer(skewed).order(bag)
    assert (found.words, found.proven) == (orders[scores.argmax()], True)
    assert found.score == pytest.approx(scores.max(), abs=1e-3)


def test_a_narrow_beam_claims_proof_only_when_it_is_right(skewed):
    narrow, wide = (Orderer(skewed, "ngram", beam=width) for width in (2, 100_000))
    missed = 0
    for bag in [each for each in generated(7, 100) if len(each.split()) == 9]:
        found, best = narrow.order(bag), wide.order(bag)
        assert best.proven
        assert found.score == pytest.approx(skewed.logprob(found.text), abs=1e-3)
        if found.score < best.score - 1e-4:
            missed += 1
            assert not found.proven
    assert missed


def test_a_star_makes_fewer_hypotheses_than_best_first(story):
    star, plain = (
        Orderer(story, "ngram", search=s).order("the cat sat on a mat") for s in SEARCHES[1:]
    )
    assert star.hypotheses < plain.hypotheses


def test_the_chart_gives_way_to_the_beam_at_its_limit(story, monkeypatch, caplog):
    monkeypatch.setattr(chart, "MAX_HYPOTHESES", 100)
    found = Orderer(story, search="best-first").order(STORY[-1])
    assert found.text == Orderer(story, "ngram").order(STORY[-1]).text
    assert "reached its limit" in caplog.text


@pytest.mark.parametrize("method", METHODS)
def test_words_are_kept_and_their_first_order_does_not_matter(skewed, method):
    orderer, source = Orderer(skewed, method), random.Random(0)
    for size in (1, 2, 7, 30, 120):
        bag = source.choices([*(f"w{n}" for n in range(20)), "x", "Y", "<unk>", "</s>"], k=size)
        found = orderer.order(" ".join(bag))
        assert sorted(found.words) == sorted(bag)
        assert orderer.order(source.sample(bag, size)) == found


def test_the_largest_bag_is_ordered_and_a_larger_one_refused(skewed):
    bag = [f"w{n % 70}" for n in range(1000)]
    found = Orderer(skewed, beam=8).order(bag)
    assert (sorted(found.words), found.proven) == (sorted(bag), False)
    with pytest.raises(InputError, match="line 2: a bag of 1,001 words"):
        next(Orderer(skewed).order_many(["w1", [*bag, "w1"]]))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("smoothing", ["kneser-ney", "ml"])
def test_a_tiny_corpus_restores_its_own_sentences(method, smoothing):
    orderer = Orderer(NgramModel.train(STORY, smoothing=smoothing), method)
    assert [each.text for each in orderer.order_many(["", *STORY])] == ["", *STORY]


def test_plain_words_come_back_as_typed():
    orderer = Orderer(NgramModel.train("The well-known cat sat down. A dog sat up."))
    assert orderer.order("down. cat — well-known sat The").text == "The well-known cat sat down. —"


def test_words_that_keep_the_same_company_share_a_class():
    source, groups = random.Random(0), [[3, 4, 5], [6, 7, 8], [9, 10, 11]]
    tokens = np.array([[1, *map(source.choice, groups), 2] for _ in range(200)]).ravel()
    classes = cluster_words(tokens, 12, [3])[0][3:].reshape(3, 3)
    assert [len(set(row)) for row in classes] == [1, 1, 1]
    assert len(set(classes[:, 0])) == 3


def test_unusable_choices_are_refused(story):
    with pytest.raises(ParameterError, match="choose from mixture"):
        Orderer(story, "magic")
    with pytest.raises(ParameterError, match="needs the method"):
        Orderer(story, "mixture", search="astar")
    with pytest.raises(ParameterError, match="every order alike"):
        Orderer(UnigramModel.train("a b"))


def test_treebank_bleu(treebank):
    model, test = treebank
    mixture, ngram = compare_models({"": model}, test, ["mixture", "ngram"], every=4)
    assert mixture.sentences == 941
    assert mixture.bleu > 39.5
    assert ngram.bleu > 37
