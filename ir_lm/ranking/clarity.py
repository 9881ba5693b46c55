"""Predicting how well a query will do, without judgements (Cronen-Townsend, Zhou and Croft, 2002).

The best results of a clear query share a vocabulary, so their language model is far from the
collection's. Those of a vague one are about many things, and together look like the collection.
"""

import math
from collections.abc import Mapping

import numpy as np

from ir_lm import progress
from ir_lm.ranking.prepared import PreparedSearch
from ir_lm.ranking.query.queries import Query, naming_query
from ir_lm.ranking.stages.standard_rm3 import StandardRM3
from ir_lm.storage.reader.document_terms import DocumentTerms

CLARITY_DOCUMENTS = 500
"""How many of the best results make the query's model, unless another number is given."""

_COLLECTION_SHARE = 0.4
"""The documents' models are smoothed as Jelinek and Mercer's are, with this λ."""


def clarity(prepared: PreparedSearch, query: Query, documents: int) -> float:
    """Σ p(w|q) · log₂(p(w|q) / p(w|C)) over the vocabulary, where p(w|q) is the relevance model."""
    feedback = StandardRM3(documents)
    function = prepared.function(query)
    best = function.collection.best(function, feedback.documents)
    counts = DocumentTerms(prepared.snapshot, best.addresses, without=function.function_terms)
    if not len(counts.words):
        return 0.0
    unsmoothed = feedback.estimate(counts, feedback.document_weights(function, best)).probabilities
    model = (1 - _COLLECTION_SHARE) * unsmoothed + _COLLECTION_SHARE * counts.common
    seen = math.fsum((model * np.log2(model / counts.common)).tolist())
    # Every word that the documents lack has the same ratio, λ, so they are summed at once.
    unseen = 1 - int(counts.terms.cf.sum()) / counts.collection_length
    return max(seen + _COLLECTION_SHARE * unseen * math.log2(_COLLECTION_SHARE), 0.0)


def clarities(
    prepared: PreparedSearch, queries: Mapping[str, Query], documents: int
) -> dict[str, float]:
    """The clarity of each query, by its id."""
    prepared.check_batch(queries.items())
    values = {}
    with progress.task("Searching", len(queries)) as advance:
        for name, query in queries.items():
            with naming_query(name):
                values[name] = clarity(prepared, query, documents)
            advance(1)
    return values
