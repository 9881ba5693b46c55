"""An indexer, a retriever and two rerankers for PyTerrier's pipelines. None of them needs Java."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from ir_lm.analysis.terms import as_term
from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import InputError, ParameterError, require
from ir_lm.formats.documents.findings import Findings
from ir_lm.formats.documents.keys import KeyRules, named_keys
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.io.sources import PathLike
from ir_lm.index import Index
from ir_lm.integrations.records import record_batches
from ir_lm.options import option
from ir_lm.ranking.batches import search_each
from ir_lm.ranking.prepared import PreparedSearch
from ir_lm.ranking.query.queries import Query, check_k, id_list, query_mapping
from ir_lm.ranking.results.packed_ids import id_column
from ir_lm.ranking.results.runs import places_within
from ir_lm.ranking.scorer.texts import scores_of_texts
from ir_lm.ranking.searcher import Options
from ir_lm.ranking.spelling import RankingLike, as_pipeline, with_parameters
from ir_lm.ranking.stages.pipeline import Pipeline
from ir_lm.records import DocumentBatch
from ir_lm.storage.build_options import BuildKeywords
from ir_lm.storage.segment.stored_text import STORED_TEXT

if TYPE_CHECKING:
    import pandas as pd

pt = require("pyterrier", "pyterrier")


class Indexer(pt.Indexer):  # type: ignore[name-defined,misc]
    """Builds an index from dicts with a `docno`, as PyTerrier's own indexers do.

    Parameters
    ----------
    path
        The folder to write. Without it, the index is kept in memory.
    fields
        The keys to search. By default they are the usual ones, such as `title` and `text`. Other
        keys become metadata.
    **options
        Those of `Index.build`.
    """

    def __init__(
        self,
        path: PathLike | None = None,
        fields: Sequence[str] = (),
        **options: Unpack[BuildKeywords],
    ) -> None:
        self.path = path
        self.fields = [fields] if isinstance(fields, str) else list(fields)
        self.options = options

    def index_inputs(self) -> list[list[str]]:
        """Tell PyTerrier which keys a document must have."""
        return [["docno", *(self.fields or ["text"])]]

    def index(self, documents: Any) -> Index:
        """Index the documents.

        Parameters
        ----------
        documents
            An iterable of dicts, or a data frame.

        Returns
        -------
        Index
            What a `Retriever` or `Reranker` takes.
        """
        records = documents.to_dict("records") if hasattr(documents, "columns") else documents
        return Index.build(self._batches(records), self.path, **self.options)

    def _batches(self, records: Iterable[Mapping[str, Any]]) -> Iterator[DocumentBatch]:
        options = ReadOptions(id_field="docno", text_fields=self.fields)
        findings = Findings(missing=named_keys(options))
        yield from record_batches(records, KeyRules(options, findings), "document")
        findings.finish()


class _RankingTransformer(pt.Transformer):  # type: ignore[name-defined,misc]
    """What the retriever and the reranker share: an index, and a ranking that can be tuned."""

    def __init__(self, index: Index | PathLike, model: RankingLike, options: Options) -> None:
        self.index = Index.open(index) if isinstance(index, str | os.PathLike) else index
        # With the preset's stages in the ranking, their parameters can be tuned too.
        self.model = as_pipeline(model, options.pop("preset", None), trusted=True)
        self.options = options
        ids = options.get("ids")
        if isinstance(ids, Iterator):
            options["ids"] = id_list(ids)  # Every search reads them again.
        self._prepared()  # Refuses bad options here, not in the middle of an experiment.

    def __repr__(self) -> str:
        return f"ir_lm.{type(self).__name__}({self._pipeline})"

    def get_parameter(self, name: str) -> object:
        """Give `pt.GridSearch` the value of a parameter, such as `mu` or `rm3.terms`."""
        parameters = self._pipeline.parameters
        if name.rstrip("_") in parameters:
            return parameters[name.rstrip("_")]
        return super().get_parameter(name)

    def set_parameter(self, name: str, value: object) -> None:
        """Let `pt.GridSearch` set a parameter of the ranking, or an attribute such as `model`."""
        if hasattr(self, name):
            setattr(self, name, value)
        else:
            self.model = as_pipeline(with_parameters(self._pipeline, {name: value}))

    @property
    def _pipeline(self) -> Pipeline:
        """The ranking. A grid search may have set `model` to a name."""
        return as_pipeline(self.model, trusted=True)

    def _prepared(self) -> PreparedSearch:
        return self.index.searcher.prepare(self.model, **self.options)

    def _queries(self, frame: "pd.DataFrame", *required: str) -> list[Query]:
        """Each row's query: its weighted terms in `query_toks`, or else its text in `query`."""
        with pt.validate.any(frame, context=self) as modes:
            for column in ("query", "query_toks"):
                modes.columns(includes=["qid", column, *required])
        if "query_toks" in frame:
            return [_as_terms(tokens) for tokens in frame["query_toks"].tolist()]
        return list(frame["query"].tolist())


