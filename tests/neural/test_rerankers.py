"""The rerankers beside their libraries, on real models. The first run downloads them."""

import logging
from importlib.util import find_spec

import pytest

from ir_lm import CrossEncoder, Index, InputError, NeuralQueryLikelihood, read_run

# The libraries are imported by the tests, since that takes seconds even if none of them is run.
pytestmark = pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="needs the extra neural"
)

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
WITH_ENCODER = "google/flan-t5-small"
DECODER_ONLY = "distilbert/distilgpt2"

QUERY = "What makes the sea rise twice a day?"
TEXTS = {
    "tides": "The sea rises and falls twice each day because the moon pulls on it.",
    "bread": "Sea salt {text} helps bread rise.",
    "long": "A day by the sea. " + "Gulls circle over the café and the pier. " * 5,
}


@pytest.fixture(scope="module")
def index():
    return Index.build(TEXTS)


def scores(index, reranker):
    return {hit.id: hit.score for hit in index.search(QUERY, reranker)}


def test_the_cross_encoder_gives_its_librarys_scores(index, cli, tmp_path):
    import sentence_transformers

    library = sentence_transformers.CrossEncoder(CROSS_ENCODER)
    expected = {id: float(library.predict((QUERY, text))) for id, text in TEXTS.items()}
    assert scores(index, CrossEncoder(CROSS_ENCODER)) == pytest.approx(expected, abs=1e-4)
    assert max(expected, key=expected.get) == "tides"

    Index.build(TEXTS, tmp_path / "index")
    (tmp_path / "topics.tsv").write_text(f"q\t{QUERY}\n")
    spelt = f"dirichlet+cross-encoder:model={CROSS_ENCODER},depth=3"
    run = tmp_path / "reranked.run"
    cli("run", tmp_path / "index", tmp_path / "topics.tsv", "--model", spelt, "--output", run)
    assert dict(read_run(run)["q"]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", [WITH_ENCODER, DECODER_ONLY])
def test_query_likelihood_is_the_librarys_loss_summed(index, name, caplog, monkeypatch):
    import torch
    import transformers

    has_encoder = name == WITH_ENCODER
    kind = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
    model = kind.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    target = tokenizer(QUERY if has_encoder else f" {QUERY}").input_ids

    def log_probability(context):
        ids = context if has_encoder else context + target
        labels = target if has_encoder else [-100] * len(context) + target
        with torch.inference_mode():
            loss = model(torch.tensor([ids]), labels=torch.tensor([labels])).loss
        return -loss.item() * len(target)

    prompt = "Text: {text}\nQuestion:"
    expected = {
        id: log_probability(tokenizer(f"Text: {text}\nQuestion:").input_ids)
        for id, text in TEXTS.items()
    }
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    caplog.clear()
    assert scores(index, NeuralQueryLikelihood(name, prompt)) == pytest.approx(expected, abs=1e-3)
    assert not [record for record in caplog.records if record.name.startswith("transformers")]

    # A text that does not fit loses its end, and the rest of the prompt stays.
    shortened = tokenizer("Text: A day by the sea.\nQuestion:").input_ids
    room = len(shortened) + (0 if has_encoder else len(target))
    cut = scores(index, NeuralQueryLikelihood(name, prompt, tokens=room))
    assert cut["long"] == pytest.approx(log_probability(shortened), abs=1e-3)
    with pytest.raises(InputError, match="too few for a query"):
        index.search(QUERY, NeuralQueryLikelihood(name, tokens=8))


def test_a_model_of_another_kind_is_refused(index):
    with pytest.raises(InputError, match="is no cross-encoder, but a GPT2LMHeadModel"):
        index.search(QUERY, CrossEncoder(DECODER_ONLY))
    with pytest.raises(InputError, match="is no language model that writes text"):
        index.search(QUERY, NeuralQueryLikelihood(CROSS_ENCODER))
