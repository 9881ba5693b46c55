"""A path is read, and a file's name is never taken for its text."""

import json
from pathlib import Path

import pytest

from ir_lm import Grammar, NgramModel, Orderer, SuffixIndex, UnigramModel, VariableLengthModel
from ir_lm.errors import InputError

LINES = ["the cat sat", "the dog sat"]
RULES = "S -> 'the' N 'sat' [1.0]\nN -> 'cat' [0.7] | 'dog' [0.3]\n"

OF_MANY_TEXTS = {
    "train": lambda model, texts: NgramModel.train(texts, 2).logprob("the cat"),
    "variable": lambda model, texts: VariableLengthModel.train(texts, 2).logprob("the cat"),
    "unigram": lambda model, texts: UnigramModel.train(texts).top(),
    "collection": lambda model, texts: UnigramModel.train("a cat", collection=texts).top(),
    "topics": lambda model, texts: UnigramModel.topics({"pets": texts})["pets"].top(),
    "suffixes": lambda model, texts: SuffixIndex.build(texts).count("sat"),
    "perplexity": lambda model, texts: model.perplexity(texts),
    "measure": lambda model, texts: Grammar.from_text(RULES).measure(texts),
    "logprobs": lambda model, texts: model.logprobs(texts).tolist(),
    "order_many": lambda model, texts: list(Orderer(model, "ngram").order_many(texts)),
}
OF_ONE_TEXT = {
    "logprob": lambda model, text: model.logprob(text),
    "parse": lambda model, text: Grammar.from_text(RULES).parse(text),
    "order": lambda model, text: Orderer(model, "ngram").order(text),
}
OF_A_PHRASE = {
    "predict": lambda model, text: model.predict(text),
    "prob": lambda model, text: model.prob("on", text),
    "count": lambda model, text: model.corpus.count(text),
    "phrase": lambda model, text: model.corpus.phrase(text),
    "maximal_strings": lambda model, text: model.corpus.maximal_strings(text),
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("pets.txt", "my pets.txt", "pets"):
        Path(name).write_text("\n".join(LINES) + "\n")
    Path("pets.jsonl").write_text("\n".join(json.dumps({"id": it, "text": it}) for it in LINES))
    Path("first.txt").write_text(LINES[0] + "\n")
    Path("second.txt").write_text(LINES[1])


@pytest.mark.parametrize("use", OF_MANY_TEXTS.values(), ids=OF_MANY_TEXTS)
def test_a_path_gives_its_lines_or_documents(story, use):
    expected = use(story, LINES)
    for paths in (Path("pets.txt"), Path("pets.jsonl"), [Path("first.txt"), Path("second.txt")]):
        assert use(story, paths) == expected
    for name in ("pets.txt", "my pets.txt", "pets", "mistyped.txt", ["first.txt", "second.txt"]):
        with pytest.raises(InputError, match=r"pass it as a pathlib\.Path"):
            use(story, name)
    with pytest.raises(InputError, match="mistyped"):
        use(story, Path("mistyped.txt"))


@pytest.mark.parametrize("use", OF_ONE_TEXT.values(), ids=OF_ONE_TEXT)
def test_a_path_gives_one_text(story, use):
    assert use(story, Path("first.txt")) == use(story, LINES[0])
    for name in ("first.txt", "my pets.txt", str(Path("pets").resolve())):
        with pytest.raises(InputError, match="end it with a space"):
            use(story, name)
    for text in ("first.txt ", "pets", "node.js"):
        assert use(story, text) == use(story, text.split())


@pytest.mark.parametrize("use", OF_A_PHRASE.values(), ids=OF_A_PHRASE)
def test_a_phrase_to_look_up_may_be_a_files_name(story, use):
    assert use(story, Path("first.txt")) == use(story, LINES[0])
    assert use(story, "first.txt") == use(story, ["first.txt"])


def test_a_grammar_is_read_from_its_path():
    Path("pets.pcfg").write_text(RULES)
    assert Grammar.from_text(Path("pets.pcfg")).rules == Grammar.from_text(RULES).rules
    with pytest.raises(InputError, match=r"pathlib\.Path"):
        Grammar.from_text("pets.pcfg")


def test_the_lines_of_a_file_are_text_even_if_they_name_files(story):
    Path("names.txt").write_text("pets.txt\n")
    assert story.perplexity(Path("names.txt")) == story.perplexity("pets.txt ")
    assert [it.text for it in Orderer(story).order_many(Path("names.txt"))] == ["pets.txt"]
