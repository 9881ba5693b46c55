"""The working of an explanation: the model's formula with one document's numbers, and P(q|d)."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple, TypedDict

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.ranking.results.deferred import later
from ir_lm.ranking.scorer.clauses import Clause
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.norms import document_norms
from ir_lm.smoothing import Smoothing, TfIdf
from ir_lm.smoothing.base import CosineModel, FactoredModel
from ir_lm.smoothing.expressions import Expression, ln, symbol
from ir_lm.smoothing.formulas import WORD_SYMBOLS, WordInDocument, damped, formula_of

_MOST_FACTORS = 8
"""A longer product is given only by its value."""

_EIGHT_DIGITS = Context(prec=8, Emin=MIN_EMIN, Emax=MAX_EMAX)


class RowWorking(TypedDict, total=False):
    """The attributes of an explanation's row that show its working."""

    share: str | None
    df: int
    cf: float
    working: str
    fraction: str | None


class _Filling:
    """The model's formula for one word, which is filled in when it is first needed.

    That takes longer than all the rest of an explanation. It reads nothing from the index, which
    may have been closed by then.
    """

    def __init__(
        self, model: FactoredModel, word: WordInDocument, weight: Callable[[], Expression]
    ) -> None:
        self._model = model
        self._word = word
        self._weight = weight

    @cached_property
    def expression(self) -> Expression:
        """p(w|d) under a language model, and under any other the word's contribution."""
        formula = formula_of(self._model, self._word)
        return formula if isinstance(self._model, Smoothing) else self._weight() * formula

    def formula(self) -> str:
        """The expression in symbols, with its name."""
        name = "p(w|d)" if isinstance(self._model, Smoothing) else "contribution"
        return f"{name} = {self.expression.symbols}"

    def quantities(self) -> dict[str, float]:
        """Its symbols that are the same for every word."""
        named = self.expression.quantities.items()
        return {name: value for name, value in named if name not in WORD_SYMBOLS}


class Worksheet:
    """Gives the working of each word and clause of a function, in one document."""

    def __init__(self, function: ScoringFunction, document: Int64Array) -> None:
        self._function = function
        self._document = document
        self._model = function.scorer.model
        sizes = function.scorer.sizes(document)
        self.length = int(sizes.length[0])
        self._distinct = int(sizes.distinct[0])
        self._norm = 1.0
        if isinstance(self._model, CosineModel):
            self._norm = float(document_norms(function.scorer.snapshot, document)[0])
        self.first: _Filling | None = None
        """The first working, whose symbols stand for them all."""

    def word(self, row: int, count: int, *, is_typed: bool) -> RowWorking:
        """The working of the word in this row of the bag."""
        bag = self._function.bag
        word = self._described(count, int(bag.terms.df[row]), int(bag.terms.cf[row]))
        if not is_typed:
            # Feedback adds dozens of words, whose working would bury that of the query's own.
            return _counts(word)
        weight = bag.weights[row]
        if type(self._model) is TfIdf and self._query_norm:
            return self._counted(word, partial(_in_query_vector, word, weight, self._query_norm))
        if isinstance(self._model, CosineModel):
            weight *= self._function.factors.weight[row]
        return self._counted(word, partial(symbol, "weight", weight))

    def clause(self, clause: Clause, count: float | None) -> RowWorking:
        """The working of a clause, if it has any."""
        if clause.belief.working:
            probability = clause.belief.working(self._document)
            return {"working": probability.worked, "fraction": probability.fraction}
        frequencies = clause.belief.frequencies
        if count is None or frequencies is None or clause.is_correction:
            return {}
        word = self._described(count, *frequencies)
        weight = clause.weight
        if isinstance(self._model, CosineModel):
            weight *= self._function.scorer.term_factors(*np.array([frequencies]).T).weight[0]
        return self._counted(word, partial(symbol, "weight", weight))

    def _described(self, count: float, df: int, cf: float) -> WordInDocument:
        statistics = self._function.scorer.statistics
        return WordInDocument(count, df, cf, self.length, self._distinct, statistics, self._norm)

    def _counted(self, word: WordInDocument, weight: Callable[[], Expression]) -> RowWorking:
        working = _counts(word)
        is_probability = isinstance(self._model, Smoothing)
        if not (is_probability or word.count):
            return working
        filling = _Filling(self._model, word, weight)
        self.first = self.first or filling
        working["working"] = later(lambda: filling.expression.worked)
        if is_probability:
            working["fraction"] = later(lambda: filling.expression.fraction)
        return working

    @cached_property
    def _query_norm(self) -> float:
        """That of the query's tf-idf vector."""
        bag = self._function.bag
        statistics = self._function.scorer.statistics
        idf = self._model.term_factors(bag.terms.df, bag.terms.cf, statistics).weight
        return float(np.linalg.norm(TfIdf().query_weight(bag.weights) * idf))


def _in_query_vector(word: WordInDocument, weight: float, query_norm: float) -> Expression:
    """A word's part of the query's unit vector, under tf-idf."""
    idf = ln(symbol("N", word.statistics.documents).over(symbol("df", word.df)))
    return damped(symbol("weight", weight)) * idf / symbol("||q||", query_norm)


def _counts(word: WordInDocument) -> RowWorking:
    share = f"{word.count:.15g}/{word.length}" if word.length else None
    return RowWorking(share=share, df=word.df, cf=word.cf)


class Factor(NamedTuple):
    """What one row of an explanation multiplies P(q|d) by."""

    logarithm: float
    weight: float | None
    """The power to which its probability is raised. A row without one is a factor as it stands."""
    fraction: str | None
    """That probability, if it is exact."""

    @property
    def power(self) -> float:
        """The weight, or else 1."""
        return self.weight or 1.0

    def __str__(self) -> str:
        base = self.fraction or _exponential(self.logarithm / self.power)
        return base if self.power == 1 else f"({base})^{self.power:.4g}"


def likelihood_of(logarithms: Iterable[float]) -> str:
    """P(q|d) as a decimal, from the logarithms of its factors."""
    return _exponential(math.fsum(logarithms))


def likelihood_working_of(factors: Sequence[Factor]) -> str:
    """The line that works P(q|d) out."""
    are_counts = all(factor.power.is_integer() for factor in factors)
    steps = ["P(q|d)" if are_counts else "P(q|d), with the weights as powers"]
    if 0 < len(factors) <= _MOST_FACTORS:
        steps.append(" * ".join(map(str, factors)))
    if are_counts and sum(factor.power for factor in factors) <= _MOST_FACTORS:
        steps.append(_exact_product(factors))
    steps.append(likelihood_of(factor.logarithm for factor in factors))
    # A lone factor is its own product, and is written once.
    return " = ".join(dict.fromkeys(filter(None, steps)))


def _exact_product(factors: Sequence[Factor]) -> str:
    """The product in lowest terms, or nothing if a factor is no fraction."""
    product = Fraction(1)
    for factor in factors:
        if factor.fraction is None:
            return ""
        product *= Fraction(factor.fraction) ** int(factor.power)
    return str(product)


def _exponential(logarithm: float) -> str:
    """The number that has this logarithm, even if it is too small for a float."""
    # Rounded first, so that the last bits of a logarithm do not decide how a tie is rounded.
    value = Decimal(logarithm).exp(_EIGHT_DIGITS)
    if value > sys.float_info.min:
        return f"{float(value):.4g}"
    return f"{value:.3e}" if value else "0"
