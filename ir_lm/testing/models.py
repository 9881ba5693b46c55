"""The contract test of a model."""

import math
import random
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import product

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.errors import ParameterError
from ir_lm.index import Index
from ir_lm.ranking.results.hits import Hits
from ir_lm.smoothing import DocumentSizes, Model, Smoothing
from ir_lm.testing.contract import promise, require

Formula = Callable[[int, int, int, float], float]
"""p(w|d), from the word's count, the document's length and distinct words, and p(w|C)."""

_SCORE_TOLERANCE = 1e-6
_PROBABILITY_TOLERANCE = 1e-9

# Enough documents for several blocks, without which nothing would be pruned.
_DOCUMENTS = 1200
_LENGTHS = (0, 1, 2, 5, 5, 8, 13, 20, 21, 40)
_WORDS = [f"w{rank}" for rank in range(60)]
_QUERIES = ["w0", "w50", "w1 w30", "w2 w2 w7", "w0 w3 w9 w20 w41 w59"]


def check_model(model: Model, formula: Formula | None = None) -> None:
    """Check that a model keeps the promises on which the engine relies.

    The model is run on a small random collection, which is the same each time. These promises
    are checked in order, and the second to fourth only for a `Smoothing`.

    1. Its factors are finite and within their ranges.
    2. Each document's probabilities sum to 1.
    3. Its probabilities are those of `formula`, if you give one.
    4. A score is the logarithm of the query's probability.
    5. Pruned search equals exhaustive search.
    6. `search`, `score` and `explain` agree.
    7. Results do not depend on segments, or on the history of adds and deletes.

    Parameters
    ----------
    model
        An instance, with the parameters that you want checked.
    formula
        For a smoothing method, p(w|d) as its paper writes it: a function of the numbers
        `(count, length, distinct, background)`. It is not called for an empty document.

    Raises
    ------
    BrokenPromiseError
        An `AssertionError` that names the first promise broken, and a case that shows it.

    Examples
    --------
    >>> from ir_lm import Dirichlet
    >>> from ir_lm.testing import check_model
    >>> check_model(Dirichlet(mu=50), lambda c, n, u, p: (c + 50 * p) / (n + 50))
    >>> check_model(Dirichlet(mu=60), lambda c, n, u, p: (c + 50 * p) / (n + 50))
    Traceback (most recent call last):
    ir_lm.testing.contract.BrokenPromiseError: Dirichlet breaks the promise that its ...
    """
    if not isinstance(model, Model):
        raise ParameterError(f"{model!r:.60} is not a model; give one such as Dirichlet()")
    documents = _sample_documents()
    with _index_of(documents) as index:
        with promise(model, "its factors are finite and within their ranges"):
            resolved = model.resolve(index.snapshot.statistics)
            index.search(" ".join(_WORDS), model)
        if isinstance(resolved, Smoothing):
            _check_distributions(resolved, formula, documents, index)
        elif formula:
            raise ParameterError("a formula gives p(w|d), so it needs a smoothing method")
        with promise(model, "pruned search equals exhaustive search"):
            _check_pruning(model, index)
        with promise(model, "search, score and explain agree"):
            _check_agreement(model, index)
        with promise(model, "results do not depend on segments or on adds and deletes"):
            _check_history(model, documents, index)


def _sample_documents() -> dict[str, str]:
    """Texts whose words follow Zipf's law. Some are empty, and one has a very large count."""
    chance = random.Random(0)
    weights = [1 / rank for rank in range(1, len(_WORDS) + 1)]
    documents = {}
    for number in range(_DOCUMENTS):
        words = chance.choices(_WORDS, weights, k=chance.choice(_LENGTHS))
        documents[f"d{number}"] = " ".join(words)
    documents["burst"] = "w30 " * 300 + "w1"
    return documents


def _index_of(documents: Mapping[str, str]) -> Index:
    return Index.build(documents, stopwords="none", stemmer="none", threads=1)


