"""Each stage agrees with a naive implementation, on five documents and on more."""

import math
import statistics
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from ir_lm import (
    RM3,
    AbsoluteDiscount,
    Bigram,
    Dirichlet,
    Document,
    Fields,
    Index,
    JelinekMercer,
    MixtureFeedback,
    Neighbours,
    Prior,
    SequentialDependence,
    Spud,
    TwoStage,
)
from ir_lm.errors import InputError, ParameterError, StorageError, UnknownDocumentError
from ir_lm.ranking.stages.feedback import marking
from tests import naive, samples

MODELS = [Dirichlet(20), JelinekMercer(0.5), TwoStage(9, 0.4, background="df")]
MODELS += [AbsoluteDiscount(0.6), Spud(15)]
QUERIES = [*samples.zipf_queries(1, 5, vocabulary=12), ["w0", "w0", "w1", "w0", "w1"] * 4]


@pytest.fixture(scope="module", params=[5, 120])
def collection(request):
    documents = samples.zipf_documents(2, request.param, 25, lengths=(0, 2, 7, 12, 12, 30))
    index = samples.build(documents | {"doomed": ["w0", "w1", "w1", "gone"]}, parts=2)
    index.delete("doomed")
    return index, naive.Collection(documents)


@pytest.fixture(params=MODELS, ids=str)
def model(request):
    return request.param


def check(index, query, ranker, expected):
    for k in (3, 200):
        hits = index.search(query, ranker, k)
        naive.assert_ranks(hits, expected, k)
        assert hits == index.search(query, ranker, k, exhaustive=True)


def normalised(weights):
    total = math.fsum(weights.values())
    return {key: weight / total for key, weight in weights.items()}


def strongest(probabilities, merits, count):
    words = sorted(merits, key=lambda word: (-round(merits[word], 9), word))[:count]
    return normalised({word: probabilities[word] for word in words})


def relevance_model(oracle, document_weights, terms):
    model = Counter()
    for id, weight in document_weights.items():
        for word, count in oracle.counts[id].items():
            model[word] += weight * count / oracle.lengths[id]
    model = normalised(model)
    merits = {word: p * math.log(p * oracle.size / oracle.cf[word]) for word, p in model.items()}
    return strongest(model, merits, terms)


def rm3_expansion(oracle, query, scores, stage):
    temperature = max(1, math.sqrt(sum(oracle.weights(query).values())) / 3)
    best = naive.best(scores, stage.documents)
    likelihoods = {id: math.exp(scores[id] / temperature) for id in best}
    return relevance_model(oracle, likelihoods, stage.terms)


def expanded(oracle, query, expansion, query_weight):
    original = oracle.weights(query)
    length = sum(original.values())
    return Counter({word: query_weight * weight for word, weight in original.items()}) + Counter(
        {word: (1 - query_weight) * length * share for word, share in expansion.items()}
    )


@pytest.mark.parametrize("query_weight", [0, 0.6, 1])
def test_rm3(collection, model, query_weight):
    index, oracle = collection
    ranker = model >> RM3(documents=4, terms=6, query_weight=query_weight)
    for query in filter(oracle.weights, QUERIES):
        expansion = rm3_expansion(oracle, query, oracle.search(model, query), ranker.stages[0])
        assert index.search(query, ranker).expansion == pytest.approx(expansion, abs=1e-7)
        weights = expanded(oracle, query, expansion, query_weight)
        check(index, query, ranker, oracle.weighted_search(model, weights))


def topic_by_em(oracle, ids, noise):
    counts = sum((oracle.counts[id] for id in ids), Counter())
    common = {word: noise * oracle.cf[word] / oracle.size for word in counts}
    topic = normalised(counts)
    for _ in range(5000):
        own = {word: (1 - noise) * topic[word] for word in counts}
        last, topic = topic, normalised({w: counts[w] * own[w] / (own[w] + common[w]) for w in own})
        if max(abs(topic[word] - last[word]) for word in topic) < 1e-13:
            break
    return {word: share for word, share in topic.items() if share > 1e-8}


