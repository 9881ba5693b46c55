"""The contract test passes sound models, and names the promise that an unsound one breaks."""

import numpy as np
import pytest

from ir_lm import BM25, Dirichlet, MaximumLikelihood, Smoothing
from ir_lm.errors import ParameterError
from ir_lm.testing import BrokenPromiseError, check_model


class WittenBell(Smoothing):
    def unseen_share(self, sizes, statistics):
        return sizes.distinct / (sizes.length + sizes.distinct)

    def boost(self, sizes, statistics):
        return 1 / sizes.distinct


def witten_bell(count, length, distinct, background):
    return (count + distinct * background) / (length + distinct)


class NegativeBoost(WittenBell):
    def boost(self, sizes, statistics):
        return -1 / sizes.distinct


class Misspelt(WittenBell):
    def boost(self, sizes, statistics):
        return 1 / sizes.unique


class Leaking(WittenBell):
    def boost(self, sizes, statistics):
        return 1 / (sizes.distinct + 1)


class HalfBackground(WittenBell):
    def background_probability(self, df, cf, statistics):
        return cf / statistics.tokens / 2


class OtherProbability(WittenBell):
    """Its distribution is sound, but is not the one that its factors give."""

    def probability(self, *arguments):
        return Dirichlet(5).probability(*arguments)


class LooksAtOtherDocuments(BM25):
    def document_factors(self, sizes, statistics):
        factors = super().document_factors(sizes, statistics)
        return factors._replace(boost=factors.boost * np.mean(sizes.length))


def test_a_sound_model_passes_with_its_formula():
    assert check_model(WittenBell(), witten_bell) is None


@pytest.mark.parametrize(
    ("model", "formula", "message"),
    [
        (NegativeBoost(), None, "within their ranges: .*boost of -1"),
        (Misspelt(), None, "within their ranges: AttributeError.*unique"),
        (MaximumLikelihood(), None, "cannot search"),
        (Leaking(), None, "sum to 1: they sum to 0.* of length"),
        (HalfBackground(), None, r"sum to 1: p\(w\|C\) sums to 0.5"),
        (Dirichlet(5), witten_bell, "those of the formula: for "),
        (OtherProbability(), None, "logarithm of the query's probability"),
        (LooksAtOtherDocuments(), None, "pruned search equals exhaustive"),
    ],
)
def test_a_broken_promise_is_named(model, formula, message):
    with pytest.raises(BrokenPromiseError, match=f"^{type(model).__name__} breaks .*{message}"):
        check_model(model, formula)


def test_a_model_that_remembers_an_earlier_collection_is_caught():
    collections = []

    class Remembering(Dirichlet):
        def resolve(self, statistics):
            if statistics not in collections:
                collections.append(statistics)
            return Dirichlet(len(collections))

    with pytest.raises(BrokenPromiseError, match="segments"):
        check_model(Remembering())


def test_what_cannot_be_checked_is_refused():
    with pytest.raises(ParameterError, match="not a model"):
        check_model(WittenBell)
    with pytest.raises(ParameterError, match="needs a smoothing method"):
        check_model(BM25(), witten_bell)
