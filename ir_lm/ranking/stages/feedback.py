"""Query models from feedback: words of the best results, or of documents that the user marks."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.errors import ParameterError
from ir_lm.parameters import number
from ir_lm.ranking.query.queries import id_list
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction, shares_of
from ir_lm.ranking.stages.pipeline import Pipeline, Stage
from ir_lm.smoothing import Model
from ir_lm.storage.reader.document_terms import DocumentTerms
from ir_lm.storage.reader.whole_documents import passages_under

_QUERY_WEIGHTS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
DOCUMENT_COUNTS = (3, 5, 10, 20, 30)
TERM_COUNTS = (10, 20, 30, 50, 100)

_TIE_DIGITS = 12
"""Merits are rounded to these, so that equal ones tie however their sums were ordered."""

_UNTEMPERED_LENGTH = 9
"""The longest query whose likelihoods are taken as they are. Less spreads the weight more."""


class WordEstimates(NamedTuple):
    """What feedback makes of each word of its documents."""

    probabilities: Float64Array
    merits: Float64Array
    """The words with the most are chosen."""


@dataclass(frozen=True)
class Feedback(Stage):
    """Mixes the query with a model of some documents. The query's total weight stays the same."""

    documents: int = number(20, low=1, high=10_000, whole=True, grid=DOCUMENT_COUNTS)
    terms: int = number(50, low=1, high=10_000, whole=True, grid=TERM_COUNTS)
    query_weight: float = number(0.5, low=0, high=1, grid=_QUERY_WEIGHTS)
    relevant: Iterable[str] | None = field(default=None, kw_only=True)
    exclude: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.relevant is not None:
            object.__setattr__(self, "relevant", tuple(dict.fromkeys(id_list(self.relevant))))

    @abstractmethod
    def estimate(self, counts: DocumentTerms, weights: Float64Array) -> WordEstimates:
        """Model the documents that have these counts, each with its weight."""

    def document_weights(self, function: ScoringFunction, best: ScoredDocuments) -> Float64Array:
        """P(d|q) up to a factor. A long query is tempered, or one document would take it all."""
        temperature = max(1.0, math.sqrt(function.length) / math.sqrt(_UNTEMPERED_LENGTH))
        return np.exp((best.scores - best.scores[:1]) / temperature)

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Expand the query with the words that best describe the feedback documents."""
        snapshot = function.scorer.snapshot
        if self.relevant is None:
            best = function.collection.best(function, self.documents)
            addresses = best.addresses
            weights = self.document_weights(function, best)
        else:
            addresses = passages_under(snapshot, list(self.relevant))
            weights = np.ones(len(addresses))
            if self.exclude:
                narrowed = function.document_filter.without(addresses)
                function = replace(function, document_filter=narrowed)
        counts = DocumentTerms(snapshot, addresses, without=function.function_terms)
        if not len(counts.columns):
            return function
        expansion = self._choose(counts, self.estimate(counts, weights))
        return self._mixed(function, expansion) if expansion else function

    def _choose(self, counts: DocumentTerms, estimates: WordEstimates) -> dict[str, float]:
        """The words of most merit with their shares, largest first. Ties go to the earlier word."""
        is_possible = estimates.probabilities > 0
        merits = np.where(is_possible, estimates.merits.round(_TIE_DIGITS), -np.inf)
        # Only the words that reach the last place are spelt out, since that is slow.
        places = min(self.terms, len(merits))
        least_merit = np.partition(merits, -places)[-places]
        contenders = np.flatnonzero((merits >= least_merit) & is_possible)
        rows = zip(
            (-merits[contenders]).tolist(),
            counts.words_of(contenders),
            estimates.probabilities[contenders].tolist(),
            strict=True,
        )
        chosen = {word: probability for _, word, probability in sorted(rows)[: self.terms]}
        return shares_of(chosen)

    def _mixed(self, function: ScoringFunction, expansion: dict[str, float]) -> ScoringFunction:
        # An empty query, as in "more like this", leaves a total weight of 1 to the expansion.
        kept = self.query_weight if function.length else 0.0
        total = function.length or 1.0
        added = (1 - kept) * total
        weights = {word: kept * weight for word, weight in function.bag.as_dict().items()}
        for word, share in expansion.items():
            weights[word] = weights.get(word, 0.0) + added * share
        clauses = tuple(clause.scaled(kept) for clause in function.clauses)
        return replace(function, bag=function.bag_of(weights), clauses=clauses, expansion=expansion)


@dataclass(frozen=True)
class RM3(Feedback):
    """Feedback by the relevance model Σ_d P(d|q) c/n (Lavrenko and Croft, 2001).

    The model's words are chosen by p · log(p / p(w|C)), which prefers those that set it apart
    from the collection, and are then mixed with the query.

    Parameters
    ----------
    documents
        How many of the best results to learn from.
    terms
        How many words to choose.
    query_weight
        The share of the weight that stays with the query, from 0 to 1.
    relevant
        Ids to learn from, with equal weights, instead of the best results.
    exclude
        Whether to leave the `relevant` documents out of the results.

    Examples
    --------
    >>> from ir_lm import RM3, Index
    >>> index = Index.build({"a": "moon tide", "b": "tide table", "c": "hill"})
    >>> index.search("moon", RM3()).ids
    ['a', 'b']
    """

    name = "rm3"

    def estimate(self, counts: DocumentTerms, weights: Float64Array) -> WordEstimates:
        """Average the documents' own word distributions, by their weights."""
        lengths = counts.lengths[counts.rows]
        sums = np.bincount(counts.columns, weights[counts.rows] * counts.counts / lengths)
        shares = sums / math.fsum(sums.tolist())
        ratios = np.where(shares > 0, shares / counts.common, 1)
        return WordEstimates(shares, shares * np.log(ratios))


