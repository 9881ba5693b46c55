"""RM3 as papers and other engines have it, for a baseline that readers will recognise."""

import math
import re
from dataclasses import dataclass

import numpy as np

from ir_lm.arrays import BoolArray, Float64Array
from ir_lm.errors import ParameterError
from ir_lm.parameters import choice, number
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.stages.feedback import DOCUMENT_COUNTS, TERM_COUNTS, Feedback, WordEstimates
from ir_lm.smoothing import Smoothing
from ir_lm.storage.reader.document_terms import DocumentTerms

# Anserini takes only terms of this spelling, which are in at most this share of the documents.
_ANSERINI_TERM = re.compile("[a-z0-9]{2,20}")
_ANSERINI_MOST_COMMON = 0.1


@dataclass(frozen=True)
class StandardRM3(Feedback):
    """RM3 as published: the likeliest words of the relevance model, mixed with the query.

    The relevance model is Σ_d weight_d · p(w|d), over the best results (Lavrenko and Croft, 2001).
    The defaults are those of Indri and Anserini. `RM3` is our own variant.

    Parameters
    ----------
    documents, terms, query_weight, relevant, exclude
        As for `RM3`.
    form
        With "paper", a document's weight is P(q|d). With "indri", it is the |q|th root of that.
        With "anserini", it is Lucene's score, and a document gives only its `terms` commonest
        words, among those that are in at most a tenth of the collection's documents. After a model
        such as BM25, which gives no probabilities, the weight is the score in every form.
    mu
        Dirichlet's μ for p(w|d) in the relevance model, as Indri's `fbMu`. With 0, that is c/n.

    Examples
    --------
    >>> from ir_lm import Index, StandardRM3
    >>> index = Index.build({"a": "moon tide tide tide", "b": "tide table", "c": "hill"})
    >>> index.search("moon", StandardRM3()).expansion
    {'tide': 0.75, 'moon': 0.25}
    """

    name = "standard-rm3"
    documents: int = number(10, low=1, high=10_000, whole=True, grid=DOCUMENT_COUNTS)
    terms: int = number(10, low=1, high=10_000, whole=True, grid=TERM_COUNTS)
    form: str = choice("paper", "indri", "anserini")
    mu: float = number(0, low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mu and self.form == "anserini":
            raise ParameterError("Anserini's RM3 does not smooth its documents, so it takes no mu")

    def document_weights(self, function: ScoringFunction, best: ScoredDocuments) -> Float64Array:
        """The weight of each of the best results, up to a factor."""
        if not isinstance(function.scorer.model, Smoothing):
            # Only a prior or a feature can take such a score below 0.
            return np.maximum(best.scores, 0)
        if self.form == "anserini":
            return _lucene_scores(function, best)
        # Indri's #combine takes the mean of the words' log probabilities, and not their sum.
        root = (function.length or 1) if self.form == "indri" else 1
        return np.exp((best.scores - best.scores[:1]) / root)

    def estimate(self, counts: DocumentTerms, weights: Float64Array) -> WordEstimates:
        """Average the documents' models by their weights. A word's merit is its probability."""
        kept = counts.counts
        if self.form == "anserini":
            kept = kept * self._anserini_keeps(counts)
        if not weights.any():
            weights = np.ones(len(weights))
        sizes = np.bincount(counts.rows, kept, len(weights)) + self.mu
        per_word = np.divide(weights, sizes, out=np.zeros(len(weights)), where=sizes > 0)
        from_documents = np.bincount(counts.columns, per_word[counts.rows] * kept)
        sums = from_documents + self.mu * counts.common * math.fsum(per_word.tolist())
        shares = sums / (math.fsum(sums.tolist()) or 1)
        return WordEstimates(shares, shares)

    def _anserini_keeps(self, counts: DocumentTerms) -> BoolArray:
        """Whether each entry is among the commonest eligible words of its document."""
        words = counts.words.tolist()
        is_eligible = np.array([bool(_ANSERINI_TERM.fullmatch(word)) for word in words])
        is_eligible &= counts.terms.df / counts.collection_size <= _ANSERINI_MOST_COMMON
        eligible_counts = counts.counts * is_eligible[counts.columns]
        # Ties go to the earlier word of the alphabet.
        alphabetical = np.argsort(sorted(range(len(words)), key=words.__getitem__))
        order = np.lexsort((alphabetical[counts.columns], -eligible_counts, counts.rows))
        ranks = np.argsort(order) - counts.starts[counts.rows]
        is_kept: BoolArray = (ranks < self.terms) & (eligible_counts > 0)
        return is_kept


def _lucene_scores(function: ScoringFunction, best: ScoredDocuments) -> Float64Array:
    """Σ log(p(w|d) / p(w|C)) over the query's words, with none counting for less than 0."""
    if not function.bag.words:
        return np.zeros(len(best.addresses))
    words = function.words
    ratios = words.probabilities(None, best.addresses) / words.background()[:, None]
    return np.asarray((function.bag.weights[:, None] * np.log(np.maximum(ratios, 1))).sum(axis=0))