@pytest.mark.parametrize("noise", [0, 0.5, 0.9])
@pytest.mark.parametrize("terms", [3, 100])
def test_mixture_feedback_is_the_limit_of_em(collection, noise, terms):
    (index, oracle), model = collection, MODELS[0]
    ranker = model >> MixtureFeedback(documents=2, terms=terms, query_weight=0.4, noise=noise)
    for query in filter(oracle.weights, QUERIES[:4]):
        topic = topic_by_em(oracle, naive.best(oracle.search(model, query), 2), noise)
        expansion = strongest(topic, topic, terms)
        assert index.search(query, ranker).expansion == pytest.approx(expansion, abs=1e-7)
        check(
            index,
            query,
            ranker,
            oracle.weighted_search(model, expanded(oracle, query, expansion, 0.4)),
        )


def test_marked_documents_and_more_like_this(collection, model):
    index, oracle = collection
    marked, ranker = oracle.holding(["w0"])[:2], model >> RM3(terms=5, query_weight=0.3)
    expansion = relevance_model(oracle, dict.fromkeys(marked, 1), 5)
    expected = oracle.weighted_search(model, expanded(oracle, ["w1", "w0"], expansion, 0.3))
    check(index, "w1 w0", marking(ranker, marked, ()), expected)
    alike = oracle.weighted_search(model, expansion)
    check(index, "", marking(ranker, (), marked), {id: alike[id] for id in alike.keys() - marked})


def test_expansion_terms_show_in_explanations():
    index = samples.build({"a": ["x", "y"], "b": ["y"], "c": ["z"]})
    hits = index.search("x", RM3(1, 2, 0.5))
    assert hits.ids == ["a", "b"]
    assert [(row.term, row.kind) for row in hits[1].explain()] == [
        ("x", "word"),
        ("y", "expansion"),
    ]


def test_feedback_with_nothing_to_learn_from():
    index = samples.build({"a": ["x"], "empty": []})
    for stage in (RM3, MixtureFeedback):
        assert index.search("unknown", stage()).ids == []
        assert index.search("x", stage(relevant=["empty"])) == index.search("x")
        with pytest.raises(UnknownDocumentError):
            index.search("x", stage(relevant=["b"]))


def test_feedback_on_a_minimal_index_is_the_same(collection):
    index, oracle = collection
    minimal = samples.build(oracle.tokens, parts=3, minimal=True)
    for ranker in (RM3(4, 6, 0.5), MixtureFeedback(4, 6, 0.5)):
        assert minimal.search_many(QUERIES, ranker) == index.search_many(QUERIES, ranker)


def test_a_query_that_is_a_document_does_not_learn_from_itself():
    index = samples.build({"q": ["x", "own"], "a": ["x", "y", "y"], "b": ["own"]})
    hits = index.search_many({"q": "x"}, RM3(1, 5, 0.5), exclude_own_id=True)["q"]
    assert (hits.ids, set(hits.expansion)) == (["a"], {"x", "y"})


def known_pairs(oracle, query):
    return [pair for pair in pairwise(query) if oracle.cf.keys() >= set(pair)]


def test_sequential_dependence(collection, model):
    index, oracle = collection
    ranker = model >> SequentialDependence(ordered=0.2, unordered=0.1, window=4)
    for query in filter(oracle.weights, QUERIES):
        pairs, length = known_pairs(oracle, query), sum(oracle.weights(query).values())
        features = [
            (share * length / len(pairs), matches)
            for pair in pairs
            for share, pattern in [(0.2, ("od", 1, *pair)), (0.1, ("uw", 4, *pair))]
            if any((matches := oracle.matches(pattern)).values())
        ]
        kept = 1 - sum(weight for weight, _ in features) / length
        expected = {
            id: kept * score
            + sum(w * math.log(oracle.counted_probability(model, it, id)) for w, it in features)
            for id, score in oracle.search(model, query).items()
        }
        check(index, query, ranker, expected)


def test_bigram(collection, model):
    index, oracle = collection

    def probability(before, word, id):
        alone = oracle.probability(model, word, id)
        together = Counter(pairwise(oracle.tokens[id]))[before, word]
        return (together + 3 * alone) / (oracle.counts[id][before] + 3)

    for query in QUERIES:
        steps = [pair for pair in pairwise([None, *query]) if pair[1] in oracle.cf]
        expected = {
            id: sum(math.log(probability(*step, id)) for step in steps)
            for id in oracle.holding(query)
        }
        check(index, query, model >> Bigram(mu=3), expected)


