"""The second kind of step, which reorders the best results of a search.

A rescorer gives new scores to the first `depth` results. The rest keep their order, and are all
lowered by one amount if they would otherwise come too near. With a depth of 2:

    before   a -3.0   b -4.0  |  c -4.5   d  -6.0
    after    b -7.0   a -9.0  |  c -10.5  d -12.0
"""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import KW_ONLY, MISSING, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import ParameterError
from ir_lm.formats.documents.passages import document_id
from ir_lm.parameters import checked, number
from ir_lm.ranking.query.queries import MAX_K, Query
from ir_lm.ranking.scorer.features import checked_numbers
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.stages.pipeline import Step
from ir_lm.ranking.view import IndexView, ids_at

_GAP = 1.0
"""The least distance from the last reordered result down to the rest."""


@dataclass(frozen=True)
class Shortlist:
    """The best results of one query, as a rescorer is given them."""

    query: Query
    """The query as it was typed: text, a list of tokens or a dict of weights."""
    terms: tuple[str, ...]
    """The query's terms in order, without stop words."""
    ids: list[str]
    """The ids of the results, best first. There is at least one, and at most `depth`.

    With `by_document` they are those of the documents' best passages.
    """
    scores: Float64Array
    """Their scores so far."""
    index: IndexView
    """The collection, for reading the documents."""


@dataclass(frozen=True)
class Rescorer(Step):
    """A step that reorders the best results, and so can afford to look closely at each.

    The first `depth` results are sorted by their new scores, with ties going to the greater id.
    The others follow in the order that they had, so scores never rise down the list. The scores
    are then no longer log P(q|d), and an explanation says so. Rescorers follow all stages.

    A subclass defines `rescore`, which must keep to this contract:

    - It returns one finite number for each id, and changes nothing.
    - It gives the same numbers for the same shortlist, on any thread.

    In return it is called once for each query of a search, whatever `k` is, and never with an
    empty shortlist. On a cluster it runs in the calling process, on the workers' merged results,
    so it need not be picklable. `ir_lm.testing.check_stage` tests the contract.

    Parameters
    ----------
    depth
        How many results it reorders.

    Examples
    --------
    >>> from ir_lm import Index, Rescorer
    >>> class LongestFirst(Rescorer):
    ...     def rescore(self, shortlist):
    ...         return shortlist.index.lengths(shortlist.ids)
    >>> index = Index.build({"a": "sea", "b": "deep blue sea"})
    >>> index.search("sea", LongestFirst(depth=10)).ids
    ['b', 'a']
    """

    _: KW_ONLY  # For type checkers, which cannot see into `number`.
    depth: int = number(100, low=1, high=MAX_K, whole=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        # A subclass may declare `depth` again, for another default, and so drop its range.
        checked("depth", self.depth, 1, MAX_K, whole=True)
        default = self.__dataclass_fields__["depth"].default
        if default is not MISSING and type(self).depth != default:
            raise ParameterError(
                f"{type(self).__name__} sets a depth that would be ignored; make the class a "
                f"@dataclass(frozen=True), with the field `depth: int = {type(self).depth}`"
            )

    @abstractmethod
    def rescore(self, shortlist: Shortlist) -> ArrayLike:
        """Score the best results anew.

        Parameters
        ----------
        shortlist
            The query, its best results and a view of the index.

        Returns
        -------
        array_like
            A score for each of `shortlist.ids`, in that order. Higher is better.
        """


# A subclass with a plain `__init__` must be able to set `self.depth`, which freezing would refuse.
del Rescorer.__setattr__


class Reordering(NamedTuple):
    """What one rescorer did for one query. Results keep it, to explain themselves."""

    name: str
    rescored: ScoredDocuments
    """The shortlist with its new scores, best first."""
    shift: float
    """What is added to the score of every other document: 0 or less."""

    def applied_to(self, addresses: Int64Array, scores: Float64Array) -> Float64Array:
        """The scores of any documents after the reordering, given those before it."""
        addresses_rescored, new_scores = self.rescored
        rescored = dict(zip(addresses_rescored.tolist(), new_scores.tolist(), strict=True))
        shifted = zip(addresses.tolist(), (scores + self.shift).tolist(), strict=True)
        return np.array([rescored.get(address, score) for address, score in shifted], np.float64)


def rescorers_among(steps: Iterable[Step]) -> list[Rescorer]:
    """The steps that reorder the results."""
    return [step for step in steps if isinstance(step, Rescorer)]


def needed_depth(rescorers: Iterable[Rescorer], k: int) -> int:
    """How many documents must be found, if k are to be returned after the rescorers."""
    return max([k, *(rescorer.depth for rescorer in rescorers)])


def reorder(
    rescorers: Iterable[Rescorer],
    function: ScoringFunction,
    ranked: ScoredDocuments,
    by_document: bool,
) -> tuple[ScoredDocuments, tuple[Reordering, ...]]:
    """A query's results after each rescorer in turn, and what each did."""
    if not len(ranked.addresses):
        return ranked, ()
    reorderings = []
    for rescorer in rescorers:
        reordering = _rescore(rescorer, function, ranked.first(rescorer.depth), by_document)
        below = slice(rescorer.depth, None)
        lowered = _lowered(ranked.scores[below], reordering.shift)
        ranked = ScoredDocuments(
            np.concatenate([reordering.rescored.addresses, ranked.addresses[below]]),
            np.concatenate([reordering.rescored.scores, lowered]),
        )
        reorderings.append(reordering)
    return ranked, tuple(reorderings)


def _lowered(scores: Float64Array, shift: float) -> Float64Array:
    """Descending scores with a shift added. Any that differed still do, however large it is.

    A run file has its order from its scores alone, so a new tie would change it.
    """
    lowered = scores + shift
    falls = scores[1:] < scores[:-1]
    if (falls & (lowered[1:] == lowered[:-1])).any():
        for place, must_fall in enumerate(falls, 1):
            above = lowered[place - 1]
            ceiling = np.nextafter(above, -np.inf) if must_fall else above
            lowered[place] = min(lowered[place], ceiling)
    return lowered


def _rescore(
    rescorer: Rescorer, function: ScoringFunction, best: ScoredDocuments, by_document: bool
) -> Reordering:
    ids = ids_at(function.scorer.snapshot, best.addresses)
    # Copies, so that a rescorer which sorts or adds in place spoils nothing.
    shortlist = Shortlist(
        function.query, function.terms, ids.copy(), best.scores.copy(), function.index
    )
    scores = checked_numbers(rescorer.name, rescorer.rescore(shortlist), ids)
    shown_ids = map(document_id, ids) if by_document else ids
    keys = list(zip(scores.tolist(), shown_ids, strict=True))
    order = sorted(range(len(ids)), key=keys.__getitem__, reverse=True)

    # The shift depends on the shortlist alone, so results are the same for every k. No result
    # below the shortlist scored more than its last, and so none ends above the ceiling.
    lowest = scores.min()
    ceiling = lowest - max(_GAP, 4 * abs(np.spacing(lowest)))
    shift = min(float(ceiling - best.scores[-1]), 0.0)
    return Reordering(rescorer.name, ScoredDocuments(best.addresses[order], scores[order]), shift)
