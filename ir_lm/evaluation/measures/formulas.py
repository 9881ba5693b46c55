"""The measures of one query's results, as trec_eval defines them.

Each needs only the ranks of the judged documents, so its cost does not grow with the depth of
the run. A cutoff of None means all the results.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, count
from math import log2, pow

from ir_lm.errors import InputError

RECALL_LEVELS = tuple(tenths / 10 for tenths in range(11))


@dataclass(slots=True)
class JudgedList:
    """Where one query's results have the judged documents.

    For the results a, b, c, d and the judgements {b: 2, d: 0, z: 1}, the length is 4, the ranks
    are [2, 4], the grades [2, 0], and every_grade is [2, 0, 1].
    """

    length: int
    ranks: list[int]
    """They count from 1, and ascend."""
    grades: list[float]
    every_grade: list[float]
    """The grades of all the query's judgements, retrieved or not."""

    @classmethod
    def of(cls, ids: Sequence[str], judgements: Mapping[str, float]) -> "JudgedList":
        """Look up each result, best first, in the judgements."""
        # This is the one step for every result of a run, so it has no loop in Python.
        is_judged = map(judgements.__contains__, ids)
        ranks = list(compress(count(1), is_judged))
        grades = [judgements[ids[rank - 1]] for rank in ranks]
        return cls(len(ids), ranks, grades, list(judgements.values()))

    def condensed(self) -> "JudgedList":
        """The list without unjudged documents, among which trec_eval counts negative grades."""
        grades = [grade for grade in self.grades if grade >= 0]
        ranks = list(range(1, len(grades) + 1))
        return JudgedList(len(grades), ranks, grades, self.every_grade)

    def regraded(self, gains: Mapping[float, float]) -> "JudgedList":
        """The list with some grades replaced by their gains."""
        grades = [gains.get(grade, grade) for grade in self.grades]
        every_grade = [gains.get(grade, grade) for grade in self.every_grade]
        return JudgedList(self.length, self.ranks, grades, every_grade)


class Outcome:
    """A judged list, seen with `level` as the lowest grade that counts as relevant."""

    def __init__(self, results: JudgedList, level: float) -> None:
        self.results = results
        self.level = level
        self.ranks_and_grades = list(zip(results.ranks, results.grades, strict=True))
        self.relevant_ranks = [rank for rank, grade in self.ranks_and_grades if grade >= level]
        self.relevant_count = sum(grade >= level for grade in results.every_grade)

    def found(self, cutoff: int | None = None) -> int:
        """How many relevant documents are within the cutoff."""
        return bisect_right(self.relevant_ranks, cutoff or self.results.length)


def _ratio(part: float, whole: float) -> float:
    """A share of nothing is 0, as in trec_eval."""
    return part / whole if whole else 0.0


def precision(outcome: Outcome, cutoff: int | None = None) -> float:
    """The share of the ranks that hold a relevant document. An empty rank counts as a miss."""
    return _ratio(outcome.found(cutoff), cutoff or outcome.results.length)


def recall(outcome: Outcome, cutoff: int | None = None) -> float:
    """The share of the relevant documents that are found."""
    return _ratio(outcome.found(cutoff), outcome.relevant_count)


def f_measure(outcome: Outcome, cutoff: int | None = None, beta: float = 1.0) -> float:
    """The harmonic mean of precision and recall.

    `beta` weighs recall as in trec_eval, where it is the square of the textbook's β.
    """
    p = precision(outcome, cutoff)
    r = recall(outcome, cutoff)
    return _ratio((beta + 1) * p * r, beta * p + r)


def average_precision(outcome: Outcome, cutoff: int | None = None) -> float:
    """The mean of the precision at each relevant document's rank, with 0 for one not found."""
    ranks = outcome.relevant_ranks[: outcome.found(cutoff)]
    precisions = (found / rank for found, rank in enumerate(ranks, 1))
    return _ratio(sum(precisions), outcome.relevant_count)


def set_average_precision(outcome: Outcome) -> float:
    """Precision times recall, which takes no account of the order."""
    return precision(outcome) * recall(outcome)


def utility(outcome: Outcome, weights: Sequence[float] = (1, -1, 0)) -> float:
    """A weighted sum of the relevant results, the other results and the relevant ones missed."""
    found = outcome.found()
    counts = (found, outcome.results.length - found, outcome.relevant_count - found)
    return float(sum(weight * number for weight, number in zip(weights, counts, strict=False)))


def r_precision(outcome: Outcome) -> float:
    """The precision in as many ranks as there are relevant documents."""
    return precision(outcome, outcome.relevant_count) if outcome.relevant_count else 0.0


def reciprocal_rank(outcome: Outcome, cutoff: int | None = None) -> float:
    """One over the rank of the first relevant document."""
    return 1 / outcome.relevant_ranks[0] if outcome.found(cutoff) else 0.0


def success(outcome: Outcome, cutoff: int | None = None) -> float:
    """1 if any relevant document is found, and otherwise 0."""
    return float(outcome.found(cutoff) > 0)


