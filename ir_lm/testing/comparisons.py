"""What the contract tests share: a sample collection, and comparisons of results on it."""

import random
from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.index import Index
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.spelling import RankingLike
from ir_lm.testing.contract import require

_SCORE_TOLERANCE = 1e-6

# Enough documents for several blocks, without which nothing would be pruned.
_DOCUMENTS = 1200
_LENGTHS = (0, 1, 2, 5, 5, 8, 13, 20, 21, 40)
WORDS = [f"w{rank}" for rank in range(60)]
QUERIES = ["w0", "w50", "w1 w30", "w2 w2 w7", "w0 w3 w9 w20 w41 w59"]


def sample_documents() -> dict[str, str]:
    """Texts whose words follow Zipf's law. Some are empty, and one has a very large count."""
    chance = random.Random(0)
    weights = [1 / rank for rank in range(1, len(WORDS) + 1)]
    documents = {}
    for number in range(_DOCUMENTS):
        words = chance.choices(WORDS, weights, k=chance.choice(_LENGTHS))
        documents[f"d{number}"] = " ".join(words)
    documents["burst"] = "w30 " * 300 + "w1"
    return documents


def index_of(documents: Mapping[str, str]) -> Index:
    """An index in memory whose terms are exactly the words of the texts."""
    return Index.build(documents, stopwords="none", stemmer="none", threads=1)


def check_pruning(ranking: RankingLike, index: Index, queries: Iterable[str]) -> None:
    """Require the results of exhaustive search, at several depths."""
    for query, k in product(queries, (1, 10, 300)):
        exhaustive = index.search(query, ranking, k, exhaustive=True)
        require_same(query, index.search(query, ranking, k), exhaustive)


def check_agreement(ranking: RankingLike, index: Index, queries: Iterable[str]) -> None:
    """Require `score` and the rows of `explain` to give the scores that `search` does."""
    for query in queries:
        hits = index.search(query, ranking)
        if not len(hits):
            continue
        require_close(query, index.score(query, hits.ids, ranking), hits.scores)
        explanations = [index.explain(query, hit.id, ranking) for hit in hits]
        sums = [sum(row.contribution for row in rows) for rows in explanations]
        require_close(query, np.array(sums), hits.scores)


def require_close(query: str, scores: Float64Array, expected: Float64Array) -> None:
    """Require the same scores, but for rounding."""
    worst = np.argmax(np.abs(scores - expected))
    require(
        abs(scores[worst] - expected[worst]) <= _SCORE_TOLERANCE,
        f"for the query {query!r}, a document gets {scores[worst]:.10g}"
        f" instead of {expected[worst]:.10g}",
    )


def require_same(query: str, hits: Hits, expected: Hits) -> None:
    """Require the same documents in the same order, with the same scores to the last bit."""
    found = list(zip(hits.ids, hits.scores.tolist(), strict=True))
    wanted = list(zip(expected.ids, expected.scores.tolist(), strict=True))
    for rank, (result, other) in enumerate(zip(found, wanted, strict=False), start=1):
        if result != other:
            raise AssertionError(f"for the query {query!r}, rank {rank} has {result}, not {other}")
    require(
        len(found) == len(wanted),
        f"the query {query!r} finds {len(found)} documents instead of {len(wanted)}",
    )
