"""Each model's formula as a textbook prints it, for explanations to fill with numbers.

Searches never use these. They use the models' factors, which tests hold equal to them. A model
that is not listed here, such as a user's own, is written in the form that all models share.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ir_lm.smoothing.absolute_discount import AbsoluteDiscount
from ir_lm.smoothing.additive import Additive
from ir_lm.smoothing.base import CurveKind, DocumentSizes, FactoredModel, Smoothing
from ir_lm.smoothing.bm25 import BM25
from ir_lm.smoothing.dirichlet import Dirichlet
from ir_lm.smoothing.expressions import Expression, constant, ln, maximum, symbol
from ir_lm.smoothing.jelinek_mercer import JelinekMercer
from ir_lm.smoothing.maximum_likelihood import MaximumLikelihood
from ir_lm.smoothing.spud import Spud
from ir_lm.smoothing.two_stage import TwoStage
from ir_lm.storage.statistics import Statistics

WORD_SYMBOLS = ("c", "cf", "df", "p(w|C)", "weight", "term_weight", "term_boost")
"""The symbols whose values differ from word to word."""


@dataclass(frozen=True)
class WordInDocument:
    """All that a model is told of one word in one document."""

    count: float
    df: int
    cf: float
    length: int
    distinct: int
    statistics: Statistics
    norm: float = 1.0
    """That of the document's vector, for a cosine."""

    @property
    def c(self) -> Expression:
        """The word's count in the document."""
        return symbol("c", self.count)

    @property
    def n(self) -> Expression:
        """The document's length."""
        return symbol("|d|", self.length)

    @property
    def u(self) -> Expression:
        """The document's number of distinct words."""
        return symbol("u", self.distinct)

    @property
    def sizes(self) -> DocumentSizes:
        """Those two, as a model takes them."""
        return DocumentSizes(np.array([float(self.length)]), np.array([float(self.distinct)]))


def formula_of(model: FactoredModel, word: WordInDocument) -> Expression:
    """p(w|d) under a language model, and under any other the gain of a word that occurs."""
    if isinstance(model, Smoothing) and not word.length:
        return _background(model, word)
    if isinstance(model, MaximumLikelihood):
        return word.c.over(word.n)
    general = _any_smoothing if isinstance(model, Smoothing) else _any_model
    # By the exact class, since a subclass may score otherwise.
    return _FORMULAS.get(type(model), general)(model, word)


def damped(count: Expression) -> Expression:
    """The weight that a count has in a cosine's vector. One below 1 stays as it is."""
    return count if count.value < 1 else 1 + ln(count)


def _background(model: Smoothing, word: WordInDocument) -> Expression:
    """p(w|C)."""
    statistics = word.statistics
    if type(model).background_probability is not Smoothing.background_probability:
        own = model.background_probability(np.array([word.df]), np.array([word.cf]), statistics)
        return symbol("p(w|C)", own.item())
    if getattr(model, "background", "cf") == "df":
        return symbol("df", word.df).over(symbol("sum(df)", statistics.postings))
    return symbol("cf", word.cf).over(symbol("|C|", statistics.tokens))


def _dirichlet(model: Dirichlet | TwoStage, word: WordInDocument) -> Expression:
    mu = symbol("mu", model.mu)
    return (word.c + mu * _background(model, word)) / (word.n + mu)


def _interpolated(
    model: JelinekMercer | TwoStage, own: Expression, word: WordInDocument
) -> Expression:
    share = symbol("lambda", model.lambda_)
    return (1 - share) * own + share * _background(model, word)


def _jelinek_mercer(model: JelinekMercer, word: WordInDocument) -> Expression:
    return _interpolated(model, word.c.over(word.n), word)


def _two_stage(model: TwoStage, word: WordInDocument) -> Expression:
    return _interpolated(model, _dirichlet(model, word), word)


def _absolute_discount(model: AbsoluteDiscount, word: WordInDocument) -> Expression:
    delta = symbol("delta", model.delta)
    kept = maximum(word.c - delta, constant(0)) / word.n
    return kept + delta * word.u.over(word.n) * _background(model, word)


def _additive(model: Additive, word: WordInDocument) -> Expression:
    alpha = symbol("alpha", model.alpha)
    return (word.c + alpha) / (word.n + alpha * symbol("|V|", word.statistics.vocabulary))


def _spud(model: Spud, word: WordInDocument) -> Expression:
    mu = symbol("mu", model.mu)
    return (word.u * word.c.over(word.n) + mu * _background(model, word)) / (word.u + mu)


def _bm25(model: BM25, word: WordInDocument) -> Expression:
    documents = symbol("N", word.statistics.documents)
    df = symbol("df", word.df)
    idf = ln(1 + (documents - df + 0.5) / (df + 0.5))
    b = symbol("b", model.b)
    relative_length = word.n.over(symbol("avg|d|", word.statistics.average_length))
    return idf * word.c / (word.c + symbol("k1", model.k1) * (1 - b + b * relative_length))


def _any_model(model: FactoredModel, word: WordInDocument) -> Expression:
    """A gain as `CurveKind` defines it. A cosine's is the word's part of the document's vector."""
    if model.curve is CurveKind.LOG_COUNT:
        return damped(word.c) / symbol("||d||", word.norm)
    of_term = model.term_factors(np.array([word.df]), np.array([word.cf]), word.statistics)
    boost = model.document_factors(word.sizes, word.statistics).boost
    odds = _discounted(model, word) * symbol("term_boost", np.asarray(of_term.term_boost).item())
    odds *= symbol("boost", np.asarray(boost).item())
    curve = odds / (1 + odds) if model.curve is CurveKind.SATURATING else ln(1 + odds)
    return symbol("term_weight", np.asarray(of_term.weight).item()) * curve


def _any_smoothing(model: Smoothing, word: WordInDocument) -> Expression:
    unseen_share = np.asarray(model.unseen_share(word.sizes, word.statistics)).item()
    boost = np.asarray(model.boost(word.sizes, word.statistics)).item()
    seen = symbol("boost", boost) * _discounted(model, word)
    return symbol("unseen_share", unseen_share) * (_background(model, word) + seen)


def _discounted(model: FactoredModel, word: WordInDocument) -> Expression:
    if not model.discount:
        return word.c
    return maximum(word.c - symbol("discount", model.discount), constant(0))


_FORMULAS: dict[type, Callable[[Any, WordInDocument], Expression]] = {
    AbsoluteDiscount: _absolute_discount,
    Additive: _additive,
    BM25: _bm25,
    Dirichlet: _dirichlet,
    JelinekMercer: _jelinek_mercer,
    Spud: _spud,
    TwoStage: _two_stage,
}
