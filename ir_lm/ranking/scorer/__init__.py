"""What a document scores for a query.

`IndexScorer` applies a model to a snapshot, once for all queries. A plain query needs no more, and
goes straight to the top-k kernel (batch.py). Any other becomes a `ScoringFunction` (function.py),
which stages may change. It only describes a score: totals.py works that out for given documents,
and retrieval.py finds the documents for which it is highest.
"""
