"""An indexer, a retriever and a reranker for PyTerrier's pipelines. None of them needs Java."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np

from ir_lm.analysis.terms import Term
from ir_lm.errors import require
from ir_lm.formats.documents.keys import Findings, KeyRules, named_keys, require_named_keys
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.io.sources import PathLike
from ir_lm.index import Index
from ir_lm.integrations.records import record_batches
from ir_lm.ranking.catalogue import RankingLike, as_pipeline, with_parameters
from ir_lm.ranking.query.queries import Query, id_list, query_mapping
from ir_lm.ranking.results.packed_ids import id_column
from ir_lm.ranking.results.runs import places_within
from ir_lm.ranking.searcher import Options, PreparedSearch, check_k
from ir_lm.records import DocumentBatch

pt = require("pyterrier", "pyterrier")


class Indexer(pt.Indexer):  # type: ignore[name-defined,misc]
    """Indexes dicts with a `docno`. The other options are those of `Index.build`.

    `fields` are the keys to search; by default the usual ones, such as `title` and `text`.
    """

    def __init__(
        self, path: PathLike | None = None, fields: Sequence[str] = (), **options: Any
    ) -> None:
        self.path, self.options = path, options
        self.fields = [fields] if isinstance(fields, str) else list(fields)

    def index_inputs(self) -> list[list[str]]:
        return [["docno", *(self.fields or ["text"])]]

    def index(self, documents: Any) -> Index:
        records = documents.to_dict("records") if hasattr(documents, "columns") else documents
        return Index.build(self._batches(records), self.path, **self.options)

    def _batches(self, records: Iterable[Mapping[str, Any]]) -> Iterator[DocumentBatch]:
        options = ReadOptions(id_field="docno", text_fields=self.fields)
        findings = Findings(missing=named_keys(options))
        yield from record_batches(records, KeyRules(options, findings), "document")
        require_named_keys(findings)


class _Ranking(pt.Transformer):  # type: ignore[name-defined,misc]
    def __init__(self, index: Index | PathLike, model: RankingLike, options: Options) -> None:
        self.index = Index.open(index) if isinstance(index, str | os.PathLike) else index
        self.model, self.options = as_pipeline(model, options.pop("preset", None)), options
        if isinstance(ids := options.get("ids"), Iterator):
            options["ids"] = id_list(ids)  # Every search reads them again.
        self._prepared()  # Refuses bad options now, not in the middle of an experiment.

    def __repr__(self) -> str:
        return f"ir_lm.{type(self).__name__}({as_pipeline(self.model)})"

    def get_parameter(self, name: str) -> Any:
        """With `set_parameter`, lets `pt.GridSearch` tune `mu`, `rm3.terms` and the like."""
        known = as_pipeline(self.model).parameters
        return known[name.rstrip("_")] if name.rstrip("_") in known else super().get_parameter(name)

    def set_parameter(self, name: str, value: Any) -> None:
        if hasattr(self, name):
            setattr(self, name, value)
        else:
            self.model = as_pipeline(with_parameters(self.model, {name: value}))

    def _prepared(self) -> PreparedSearch:
        return self.index.searcher.prepare(self.model, **self.options)

    def _queries(self, frame: Any, *required: str) -> list[Query]:
        """`query_toks`, PyTerrier's column of weighted terms, goes before `query`."""
        with pt.validate.any(frame, context=self) as modes:
            for column in ("query", "query_toks"):
                modes.columns(includes=["qid", column, *required])
        if "query_toks" in frame:
            return list(map(_as_terms, frame["query_toks"].tolist()))
        return list(frame["query"].tolist())


def _as_terms(tokens: Query) -> Query:
    """Marks the keys of a dict as terms. Anything else is left for the search to read or refuse."""
    if not isinstance(tokens, Mapping):
        return tokens
    return {Term(key) if isinstance(key, str) else key: weight for key, weight in tokens.items()}


class Retriever(_Ranking):
    """Queries to results. Given results, it retrieves afresh for their queries."""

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
        """`text=True` adds each document's text, for a neural reranker that follows."""
        super().__init__(index, model, options)
        self.num_results, self.text, self.threads = check_k(num_results), text, threads
        if text:
            self.index.snapshot.require_full("text=True")

    def transform(self, frame: Any) -> Any:
        if "docno" in frame and "qid" in frame:
            frame = frame[pt.model.query_columns(frame)].drop_duplicates("qid")
        texts = self._queries(frame)
        queries, prepared = query_mapping(zip(frame["qid"], texts, strict=True)), self._prepared()
        found = [
            it for _, it in prepared.search_each(queries, self.num_results, self.threads, False)
        ]
        sizes = [len(hits) for hits in found]
        results = frame.take(np.arange(len(frame)).repeat(sizes)).reset_index(drop=True)
        results["docno"] = id_column([hits.packed_ids for hits in found]).to_pandas()
        results["score"] = np.concatenate([np.empty(0), *(hits.scores for hits in found)])
        results["rank"] = places_within(sizes) + pt.model.FIRST_RANK
        if self.text:
            results["text"] = [hit.document.text for hits in found for hit in hits]
        return results

    def fuse_rank_cutoff(self, k: int) -> Self | None:
        """Makes `(retriever % 10).compile()` search for ten."""
        if not 1 <= k <= self.num_results:
            return None
        fused = copy.copy(self)
        fused.num_results = k
        return fused


class Reranker(_Ranking):
    """Scores the given documents, matching or not, and keeps every row and column."""

    def __init__(
        self,
        index: Index | PathLike,
        model: RankingLike = None,
        *,
        preset: str | None = None,
        operators: bool | None = None,
    ) -> None:
        super().__init__(index, model, Options(preset=preset, operators=operators))

    def transform(self, frame: Any) -> Any:
        queries, prepared = self._queries(frame, "docno"), self._prepared()
        prepared.check_batch(zip(frame["qid"], queries, strict=True))
        ids = id_list(frame["docno"].tolist())
        addresses, scores = prepared.snapshot.locate(ids), np.empty(len(frame))
        groups = list(frame.groupby("qid", sort=False, dropna=False).indices.values())
        order = [np.empty(0, np.int64)]
        for rows in groups:
            scores[rows] = prepared.function(queries[rows[0]]).filtered_scores(addresses[rows])
            by_id = np.array(sorted(rows.tolist(), key=ids.__getitem__, reverse=True))
            order.append(by_id[np.argsort(-scores[by_id], kind="stable")])
        results = frame.assign(score=scores).take(np.concatenate(order)).reset_index(drop=True)
        results["rank"] = places_within(list(map(len, groups))) + pt.model.FIRST_RANK
        return results
