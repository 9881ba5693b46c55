"""ir-lm as its users run it, and the variants that it is compared with."""

import os
import random
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module, resources
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

from benchmarks.engines.base import PythonEngine, Search, as_retriever, one_by_one
from benchmarks.processes import run_to_end
from benchmarks.workload import Batch, digest

COMMAND = str(Path(sys.executable).with_name("ir-lm"))
WARM_UP_DOCUMENTS = 20_000
PACKAGES_THAT_SHAPE_AN_INDEX = ("analysis", "storage", "strings")
SEGMENTS, DELETED_SHARE = 10, 0.05


class IrLm(PythonEngine):
    name = "ir-lm"
    distribution = "ir-lm"
    features = ("positions", "phrases", "filters", "other languages", "Chinese")

    @property
    def model(self) -> str:
        return self.workload.model

    def fingerprint(self) -> str:
        root = Path(str(resources.files("ir_lm")))
        files = (file for it in PACKAGES_THAT_SHAPE_AN_INDEX for file in (root / it).rglob("*.py"))
        return digest([file.read_bytes() for file in sorted(files)])

    def rehearse_build(self) -> None:
        sample = self.workload.capped(WARM_UP_DOCUMENTS, self.folder)
        run_to_end(IrLm(sample, self.folder).build_command(), self.log)

    def build_command(self) -> list[str]:
        workload = self.workload
        return [
            *(COMMAND, "index", workload.corpus, "--index", str(self.index), "--overwrite"),
            *("--language", workload.language),
            *(f"--{name}={value}" for name, value in self._analysis().items()),
            *("--threads", str(workload.index_threads)),
            *(() if workload.full or workload.filter else ("--minimal",)),
        ]

    def _analysis(self) -> dict[str, Any]:
        """The peers index no joined forms, so nor do we, unless it is our default that is timed."""
        if self.workload.stopwords == "default":
            return {}
        return {"stopwords": self.workload.stopwords, "splitting": "plain"}

    def _ranking(self) -> Any:
        from ir_lm.ranking.spelling import parse_ranking, with_parameters

        return with_parameters(parse_ranking(self.model), self.parameters)

    def open(self) -> Search:
        from ir_lm import Index

        index, workload = Index.open(self.index), self.workload
        model = self._ranking()
        options: dict[str, Any] = {"operators": True} if workload.phrases else {}
        if wanted := workload.filter:
            options["where"] = {wanted.key: {">=": wanted.low, "<=": wanted.high}}
        spell = '"{}"'.format if workload.phrases else str
        if workload.interface == "single":
            return one_by_one(lambda text, k: index.search(spell(text), model, k, **options).ids)
        if workload.interface == "pyterrier":
            from ir_lm.integrations.pyterrier import Retriever

            return as_retriever(lambda it: Retriever(index, model, it.k, threads=it.threads))

        def search(queries: list[str], batch: Batch) -> Iterable[Sequence[str]]:
            topics = {str(number): spell(text) for number, text in enumerate(queries)}
            run = index.search_many(topics, model, batch.k, batch.threads, **options)
            return (run[topic].ids for topic in topics)

        return search


class OtherCheckout(IrLm):
    """The checkout that IR_LM_CHECKOUT names, on an index that it builds with no option."""

    name = "ir-lm-checkout"

    def missing_software(self) -> str | None:
        return None if os.environ.get("IR_LM_CHECKOUT") else "IR_LM_CHECKOUT is not set"

    def fingerprint(self) -> str:
        return os.environ["IR_LM_CHECKOUT"]

    def build_command(self) -> list[str]:
        return self._worker_command("build")

    def build(self) -> None:
        self._imported().Index.build(self.workload.corpus, self.index)

    def open(self) -> Search:
        self._imported()
        return super().open()

    def _ranking(self) -> Any:
        return getattr(self._imported(), self.model.capitalize())(**self.parameters)

    def _imported(self) -> ModuleType:
        """Its package. The worker has imported no other."""
        sys.path.insert(0, os.environ["IR_LM_CHECKOUT"])
        return import_module("ir_lm")


class Fragmented(IrLm):
    """The same documents, added in parts, with some then deleted."""

    name = "ir-lm-fragmented"

    def build_command(self) -> list[str]:
        return self._worker_command("build")

    def build(self) -> None:
        from ir_lm import Index

        documents = {name: text for name, text, _ in self.workload.documents()}
        first, *rest = (dict(islice(documents.items(), n, None, SEGMENTS)) for n in range(SEGMENTS))
        with patch(
            "ir_lm.storage.writer.merge.MERGE_FACTOR", SEGMENTS + 1
        ):  # Or they would be joined.
            index = Index.build(first, self.index, minimal=True, **self._analysis())
            for part in rest:
                index.add(part)
            index.delete(random.Random(0).sample(list(documents), int(DELETED_SHARE * len(index))))
        assert len(index.snapshot.segments) == SEGMENTS


class Floor(IrLm):
    """Only sums the postings of each query's terms, which are looked up beforehand."""

    name = "postings-read"

    def open(self) -> Search:
        import numba
        import numpy as np

        from ir_lm import Index
        from ir_lm.strings import Strings

        def total(postings: Any, starts: Any, terms: Any) -> Any:
            summed = np.uint16(0)
            for term in terms[terms >= 0]:
                own = postings[starts[term] : starts[term + 1]]
                for place in range(len(own)):
                    summed = np.uint16(summed + own[place])
            return summed

        index, compiled_total = Index.open(self.index), numba.njit(total)
        analysed = [set(index.analyze(text)) for text in self.workload.query_texts()]
        words = Strings.of([term for terms in analysed for term in terms])
        starts = np.cumsum([0, *map(len, analysed)])
        reads = [(it.postings.arrays, it.terms.find(words)) for it in index.snapshot.segments]

        def read(queries: list[str], batch: Batch) -> Iterable[Sequence[str]]:
            asked = slice(starts[batch.first], starts[batch.first + batch.queries])
            for arrays, terms in reads:
                compiled_total(arrays.postings, arrays.term_starts, terms[asked])
            return []

        return read
