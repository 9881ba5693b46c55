"""The contract test passes every built-in stage, and names the promise that a broken one breaks."""

import threading

import pytest

from ir_lm import ParameterError, Prior, Rescorer, Stage
from ir_lm.ranking.stages import STAGES
from ir_lm.testing import BrokenPromiseError, check_stage
from tests.own_steps import AskingLate, Early, Expanding, Longest


@pytest.mark.parametrize(
    "kind", [*(it for it in STAGES.values() if not it.needs_vectors), Early, Expanding, Longest]
)
def test_sound_steps_pass(kind):
    check_stage(kind())


def test_a_step_may_bring_its_own_documents():
    records = [{"id": str(votes), "text": "oak " * votes, "votes": votes} for votes in (1, 2, 3)]
    check_stage(Prior("votes"), records, ["oak", "elm"])
    with pytest.raises(ParameterError, match="list of queries"):
        check_stage(Prior("votes"), records)
    with pytest.raises(ParameterError, match="not a stage"):
        check_stage(Prior)


class NeedsAWord(Stage):
    def apply(self, function):
        return function.with_weights({function.terms[0]: 1})


class Counting(Rescorer):
    calls = 0

    def rescore(self, shortlist):
        vars(self)["calls"] = self.calls + 1
        return shortlist.scores + self.calls


class Relative(Stage):
    """A document's number depends on the others that are computed with it."""

    def apply(self, function):
        def bonuses(ids):
            lengths = function.index.lengths(ids)
            return lengths / lengths.max()

        return function.with_feature("relative", bonuses, at_most=1)


class Overconfident(Stage):
    def apply(self, function):
        return function.with_feature("length", function.index.lengths, at_most=99)


class Locking(Stage):
    def __init__(self):
        self.lock = threading.Lock()

    def apply(self, function):
        return function


@pytest.mark.parametrize(
    ("kind", "promise"),
    [
        (NeedsAWord, "copes with any query"),
        (Counting, "the same results each time"),
        (Relative, "pruned search equals exhaustive search"),
        (Overconfident, "promised at most 99"),
        (Locking, "a copy of it"),
        (AskingLate, "only while apply runs"),
    ],
)
def test_a_broken_step_is_caught(kind, promise):
    with pytest.raises(BrokenPromiseError, match=f"{kind.__name__} breaks .*{promise}"):
        check_stage(kind())
