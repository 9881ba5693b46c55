"""Packed and fixed-point values are right up to their limits, and refused past them."""

import math
import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from ir_lm import Index, Prior
from ir_lm.errors import ParameterError
from ir_lm.ranking.stages.pipeline import Pipeline, Stage
from ir_lm.ranking.stages.similarity import nearest
from ir_lm.smoothing import Auto
from ir_lm.storage.reader.document_terms import DocumentTerms


@pytest.fixture(scope="module")
def index():
    return Index.build({"a": "oak elm", "b": "oak elm"})


def test_the_most_extreme_priors_are_exact_until_their_sum_is_refused(index):
    prior, plain = Prior({"a": 1e300, "b": 1e-300}, 1000), index.score("oak", ["b"])[0]
    hits = index.search("oak", Pipeline(Auto(), (prior,) * 90))
    assert hits.scores.tolist() == pytest.approx([plain, plain - 90 * 1000 * 600 * math.log(10)])
    with pytest.raises(ParameterError, match="part of a score"):
        index.search("oak", Pipeline(Auto(), (prior,) * 2000))


@pytest.mark.parametrize("factor", [1e12, math.inf, math.nan])
@pytest.mark.parametrize("part", ["words", "clauses"])
def test_a_stages_weights_are_refused_past_the_limit(index, factor, part):
    class Scaling(Stage):
        name = "scaling"

        def apply(self, function):
            if part == "words":
                return function.scaled(factor)
            return replace(function, clauses=function.scaled(factor).clauses)

    query = "oak" if part == "words" else '"oak elm"'
    with pytest.raises(ParameterError, match="part of a score"):
        index.search(query, Scaling(), operators=True)


def test_neighbours_refuse_more_rows_than_their_keys_hold():
    with pytest.raises(ParameterError, match="65,536 documents"):
        nearest(SimpleNamespace(starts=np.zeros(2**16 + 2)), 5)


@pytest.mark.parametrize("kinds", [1, 3, 64])
@pytest.mark.parametrize("k", [1, 7, 40])
def test_the_nearest_among_many_copies_are_those_of_a_full_sort(kinds, k):
    chance, size = random.Random(kinds), 400
    texts = [["all", *chance.choices("abcdefgh", k=4)] for _ in range(kinds)]
    snapshot = Index.build({str(n): texts[n % kinds] for n in range(size)}).snapshot
    counts = DocumentTerms(snapshot, np.arange(size))
    vectors = np.zeros((size, len(counts.words)))
    idf = np.log((size + 1) / counts.terms.df)
    vectors[counts.rows, counts.columns] = (1 + np.log(counts.counts)) * idf[counts.columns]
    units = np.rint(vectors / np.linalg.norm(vectors, axis=1, keepdims=True) * 2**15)
    cosines = units @ units.T / 2**30
    np.fill_diagonal(cosines, 0)
    rows = np.argsort(-cosines, axis=1, kind="stable")[:, :k]
    expected = np.take_along_axis(cosines, rows, axis=1)
    found = nearest(counts, k)
    np.testing.assert_array_equal(found.cosines, expected)
    np.testing.assert_array_equal(found.rows, np.where(expected > 0, rows, 0))
