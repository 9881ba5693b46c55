import math
from collections import Counter

import pytest

from ir_lm import Index, UnigramModel
from ir_lm.errors import InputError, ParameterError, UnknownDocumentError
from ir_lm.smoothing import BM25, MODELS, Dirichlet, MaximumLikelihood

DOCUMENTS = {
    "tea": "green tea and black tea leaves",
    "coffee": "black coffee beans, roasted beans",
    "both": "tea or coffee",
    "empty": "",
}
SMOOTHED = [name for name in MODELS if name not in ("bm25", "tfidf")]


@pytest.fixture(scope="module", params=[False, True], ids=["full", "minimal"])
def index(request):
    return Index.build(DOCUMENTS, minimal=request.param, stopwords="function-words")


@pytest.mark.parametrize("name", SMOOTHED)
@pytest.mark.parametrize("document", ["tea", "empty"])
def test_a_documents_model_sums_to_one_and_gives_its_score(index, name, document):
    model, query = index.document_model(document, name), "the teas tea zebra beans"
    assert sum(p for _, p in model.top(100)) == pytest.approx(1)
    assert model.logprob(query) == pytest.approx(index.score(query, [document], name)[0], abs=1e-6)


def test_probabilities_by_hand(index):
    model = index.document_model("tea", Dirichlet(mu=2))
    assert model.prob("Teas") == pytest.approx((2 + 2 * 3 / 12) / (5 + 2))
    assert model.prob("zebra") == model.prob("and") == 0
    assert index.document_model(["tea", "both", "tea"], "ml").prob("tea") == pytest.approx(3 / 7)
    assert index.collection_model().prob("beans") == pytest.approx(2 / 12)
    fit = model.measure("tea zebra")
    assert (fit.unknown_rate, fit.perplexity) == (0.5, pytest.approx(1 / model.prob("tea")))


def test_distinctive_terms(index):
    word, divergence = index.document_model("coffee", "ml").distinctive()[0]
    assert (word.stem, divergence) == ("bean", pytest.approx(0.4 * math.log(0.4 / (2 / 12))))
    assert index.collection_model().distinctive() == []


def test_samples_follow_the_model_whatever_the_indexs_history(index):
    model = index.document_model("tea", Dirichlet(mu=5))
    drawn = Counter(samples := model.sample(5000, seed=0))
    assert {term: n / 5000 for term, n in drawn.items()} == pytest.approx(
        dict(model.top(99)), abs=0.02
    )
    changed = Index.build(
        {"gone": "zebra tea", "both": DOCUMENTS["both"]}, stopwords="function-words"
    )
    changed.add({key: text for key, text in DOCUMENTS.items() if key != "both"})
    changed.delete("gone")
    again = changed.document_model("tea", Dirichlet(mu=5)).sample(5000, seed=0)
    assert [word.stem for word in again] == [word.stem for word in samples]


def test_a_text_alone_gives_unknown_words_mass_unless_unsmoothed():
    plain = UnigramModel.train("to be or not to be", MaximumLikelihood())
    assert (plain.prob("to"), plain.logprob("to zebra")) == (pytest.approx(1 / 3), -math.inf)
    smoothed = UnigramModel.train("to be or not to be", collection=["to see"])
    assert smoothed.prob("to") > smoothed.prob("see") >= smoothed.prob("zebra") > 0
    assert sum(p for _, p in smoothed.top(99)) == pytest.approx(1)


def test_topics_compare_by_likelihood():
    models = UnigramModel.topics(
        {"mining": "text mining of text", "food": ["rice", "soup of rice"]}
    )
    assert models["mining"].logprob("text data") > models["food"].logprob("text data") > -math.inf
    assert models["food"].logprob("rice soup") > models["mining"].logprob("rice soup")


def test_mistakes(index):
    with pytest.raises(ParameterError, match="no language model"):
        index.document_model("tea", BM25())
    with pytest.raises(ParameterError, match="use logprob"):
        index.collection_model().prob("green tea")
    with pytest.raises(UnknownDocumentError):
        index.document_model("milk")
    with pytest.raises(InputError, match="no words"):
        UnigramModel.train(" ")
    with pytest.raises(ParameterError, match="must be a model"):
        UnigramModel.train("green tea", "dirichlet")
    with pytest.raises(ParameterError, match="must be a model"):
        UnigramModel.topics({"tea": "green tea"}, "jm")
