"""bm25s with its Numba backend."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from benchmarks.engines.base import PythonEngine, Search, singly
from benchmarks.workload import Batch


class Bm25s(PythonEngine):
    name = "bm25s"
    distribution = "bm25s"
    features = ("filters", "other languages")

    def index_settings(self) -> tuple[object, ...]:
        return (*super().index_settings(), self.parameters)  # It stores scores, not counts.

    def build(self) -> None:
        import bm25s

        ids, texts, values = zip(*self.workload.documents(), strict=True)
        retriever = bm25s.BM25(**self.parameters, backend="numba", csc_backend="scipy")
        retriever.index(self._tokenize(texts, return_ids=True), show_progress=False)
        retriever.save(self.index, show_progress=False)
        (self.index / "documents.json").write_bytes(msgspec.json.encode([ids, values]))

    def open(self) -> Search:
        import bm25s
        import numpy as np
        from bm25s.numba import retrieve_utils

        # It would otherwise compile for some seconds at every start.
        retrieve_utils._retrieve_internal_jitted_serial.enable_caching()
        retriever = bm25s.BM25.load(self.index, show_progress=False)
        identifiers, values = msgspec.json.decode((self.index / "documents.json").read_bytes())
        ids, values = np.array(identifiers, object), np.array(values, float)
        wanted = self.workload.filter
        mask = wanted and ((wanted.low <= values) & (values <= wanted.high)).astype(np.float32)

        def search(queries: list[str], batch: Batch) -> Iterable[Sequence[str]]:
            results = retriever.retrieve(
                self._tokenize(queries, return_ids=False),
                corpus=ids,
                k=min(batch.k, len(ids)),
                n_threads=batch.threads,
                weight_mask=mask,
                show_progress=False,
            )
            # It pads every ranking to k with documents that do not match.
            matches = np.count_nonzero(results.scores, axis=1)
            return [row[:count] for row, count in zip(results.documents, matches, strict=True)]

        return singly(search) if self.workload.interface == "single" else search

    def _tokenize(self, texts: Sequence[str], return_ids: bool) -> Any:
        import bm25s
        import Stemmer

        return bm25s.tokenize(
            texts,
            stopwords="en" if self.workload.stopwords == "lucene" else [],  # "en" is Lucene's.
            stemmer=Stemmer.Stemmer(self.workload.language, 0),
            return_ids=return_ids,
            show_progress=False,
        )
