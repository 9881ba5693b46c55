"""Whoosh, on the start of the corpus: it would take many minutes over a million documents."""

from collections.abc import Iterable, Sequence

from benchmarks.engines.base import PythonEngine, Search
from benchmarks.workload import Batch


class Whoosh(PythonEngine):
    name = "whoosh"
    distribution = "whoosh"
    document_cap = 20_000
    query_cap = 200

    def algorithms(self, threads: int) -> tuple[str, ...]:
        return ("block-quality", "exhaustive")

    def build(self) -> None:
        from whoosh import analysis, fields, index

        # Its own stop list, which is about the size of Lucene's.
        stoplist = analysis.STOP_WORDS if self.workload.stopwords == "lucene" else None
        analyzer = analysis.StemmingAnalyzer(stoplist=stoplist, cachesize=-1)
        schema = fields.Schema(id=fields.STORED, text=fields.TEXT(analyzer, phrase=False))
        writer = index.create_in(str(self.index), schema).writer(limitmb=512)
        for identifier, text, _ in self.workload.documents():
            writer.add_document(id=identifier, text=text)
        writer.commit()

    def open(self) -> Search:
        from whoosh import index, query, scoring

        weighting = scoring.BM25F(B=self.parameters["b"], K1=self.parameters["k1"])
        searcher = index.open_dir(str(self.index)).searcher(weighting=weighting)
        ids = [stored["id"] for stored in searcher.all_stored_fields()]
        analyze = searcher.schema["text"].process_text

        def search(queries: list[str], batch: Batch) -> Iterable[Sequence[str]]:
            # Pure Python, so more threads would not help it.
            for text in queries:
                terms = query.Or([query.Term("text", term) for term in analyze(text, mode="query")])
                results = searcher.search(
                    terms, limit=batch.k, optimize=batch.algorithm == "block-quality"
                )
                yield [ids[number] for _, number in results.top_n]

        return search