class Retriever(_RankingTransformer):
    """A PyTerrier transformer from queries to results.

    Parameters
    ----------
    index
        An `Index`, or its folder.
    model
        The ranking, as for `Index.search`.
    num_results
        The most results for each query.
    text
        Whether to add each document's text, for a neural reranker that follows.
    threads
        How many threads search. By default there is one for each processor.
    **options
        Those of `Index.search`, such as `preset` and `where`.

    Examples
    --------
    >>> index = Indexer().index([{"docno": "a", "text": "moon"}, {"docno": "b", "text": "sea"}])
    >>> Retriever(index, "dirichlet").search("moon")["docno"].tolist()
    ['a']
    """

    def __init__(
        self,
        index: Index | PathLike,
        model: RankingLike = None,
        num_results: int = 1000,
        *,
        text: bool = False,
        threads: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(index, model, options)
        self.num_results = check_k(num_results)
        self.text = text
        self.threads = threads
        if text:
            self.index.snapshot.require(STORED_TEXT, option("text", True))

    def transform(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """Search for each query. Given results, it searches afresh for their queries.

        Parameters
        ----------
        frame
            It has `qid`, and `query` or `query_toks`.

        Returns
        -------
        pandas.DataFrame
            A row for each result: its query's columns, `docno`, `score` and `rank` from 0.
        """
        if "docno" in frame and "qid" in frame:
            frame = frame[pt.model.query_columns(frame)].drop_duplicates("qid")
        texts = self._queries(frame)
        queries = query_mapping(zip(frame["qid"], texts, strict=True))
        searched = search_each(
            self._prepared(), queries, self.num_results, self.threads, exclude_own_id=False
        )
        found = [hits for _, hits in searched]
        sizes = [len(hits) for hits in found]
        # Each query's row is repeated, once for each of its results.
        results = frame.take(np.arange(len(frame)).repeat(sizes)).reset_index(drop=True)
        results["docno"] = id_column([hits.packed_ids for hits in found]).to_pandas()
        results["score"] = np.concatenate([np.empty(0), *(hits.scores for hits in found)])
        results["rank"] = places_within(sizes) + pt.model.FIRST_RANK
        if self.text:
            results["text"] = [hit.document.text for hits in found for hit in hits]
        return results

    def fuse_rank_cutoff(self, k: int) -> Self | None:
        """Let `(retriever % 10).compile()` search for only ten results."""
        if not 1 <= k <= self.num_results:
            return None
        fused = copy.copy(self)
        fused.num_results = k
        return fused


class Reranker(_RankingTransformer):
    """A PyTerrier transformer that scores given results anew, whether or not they match.

    Parameters
    ----------
    index
        An `Index` that has the documents, or its folder.
    model, preset, operators
        As for `Index.search`.
    """

    def __init__(
        self,
        index: Index | PathLike,
        model: RankingLike = None,
        *,
        preset: str | None = None,
        operators: bool | None = None,
    ) -> None:
        super().__init__(index, model, Options(preset=preset, operators=operators))

    def transform(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """Score each row, and sort each query's rows.

        Parameters
        ----------
        frame
            It has `qid`, `docno`, and `query` or `query_toks`.

        Returns
        -------
        pandas.DataFrame
            Every row and column, with a new `score` and `rank`.
        """
        queries = self._queries(frame, "docno")
        prepared = self._prepared()
        prepared.check_batch(zip(frame["qid"], queries, strict=True))
        ids = id_list(frame["docno"].tolist())
        return _rescored(
            frame, lambda rows: prepared.score(queries[rows[0]], [ids[row] for row in rows])
        )


class TextReranker(_RankingTransformer):
    """A PyTerrier transformer that scores the text in each row, which no index need hold.

    It does the work of `pt.text.scorer`, as on the passages that `pt.text.sliding` cuts.

    Parameters
    ----------
    index
        An `Index`, or its folder, which supplies the analysis and the collection's statistics.
    model
        A model without stages. The query's words are scored one by one.
    column
        The column that holds the text.

    Examples
    --------
    >>> index = Index.build({"a": "moon tide", "b": "river sea"})
    >>> row = {"qid": "1", "query": "moon", "docno": "new", "text": "the moon"}
    >>> (scored,) = TextReranker(index, "jm:lambda=0.5")([row])
    >>> print(f"{scored['score']:.4f}")  # log(1/2 · 1/2 + 1/2 · 1/4)
    -0.9808
    """

    def __init__(
        self, index: Index | PathLike, model: RankingLike = None, *, column: str = "text"
    ) -> None:
        super().__init__(index, model, Options())
        self.column = column

    def _prepared(self) -> PreparedSearch:
        if self._pipeline.stages:
            raise ParameterError(
                f"{self._pipeline.stages[0].name} needs documents that are in the index, so"
                " TextReranker takes a model alone; Reranker takes any ranking"
            )
        return super()._prepared()

    def transform(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """Score each row's text, and sort each query's rows.

        Parameters
        ----------
        frame
            It has `qid`, `docno`, the text's column, and `query` or `query_toks`.

        Returns
        -------
        pandas.DataFrame
            Every row and column, with a new `score` and `rank`.
        """
        queries = self._queries(frame, "docno", self.column)
        prepared = self._prepared()
        prepared.check_batch(zip(frame["qid"], queries, strict=True))
        texts = frame[self.column].tolist()
        for id, text in zip(frame["docno"], texts, strict=True):
            if not isinstance(text, str):
                raise InputError(f"the {self.column} of {id} must be a string, not {text!r:.60}")

        def score(rows: list[int]) -> Float64Array:
            terms = prepared.analyzer.terms_of_many([texts[row] for row in rows])
            return scores_of_texts(prepared.function(queries[rows[0]]), terms)

        return _rescored(frame, score)


def _rescored(frame: "pd.DataFrame", score: Callable[[list[int]], Float64Array]) -> "pd.DataFrame":
    """The frame, scored and ranked anew. `score` is given the numbers of one query's rows."""
    ids = id_list(frame["docno"].tolist())
    groups = frame.groupby("qid", sort=False, dropna=False).indices.values()
    scores = np.empty(len(frame))
    order = [np.empty(0, np.int64)]
    for rows in map(np.asarray, groups):
        scores[rows] = score(rows.tolist())
        order.append(_best_first(rows, ids, scores))
    results = frame.assign(score=scores).take(np.concatenate(order)).reset_index(drop=True)
    results["rank"] = places_within([len(rows) for rows in groups]) + pt.model.FIRST_RANK
    return results


def _as_terms(tokens: Query) -> Query:
    """Mark the keys of a dict as terms. Anything else is left for the search to read or refuse."""
    if not isinstance(tokens, Mapping):
        return tokens
    return {as_term(key) if isinstance(key, str) else key: weight for key, weight in tokens.items()}


def _best_first(rows: Int64Array, ids: Sequence[str], scores: Float64Array) -> Int64Array:
    """The rows by score, with ties going to the greater id."""
    by_id = np.array(sorted(rows.tolist(), key=ids.__getitem__, reverse=True), np.int64)
    return by_id[np.argsort(-scores[by_id], kind="stable")]
