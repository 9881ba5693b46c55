"""Query models from feedback: words of the best results, or of documents that the user marks."""

import heapq
import math
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.parameters import number
from ir_lm.ranking.query.queries import id_list
from ir_lm.ranking.scorer.bags import Bags
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.stages.pipeline import Pipeline, Stage
from ir_lm.smoothing import Model
from ir_lm.storage.reader.document_terms import DocumentTerms

_SHARES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_DOCUMENT_COUNTS = (3, 5, 10, 20, 30)
_TIE_DIGITS = 12


@dataclass(frozen=True)
class Feedback(Stage):
    """Mixes the query with a model of some documents. The query's total weight stays the same."""

    documents: int = number(20, low=1, high=10_000, whole=True, grid=_DOCUMENT_COUNTS)
    terms: int = number(50, low=1, high=10_000, whole=True, grid=(10, 20, 30, 50, 100))
    query_weight: float = number(0.5, low=0, high=1, grid=_SHARES)
    relevant: Iterable[str] | None = field(default=None, kw_only=True)
    """Ids to learn from, instead of the top results."""
    exclude: bool = field(default=False, kw_only=True)
    """Leave the `relevant` documents out of the results."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.relevant is not None:
            object.__setattr__(self, "relevant", tuple(dict.fromkeys(id_list(self.relevant))))

    @abstractmethod
    def estimate(self, counts: DocumentTerms, weights: Array) -> tuple[Array, Array]:
        """Each word's probability, and its merit for being chosen."""

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        snapshot = function.scorer.snapshot
        if self.relevant is None:
            addresses, scores = function.top(self.documents)
            weights = _posterior(scores, function.length)
        else:
            addresses = snapshot.locate(list(self.relevant))
            weights = np.ones(len(addresses))
            if self.exclude:
                function = replace(
                    function, document_filter=function.document_filter.without(addresses)
                )
        counts = DocumentTerms(snapshot, addresses)
        if not len(counts.words):
            return function
        return self._mixed(function, self._choose(counts, *self.estimate(counts, weights)))

    def _choose(
        self, counts: DocumentTerms, probabilities: Array, merits: Array
    ) -> dict[str, float]:
        # Rounded, so that equal merits go to the earlier word however their sums were ordered.
        merits = np.where(probabilities > 0, merits.round(_TIE_DIGITS), -np.inf)
        cut = np.partition(merits, -min(self.terms, len(merits)))[-min(self.terms, len(merits))]
        near = ((merits >= cut) & (probabilities > 0)).nonzero()[0]
        words = counts.words.take(near).tolist()
        rows = zip((-merits[near]).tolist(), words, probabilities[near].tolist(), strict=True)
        chosen = sorted((-share, word) for _, word, share in heapq.nsmallest(self.terms, rows))
        total = math.fsum(share for share, _ in chosen)
        return {word: share / total for share, word in chosen}

    def _mixed(self, function: ScoringFunction, expansion: dict[str, float]) -> ScoringFunction:
        kept, total = (self.query_weight, function.length) if function.length else (0.0, 1.0)
        function = function.scaled(kept)
        weights = function.bag.as_dict()
        for word, share in expansion.items():
            weights[word] = weights.get(word, 0.0) + (1 - kept) * total * share
        weighted = {word: weight for word, weight in weights.items() if weight}
        bag = Bags.of(function.scorer.snapshot, [weighted]).whole
        return replace(function, bag=bag, expansion=expansion)


@dataclass(frozen=True)
class RM3(Feedback):
    """The relevance model Σ_d P(d|q) c/n (Lavrenko and Croft, 2001), mixed with the query.

    Its words are chosen by p · log(p / p(w|C)), which prefers those that set it apart.
    """

    name = "rm3"

    def estimate(self, counts: DocumentTerms, weights: Array) -> tuple[Array, Array]:
        lengths = np.bincount(counts.rows, counts.counts)[counts.rows]
        sums = np.bincount(counts.columns, weights[counts.rows] * counts.counts / lengths)
        shares = sums / math.fsum(sums.tolist())
        return shares, shares * np.log(np.where(shares > 0, shares / counts.common, 1))


@dataclass(frozen=True)
class MixtureFeedback(Feedback):
    """The topic that best explains the documents, given the rest (Zhai and Lafferty, 2001)."""

    name = "mixture"
    # Its documents count alike whatever their rank, so it takes fewer and trusts them less.
    documents: int = number(10, low=1, high=10_000, whole=True, grid=_DOCUMENT_COUNTS)
    query_weight: float = number(0.7, low=0, high=1, grid=_SHARES)
    noise: float = number(0.5, low=0, high=0.9999, grid=(0.3, 0.5, 0.7, 0.9))
    """The share of the documents' words that come from the collection model."""

    def estimate(self, counts: DocumentTerms, weights: Array) -> tuple[Array, Array]:
        """EM's limit, in closed form: p = c / level − odds · p(w|C) where that is positive."""
        totals, odds = np.bincount(counts.columns, counts.counts), self.noise / (1 - self.noise)
        order = np.argsort(counts.common / totals)
        occurrences = counts.terms.cf[order].cumsum()
        levels = totals[order].cumsum() / (1 + odds * occurrences / counts.collection_length)
        shares = np.maximum(totals / levels.max() - odds * counts.common, 0)
        return shares, shares


def marking(
    ranker: Model | Pipeline, relevant: Iterable[str], like: Iterable[str]
) -> Model | Pipeline:
    """The ranker with feedback from marked documents, in place of any from the top results."""
    relevant, like = tuple(relevant), tuple(like)
    if not relevant and not like:
        return ranker
    if relevant and like:
        raise ParameterError("mark documents as relevant or ask for more like them, not both")
    model, stages = (ranker.model, ranker.stages) if isinstance(ranker, Pipeline) else (ranker, ())
    places = [at for at, stage in enumerate(stages) if isinstance(stage, Feedback)]
    first = next((stage for stage in stages if isinstance(stage, Feedback)), RM3())
    others = [stage for stage in stages if not isinstance(stage, Feedback)]
    others.insert(
        places[0] if places else len(others),
        first.changed(relevant=relevant or like, exclude=bool(like)),
    )
    return Pipeline(model, tuple(others))


def _posterior(scores: Array, length: float) -> Array:
    """P(d|q) up to a factor. A long query is tempered, or one document would take it all."""
    temperature = max(1.0, math.sqrt(length) / 3)
    return np.asarray(np.exp((scores - scores[:1]) / temperature))