@dataclass(frozen=True)
class MixtureFeedback(Feedback):
    """Feedback by the topic that best explains the documents (Zhai and Lafferty, 2001).

    Each of their words is taken to come either from the topic or from the collection.

    Parameters
    ----------
    documents, terms, query_weight, relevant, exclude
        As for `RM3`.
    noise
        The share of the documents' words that come from the collection.
    """

    name = "mixture"
    # Its documents count alike whatever their rank, so it takes fewer and trusts them less.
    documents: int = number(10, low=1, high=10_000, whole=True, grid=DOCUMENT_COUNTS)
    query_weight: float = number(0.7, low=0, high=1, grid=_QUERY_WEIGHTS)
    noise: float = number(0.5, low=0, high=0.9999, grid=(0.3, 0.5, 0.7, 0.9))

    def estimate(self, counts: DocumentTerms, weights: Float64Array) -> WordEstimates:
        """Find the limit of EM in closed form: p = c / level − odds · p(w|C), where positive."""
        totals = np.bincount(counts.columns, counts.counts)
        odds = self.noise / (1 - self.noise)
        # The topic keeps the words that are most above their share of the collection. For each
        # number of them, one level makes p add up to 1, and the right number has the highest.
        order = np.argsort(counts.common / totals)
        occurrences = counts.terms.cf[order].cumsum()
        levels = totals[order].cumsum() / (1 + odds * occurrences / counts.collection_length)
        shares = np.maximum(totals / levels.max() - odds * counts.common, 0)
        return WordEstimates(shares, shares)


def marking(
    ranking: Model | Pipeline, relevant: Iterable[str], like: Iterable[str]
) -> Model | Pipeline:
    """The ranking with feedback from marked documents, in place of any from the top results.

    Documents marked as `like` are also left out of the results.
    """
    relevant = tuple(relevant)
    like = tuple(like)
    if not relevant and not like:
        return ranking
    if relevant and like:
        raise ParameterError("mark documents as relevant or ask for more like them, not both")

    pipeline = ranking if isinstance(ranking, Pipeline) else Pipeline(ranking)
    if not any(isinstance(step, Feedback) for step in pipeline.stages):
        pipeline = pipeline.with_stages([RM3()])
    # The first feedback keeps its place and its parameters, and any later one goes.
    steps = []
    is_marked = False
    for step in pipeline.stages:
        if not isinstance(step, Feedback):
            steps.append(step)
        elif not is_marked:
            steps.append(step.changed(relevant=relevant or like, exclude=bool(like)))
            is_marked = True
    return Pipeline(pipeline.model, tuple(steps))
