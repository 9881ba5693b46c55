"""A user's own model is scored as it is at each call, or refused with the reason."""

import math
import threading
from dataclasses import dataclass

import numpy as np
import pytest

from ir_lm import BM25, RM3, Dirichlet, Index, TwoStage
from ir_lm.errors import ParameterError
from ir_lm.ranking.spelling import with_parameters
from ir_lm.smoothing import Smoothing


@pytest.fixture(scope="module")
def index():
    return Index.build({"a": "oak oak elm", "b": "ash fir oak", "c": "fir"})


def likelihood(mu):
    """Of "oak" in document a."""
    return pytest.approx(math.log((2 + mu * 3 / 7) / (3 + mu)))


class Plain(Smoothing):
    name = "own"

    def __init__(self, mu):
        self.set(mu)

    def set(self, mu):
        self.strength = mu

    def get(self):
        return self.strength

    def unseen_share(self, sizes, statistics):
        return self.get() / (sizes.length + self.get())

    def boost(self, sizes, statistics):
        return 1 / self.get()


class Locking(Plain):
    def __init__(self, mu):
        self.lock = threading.Lock()
        self.set(mu)


@dataclass(frozen=True)
class Unhashable(Plain):
    settings: dict

    def __init__(self, mu):
        object.__setattr__(self, "settings", {"mu": mu})

    def set(self, mu):
        self.settings["mu"] = mu

    def get(self):
        return self.settings["mu"]


@dataclass
class Unfrozen(Plain):
    strength: float


class OfBuiltIn(Plain, Dirichlet):
    pass


@pytest.mark.parametrize("kind", [Plain, Locking, Unhashable, Unfrozen, OfBuiltIn])
def test_each_instance_is_scored_as_it_is_at_the_call(index, kind):
    for mu in (2, 300):
        assert index.search("oak", kind(mu)).scores[0] == likelihood(mu)
    model = kind(5)
    before, own = index.search("oak", model), index.document_model("a", model)
    model.set(70)
    assert index.search("oak", model).scores[0] == likelihood(70)
    assert index.search_many(["oak"], model, ids=["a"])["0"].scores[0] == likelihood(70)
    assert index.search("oak", model >> RM3()) == index.search("oak", Dirichlet(70) >> RM3())
    assert before[0].explain().score == likelihood(5)
    assert own.logprob("oak") == likelihood(5)


def test_estimating_or_setting_a_parameter_keeps_a_subclasss_attributes(index):
    class Noted(TwoStage):
        def __init__(self, note):
            super().__init__()
            self.note = note

    resolved = index.resolve(with_parameters(Noted("kept"), {"lambda": 0.2}))
    assert (resolved.note, resolved.lambda_) == ("kept", 0.2)
    assert resolved.mu == index.resolve(TwoStage()).mu


def test_equal_built_in_models_share_their_tables(index):
    first, second = (index.search("oak", Dirichlet(9)).prepared.scorer for _ in range(2))
    assert first.tables is second.tables


def test_factors_of_any_numeric_type_are_read_as_doubles(index):
    class Narrow(Plain):
        def boost(self, sizes, statistics):
            return np.full(sizes.length.shape, 0.25, np.float32)

    assert index.search("oak", Narrow(4)).scores[0] == likelihood(4)


@pytest.mark.parametrize("value", [math.nan, math.inf, -1.0])
@pytest.mark.parametrize("method", ["boost", "unseen_share", "background_probability"])
def test_factors_that_are_no_probabilities_are_refused(index, method, value):
    broken = type("Broken", (Plain,), {method: lambda *_: np.float64(value)})(1)
    for call in (
        lambda: index.search("oak", broken),
        lambda: index.search('"oak elm"', broken, operators=True),
        lambda: index.score("oak", ["a"], broken),
    ):
        with pytest.raises(ParameterError, match=f"Broken gives .*{method}"):
            call()


def test_a_documents_model_refuses_what_is_not_a_number(index):
    with pytest.raises(ParameterError, match="probability of nan"):
        index.document_model("a", Plain(math.nan)).prob("oak")


def test_weights_that_would_overflow_a_sum_are_refused(index):
    class Heavy(BM25):
        def term_factors(self, df, cf, statistics):
            return super().term_factors(df, cf, statistics)._replace(weight=1e5)

    assert index.search("oak", Heavy()).ids == ["a", "b"]
    for options in ({}, {"exhaustive": True}):
        with pytest.raises(ParameterError, match="part of a score"):
            index.search(["oak"] * 50_000, Heavy(), **options)
