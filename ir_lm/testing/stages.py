"""The contract test of a stage or a rescorer."""

import copy
from collections.abc import Sequence

from ir_lm.errors import ParameterError
from ir_lm.index import Index
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.retrieval import OneMachine, best_scanned
from ir_lm.ranking.scorer.scanner import SnapshotScanner
from ir_lm.ranking.stages.pipeline import Stage, Step
from ir_lm.ranking.stages.rescorer import Rescorer
from ir_lm.records import Document
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.testing.comparisons import (
    QUERIES,
    check_agreement,
    check_pruning,
    require_same,
    sample_documents,
)
from ir_lm.testing.contract import promise, require

_FRUITLESS_QUERIES = ["", "the of", "zzyzxq"]
"""No words, only stop words, and a word that no document has."""

_DEPTH = 50
_TITLE_WORDS = 2


def check_stage(
    stage: Step, documents: object = None, queries: Sequence[str] | None = None
) -> None:
    """Check that a stage or a rescorer keeps the promises on which the engine relies.

    It is run after the model `auto`, on a small random collection that is the same each time.
    These promises are checked in order, and the last two only for a `Stage`.

    1. It copes with any query, also one that finds nothing, and with an empty index.
    2. It gives the same results each time, whatever it has searched for before.
    3. Pruned search equals exhaustive search.
    4. `search`, `score` and `explain` agree.
    5. Results do not depend on segments, or on the history of adds and deletes.
    6. A copy of it, such as a cluster's worker gets, gives the same results.
    7. It calls `best` only while `apply` runs.

    Parameters
    ----------
    stage
        An instance, with the parameters that you want checked.
    documents
        Whatever `Index.build` takes, for a step that needs particular ids, fields or metadata.
        The random collection has the fields `title` and `text`.
    queries
        Texts to search for, which must be given with `documents`.

    Raises
    ------
    BrokenPromiseError
        An `AssertionError` that names the first promise broken, and a case that shows it.

    Examples
    --------
    >>> from ir_lm import RM3
    >>> from ir_lm.testing import check_stage
    >>> check_stage(RM3(terms=10))
    """
    if not isinstance(stage, Stage | Rescorer):
        raise ParameterError(f"{stage!r:.60} is not a stage or a rescorer; give one such as RM3()")
    if documents is None:
        documents = _titled_sample()
        queries = queries or QUERIES
    if not queries or isinstance(queries, str):
        raise ParameterError("give a list of queries that suit the documents")

    with Index.build(documents, threads=1) as index:
        with promise(stage, "it copes with any query, and with an empty index"):
            _check_runs(stage, index, queries)
        with promise(stage, "it gives the same results each time"):
            _check_repeats(stage, index, queries)
        with promise(stage, "pruned search equals exhaustive search"):
            check_pruning(stage, index, queries)
        with promise(stage, "search, score and explain agree"):
            check_agreement(stage, index, queries)
        with promise(stage, "results do not depend on segments or on adds and deletes"):
            _check_history(stage, index, queries)
        if isinstance(stage, Stage):
            with promise(stage, "a copy of it gives the same results"):
                _check_copy(stage, index, queries)
            with promise(stage, "it calls best only while apply runs"):
                _check_calls_of_best(stage, index, queries)


def _titled_sample() -> list[dict[str, str]]:
    return [
        {"id": id, "title": " ".join(text.split()[:_TITLE_WORDS]), "text": text}
        for id, text in sample_documents().items()
    ]


def _check_runs(step: Step, index: Index, queries: Sequence[str]) -> None:
    for query in [*queries, *_FRUITLESS_QUERIES]:
        index.search(query, step)
    with Index.build([]) as empty:
        empty.search(queries[0], step)


def _check_repeats(step: Step, index: Index, queries: Sequence[str]) -> None:
    """A batch shares one copy of the step among its queries, and a lone search makes its own."""
    twice = [*queries, *reversed(queries)]
    run = index.search_many(twice, step, _DEPTH, threads=1, operators=False)
    for query, hits in zip(twice, run.values(), strict=True):
        require_same(query, hits, index.search(query, step, _DEPTH))


def _check_history(step: Step, fresh: Index, queries: Sequence[str]) -> None:
    """Reach the same documents in another order, in two segments and after a delete."""
    documents = list(fresh.documents())[::-1]
    middle = len(documents) // 2
    doomed = Document("a document to delete", {"text": " ".join(queries)})
    with Index.build([doomed, *documents[middle:]], threads=1) as changed:
        changed.add(documents[:middle], threads=1)
        changed.delete(doomed.id)
        for query in queries:
            expected = fresh.search(query, step, _DEPTH)
            require_same(query, changed.search(query, step, _DEPTH), expected)


def _check_copy(stage: Stage, index: Index, queries: Sequence[str]) -> None:
    # A deep copy is made as a pickle is, but also of a class that is defined in a function.
    copied = copy.deepcopy(stage)
    for query in queries:
        require_same(query, index.search(query, copied, _DEPTH), index.search(query, stage, _DEPTH))


class _WatchedCollection(OneMachine):
    """Fails if `best` is called after the stage has been applied."""

    has_applied = False

    def best(self, function: ScoringFunction, k: int) -> ScoredDocuments:
        require(not self.has_applied, "it was called later, from a feature")
        return super().best(function, k)


def _check_calls_of_best(stage: Stage, index: Index, queries: Sequence[str]) -> None:
    prepared = index.searcher.prepare()
    scanner = SnapshotScanner(prepared.scorer)
    for query in queries:
        collection = _WatchedCollection()
        function = stage.apply(prepared.first_function(query, NO_ADDRESS, scanner, collection))
        collection.has_applied = True
        best_scanned(function, _DEPTH)
