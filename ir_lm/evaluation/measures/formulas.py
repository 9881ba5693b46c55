"""The measures of one ranking, as trec_eval defines them.

Each needs only the ranks of the judged documents, so its cost does not grow with the depth of
the run. A cutoff of None means the whole ranking.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, count
from math import log2

RECALL_LEVELS = tuple(tenths / 10 for tenths in range(11))


@dataclass(slots=True)
class JudgedRanking:
    """Where a ranking put the judged documents. Ranks count from 1 and ascend."""

    length: int
    ranks: list[int]
    grades: list[int]
    every_grade: list[int]
    """The grades of all the query's judgements, retrieved or not."""

    @classmethod
    def of(cls, ids: Sequence[str], judgements: Mapping[str, int]) -> "JudgedRanking":
        ranks = list(compress(count(1), map(judgements.__contains__, ids)))
        grades = [judgements[ids[rank - 1]] for rank in ranks]
        return cls(len(ids), ranks, grades, list(judgements.values()))

    def condensed(self) -> "JudgedRanking":
        """Without unjudged documents, among which trec_eval counts negative grades."""
        grades = [grade for grade in self.grades if grade >= 0]
        return JudgedRanking(len(grades), list(range(1, len(grades) + 1)), grades, self.every_grade)


class Outcome:
    """A judged ranking, seen with the lowest grade that counts as relevant."""

    def __init__(self, ranking: JudgedRanking, level: int) -> None:
        self.ranking = ranking
        self.level = level
        self.judged = list(zip(ranking.ranks, ranking.grades, strict=True))
        self.relevant_ranks = [rank for rank, grade in self.judged if grade >= level]
        self.relevant = sum(grade >= level for grade in ranking.every_grade)

    def found(self, cutoff: int | None = None) -> int:
        return bisect_right(self.relevant_ranks, cutoff or self.ranking.length)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def precision(outcome: Outcome, cutoff: int | None = None) -> float:
    return _ratio(outcome.found(cutoff), cutoff or outcome.ranking.length)


def recall(outcome: Outcome, cutoff: int | None = None) -> float:
    return _ratio(outcome.found(cutoff), outcome.relevant)


def f_measure(outcome: Outcome, cutoff: int | None = None, beta: float = 1.0) -> float:
    """`beta` weighs recall as in trec_eval, where it is the square of the textbook's β."""
    exact, complete = precision(outcome, cutoff), recall(outcome, cutoff)
    return _ratio((beta + 1) * exact * complete, beta * exact + complete)


def average_precision(outcome: Outcome, cutoff: int | None = None) -> float:
    ranks = outcome.relevant_ranks[: outcome.found(cutoff)]
    return _ratio(sum(found / rank for found, rank in enumerate(ranks, 1)), outcome.relevant)


def set_average_precision(outcome: Outcome) -> float:
    return precision(outcome) * recall(outcome)


def r_precision(outcome: Outcome) -> float:
    return precision(outcome, outcome.relevant) if outcome.relevant else 0.0


def reciprocal_rank(outcome: Outcome, cutoff: int | None = None) -> float:
    return 1 / outcome.relevant_ranks[0] if outcome.found(cutoff) else 0.0


def success(outcome: Outcome, cutoff: int | None = None) -> float:
    return float(outcome.found(cutoff) > 0)


def ndcg(outcome: Outcome, cutoff: int | None = None, dcg: str = "log2") -> float:
    """The gain is the grade, or 2^grade − 1 for `exp-log2`, whatever the relevance level."""
    best = sorted(outcome.ranking.every_grade, reverse=True)[:cutoff]

    def total(judged: Iterable[tuple[int, int]]) -> float:
        # Dividing exponential gains by 2^best keeps them finite and leaves the ratio as it is.
        return sum(
            (grade if dcg == "log2" else 2.0 ** (grade - best[0]) - 2.0 ** -best[0])
            / log2(rank + 1)
            for rank, grade in judged
            if grade > 0 and (cutoff is None or rank <= cutoff)
        )

    return _ratio(total(outcome.judged), total(enumerate(best, 1)))


def bpref(outcome: Outcome) -> float:
    rejected = sum(0 <= grade < outcome.level for grade in outcome.ranking.every_grade)
    rejected_above, total = 0, 0.0
    for grade in outcome.ranking.grades:
        if grade >= outcome.level:
            total += 1 - _ratio(
                min(rejected_above, outcome.relevant), min(rejected, outcome.relevant)
            )
        elif grade >= 0:
            rejected_above += 1
    return _ratio(total, outcome.relevant)


def interpolated_precision(outcome: Outcome, recall_level: float) -> float:
    """The best precision at this recall or beyond, with the rounding of trec_eval 9."""
    needed = max(1, int(recall_level * outcome.relevant + 0.9))
    ranks = outcome.relevant_ranks[needed - 1 :]
    return max((found / rank for found, rank in enumerate(ranks, needed)), default=0.0)


def eleven_point_average(outcome: Outcome) -> float:
    return sum(interpolated_precision(outcome, level) for level in RECALL_LEVELS) / 11


def judged_share(outcome: Outcome, cutoff: int | None = None) -> float:
    depth = min(cutoff or outcome.ranking.length, outcome.ranking.length)
    return _ratio(bisect_right(outcome.ranking.ranks, depth), depth)


def unjudged_share(outcome: Outcome, cutoff: int) -> float:
    judged = sum(rank <= cutoff and grade >= 0 for rank, grade in outcome.judged)
    return (min(cutoff, outcome.ranking.length) - judged) / cutoff


def rank_biased_precision(outcome: Outcome, p: float = 0.9) -> float:
    """Moffat and Zobel's measure, with gains scaled by the query's highest grade."""
    gain = sum(grade * p ** (rank - 1) for rank, grade in outcome.judged if grade > 0)
    return (1 - p) * gain / max([1, *outcome.ranking.every_grade])


def rank_biased_residual(outcome: Outcome, p: float = 0.9) -> float:
    """How much the unjudged documents could add to rank-biased precision."""
    judged = [rank for rank, grade in outcome.judged if grade >= 0]
    if len(judged) == outcome.ranking.length:
        return 0.0
    return 1 - (1 - p) * sum(p ** (rank - 1) for rank in judged)
