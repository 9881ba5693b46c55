"""Published RM3, Lucene's floor and clarity, beside their formulas written naively."""

import math
from collections import Counter

import pytest

from ir_lm import BM25, Dirichlet, Floor, Index, ParameterError, StandardRM3, evaluate, read_topics
from tests import naive, samples

DOCUMENTS = samples.zipf_documents(4, 120, lengths=(0, 8, 20, 40))
ORACLE = naive.Collection(DOCUMENTS)
QUERIES = [["w3", "w17", "w17"], ["w40"], ["w0", "w1", "w25", "w60"]]
MODEL = Dirichlet(30)


@pytest.fixture(scope="module")
def index():
    return samples.build(DOCUMENTS, parts=2)


def top_shares(values, count):
    words = sorted(values, key=lambda word: (-round(values[word], 12), word))[:count]
    return {word: values[word] / sum(values[each] for each in words) for word in words}


def floored_ratio(query, id):
    """Lucene's score."""
    ratios = [ORACLE.probability(MODEL, w, id) / ORACLE.word_background(MODEL, w) for w in query]
    return sum(max(math.log(ratio), 0) for ratio in ratios)


def relevance_model(model, query, form, mu):
    scores = ORACLE.search(model, query)
    best = naive.best(scores, 5)
    vocabulary = {word for id in best for word in ORACLE.counts[id]}
    sums = Counter()
    for id in best:
        weight = {
            "paper": math.exp(scores[id]),
            "indri": math.exp(scores[id] / len(query)),
            "anserini": floored_ratio(query, id),
        }[form]
        counts = ORACLE.counts[id]
        own = {
            word: (counts[word] + mu * ORACLE.cf[word] / ORACLE.size) / (counts.total() + mu)
            for word in vocabulary
        }
        if form == "anserini":
            rare = {word: counts[word] for word in counts if ORACLE.df[word] <= len(DOCUMENTS) / 10}
            own = top_shares(rare, 6)
        for word, probability in own.items():
            sums[word] += (scores[id] if model.name == "bm25" else weight) * probability
    return top_shares({word: value / sums.total() for word, value in sums.items()}, 6)


@pytest.mark.parametrize("model", [MODEL, BM25()], ids=str)
@pytest.mark.parametrize(
    ("form", "mu"), [("paper", 0), ("indri", 0), ("indri", 9), ("anserini", 0)]
)
def test_standard_rm3(index, model, form, mu):
    for query in QUERIES:
        expansion = relevance_model(model, query, form, mu)
        weights = Counter({word: 0.7 * len(query) * share for word, share in expansion.items()})
        weights.update({word: 0.3 * count for word, count in Counter(query).items()})
        hits = index.search(query, model >> StandardRM3(5, 6, 0.3, form=form, mu=mu), 20)
        assert hits.expansion == pytest.approx(expansion)
        naive.assert_ranks(hits, ORACLE.weighted_search(model, weights), 20)


def test_anserinis_form_leaves_a_query_alone_if_every_word_is_too_common():
    index = Index.build({"a": "moon tide", "b": "tide"})
    assert index.search("moon", "jm+standard-rm3:form=anserini") == index.search("moon", "jm")
    with pytest.raises(ParameterError, match="takes no mu"):
        StandardRM3(form="anserini", mu=5)


@pytest.mark.parametrize("query", QUERIES)
def test_the_floor_gives_lucenes_scores_but_for_a_constant(index, query):
    constant = sum(math.log(ORACLE.word_background(MODEL, word)) for word in query)
    expected = {id: floored_ratio(query, id) + constant for id in ORACLE.holding(query)}
    hits = index.search(query, MODEL >> Floor(), 5)
    naive.assert_ranks(hits, expected, 5)
    assert hits[0].explain().notes == ("with floor, scores leave the scale of log P(q|d)",)


@pytest.mark.parametrize("query", QUERIES)
def test_clarity_is_the_divergence_over_the_whole_vocabulary(index, query):
    scores = ORACLE.search(MODEL, query)
    likelihoods = {id: math.exp(scores[id]) for id in naive.best(scores, 7)}
    expected = 0
    for word, cf in ORACLE.cf.items():
        common = cf / ORACLE.size
        probability = sum(
            likelihood * (0.6 * ORACLE.counts[id][word] / ORACLE.lengths[id] + 0.4 * common)
            for id, likelihood in likelihoods.items()
        ) / sum(likelihoods.values())
        expected += probability * math.log2(probability / common)
    assert index.clarity(query, MODEL, 7) == pytest.approx(expected)


def test_a_query_that_finds_nothing_has_no_clarity(index):
    assert index.clarity("unknown") == index.clarity("") == 0


def test_the_closest_settings_come_near_anserinis_figures_on_cacm(real_data):
    folder = real_data / "raw" / "cacm-anserini"
    index = Index.build(folder / "cacm.tar.gz", stemmer="porter", stopwords="lucene")
    topics = read_topics(folder / "topics.cacm.txt")
    published = {
        "dirichlet+floor": 0.3265,
        "bm25:k1=0.9,b=0.4": 0.3123,
        "bm25:k1=0.9,b=0.4+standard-rm3:form=anserini": 0.3648,
    }
    for ranking, figure in published.items():
        measured = evaluate(index.search_many(topics, ranking), folder / "qrels.cacm.txt", ["AP"])
        assert measured["AP"] == pytest.approx(figure, abs=0.001)
