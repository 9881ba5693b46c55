"""PISA through pyterrier-pisa's batch call, beneath its slow pandas layer."""

from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import Any

from benchmarks.engines.base import PythonEngine, Search, as_retriever, singly
from benchmarks.workload import Batch


class Pisa(PythonEngine):
    name = "pisa"
    distribution = "pyterrier-pisa"
    models = ("dirichlet",)

    def algorithms(self, threads: int) -> tuple[str, ...]:
        pruning = ("maxscore", "block_max_maxscore", "block_max_wand", "wand")
        # Its term-at-a-time search has one accumulator for all threads, and no retriever.
        has_it = threads == 1 and self.workload.interface != "pyterrier"
        return (*pruning, "ranked_or_taat") if has_it else pruning

    def build(self) -> None:
        from pyterrier_pisa.stopwords import _STOPWORDS

        # PISA itself drops stop words from queries only.
        is_stopword = frozenset(_STOPWORDS.get(self.workload.stopwords, ())).__contains__
        self._pisa_index().index(
            {"docno": identifier, "text": " ".join(filterfalse(is_stopword, text.lower().split()))}
            for identifier, text, _ in self.workload.documents()
        )
        self._retriever()  # Compresses the postings and computes their score bounds.

    def size(self) -> int:
        """What a search reads; the forward and uncompressed files beside it are left out."""
        files = [*self.index.glob("*.bmw.*"), *self.index.glob("fwd.*lex")]
        return sum(file.stat().st_size for file in files)

    def open(self) -> Search:
        import numpy as np
        from pyterrier_pisa import _pisathon

        if self.workload.interface == "pyterrier":
            return as_retriever(
                lambda batch: self._retriever(
                    num_results=batch.k,
                    threads=batch.threads,
                    query_algorithm=batch.algorithm,
                    query_weighted=True,
                )
            )
        context = self._retriever()._ctxt

        def search(queries: list[str], batch: Batch) -> Iterable[Sequence[str]]:
            room = len(queries) * batch.k
            ids, ranks = np.empty(room, object), np.empty(room, np.int32)
            found = _pisathon.retrieve(
                context,
                batch.algorithm,
                list(enumerate(queries)),
                k=batch.k,
                threads=batch.threads,
                query_weighted=1,  # Otherwise a repeated query word counts once.
                result_qidxs=np.empty(room, np.int32),
                result_docnos=ids,
                result_ranks=ranks,
                result_scores=np.empty(room, np.float32),
            )
            rankings: Any = np.split(ids[:found], np.flatnonzero(ranks[:found] == 0)[1:])
            return list(rankings)

        return singly(search) if self.workload.interface == "single" else search

    def _pisa_index(self) -> Any:
        from pyterrier_pisa import PisaIndex

        return PisaIndex(
            str(self.index),
            text_field="text",
            stops=self.workload.stopwords,
            threads=self.workload.index_threads,
        )

    def _retriever(self, **options: Any) -> Any:
        index = self._pisa_index()
        return (index.qld if self.model == "dirichlet" else index.bm25)(
            **self.parameters, **options
        )