@pytest.mark.parametrize("stage", [SequentialDependence(0.2, 0, 2), Bigram(3)], ids=str)
def test_word_order_keeps_the_places_of_stop_words_and_stays_inside_a_field(stage):
    index = Index.build(
        [
            Document("0 gap", {"text": "bank in england"}),
            Document("1 adjacent", {"text": "bank england"}),
            Document("2 fields", {"title": "bank of", "text": "england"}),
        ],
        stopwords="function-words",
    )
    hits = index.search("bank of england", stage)
    assert hits.ids[0] == "0 gap"
    assert hits.scores[0] > hits.scores[1] == hits.scores[2]
    assert index.search({"bank": 1, "england": 1}, stage) == index.search({"bank": 1, "england": 1})


def test_fields(collection, model):
    _, oracle = collection
    parts = {
        id: {"title": tokens[: len(id) % 3], "text": tokens[len(id) % 3 :], "*": tokens}
        for id, tokens in oracle.tokens.items()
    }
    index = Index.build({"doomed": "w0"}, stopwords="none")
    for turn, order in enumerate([("title", "text"), ("text", "title")]):
        ids = list(parts)[turn::2]
        index.add([Document(id, {name: parts[id][name] for name in order}) for id in ids])
    index.delete("doomed")
    index.compact()

    sizes = {
        name: statistics.mean(len(own[name]) for own in parts.values() if own[name])
        for name in ("title", "text")
    }
    sizes["*"] = sizes["title"] + sizes["text"]
    asked = {"title": 5, "text": 3, "*": 2}
    masses = {name: math.sqrt(weight * sizes[name]) for name, weight in asked.items()}
    of_title = model.changed(mu=min(model.mu, sizes["title"])) if hasattr(model, "mu") else model

    def probability(word, id):
        background = oracle.word_background(model, word)
        mixed = 0
        for name, own in parts[id].items():
            smoothing = of_title if name == "title" else model
            counts = own.count(word), len(own), len(set(own))
            mixed += masses[name] * oracle.smooth(smoothing, *counts, background)
        return mixed / sum(masses.values())

    for query in QUERIES:
        weights = oracle.weights(query).items()
        expected = {
            id: sum(weight * math.log(probability(word, id)) for word, weight in weights)
            for id in oracle.holding(query)
        }
        check(index, query, model >> Fields(asked), expected)
    check(index, query, model >> Fields("Title:10, text:6,*:4"), expected)


@pytest.mark.parametrize("model", ["auto", "dirichlet", "jm", "absolute", "additive", "spud"])
@pytest.mark.parametrize("weights", ["title:1", "text:1", "title:5,text:1,*:2"])
def test_each_fields_model_is_a_distribution(model, weights):
    rows = [
        {"id": "both", "title": "tide tide moon", "text": "sea sand sea rock tide"},
        {"id": "untitled", "text": "moon rock rock gull"},
        {"id": "bare", "title": "gull"},
    ]
    index = Index.build(rows)
    ranking = f"{model}+fields:weights={weights}"
    words = ["tide", "moon", "sea", "sand", "rock", "gull"]
    sums = sum(np.exp(index.score(word, ["both", "untitled", "bare"], ranking)) for word in words)
    assert sums == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("model", ["auto", "dirichlet", "jm"])
def test_a_weight_above_a_fields_part_of_the_words_raises_it(model):
    filler = " sea sand rock" * 6
    rows = [
        {"id": "a", "title": "tide gull", "text": f"moon{filler}"},
        {"id": "b", "title": "moon gull", "text": f"tide{filler}"},
    ]
    index = Index.build(rows)
    assert index.search("tide", model).ids == ["b", "a"]
    assert index.search("tide", f"{model}+fields:weights=title:0.3,text:0.7").ids == ["a", "b"]


@pytest.mark.parametrize("model", ["auto", "jm", "absolute", "spud"])
@pytest.mark.parametrize("weights", ["title:1", "title:5,text:1,*:2"])
def test_fields_weigh_a_prefix_a_phrase_and_synonyms_as_they_would_a_word(model, weights):
    rows = [
        {"id": "a", "title": "spring tide", "text": "moon sea sand"},
        {"id": "b", "title": "moon", "text": "spring tide sea spring tide rock"},
        {"id": "c", "title": "gull rock sand", "text": "moon"},
    ]
    index = Index.build(rows)
    ranking = f"{model}+fields:weights={weights}"
    expected = index.search("tide moon", ranking)
    synonyms = [["ebb", "tide"]]
    for query in ("tid* moon", '"spring tide" moon', "ebb moon"):
        hits = index.search(query, ranking, operators="lenient", synonyms=synonyms)
        assert hits.ids == expected.ids
        assert hits.scores == pytest.approx(expected.scores, abs=1e-6)
        rows = hits[0].explain().rows
        assert sum(row.contribution for row in rows) == pytest.approx(hits[0].score, abs=1e-6)


