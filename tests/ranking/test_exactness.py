"""Pruned search equals exhaustive search to the bit, and both equal the naive formula."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir_lm import Dirichlet, Index, JelinekMercer, Prior, read_documents, read_topics
from ir_lm.smoothing import TfIdf
from ir_lm.storage.segment.postings.layout import MAX_OFFSET_BITS, MIN_OFFSET_BITS
from tests import naive, samples
from tests.samples import EXTREME_MODELS

MODELS = [*samples.MODELS, TfIdf()]


def check(index, query, model, ks, expected=None, **options):
    exhaustive = index.search(query, model, max(ks), exhaustive=True, **options)
    for k in ks:
        pruned = index.search(query, model, k, **options)
        assert naive.results(pruned) == naive.results(exhaustive)[:k], (query, k)
    if expected is not None:
        naive.assert_ranks(exhaustive, expected, max(ks))


class Layout:
    def __init__(self, documents, offset_bits, parts=1, deleted=0):
        generator = random.Random(1)
        self.metadata = {
            id: {"share": generator.randrange(100), "links": generator.paretovariate(0.5)}
            for id in documents
        }
        with samples.windows_of(offset_bits):
            self.index = samples.build(documents, parts, self.metadata)
            doomed = set(generator.sample(sorted(documents), deleted))
            self.index.delete(doomed)
        self.naive = naive.Collection({id: it for id, it in documents.items() if id not in doomed})

    def expected(self, model, query):
        return self.naive.search(self.index.resolve(model), query)


@pytest.fixture(scope="module")
def layouts():
    documents = samples.zipf_documents(0, 2000)
    bursts = {
        f"burst{count}-{word}": [word] * count + ["w0", "w1", "w7"]
        for count in (6, 7, 8, 30, 31, 32, 254, 255, 256, 257, 65_534, 65_535, 65_536, 70_000)
        for word in (["w2", "w250"] if count < 70_000 else ["w3"])
    }
    return {
        "blocks": Layout(documents, MIN_OFFSET_BITS),
        "segments": Layout(documents, MIN_OFFSET_BITS, parts=3, deleted=200),
        "escapes": Layout(documents | bursts, MAX_OFFSET_BITS, parts=2, deleted=5),
        "large counts": Layout(documents | bursts, MIN_OFFSET_BITS),
    }


@pytest.fixture(params=["blocks", "segments", "escapes", "large counts"])
def layout(request, layouts):
    return layouts[request.param]


def test_the_layouts_reach_every_kind_of_posting(layouts):
    assert len(layouts["segments"].index.snapshot.segments) == 3
    assert all(each.dead.any() for each in layouts["segments"].index.snapshot.segments)
    (segment,) = layouts["blocks"].index.snapshot.segments
    _, blocks, dense_terms = segment.data["layout"]
    assert blocks >= 8
    assert 20 < dense_terms < len(layouts["blocks"].naive.cf) - 20
    for name in ("escapes", "large counts"):
        segments = layouts[name].index.snapshot.segments
        assert max(each.data["escape_counts"].max() for each in segments) > 65_535


@pytest.mark.parametrize("model", MODELS + EXTREME_MODELS, ids=str)
def test_every_model_on_every_layout(layout, model):
    queries = [["w2", "w250", "w3"], *samples.zipf_queries(str(model), 8)]
    for number, query in enumerate(queries):
        expected = layout.expected(model, query) if number < 2 else None
        check(layout.index, query, model, (1, 10, 100, 3000), expected)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_batch_equals_single_searches(layout, model):
    queries = dict(enumerate([*samples.zipf_queries(5, 30), [], ["unknown"]]))
    run = layout.index.search_many(queries, model, k=7, threads=1)
    exhaustive = layout.index.search_many(queries, model, k=7, threads=1, exhaustive=True)
    assert run == exhaustive


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_weights_of_any_scale(layouts, model):
    layout, generator = layouts["segments"], random.Random(str(model))
    for scale, query in zip((1e-300, 1e-4, 1, 1e5, 1e300), samples.zipf_queries(2, 5), strict=True):
        weights = {word: scale * 10 ** generator.uniform(-6, 1) for word in [*query, "w9"]}
        weights["w11"] = 0
        check(layout.index, weights, model, (1, 20), layout.expected(model, weights))


@pytest.mark.parametrize("model", [MODELS[0], *MODELS[-8:]], ids=str)
@pytest.mark.parametrize("share", [1, 50, 90])
def test_filters_and_priors(layouts, model, share):
    layout, weight = layouts["segments"], {1: 1, 50: -2, 90: 0.3}[share]
    live = {id: layout.metadata[id] for id in layout.naive.counts}
    priors = naive.log_priors({id: own["links"] for id, own in live.items()}, weight)
    allowed, ranker = (
        {id for id in live if live[id]["share"] < share},
        model >> Prior("links", weight),
    )
    for query in samples.zipf_queries(share, 3):
        scores = layout.expected(model, query)
        filtered = {id: score for id, score in scores.items() if id in allowed}
        check(layout.index, query, model, (1, 10), filtered, where=f"share<{share}")
        check(layout.index, query, model, (1, 10), filtered, ids=allowed)
        check(layout.index, query, ranker, (1, 10), {id: scores[id] + priors[id] for id in scores})
        both = {id: score + priors[id] for id, score in filtered.items()}
        check(layout.index, query, ranker, (1, 10), both, where=f"share<{share}")


@pytest.fixture(scope="module")
def wide():
    documents = samples.zipf_documents(3, 600, vocabulary=20_000, lengths=(0, 20, 50, 51, 90))
    return Layout(documents, MIN_OFFSET_BITS, parts=2)


@pytest.mark.parametrize("model", [*MODELS[-8:], JelinekMercer(1e-100), Dirichlet(1e-100)], ids=str)
def test_queries_of_five_thousand_words(wide, model):
    distinct = random.Random(0).sample(sorted(wide.naive.cf), 5000)
    for query in (distinct, ["w0", "w40"] * 2500):
        check(wide.index, query, model, (1, 3, 50))
        for hit in wide.index.search(query, model, 3):
            expected = wide.naive.score(wide.index.resolve(model), query, hit.id)
            assert abs(hit.score - expected) <= naive.TOLERANCE


@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize("prefix", ["", "1234567", "12345678", "é" * 40])
def test_thousands_of_ties_go_to_the_greatest_ids(parts, prefix):
    ids = [f"{prefix}{tail}" for tail in [*range(2500), "é", "z", "\U0001f600", "\uffff", "~"]]
    random.Random(0).shuffle(ids)
    with samples.windows_of(MIN_OFFSET_BITS):
        index = samples.build({id: ["a", "b"] for id in ids} | {"0best": ["a", "a"]}, parts)
    expected = ["0best", *sorted(ids, reverse=True)]
    for k in (1, 2, 3, 10, 300, 2505, 5000):
        assert index.search("a", Dirichlet(10), k).ids == expected[:k]
        assert index.search("a", Dirichlet(10), k, exhaustive=True).ids == expected[:k]


def test_a_count_too_large_for_the_skip_list_is_not_underestimated():
    index = samples.build({"found first": ["a"] * 90 + ["b"] * 10})
    index.add({f"best{number}": "a " * 100_000 for number in range(4)})
    assert index.search("a", Dirichlet(1), k=1).ids == ["best3"]


def test_a_match_with_no_gain_ties_whatever_its_length(layout):
    for model in (JelinekMercer(1), samples.TwoStage(5, 1)):
        hits = layout.index.search("w2 w30", model, 25)
        assert hits.ids == sorted(layout.naive.holding(["w2", "w30"]), reverse=True)[:25]


_words = st.sampled_from("abcdef")
_bags = st.dictionaries(_words, st.sampled_from([1, 1, 1, 2, 3, 6, 7, 8, 255, 300]), max_size=4)
_ids = st.builds(str.__add__, st.sampled_from(["", "commonprefix"]), st.text("01é", min_size=1))


@settings(max_examples=100)
@given(
    bags=st.dictionaries(_ids, _bags, min_size=1, max_size=25),
    query=st.lists(_words | st.just("unknown"), max_size=8),
    model=samples.any_model | st.just(TfIdf()),
    k=st.integers(1, 30),
    parts=st.integers(1, 3),
    offset_bits=st.sampled_from([MIN_OFFSET_BITS, MAX_OFFSET_BITS]),
    minimal=st.booleans(),
)
def test_any_small_collection(bags, query, model, k, parts, offset_bits, minimal):
    documents = {id: [word for word in bag for _ in range(bag[word])] for id, bag in bags.items()}
    with samples.windows_of(offset_bits):
        index = samples.build(documents, parts, minimal=minimal, threads=1)
    oracle, resolved = naive.Collection(documents), index.resolve(model)
    check(index, query, model, (1, k), oracle.search(resolved, query))
    expected = [oracle.score(resolved, query, id) for id in documents]
    np.testing.assert_allclose(index.score(query, documents, model), expected, 0, naive.TOLERANCE)


@settings(max_examples=150)
@given(
    name=st.sampled_from(["blocks", "segments", "escapes", "large counts"]),
    query=st.lists(st.integers(0, 15) | st.integers(0, 299), min_size=1, max_size=20),
    model=samples.any_model | st.just(TfIdf()),
    k=st.integers(1, 300),
)
def test_any_parameters_on_many_blocks(layouts, name, query, model, k):
    check(layouts[name].index, [f"w{rank}" for rank in query], model, (1, k))


@pytest.mark.parametrize("name", ["cranfield", "cacm"])
def test_real_collections(real_data, name):
    folder = real_data / "clean" / name
    index = Index.build(read_documents(folder / "corpus.jsonl"))
    topics = dict(list(read_topics(folder / "queries.tsv").items())[:20])
    oracle = naive.Collection(
        {it.id: index.analyze(" ".join(it.fields.values())) for it in index.documents()}
    )
    for model, query in zip(MODELS, topics.values(), strict=False):
        exhaustive = index.search_many(topics, model, k=200, threads=1, exhaustive=True)
        for k in (10, 200):
            for id, hits in index.search_many(topics, model, k=k, threads=1).items():
                assert naive.results(hits) == naive.results(exhaustive[id])[:k]
        terms = index.analyze(query)
        expected = oracle.search(index.resolve(model), terms)
        naive.assert_ranks(index.search(terms, model, 1000), expected, 1000)
