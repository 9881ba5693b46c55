"""ir-lm as its users run it: the `index` command, and `Index.search_many`."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.engines.base import PythonEngine, Search
from benchmarks.processes import run_to_end
from benchmarks.workload import Batch
from ir_lm.smoothing import MODELS

WARM_UP_DOCUMENTS = 20_000


class IrLm(PythonEngine):
    name = "ir-lm"
    distribution = "ir-lm"
    models = tuple(MODELS)
    features = ("positions", "filters", "other languages", "Chinese")

    def prepare(self) -> None:
        """Index a few documents, so that the timed build finds its kernels compiled."""
        sample = self.workload.capped(WARM_UP_DOCUMENTS, self.folder)
        run_to_end(IrLm(sample, self.folder).build_command(), self.log)

    def build_command(self) -> list[str]:
        workload = self.workload
        return [
            *(str(Path(sys.executable).with_name("ir-lm")), "index", workload.corpus),
            *("--index", str(self.index), "--overwrite"),
            *("--language", workload.language, "--stopwords", workload.stopwords),
            *("--threads", str(workload.index_threads)),
            *(() if workload.full else ("--minimal",)),
        ]

    def open(self) -> Search:
        from ir_lm import Index

        index = Index.open(self.index)
        model = MODELS[self.model](**self.parameters)
        wanted = self.workload.filter
        where = {wanted.key: {">=": wanted.low, "<=": wanted.high}} if wanted else None

        def search(queries: list[str], batch: Batch) -> Iterable[Sequence[str]]:
            topics = {str(number): text for number, text in enumerate(queries)}
            run = index.search_many(
                topics, model=model, k=batch.k, threads=batch.threads, where=where
            )
            return (list(run[topic].ids) for topic in topics)

        return search
