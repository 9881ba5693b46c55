"""The seldom used measures of trec_eval, computed by its own code through pytrec_eval."""

from ir_lm.errors import InputError
from ir_lm.evaluation.measures.formulas import Outcome

# trec_eval allocates a counter for every grade up to the highest.
_HIGHEST_GRADE = 10_000


def by_trec_eval(name: str, outcome: Outcome) -> float:
    import pytrec_eval

    ranking = outcome.ranking
    if max(ranking.every_grade, default=0) > _HIGHEST_GRADE:
        raise InputError(f"{name} takes grades up to {_HIGHEST_GRADE:,}")
    if not ranking.length or max(ranking.every_grade, default=-1) < 0:
        return 0.0
    # Documents are named by rank and scored by it, as the library keeps only single precision.
    run = {str(rank): float(-rank) for rank in range(1, ranking.length + 1)}
    missed = list(ranking.every_grade)
    for grade in ranking.grades:
        missed.remove(grade)
    placed = [*outcome.judged, *enumerate(missed, ranking.length + 1)]
    judgements = {str(rank): max(grade, -2) for rank, grade in placed}
    level = min(outcome.level, _HIGHEST_GRADE + 1)
    evaluator = pytrec_eval.RelevanceEvaluator({"q": judgements}, [name], relevance_level=level)
    (value,) = evaluator.evaluate({"q": run})["q"].values()
    return float(value)
