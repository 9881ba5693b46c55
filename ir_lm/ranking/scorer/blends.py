"""Scores that join what a query's words say of a document with what its vector says.

A log probability and a cosine cannot be added as they are. So each of the two is a `Source`, which
turns its own score into a *vote*, and a document's score is the sum of its votes:

                score    vote
    words       -41.2    (-41.2 - -44.0) / 0.8     3.5
    encoder      0.58    (0.58 - 0.30) / 0.07      4.0
                                                   7.5

Any document can be scored so. A search returns only the *candidates*, which the stage found
without regard to k.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.function import ScoredDocuments, Vote
from ir_lm.ranking.scorer.selection import keep_best
from ir_lm.ranking.scorer.sets import has_each, values_at
from ir_lm.ranking.topk.gains import UNIT, to_fixed
from ir_lm.storage.reader.snapshot import Snapshot

WORDS = "words"
ENCODER = "encoder"

_LEAST_DEVIATION = 1e-4
"""A smaller spread of scores is only the rounding of vectors, which must not be magnified."""

_SCORED_AT_ONCE = 2**15
"""A source may copy the vectors of all the documents that it is given."""


class Scale(Protocol):
    """How a source's scores become votes."""

    def votes(self, addresses: Int64Array, scores: Float64Array) -> Float64Array:
        """The votes of documents that have these scores."""

    def working(self, address: int, score: float) -> str:
        """The sum that gives one document's vote, for explanations."""


class Unscaled:
    """The score is the vote."""

    def votes(self, addresses: Int64Array, scores: Float64Array) -> Float64Array:
        """The scores themselves."""
        return scores

    def working(self, address: int, score: float) -> str:
        """The score itself."""
        return "the cosine itself"


class Standardised(NamedTuple):
    """A vote is how many deviations a score is above the mean, times a weight."""

    mean: float
    deviation: float
    weight: float

    @classmethod
    def by_best(cls, scores: Float64Array, count: int, weight: float) -> "Standardised":
        """Take the mean and the deviation from the best `count` of some scores."""
        # Sorted, so that the sums do not depend on the order of the documents.
        best = np.sort(scores)[-count:]
        return cls(float(best.mean()), max(float(best.std()), _LEAST_DEVIATION), weight)

    def votes(self, addresses: Int64Array, scores: Float64Array) -> Float64Array:
        """The weighted standard scores."""
        return self.weight * (scores - self.mean) / self.deviation

    def working(self, address: int, score: float) -> str:
        """As in `0.8 * (0.5800 - 0.3000) / 0.07`."""
        sign = "+" if self.mean < 0 else "-"
        difference = f"{score:.4f} {sign} {abs(self.mean):.4f}"
        return f"{self.weight:.4g} * ({difference}) / {self.deviation:.4g}"


@dataclass(frozen=True)
class Source:
    """One voice in a blend: how it scores any documents, and what its scores count for."""

    name: str
    score: Callable[[Int64Array], Float64Array]
    scale: Scale
    votes: Float64Array
    """Those of the blend's candidates."""


@dataclass(frozen=True)
class SummedVotes:
    """The `Blend` that adds the votes of its sources."""

    name: str
    candidates: Int64Array
    sources: tuple[Source, ...]

    @cached_property
    def _candidate_totals(self) -> Int64Array:
        return _totals([source.votes for source in self.sources])

    def totals(self, addresses: Int64Array) -> Int64Array:
        """The total of each of these documents, whether it is a candidate or not."""
        if has_each(self.candidates, addresses).all():
            return values_at(self.candidates, self._candidate_totals, addresses).copy()
        parts = np.array_split(addresses, len(addresses) // _SCORED_AT_ONCE + 1)
        return np.concatenate([self._totals_anew(part) for part in parts])

    def _totals_anew(self, addresses: Int64Array) -> Int64Array:
        return _totals([it.scale.votes(addresses, it.score(addresses)) for it in self.sources])

    def votes_for(self, address: int) -> list[Vote]:
        """What each source makes of one document."""
        document = np.array([address])
        votes = []
        for source in self.sources:
            scores = source.score(document)
            score = float(scores[0])
            vote = float(source.scale.votes(document, scores)[0])
            votes.append(Vote(source.name, score, vote, source.scale.working(address, score)))
        return votes

    def best(self, snapshot: Snapshot, k: int) -> ScoredDocuments:
        """The k best candidates."""
        addresses, totals = keep_best(snapshot, self.candidates, self._candidate_totals, k)
        return ScoredDocuments(addresses, totals / UNIT)


def _totals(votes: list[Float64Array]) -> Int64Array:
    return to_fixed(np.sum(votes, axis=0))
