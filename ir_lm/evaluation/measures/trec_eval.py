"""The seldom used measures of trec_eval, computed by its own code through pytrec_eval."""

from math import ceil, floor

from ir_lm.errors import InputError, require
from ir_lm.evaluation.measures.formulas import Outcome

_HIGHEST_GRADE = 10_000
"""trec_eval allocates a counter for every grade up to the highest."""
_LOWEST_GRADE = -2
"""trec_eval gives a meaning to −1 and −2, and to nothing below them."""
_GRADED = ("G", "ndcg_rel", "Rndcg")
"""The measures that use the grades as gains. The others ask only what is relevant."""


def by_trec_eval(family: str, outcome: Outcome, cutoff: float | None = None) -> float:
    """One query's value in the measure that trec_eval calls `family`, at a cutoff if it has one."""
    pytrec_eval = require("pytrec_eval", "trec-eval")
    name = family if cutoff is None else f"{family}_{cutoff}"
    results = outcome.results
    highest_grade = max(results.every_grade, default=-1)
    if highest_grade > _HIGHEST_GRADE:
        raise InputError(f"{name} takes grades up to {_HIGHEST_GRADE:,}")
    if not results.length or highest_grade < 0:
        return 0.0
    # Documents are named by rank and scored by it, as the library keeps only single precision.
    run = {str(rank): float(-rank) for rank in range(1, results.length + 1)}
    grades = _judgements_by_rank(outcome)
    level = min(ceil(outcome.level), _HIGHEST_GRADE + 1)
    # trec_eval knows only whole grades, so a fraction is rounded to its own side of the level.
    whole = {
        rank: ceil(grade) if grade >= outcome.level else floor(grade)
        for rank, grade in grades.items()
    }
    if family in _GRADED and whole != grades:
        raise InputError(f"{name} takes only whole grades; nDCG takes fractions too")
    qrels = {"query": whole}
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, [name], relevance_level=level)
    (value,) = evaluator.evaluate({"query": run})["query"].values()
    return float(value)


def _judgements_by_rank(outcome: Outcome) -> dict[str, float]:
    """The grades by rank. Documents that were not retrieved get ranks beyond the results."""
    missed_grades = list(outcome.results.every_grade)
    for grade in outcome.results.grades:
        missed_grades.remove(grade)
    missed = enumerate(missed_grades, outcome.results.length + 1)
    return {
        str(rank): max(grade, _LOWEST_GRADE) for rank, grade in [*outcome.ranks_and_grades, *missed]
    }
