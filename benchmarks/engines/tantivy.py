"""tantivy through its Python bindings. Its BM25 parameters are fixed."""

import shutil
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.engines.base import PythonEngine, Search, one_by_one
from benchmarks.workload import LANGUAGE_NAMES

HEAP_BYTES_PER_THREAD = 500_000_000
"""Enough for a million passages to be written without a merge."""


class Tantivy(PythonEngine):
    name = "tantivy"
    distribution = "tantivy"
    features = ("positions", "phrases", "filters", "other languages")

    def build(self) -> None:
        self._write(self.index, self.workload.index_threads)

    def _write(self, folder: Path, threads: int) -> None:
        import tantivy

        schema = tantivy.SchemaBuilder()
        schema.add_unsigned_field("row", fast=True)
        schema.add_integer_field("value", fast=True)
        schema.add_text_field(
            "text",
            stored=self.workload.full,
            tokenizer_name="benchmark",
            index_option="position" if self.workload.full else "freq",
        )
        index = tantivy.Index(schema.build(), str(folder))
        index.register_tokenizer("benchmark", self._analyzer())
        writer = index.writer(HEAP_BYTES_PER_THREAD * threads, threads)
        # Ids are kept by row beside the index: its document store is far slower to read.
        ids: list[str] = []
        for identifier, text, value in self.workload.documents():
            document = tantivy.Document()
            document.add_unsigned("row", len(ids))
            document.add_text("text", text)
            if value is not None:
                document.add_integer("value", value)
            writer.add_document(document)
            ids.append(identifier)
        writer.commit()
        writer.wait_merging_threads()
        (folder / "ids.json").write_bytes(msgspec.json.encode(ids))

    def open(self) -> Search:
        from tantivy import FieldType, Index, Occur, Query

        # One segment searches fastest. The bindings cannot merge, so one thread writes a copy.
        folder = self.folder / "one-segment"
        if not (folder / "ids.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            self._write(folder, threads=1)
        index = Index.open(str(folder))
        schema, searcher, analyzer = index.schema, index.searcher(), self._analyzer()
        ids = msgspec.json.decode((folder / "ids.json").read_bytes())
        wanted = self.workload.filter

        def parse(text: str) -> Query:
            if self.workload.phrases and len(tokens := analyzer.pre_tokenize(text).tokens) > 1:
                return Query.phrase_query(schema, "text", [(t.position, t.text) for t in tokens])
            # It splits "Zipf's" in two, and would search the long list of "s" that others lack.
            words = (word for word in analyzer.analyze(text) if word != "s")
            terms = (Query.term_query(schema, "text", word, "freq") for word in words)
            return Query.boolean_query([(Occur.Should, term) for term in terms])

        def search_one(text: str, k: int) -> list[str]:
            query = parse(text)
            if wanted:
                kept = Query.range_query(
                    schema, "value", FieldType.Integer, wanted.low, wanted.high
                )
                query = Query.boolean_query([(Occur.Must, query), (Occur.Must, kept)])
            hits = searcher.search(query, k, count=False).hits  # Counting would stop it pruning.
            rows = searcher.fast_field_values("row", [address for _, address in hits])
            return [ids[row] for row in rows]

        return one_by_one(search_one)

    def _analyzer(self) -> Any:
        from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

        builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
        if self.workload.stopwords == "lucene":
            builder = builder.filter(Filter.stopword("english"))  # The same 33 words.
        language = LANGUAGE_NAMES[self.workload.language].lower()
        return builder.filter(Filter.stemmer(language)).build()