def ndcg(outcome: Outcome, cutoff: int | None = None, dcg: str = "log2") -> float:
    """The discounted cumulative gain, as a share of that of the best possible order.

    The gain is the grade, or 2^grade − 1 for `exp-log2`, whatever the relevance level.
    """
    ideal_grades = sorted(outcome.results.every_grade, reverse=True)[:cutoff]

    def gain(grade: float) -> float:
        if dcg == "log2":
            return grade
        # Dividing every gain by 2^highest keeps them finite, and leaves the ratio as it is.
        highest = ideal_grades[0]
        return pow(2, grade - highest) - pow(2, -highest)

    def discounted_gain(ranks_and_grades: Iterable[tuple[int, float]]) -> float:
        return sum(
            gain(grade) / log2(rank + 1)
            for rank, grade in ranks_and_grades
            if grade > 0 and (cutoff is None or rank <= cutoff)
        )

    ideal = discounted_gain(enumerate(ideal_grades, 1))
    return _ratio(discounted_gain(outcome.ranks_and_grades), ideal)


def expected_reciprocal_rank(
    outcome: Outcome, cutoff: int | None = None, max_grade: float = 4
) -> float:
    """The mean of one over the rank at which a reader is satisfied, as gdeval has it.

    A result satisfies with the probability (2^grade − 1) / 2^max_grade.
    """
    highest = max(outcome.results.every_grade, default=0)
    if highest > max_grade:
        raise InputError(
            f"ERR takes grades up to {max_grade:g}, but the judgements have {highest:g};"
            f" name the top of their scale, as in ERR(max_grade={highest:g})"
        )
    total = 0.0
    still_reading = 1.0
    for rank, grade in outcome.ranks_and_grades:
        if grade > 0 and (cutoff is None or rank <= cutoff):
            satisfied = pow(2, grade - max_grade) - pow(2, -max_grade)
            total += still_reading * satisfied / rank
            still_reading *= 1 - satisfied
    return total


def bpref(outcome: Outcome) -> float:
    """How seldom documents that were judged not relevant come before relevant ones."""
    relevant = outcome.relevant_count
    rejected = sum(0 <= grade < outcome.level for grade in outcome.results.every_grade)
    rejected_above = 0
    total = 0.0
    for grade in outcome.results.grades:
        if grade >= outcome.level:
            total += 1 - _ratio(min(rejected_above, relevant), min(rejected, relevant))
        elif grade >= 0:
            rejected_above += 1
    return _ratio(total, relevant)


def interpolated_precision(outcome: Outcome, recall_level: float) -> float:
    """The best precision at this recall or beyond."""
    # Adding 0.9 is how trec_eval 9 rounds a recall level up to a number of documents.
    needed = max(1, int(recall_level * outcome.relevant_count + 0.9))
    ranks = outcome.relevant_ranks[needed - 1 :]
    return max((found / rank for found, rank in enumerate(ranks, needed)), default=0.0)


def eleven_point_average(outcome: Outcome, levels: Sequence[float] = RECALL_LEVELS) -> float:
    """The mean interpolated precision at some levels of recall, which are usually 0, 0.1, … 1."""
    return sum(interpolated_precision(outcome, level) for level in levels) / len(levels)


def judged_share(outcome: Outcome, cutoff: int | None = None) -> float:
    """The share of the results that have any judgement, as in ir_measures."""
    length = outcome.results.length
    depth = min(cutoff or length, length)
    return _ratio(bisect_right(outcome.results.ranks, depth), depth)


def unjudged_share(outcome: Outcome, cutoff: int) -> float:
    """The share of the ranks that hold an unjudged document, or one with a negative grade."""
    judged = sum(rank <= cutoff and grade >= 0 for rank, grade in outcome.ranks_and_grades)
    return (min(cutoff, outcome.results.length) - judged) / cutoff


def rank_biased_precision(outcome: Outcome, p: float = 0.9) -> float:
    """Moffat and Zobel's measure, for a reader who goes on to the next result with probability p.

    Gains are scaled by the query's highest grade.
    """
    gain = sum(grade * p ** (rank - 1) for rank, grade in outcome.ranks_and_grades if grade > 0)
    highest_grade = max([1, *outcome.results.every_grade])
    return (1 - p) * gain / highest_grade


def rank_biased_residual(outcome: Outcome, p: float = 0.9) -> float:
    """How much the unjudged documents could add to rank-biased precision."""
    judged_ranks = [rank for rank, grade in outcome.ranks_and_grades if grade >= 0]
    if len(judged_ranks) == outcome.results.length:
        return 0.0
    return 1 - (1 - p) * sum(p ** (rank - 1) for rank in judged_ranks)


def query_count(outcome: Outcome) -> int:
    """1, so that the sum over the queries counts them."""
    return 1


def retrieved_count(outcome: Outcome) -> int:
    """How many results there are."""
    return outcome.results.length


def relevant_count(outcome: Outcome) -> int:
    """How many documents are relevant, retrieved or not."""
    return outcome.relevant_count
