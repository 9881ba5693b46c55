import math
import tracemalloc
from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_lm import NgramModel, VariableLengthModel
from ir_lm.errors import InputError, ParameterError
from ir_lm.language.ngram.variable import DISCOUNT
from tests.language.corpora import STORY, corpora, generated, phrase_counts, sentences

SMOOTHINGS = ["kneser-ney", "witten-bell", "jm", "additive", "ml"]


def textbook(corpus, order, smoothing):
    """p(word, history), straight from the definitions."""
    counts = {k: n for k, n in phrase_counts(corpus, marked=True).items() if len(k) <= order}
    del counts["<s>",]
    size = len({"<unk>", "</s>", *(word for words in corpus for word in words)})
    if smoothing == "kneser-ney":
        before = Counter(ngram[1:] for ngram in counts)
        counts = {
            k: n if len(k) == order or k[0] == "<s>" else before[k] for k, n in counts.items()
        }

    @cache
    def discounts(length):
        n = Counter(count for ngram, count in counts.items() if len(ngram) == length)
        if n[1] and n[2] and n[3] and n[4]:
            y = n[1] / (n[1] + 2 * n[2])
            found = [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def probability(word, history):
        seen = {ngram[-1]: n for ngram, n in counts.items() if ngram[:-1] == history}
        own, total = seen.get(word, 0), sum(seen.values())
        if smoothing == "additive":
            return (own + 1) / (total + size)
        shorter = probability(word, history[1:]) if history else 1 / size
        if not total:
            return shorter
        if smoothing == "witten-bell":
            return (own + len(seen) * shorter) / (total + len(seen))
        if smoothing == "kneser-ney":
            off = discounts(len(history) + 1)
            freed = sum(off[min(n, 3)] for n in seen.values())
            return (own - off[min(own, 3)] + freed * shorter) / total
        weight = 0.7 if smoothing == "jm" else 0
        return (1 - weight) * own / total + weight * shorter

    return lambda word, history: probability(word, history[max(len(history) - order + 1, 0) :])


def chain_rule(probability, words):
    marked = ("<s>", *words, "</s>")
    return math.prod(probability(marked[i], marked[:i]) for i in range(1, len(marked)))


@given(corpora, sentences, st.integers(1, 6), st.sampled_from(SMOOTHINGS))
def test_probabilities_are_the_textbooks(corpus, sentence, order, smoothing):
    model, expected = NgramModel.train(corpus, order, smoothing), textbook(corpus, order, smoothing)
    for words in (sentence, corpus[0], [*corpus[-1], "new"]):
        assert math.exp(model.logprob(words)) == pytest.approx(chain_rule(expected, words), 1e-4, 0)


def test_estimated_discounts_are_the_textbooks():
    corpus = [sentence.split() for sentence in generated(3, 300, words=400)]
    model, expected = NgramModel.train(corpus, 3), textbook(corpus, 3, "kneser-ney")
    for words in map(str.split, generated(4, 10)):
        assert model.logprob(words) == pytest.approx(
            math.log(chain_rule(expected, words)), abs=1e-4
        )


@given(corpora, st.integers(1, 4), st.sampled_from(SMOOTHINGS), st.booleans())
def test_every_context_sums_to_one(corpus, order, smoothing, variable):
    model = (VariableLengthModel if variable else NgramModel).train(corpus, order, smoothing)
    for context in ([], corpus[0], corpus[0][:-1], ["new", *corpus[-1][:2]]):
        predicted = dict(model.predict(context, 100))
        assert sum(predicted.values()) == pytest.approx(1, abs=1e-5)
        assert "<s>" not in predicted
        assert ("<unk>" in predicted) == (smoothing != "ml")
        assert predicted == pytest.approx({w: model.prob(w, context) for w in predicted}, 1e-5)


@given(corpora, sentences, st.integers(1, 3))
def test_variable_length_discounts_each_context_that_adds_evidence(corpus, sentence, order):
    counts, base = phrase_counts(corpus, marked=True), textbook(corpus, order, "kneser-ney")

    def probability(word, history):
        p = base(word, history)
        for context in (history[-length:] for length in range(order, len(history) + 1)):
            total = counts[context]
            if total and (len(context) == order or total != counts[context[1:]]):
                followers = sum(phrase[:-1] == context for phrase in counts)
                p = (max(counts[*context, word] - DISCOUNT, 0) + DISCOUNT * followers * p) / total
        return p

    model = VariableLengthModel.train(corpus, order)
    for words in (sentence, corpus[0], corpus[0] + sentence):
        assert model.logprob(words) == pytest.approx(math.log(chain_rule(probability, words)), 1e-5)


def test_a_batch_scores_as_its_texts_do_alone(skewed):
    texts = [*generated(2, 3000), "", " ".join(generated(5, 1500))]
    together = skewed.logprobs(iter(texts))
    assert together[::40].tolist() == [skewed.logprob(text) for text in texts[::40]]
    assert together[-1] == skewed.logprob(texts[-1])


def test_perplexity_counts_sentence_ends_and_reports_unknown_words(story):
    fit = story.measure(["the cat flew", "", "a dog"])
    total = story.logprob("the cat flew") + story.logprob("a dog")
    assert (fit.words, fit.unknown, fit.unknown_rate, fit.texts) == (5, 1, 0.2, 2)
    assert fit.perplexity == pytest.approx(math.exp(-total / 7))


@pytest.mark.parametrize(("kind", "order"), [(NgramModel, 3), (VariableLengthModel, 1)])
def test_samples_are_seeded_and_follow_the_model(kind, order):
    model = kind.train(["a b", "a b", "a b", "a", "b a"], order, "jm", lambda_=0.3)
    drawn = Counter(samples := model.sample(4000, seed=1))
    assert samples[:50] == model.sample(50, seed=1) != model.sample(50, seed=2)
    for sentence, times in drawn.most_common(5):
        assert times / 4000 == pytest.approx(math.exp(model.logprob(sentence)), abs=0.025)


def test_a_small_corpus_says_which_discounts_it_used(caplog):
    NgramModel.train(STORY)
    assert "0.5, 1 and 1.5" in caplog.text


@pytest.mark.parametrize(
    "variant",
    [
        lambda line: f"<s> {line} </s>",
        lambda line: "\t " + line.replace(" ", "  ") + " \r\n\n",
        str.split,
    ],
)
def test_markers_spacing_and_token_lists_change_nothing(story, variant):
    model = NgramModel.train(map(variant, STORY), 3, pretokenized=True)
    assert model.logprobs(map(variant, STORY)) == pytest.approx(story.logprobs(STORY))


def test_a_literal_unk_is_the_unknown_word():
    model = NgramModel.train(["a <unk> b", "a <unk>"], 2)
    assert model.logprob("a zebra b") == model.logprob("a <unk> b") > model.logprob("a a b")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Dr. Lee’s well-known “CAFÉ” shut. Why?", "dr lee's well known café shut </s> why </s>"),
        ("Cafe\u0301\u00a0J. Smith\nnext", "café j smith </s> next"),
        ("北京大学。好", "北 京 大 学 </s> 好"),
    ],
)
def test_plain_text_is_folded_and_cut_into_sentences(text, words):
    assert NgramModel.train("a").vocabulary.splitter.words(text) == words.split()


