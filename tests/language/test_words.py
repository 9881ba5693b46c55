"""Scores word by word, fragments, chosen vocabularies, prefixes and minimal models."""

import itertools
import json
import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_lm import Grammar, NgramModel, UnigramModel, VariableLengthModel, load_model
from ir_lm.errors import InputError, ParameterError
from tests.language.corpora import STORY, corpora, generated, phrase_counts, sentences

SWITCHES = list(itertools.product([True, False], repeat=2))


def assert_words_score_as_in_kenlm(model, theirs, texts):
    for start, end in SWITCHES:
        for text in texts:
            expected = list(theirs.full_scores(text, bos=start, eos=end))
            ours = model.word_scores(text, start=start, end=end)
            assert [(it.length, it.unknown) for it in ours] == [it[1:] for it in expected], text
            log10s = [it.logprob / math.log(10) for it in ours]
            assert log10s == pytest.approx([it[0] for it in expected], abs=1e-4)
        totals = [theirs.score(text, bos=start, eos=end) * math.log(10) for text in texts]
        assert model.logprobs(texts, start=start, end=end) == pytest.approx(totals, abs=1e-3)
    known = [
        score for text in texts if text for score, _, oov in theirs.full_scores(text) if not oov
    ]
    assert model.measure(texts).known_perplexity == pytest.approx(
        10 ** (-sum(known) / len(known)), 1e-4
    )


def test_words_score_as_in_kenlm(skewed, kenlm, tmp_path):
    skewed.save(tmp_path / "m.arpa")
    texts = [*generated(1, 30), *generated(2, 30, words=900), "", "w1 <unk> w2"]
    assert_words_score_as_in_kenlm(skewed, kenlm.Model(str(tmp_path / "m.arpa")), texts)


@pytest.mark.parametrize("name", ["test", "test_nounk", "toy0", "toy1"])
def test_words_score_as_in_kenlm_on_its_own_files(real_data, kenlm, name):
    path = real_data / f"arpa/{name}.arpa"
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    pieces = [row[1].replace("<s>", "").replace("</s>", "") for row in rows if len(row) > 1]
    source = random.Random(0)
    texts = [" ".join(source.choices([*pieces, "zebra"], k=3)).strip() for _ in range(150)]
    assert_words_score_as_in_kenlm(load_model(path), kenlm.Model(str(path)), texts)


@given(corpora, sentences, st.integers(1, 3), st.sampled_from(SWITCHES))
def test_a_variable_length_model_uses_the_longest_phrase_seen(corpus, sentence, order, switches):
    model = VariableLengthModel.train(corpus, order)
    counts = phrase_counts(corpus, marked=True)
    start, end = switches
    words = corpus[0] + sentence
    marked = ("<s>",) * start + tuple(words) + ("</s>",) * end
    longest = [
        max([1] + [stop - first for first in range(stop) if counts[marked[first:stop]]])
        for stop in range(1 + start, len(marked) + 1)
    ]
    scores = model.word_scores(words, start=start, end=end)
    assert [(it.word, it.length) for it in scores] == list(
        zip(marked[start:], longest, strict=True)
    )
    total = sum(it.logprob for it in scores)
    assert model.logprob(words, start=start, end=end) == pytest.approx(total)


def test_the_switches_leave_the_inner_sentences_whole():
    model = NgramModel.train(STORY, 3)
    whole = model.word_scores("The Zebra sat. The cat")
    assert [it.word for it in whole] == ["the", "zebra", "sat", "</s>", "the", "cat", "</s>"]
    assert model.word_scores("The Zebra sat. The cat", start=False, end=False)[3:] == whole[3:-1]


@given(corpora, st.integers(2, 3))
def test_a_cut_off_or_a_list_is_the_same_as_writing_unk(corpus, min_count):
    corpus = [*corpus, ["often"] * 3]
    counts = Counter(itertools.chain(*corpus))
    kept = [word for word in counts if counts[word] >= min_count]
    rewritten = [[word if word in kept else "<unk>" for word in words] for words in corpus]
    expected = NgramModel.train(rewritten, 3).logprobs(corpus)
    for options in ({"min_count": min_count}, {"vocabulary": kept[::-1]}):
        assert NgramModel.train(corpus, 3, **options).logprobs(corpus) == pytest.approx(expected)