def test_neighbours_that_fields_set_aside_add_no_matches():
    index = Index.build({"a": "tide moon", "b": "moon sea", "c": "sea rock"})
    assert "b" in index.search("tide", Neighbours())
    hits = index.search("tide", Neighbours() >> Fields("text:1"))
    assert (hits.ids, hits.total) == (["a"], 1)
    assert "neighbours has no effect; put it after fields" in hits.notice


def test_a_weighted_name_comes_before_longer_names_that_repeat_it():
    rows = [
        {"id": "tide", "name": "tide", "about": "predicts the height of the sea at any harbour"},
        {"id": "doc", "name": "tide doc", "about": "the manual of tide with a few examples"},
        {"id": "other", "name": "moon", "about": "shows the phases that cause each tide"},
    ]
    index = Index.build(rows, text_fields=["name", "about"])
    assert index.search("tide", Dirichlet()).ids[0] == "doc"
    assert index.search("tide", Dirichlet() >> Fields("name:5,about:1")).ids[0] == "tide"


def test_a_field_that_no_document_has_yet_is_named_once(caplog):
    index = Index.build([{"id": "a", "text": "tide moon"}, {"id": "b", "text": "tide"}])
    run = index.search_many(["tide", "moon"], Fields({"title": 3, "text": 1}), threads=1)
    assert run["0"] == index.search("tide", Fields({"text": 1}))
    assert caplog.text.count("no document has the field 'title'") == 1


def test_fields_without_weights_favour_the_shorter_fields_whatever_their_names():
    rows = [
        {"id": "a", "head": "tide", "body": "moon sea sand rock"},
        {"id": "b", "head": "moon", "body": "tide sea sand rock"},
    ]
    index = Index.build(rows, text_fields=["head", "body"])
    assert index.search("tide").ids == ["b", "a"]
    spelt_out = index.search("tide", Fields({"head": 0.3, "*": 0.7}))
    assert index.search("tide", Fields()).scores == pytest.approx(spelt_out.scores)
    assert index.search("tide", Fields()).ids == ["a", "b"]
    one_field = Index.build({"a": "tide", "b": "tide moon"})
    assert one_field.search("tide", Fields()) == one_field.search("tide")


def unit_vector(oracle, id, rounded):
    vector = {
        word: (1 + math.log(count)) * math.log((len(oracle.counts) + 1) / oracle.df[word])
        for word, count in oracle.counts[id].items()
    }
    norm = math.hypot(*vector.values())
    return Counter({word: rounded(it / norm * 2**15) / 2**15 for word, it in vector.items()})


def neighbourhoods(oracle, pool, stage, rounded):
    """For each document, the share of each document in its mixed model."""
    vectors, mixtures = {id: unit_vector(oracle, id, rounded) for id in pool}, {}
    for id, own in vectors.items():
        cosines = {
            it: sum(own[word] * vectors[it][word] for word in own) for it in pool if it != id
        }
        nearest = sorted(filter(cosines.get, cosines), key=cosines.get, reverse=True)[: stage.count]
        if shares := normalised({it: cosines[it] ** 2 for it in nearest}):
            mixtures[id] = {it: stage.weight * shares[it] for it in shares} | {id: 1 - stage.weight}
    return mixtures


def smoothed_by_neighbours(oracle, model, query, stage, rounded=round):
    """Gives a function from a query's weights to its candidates' scores."""
    scores = plain = oracle.search(model, query)
    for terms in (10, 50) if stage.reach == "expanded" else ():
        expansion = rm3_expansion(oracle, query, plain, RM3(terms=terms))
        weights = expanded(oracle, query, expansion, RM3().query_weight)
        scores = oracle.weighted_search(model, weights)
        if len(scores) >= stage.pool:
            break
    pool = naive.best(scores, stage.pool)
    mixtures = neighbourhoods(oracle, pool, stage, rounded)

    def probability(word, id):
        shares = mixtures.get(id, {id: 1}).items()
        return sum(share * oracle.probability(model, word, other) for other, share in shares)

    return lambda weights: {
        id: sum(weight * math.log(probability(word, id)) for word, weight in weights.items())
        for id in {*pool, *oracle.holding(weights)}
    }