def _check_distributions(
    model: Smoothing, formula: Formula | None, documents: Mapping[str, str], index: Index
) -> None:
    """Work out p(w|d) from the texts, with a row for each word, and hold the engine to it."""
    ids = list(documents)
    counters = [Counter(text.split()) for text in documents.values()]
    counts = np.array([[counter[word] for counter in counters] for word in _WORDS])
    present = counts > 0
    sizes = DocumentSizes(counts.sum(axis=0), present.sum(axis=0))
    statistics = index.snapshot.statistics

    with promise(model, "each document's probabilities sum to 1"):
        df = present.sum(axis=1)
        cf = counts.sum(axis=1)
        background = np.full(len(_WORDS), model.background_probability(df, cf, statistics))
        total = background.sum()
        require(abs(total - 1) <= _PROBABILITY_TOLERANCE, f"p(w|C) sums to {total:.10g}")
        probabilities = model.probability(counts, sizes, background[:, None], statistics)
        for column, total in enumerate(probabilities.sum(axis=0)):
            require(
                abs(total - 1) <= _PROBABILITY_TOLERANCE,
                f"they sum to {total:.10g} in a document of length {sizes.length[column]}"
                f" with {sizes.distinct[column]} distinct words",
            )

    if formula:
        with promise(model, "its probabilities are those of the formula"):
            for row, column in product(range(len(_WORDS)), np.flatnonzero(sizes.length)):
                arguments = (
                    int(counts[row, column]),
                    int(sizes.length[column]),
                    int(sizes.distinct[column]),
                    float(background[row]),
                )
                _require_formula(formula, arguments, probabilities[row, column])

    with promise(model, "a score is the logarithm of the query's probability"):
        for query in _QUERIES:
            rows = [_WORDS.index(word) for word in query.split()]
            expected = np.log(probabilities[rows]).sum(axis=0)
            _require_close(query, index.score(query, ids, model), expected)


def _require_formula(
    formula: Formula, arguments: tuple[int, int, int, float], probability: float
) -> None:
    expected = formula(*arguments)
    if not math.isclose(probability, expected, rel_tol=_PROBABILITY_TOLERANCE):
        raise AssertionError(
            f"for (count, length, distinct, background) = {arguments},"
            f" the model gives {probability:.10g} and the formula {expected:.10g}"
        )


def _check_pruning(model: Model, index: Index) -> None:
    for query, k in product(_QUERIES, (1, 10, 300)):
        exhaustive = index.search(query, model, k, exhaustive=True)
        _require_same(query, index.search(query, model, k), exhaustive)


def _check_agreement(model: Model, index: Index) -> None:
    for query in _QUERIES:
        hits = index.search(query, model)
        _require_close(query, index.score(query, hits.ids, model), hits.scores)
        explanations = [index.explain(query, hit.id, model) for hit in hits]
        sums = [sum(row.contribution for row in rows) for rows in explanations]
        _require_close(query, np.array(sums), hits.scores)


def _check_history(model: Model, documents: Mapping[str, str], fresh: Index) -> None:
    """Reach the same documents by adds and deletes, in segments that differ in their lengths."""
    by_length = sorted(documents.items(), key=lambda document: len(document[1]))
    middle = len(by_length) // 2
    with _index_of(dict(by_length[middle:]) | {"deleted": "w0 w50 gone " * 200}) as changed:
        changed.add(dict(by_length[:middle]), threads=1)
        changed.delete("deleted")
        for query in _QUERIES:
            expected = fresh.search(query, model, len(documents))
            _require_same(query, changed.search(query, model, len(documents)), expected)


def _require_close(query: str, scores: Float64Array, expected: Float64Array) -> None:
    worst = np.argmax(np.abs(scores - expected))
    require(
        abs(scores[worst] - expected[worst]) <= _SCORE_TOLERANCE,
        f"for the query {query!r}, a document gets {scores[worst]:.10g}"
        f" instead of {expected[worst]:.10g}",
    )


def _require_same(query: str, hits: Hits, expected: Hits) -> None:
    """The same documents in the same order, with the same scores to the last bit."""
    found = list(zip(hits.ids, hits.scores.tolist(), strict=True))
    wanted = list(zip(expected.ids, expected.scores.tolist(), strict=True))
    for rank, (result, other) in enumerate(zip(found, wanted, strict=False), start=1):
        if result != other:
            raise AssertionError(f"for the query {query!r}, rank {rank} has {result}, not {other}")
    require(
        len(found) == len(wanted),
        f"the query {query!r} finds {len(found)} documents instead of {len(wanted)}",
    )
