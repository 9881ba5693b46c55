"""Models and steps whose `__init__` is written by hand, as users first write them."""

from dataclasses import dataclass

import pytest

from ir_lm import Dirichlet, Index, ParameterError, Smoothing, number, parse_ranking


class Renaming(Smoothing):
    """It keeps its arguments under other names."""

    def __init__(self, strength=500, share=1.0):
        self.mu = strength
        self.scale = share

    def unseen_share(self, sizes, statistics):
        return self.mu * self.scale / (sizes.length + self.mu * self.scale)

    def boost(self, sizes, statistics):
        return 1 / (self.mu * self.scale)


class PassingOn(Renaming):
    def __init__(self, extra=1, **others):
        super().__init__(**others)
        self.extra = extra


def test_an_attribute_set_later_is_never_lost_in_silence():
    model = Renaming()
    assert model.changed(strength=10).mu == 10
    model.scale = 0.5
    with pytest.raises(ParameterError, match="scale was set on this Renaming after it was made"):
        model.changed(strength=10)
    assert str(model).endswith("(strength=500, share=1, scale=<given in Python>)")


def test_arguments_that_are_passed_on_are_kept_and_shown():
    model = PassingOn(strength=5)
    assert model.changed(extra=2).mu == 5
    assert str(model).endswith("(extra=1, strength=<given in Python>)")
    assert str(PassingOn()).endswith("(extra=1)")


def test_text_for_a_number_is_refused(monkeypatch):
    monkeypatch.setattr("__main__.Renaming", Renaming, raising=False)
    with pytest.raises(ParameterError, match="strength must be a number, not 'abc'"):
        parse_ranking("__main__.Renaming:strength=abc", trusted=True)


def test_a_forgotten_dataclass_is_named():
    class Forgetful(Dirichlet):
        mu: float = number(50)

    with pytest.raises(ParameterError, match="Forgetful declares a parameter"):
        Forgetful()


def test_a_number_whose_default_is_none_is_left_to_be_estimated():
    @dataclass(frozen=True)
    class Estimating(Renaming):
        mu: float = number(None)
        scale: float = 1.0

        def resolve(self, statistics):
            return self.changed(mu=self.mu or statistics.average_length)

    assert Index.build({"a": "high spring tide"}).resolve(Estimating()).mu == 3


def test_a_file_given_for_a_class_is_told_from_one():
    with pytest.raises(ParameterError, match=r"as in mine\.MyClass"):
        parse_ranking("mine.py", trusted=True)
