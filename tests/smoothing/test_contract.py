"""What every model must do, whatever its parameters and however extreme the statistics."""

import math
import pickle
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir_lm import AbsoluteDiscount, Dirichlet, Index, JelinekMercer, TwoStage
from ir_lm.errors import ParameterError
from ir_lm.smoothing import MODELS, DocumentSizes, Smoothing
from ir_lm.storage.statistics import Statistics
from ir_lm.testing import check_model
from tests import naive, samples

_counts = st.sampled_from([0, 0, 1, 1, 2, 50, 10**6])


def test_the_shared_lists_hold_every_model():
    assert {model.name for model in samples.MODELS} | {"ml", "tfidf"} == MODELS.keys()


@pytest.mark.parametrize("name", [name for name in MODELS if name != "ml"])
def test_every_model_keeps_the_contract_that_users_are_given(name):
    model = MODELS[name]()
    check_model(model)


@settings(max_examples=300)
@given(
    model=samples.any_model,
    words=st.lists(st.tuples(_counts, st.sampled_from([1, 7, 10**9])), min_size=1, max_size=6),
    burstiness=st.sampled_from([1, 3, 1000]),
)
def test_the_kernels_form_is_the_log_of_a_distribution(model, words, burstiness):
    counts, elsewhere = np.array(words).T
    df, cf = elsewhere + (counts > 0), elsewhere * burstiness + counts
    statistics = Statistics(int(df.max()) + 1, int(cf.sum()), int(df.sum()), len(words))
    model = model.resolve(statistics)
    sizes = DocumentSizes(np.array([counts.sum()]), np.array([np.count_nonzero(counts)]))
    weight, term_boost, constant = model.term_factors(df, cf, statistics)
    boost, baseline = model.document_factors(sizes, statistics)
    odds = np.maximum(counts - model.discount, 0) * term_boost * boost
    # Pruning relies on gains that are finite, never negative, and grow with the count.
    assert np.isfinite([weight, term_boost, constant, odds]).all()
    assert min(weight.min(), term_boost.min(), boost.min(), 1 - model.discount) >= 0
    if isinstance(model, Smoothing):
        background = model.background_probability(df, cf, statistics)
        probabilities = model.probability(counts, sizes, background, statistics)
        assert probabilities.sum() == pytest.approx(1, abs=1e-9)
        logs = weight * np.log1p(odds) + baseline + constant
        np.testing.assert_allclose(logs, np.log(probabilities), rtol=0, atol=1e-9)


@pytest.mark.parametrize("model", [*samples.LANGUAGE_MODELS, MODELS["ml"]()], ids=str)
def test_a_documents_model_is_the_naive_distribution_and_gives_its_score(model):
    documents = {"a": list("xxxyz"), "b": list("xw"), "empty": []}
    index, oracle = samples.build(documents), naive.Collection(documents)
    for id in documents:
        own = index.document_model(id, model)
        expected = [oracle.probability(index.resolve(model), word, id) for word in "wxyz"]
        assert [own.prob(word) for word in "wxyz"] == pytest.approx(expected, rel=1e-12)
        assert math.fsum(expected) == pytest.approx(1)
        assert own.logprob("x y y") == pytest.approx(index.score("x y y", [id], model)[0])


@pytest.mark.parametrize("kind", MODELS.values())
def test_a_model_is_a_value(kind):
    assert pickle.loads(pickle.dumps(kind())) == kind()
    assert hash(kind()) == hash(kind())
    assert str(kind()).startswith(kind.name)


NUMBERS = [(kind, it) for kind in MODELS.values() for it in fields(kind) if "range" in it.metadata]


@pytest.mark.parametrize(("kind", "field"), NUMBERS, ids=lambda it: it.name)
def test_bad_numbers_are_refused_by_name_and_the_grid_is_not(kind, field):
    for value in (-1, math.nan, math.inf, np.float32("inf"), "0.5", True, [0.5]):
        with pytest.raises(ParameterError, match=f"^{field.name.rstrip('_')} must be"):
            kind(**{field.name: value})
    for value in (*field.metadata["grid"], np.float32(0.5), np.int64(1)):
        assert getattr(kind(**{field.name: value}), field.name) == value


def test_the_ends_of_the_ranges():
    for kind, value in [
        (Dirichlet, 0),
        *((kind, value) for kind in (JelinekMercer, AbsoluteDiscount) for value in (0, 1.001)),
    ]:
        with pytest.raises(ParameterError):
            kind(value)
    assert TwoStage(lambda_=0).lambda_ == 0
    with pytest.raises(ParameterError, match="cf, df"):
        Dirichlet(background="tf")


@pytest.mark.parametrize("name", [name for name in MODELS if name != "ml"])
def test_an_index_without_segments_finds_nothing(name):
    index = Index.build({"a": "x y"})
    index.delete("a")
    index.compact()
    assert not index.snapshot.segments
    for options in ({}, {"exhaustive": True}, {"operators": True}, {"ids": ["a"]}):
        assert index.search('"x y"', name, **options).ids == []