@pytest.mark.parametrize("texts", [[], "", [" ", "\n"], ["<s> </s>"], ["?!"]])
def test_an_empty_corpus_is_refused(texts):
    with pytest.raises(InputError, match="no words"):
        NgramModel.train(texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 0}, "order"),
        ({"order": 1000}, "at most 64"),
        ({"smoothing": "magic"}, "choose from kneser-ney"),
        ({"alpha": 1}, "no parameter alpha"),
        ({"smoothing": "jm", "lambda_": math.nan}, "lambda"),
        ({"smoothing": "additive", "alpha": 0}, "alpha"),
    ],
)
def test_bad_parameters_are_refused(options, message):
    with pytest.raises(ParameterError, match=message):
        NgramModel.train(STORY, **options)


def test_training_takes_little_more_memory_than_the_model():
    NgramModel.train(STORY, minimal=True)  # Loading the kernels takes memory too.
    numbers = np.random.default_rng(0).integers(300, size=(10_000, 20))
    texts = [" ".join(map(str, row)) for row in numbers.tolist()]
    tracemalloc.start()
    model = NgramModel.train(texts, pretokenized=True, minimal=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    # The text and its sorted suffixes take 8 bytes a token, and two levels' probabilities 16.
    assert peak < sum(array.nbytes for array in model.trie) + 28 * numbers.size


def test_one_very_long_and_repetitive_line():
    model = VariableLengthModel.train("la " * 50_000, pretokenized=True)
    assert model.corpus.count("la " * 1000) == 49_001
    assert np.isfinite(model.logprob("la " * 1000))


def test_treebank_perplexity_is_kenlms(treebank):
    model, test = treebank
    assert model.perplexity(test) == pytest.approx(141.19, abs=0.02)
    assert VariableLengthModel.over(model).perplexity(test) < model.perplexity(test)