@pytest.mark.parametrize(("reach", "pool", "count"), [("plain", 8, 3), ("expanded", 70, 5)])
def test_neighbours_alone_and_before_feedback(collection, model, reach, pool, count):
    index, oracle = collection
    stage, feedback = Neighbours(weight=0.4, count=count, pool=pool, reach=reach), RM3(3, 5, 0.5)
    for query in filter(oracle.weights, QUERIES[:3]):
        search = smoothed_by_neighbours(oracle, model, query, stage)
        scores = search(oracle.weights(query))
        check(index, query, model >> stage, scores)
        weights = expanded(oracle, query, rm3_expansion(oracle, query, scores, feedback), 0.5)
        check(index, query, model >> stage >> feedback, search(weights))


def test_more_words_fill_a_pool_that_ten_leave_short():
    words = [f"w{number}" for number in range(30)]
    texts = {"all": " ".join(["tide", *words]), "other": "moon"} | {word: word for word in words}
    index = Index.build(texts)
    assert len(index.search("tide", Neighbours(pool=8), k=100)) == 8
    assert len(index.search("tide", Neighbours(), k=100)) == 31


def test_rounding_the_vectors_hardly_moves_a_score(collection):
    (index, oracle), stage = collection, Neighbours(weight=0.4, count=100, pool=100, reach="plain")
    exact = smoothed_by_neighbours(oracle, MODELS[0], ["w0", "w3"], stage, rounded=float)
    hits = index.search("w0 w3", MODELS[0] >> stage, 200)
    assert dict(naive.results(hits)) == pytest.approx(exact({"w0": 1, "w3": 1}), abs=1e-4)


def test_priors_by_length_and_by_id(collection, model):
    index, oracle = collection
    given = {id: 1 + number for number, id in enumerate(list(oracle.tokens)[::2])}
    by_length = naive.log_priors({id: 1 + size for id, size in oracle.lengths.items()}, 0.5)
    by_id = naive.log_priors({id: given.get(id, 0.25) for id in oracle.tokens}, -1)
    ranker = model >> Prior("length", 0.5) >> Prior(given | {"absent": 9}, -1, default=0.25)
    for query in QUERIES:
        scores = oracle.search(model, query)
        check(index, query, ranker, {id: scores[id] + by_length[id] + by_id[id] for id in scores})


def test_a_prior_follows_changes_to_the_index():
    index, prior = samples.build({"a": ["x"]}), Prior("length")
    index.search("x", prior)
    index.add({"b": "x x y"})
    assert index.search("x", prior) == index.search("x", Prior("length"))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Prior({"a": 1}), InputError, "'b' has no value"),
        (lambda: Prior({"a": 1, "b": 0}), InputError, "'b' has 0"),
        (lambda: Prior({"a": 1, "b": "many"}), ParameterError, "by"),
        (lambda: Prior(3), ParameterError, "by"),
        (lambda: Prior("rank"), ParameterError, "choose from length"),
        (lambda: Fields({"abstract": 1}), ParameterError, "choose from text"),
        (lambda: Fields("text"), ParameterError, "like title:5"),
        (lambda: Fields({"text": -1}), ParameterError, "weight of text"),
        (lambda: Fields({"text": 0}), ParameterError, "above 0"),
        (lambda: RM3(terms=2.5), ParameterError, "whole number"),
        (lambda: SequentialDependence(0.5, 0.5), ParameterError, "less than 1"),
        (lambda: samples.BM25() >> Bigram(), ParameterError, "needs a language model"),
        (lambda: RM3() >> Dirichlet(), ParameterError, "not a stage"),
    ],
)
def test_mistakes_are_named(make, error, message):
    with pytest.raises(error, match=message):
        samples.build({"a": ["x", "y"], "b": ["x"]}).search("x y", make())


@pytest.mark.parametrize("name", ["sdm", "bigram", "fields"])
def test_a_minimal_index_says_what_it_lacks(name):
    with pytest.raises(StorageError, match="minimal"):
        samples.build({"a": ["x", "y"]}, minimal=True).search("x y", name)


def test_a_field_is_named_by_text():
    with pytest.raises(ParameterError, match="named by text"):
        Fields({1: 2})
