"""The contract test of a model."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import product

import numpy as np

from ir_lm.errors import ParameterError
from ir_lm.index import Index
from ir_lm.smoothing import DocumentSizes, Model, Smoothing
from ir_lm.testing.comparisons import (
    QUERIES,
    WORDS,
    check_agreement,
    check_pruning,
    index_of,
    require_close,
    require_same,
    sample_documents,
)
from ir_lm.testing.contract import promise, require

Formula = Callable[[int, int, int, float], float]
"""p(w|d), from the word's count, the document's length and distinct words, and p(w|C)."""

_PROBABILITY_TOLERANCE = 1e-9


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
    documents = sample_documents()
    with index_of(documents) as index:
        with promise(model, "its factors are finite and within their ranges"):
            resolved = model.resolve(index.snapshot.statistics)
            index.search(" ".join(WORDS), model)
        if isinstance(resolved, Smoothing):
            _check_distributions(resolved, formula, documents, index)
        elif formula:
            raise ParameterError("a formula gives p(w|d), so it needs a smoothing method")
        with promise(model, "pruned search equals exhaustive search"):
            check_pruning(model, index, QUERIES)
        with promise(model, "search, score and explain agree"):
            check_agreement(model, index, QUERIES)
        with promise(model, "results do not depend on segments or on adds and deletes"):
            _check_history(model, documents, index)


def _check_distributions(
    model: Smoothing, formula: Formula | None, documents: Mapping[str, str], index: Index
) -> None:
    """Work out p(w|d) from the texts, with a row for each word, and hold the engine to it."""
    ids = list(documents)
    counters = [Counter(text.split()) for text in documents.values()]
    counts = np.array([[counter[word] for counter in counters] for word in WORDS])
    present = counts > 0
    sizes = DocumentSizes(counts.sum(axis=0), present.sum(axis=0))
    statistics = index.snapshot.statistics

    with promise(model, "each document's probabilities sum to 1"):
        df = present.sum(axis=1)
        cf = counts.sum(axis=1)
        background = np.full(len(WORDS), model.background_probability(df, cf, statistics))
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
            for row, column in product(range(len(WORDS)), np.flatnonzero(sizes.length).tolist()):
                arguments = (
                    int(counts[row, column]),
                    int(sizes.length[column]),
                    int(sizes.distinct[column]),
                    float(background[row]),
                )
                _require_formula(formula, arguments, probabilities[row, column])

    with promise(model, "a score is the logarithm of the query's probability"):
        for query in QUERIES:
            rows = [WORDS.index(word) for word in query.split()]
            expected = np.log(probabilities[rows]).sum(axis=0)
            require_close(query, index.score(query, ids, model), expected)


def _require_formula(
    formula: Formula, arguments: tuple[int, int, int, float], probability: float
) -> None:
    expected = formula(*arguments)
    if not math.isclose(probability, expected, rel_tol=_PROBABILITY_TOLERANCE):
        raise AssertionError(
            f"for (count, length, distinct, background) = {arguments},"
            f" the model gives {probability:.10g} and the formula {expected:.10g}"
        )


def _check_history(model: Model, documents: Mapping[str, str], fresh: Index) -> None:
    """Reach the same documents by adds and deletes, in segments that differ in their lengths."""
    by_length = sorted(documents.items(), key=lambda document: len(document[1]))
    middle = len(by_length) // 2
    with index_of(dict(by_length[middle:]) | {"deleted": "w0 w50 gone " * 200}) as changed:
        changed.add(dict(by_length[:middle]), threads=1)
        changed.delete("deleted")
        for query in QUERIES:
            expected = fresh.search(query, model, len(documents))
            require_same(query, changed.search(query, model, len(documents)), expected)