def test_a_listed_word_that_the_text_lacks_is_known(tmp_path):
    (tmp_path / "words.txt").write_bytes("\ufeffThe\r\ncat\r\n\r\n<unk>\r\nowl\r\ncat\r\n".encode())
    model = NgramModel.train("the cat sat", 2, vocabulary=tmp_path / "words.txt")
    predicted = dict(model.predict("the", 99))
    assert predicted.keys() == {"the", "cat", "owl", "<unk>", "</s>"}
    assert sum(predicted.values()) == pytest.approx(1)
    assert model.measure("the owl sat").unknown == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocabulary": ["cat 12"]}, "one word a line"),
        ({"vocabulary": "words.txt"}, "pathlib.Path"),
        ({"vocabulary": []}, "holds no words"),
        ({"vocabulary": ["cat"], "min_count": 2}, "either"),
        ({"min_count": 9}, "no word occurs 9 times"),
        ({"min_count": 0}, "min_count"),
    ],
)
def test_a_doubtful_vocabulary_is_refused(options, message):
    with pytest.raises((InputError, ParameterError), match=message):
        NgramModel.train("the cat sat", **options)


@pytest.mark.parametrize("kind", [NgramModel, VariableLengthModel])
def test_samples_go_on_from_a_prefix_with_the_models_probabilities(kind):
    model = kind.train(["a b c", "a b d", "a b d", "b e"], 2, "witten-bell")
    samples = [sample.split() for sample in model.sample(1500, seed=1, prefix="Odd! Zebra a b")]
    assert {tuple(words[:3]) for words in samples} == {("zebra", "a", "b")}
    following = Counter([*words, "</s>"][3] for words in samples)
    for word, probability in model.predict("zebra a b"):
        assert following[word] / 1500 == pytest.approx(probability, abs=0.04)


def test_a_minimal_model_scores_the_same_and_holds_no_text(story, tmp_path):
    NgramModel.train(STORY, 3, pretokenized=True, minimal=True).save(tmp_path / "m.lm")
    model = load_model(tmp_path / "m.lm")
    assert model.logprobs(STORY).tolist() == story.logprobs(STORY).tolist()
    assert (model.suffix_index, model.class_models) == (None, [])
    with pytest.raises(ParameterError, match="minimal=True"):
        model.corpus.count("the")
    with pytest.raises(ParameterError, match="minimal=True"):
        VariableLengthModel.train(STORY, minimal=True)


def test_other_kinds_leave_out_unknown_words_too_and_refuse_the_switches():
    unigrams = UnigramModel.train(["a a b"])
    grammar = Grammar.from_text("S -> 'a' [0.25] | 'b' [0.75]")
    assert unigrams.measure(["a z b"]).known_perplexity == unigrams.perplexity(["a b"])
    assert grammar.measure(["a", "z"]).known_perplexity == pytest.approx(2)
    assert math.isnan(grammar.measure(["z"]).known_perplexity)
    with pytest.raises(ParameterError, match="only an n-gram model"):
        grammar.logprob("a", end=False)
    with pytest.raises(ParameterError, match="only an n-gram model"):
        unigrams.sample(prefix="a")


def test_the_shell_has_all_of_it(cli, tmp_path):
    text, path = tmp_path / "text.txt", tmp_path / "m.lm"
    text.write_text("the cat sat\nthe cat ran\n")
    options = ["--smoothing", "witten-bell", "--min-count", 2, "--minimal"]
    assert "n-grams of 2 words" in cli("lm", "train", text, "-o", path, *options).err
    model = load_model(path)

    rows = json.loads(cli("lm", "score", path, "the owl", "--words", "--no-start", "--json").out)
    assert rows == [[it._asdict() for it in model.word_scores("the owl", start=False)]]
    fit = json.loads(cli("lm", "perplexity", path, "the owl", "--no-end", "--json").out)
    assert fit["known_perplexity"] == pytest.approx(1 / model.prob("the"))
    assert cli("lm", "sample", path, "--prefix", "cat cat", "-n", 1).out.startswith("cat cat")
    assert "--minimal" in cli("lm", "score", path, "the cat", "--variable-length").err
