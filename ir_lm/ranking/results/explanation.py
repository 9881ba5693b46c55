"""Why a document scored as it did: rows that add up to its score."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ir_lm.analysis.terms import Term
from ir_lm.arrays import Array
from ir_lm.display import html_table, text_table
from ir_lm.ranking.scorer.function import DocumentModel, ScoringFunction
from ir_lm.ranking.scorer.sets import values_at
from ir_lm.ranking.topk.gains import UNIT
from ir_lm.smoothing import Smoothing

_COLUMNS = ("term", "kind", "weight", "count", "p(w|C)", "p(w|d)", "contribution")


@dataclass(frozen=True)
class Row:
    term: str
    kind: str
    """"word", "expansion", a kind of clause, or the stage that made an adjustment."""
    contribution: float
    weight: float | None = None
    count: int | None = None
    background: float | None = None
    probability: float | None = None


@dataclass(frozen=True)
class Explanation:
    id: str
    score: float
    length: int
    model: str
    rows: list[Row]
    unknown_terms: tuple[str, ...]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __str__(self) -> str:
        return text_table(_COLUMNS, self._cells())

    def _repr_html_(self) -> str:
        return html_table(_COLUMNS, self._cells(), f"{self.id} under {self.model}")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _cells(self) -> list[list[object]]:
        def brief(value: float | None) -> str:
            return "" if value is None else f"{value:.4g}"

        cells: list[list[object]] = []
        for row in self.rows:
            count = "" if row.count is None else row.count
            probabilities = map(brief, (row.background, row.probability))
            cells.append(
                [row.term, row.kind, brief(row.weight), count, *probabilities, row.contribution]
            )
        return [*cells, ["total", "", "", "", "", "", self.score]]


def explain(
    function: ScoringFunction, address: int, reorderings: tuple[object, ...] = ()
) -> Explanation:
    own, scorer = np.array([address]), function.scorer
    rows = [*_word_rows(function, own), *_clause_rows(function, own)]
    rows += _adjustments(function, function.document_model, own)
    if function.document_filter.priors:
        rows.append(Row("P(d)", "prior", float(function.document_filter.priors_of(own)[0] / UNIT)))
    if not function.document_filter.admits(own)[0]:
        rows.append(Row("ruled out", "filter", -math.inf))
    return Explanation(
        id=scorer.snapshot.id_of(address),
        score=float(function.filtered_scores(own)[0]),
        length=int(scorer.sizes(own).length[0]),
        model=str(scorer.model),
        rows=rows,
        unknown_terms=tuple(map(Term, function.unknown)),
    )


def _word_rows(function: ScoringFunction, own: Array) -> Iterator[Row]:
    bag, counts, asked = function.bag, function.counts(own), set(function.asked)
    background = probabilities = [None] * len(bag.words)
    if isinstance(function.scorer.model, Smoothing):
        values = function.probabilities(None, own)[:, 0]
        background, probabilities = function.background.tolist(), values.tolist()
        with np.errstate(divide="ignore"):
            values = np.log(values)
    else:
        boosts, (weight, term_boost, _) = (
            function.scorer.document_factors(own).boost,
            function.factors,
        )
        each_word = [slice(at, at + 1) for at in range(len(bag.words))]
        gains = [
            function.scorer.gains(counts[it], boosts, weight[it], term_boost[it])
            for it in each_word
        ]
        values = np.ravel(gains) / UNIT
    for at, (word, share) in enumerate(bag.as_dict().items()):
        kind = "expansion" if word in function.expansion and word not in asked else "word"
        contribution, count = share * float(values[at]), int(counts[at, 0])
        yield Row(Term(word), kind, contribution, share, count, background[at], probabilities[at])


def _clause_rows(function: ScoringFunction, own: Array) -> Iterator[Row]:
    for clause in filter(lambda each: each.weight, function.clauses):
        addresses, _, constant, counts = clause.belief
        value = float(clause.belief.gains_at(own)[0])
        count = None if counts is None else int(values_at(addresses, counts, own)[0])
        background = probability = None
        if isinstance(function.scorer.model, Smoothing) and not clause.is_correction:
            value += constant + float(function.scorer.document_factors(own).baseline[0])
            background, probability = math.exp(constant), math.exp(value)
        yield Row(
            clause.label,
            clause.kind,
            clause.weight * value,
            clause.weight,
            count,
            background,
            probability,
        )


def _adjustments(
    function: ScoringFunction, model: DocumentModel | None, own: Array
) -> Iterator[Row]:
    """What each document model adds to the one that it builds on."""
    if model:
        yield from _adjustments(function, model.inner, own)
        ratios = function.probabilities(model, own) / function.probabilities(model.inner, own)
        kind, description = model.label(function, int(own[0]))
        yield Row(description, kind, float(function.bag.weights @ np.log(ratios[:, 0])))
