import lzma
from pathlib import Path

import pytest

from ir_lm import Grammar, Index, IrLmError, Orderer, UnigramModel, VariableLengthModel, load_model
from ir_lm.errors import DamagedError, ParameterError, StorageError
from ir_lm.language import model_file
from ir_lm.smoothing import MODELS, Dirichlet, Smoothing
from tests.language.corpora import STORY

MAKERS = {
    "ngram": lambda story: story,
    "variable": VariableLengthModel.over,
    "unigram": lambda _: UnigramModel.train(STORY),
    "document": lambda _: Index.build(dict(enumerate(STORY))).document_model("1"),
    "grammar": lambda _: Grammar.from_text("S -> 'the' N [1]\nN -> 'cat' [0.4] | 'dog' [0.6]"),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_a_loaded_model_is_the_saved_one(tmp_path, story, kind):
    model, texts = MAKERS[kind](story), [*STORY, "the cat", "a zebra"]
    model.save(tmp_path / "m")
    again = load_model(tmp_path / "m")
    assert (type(again), again.describe()) == (type(model), model.describe())
    assert again.logprobs(texts).tolist() == model.logprobs(texts).tolist()
    assert again.sample(5, seed=3) == model.sample(5, seed=3)
    assert again.predict("the") == model.predict("the")


@pytest.mark.parametrize("name", [name for name in MODELS if issubclass(MODELS[name], Smoothing)])
def test_a_unigram_model_keeps_its_smoothing(tmp_path, name):
    model = UnigramModel.train(STORY, MODELS[name]())
    model.save(tmp_path / "m")
    assert load_model(tmp_path / "m").smoothing == model.smoothing


def test_a_users_smoothing_is_not_saved_as_the_one_that_it_extends(tmp_path):
    class Mine(Dirichlet):
        name = "dirichlet"

    with pytest.raises(ParameterError, match="cannot have Mine"):
        UnigramModel.train(STORY, Mine(mu=5)).save(tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_a_model_of_format_version_1_opens(tmp_path):
    packed = Path(__file__).with_name("version-1.lm.xz")
    (tmp_path / "m").write_bytes(lzma.decompress(packed.read_bytes()))
    model = load_model(tmp_path / "m")
    # Trained by maximum likelihood, with order 2, on "red fish\nblue fish swim".
    assert model.prob("swim", "blue fish") == pytest.approx(0.5)
    assert model.corpus.count("fish") == 2
    assert Orderer(model).order("swim fish blue").text == "blue fish swim"


def test_any_damage_is_an_error(tmp_path, story):
    story.save(path := tmp_path / "m")
    data = path.read_bytes()
    for at in [*range(30), *range(30, len(data), 97)]:
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(DamagedError if at > 8 else IrLmError):
                load_model(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path, story, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", 99)
        story.save(tmp_path / "m")
    with pytest.raises(StorageError, match="upgrade"):
        load_model(tmp_path / "m")


@pytest.mark.parametrize("name", ["m", "m.arpa"])
def test_saving_replaces_a_model_but_no_other_file(tmp_path, story, name):
    story.save(path := tmp_path / name)
    load_model(path).save(path)
    assert load_model(path).logprob(STORY[0]) == pytest.approx(story.logprob(STORY[0]))
    path.write_text("my notes")
    with pytest.raises(StorageError, match="would be lost"):
        story.save(path)
    assert path.read_text() == "my notes"
