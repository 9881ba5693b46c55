"""A real encoder, against Sentence Transformers called directly, and models that are refused."""

import json
import shutil

import numpy as np
import pytest

from ir_lm import Index
from ir_lm.errors import InputError, ParameterError
from ir_lm.neural.loading import model_folder
from tests.encoders import assert_vectors, stored_vectors

sentence_transformers = pytest.importorskip(
    "sentence_transformers", reason="needs the extra neural"
)

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = {
    "tide": "The moon pulls the sea, and twice a day the water climbs the beach.",
    "car": "Mend a car.",
    "bread": "Knead the dough until it is smooth, leave it to rise, and bake it for an hour.",
    "empty": "",
}


@pytest.fixture(scope="module")
def model():
    return sentence_transformers.SentenceTransformer(str(model_folder(NAME)), device="cpu")


@pytest.fixture
def folder(tmp_path):
    """The model's settings as copies that a test may change, and its weights as a link."""
    original = model_folder(NAME, download=False)
    copy = tmp_path / "model"
    shutil.copytree(original, copy, ignore=shutil.ignore_patterns("*.safetensors", "onnx"))
    (copy / "model.safetensors").symlink_to(original / "model.safetensors")
    return copy


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_vectors_are_the_librarys_whatever_the_order_and_the_batches(model, cli, tmp_path):
    lines = [json.dumps({"id": id, "text": text}) for id, text in TEXTS.items()]
    (tmp_path / "first.jsonl").write_text("\n".join(lines[:1:-1]))
    (tmp_path / "second.jsonl").write_text("\n".join(lines[1::-1]))
    path = tmp_path / "index"
    built = cli("index", tmp_path / "first.jsonl", "--index", path, "--encoder=all-MiniLM-L6-v2")
    assert (built.status, cli("add", path, tmp_path / "second.jsonl").status) == (0, 0)
    index = Index.open(path)
    assert index.info()["encoder"] == NAME
    assert_vectors(index, dict(zip(TEXTS, model.encode(list(TEXTS.values())), strict=True)))
    for threads in (1, 3):
        built = Index.build(TEXTS, encoder=model, threads=threads)
        assert stored_vectors(built) == stored_vectors(index)
    query = index.searcher.encoder.query_vector(index.snapshot, "automobile repair")
    assert query == pytest.approx(model.encode("automobile repair"), abs=1e-6)


def test_a_models_own_prompts_apply_unless_others_are_given(model, folder):
    edit(folder / "config_sentence_transformers.json", prompts={"query": "q: ", "passage": "p: "})
    index = Index.build({"a": "moon"}, encoder=folder, query_prompt="find: ")
    assert_vectors(index, {"a": model.encode("p: moon")})
    query = index.searcher.encoder.query_vector(index.snapshot, "sun")
    assert np.abs(query - model.encode("find: sun")).max() < 1e-6
    assert index.info()["encoder"] == "model"


def test_a_model_may_move_but_not_change(model, folder, tmp_path):
    Index.build({"a": "moon"}, tmp_path / "index", encoder=folder)
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="needs its encoder, but there is no folder"):
        Index.open(tmp_path / "index").add({"b": "sea"})
    assert Index.open(tmp_path / "index", encoder=moved).add({"b": "sea"}).new == 1
    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    edit(moved / "1_Pooling" / "config.json", **pooling)
    with pytest.raises(ParameterError, match="built with another encoder"):
        Index.open(tmp_path / "index", encoder=moved)


def test_an_index_alone_starts_no_download(model, tmp_path, monkeypatch):
    from huggingface_hub import constants

    Index.build({"a": "moon"}, tmp_path / "index", encoder=NAME)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    index = Index.open(tmp_path / "index")
    assert index.search("moon").ids == ["a"]
    with pytest.raises(InputError, match="is not on this machine; to download it"):
        index.add({"b": "sea"})
    assert not (tmp_path / "cache").exists()


def with_own_module(folder):
    (folder / "modules.json").write_text('[{"idx": 0, "name": "0", "path": "", "type": "own.M"}]')


def with_own_architecture(folder):
    edit(folder / "config.json", auto_map={"AutoModel": "own.M"})


def with_own_tokeniser(folder):
    edit(folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.M", "own.M"]})


def with_own_activation(folder):
    (folder / "2_Dense").mkdir()
    (folder / "2_Dense" / "config.json").write_text('{"activation_function": "own.M"}')


def with_pickled_weights(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


def with_a_pickled_module(folder):
    (folder / "1_Pooling" / "pytorch_model.bin").touch()


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (with_own_module, "needs code of its own"),
        (with_own_architecture, "needs code of its own"),
        (with_own_tokeniser, "needs code of its own"),
        (with_own_activation, "needs code of its own"),
        (with_pickled_weights, "lacks weights in the safetensors format"),
        (with_a_pickled_module, "lacks weights in the safetensors format"),
        (lambda folder: (folder / "config.json").write_text("{"), "cannot load the model"),
    ],
)
def test_a_model_that_is_more_than_data_is_refused(model, folder, tmp_path, change, problem):
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    change(folder)
    with pytest.raises(InputError, match=problem):
        Index.build(TEXTS, encoder=folder)
    assert not (tmp_path / "ran").exists()
