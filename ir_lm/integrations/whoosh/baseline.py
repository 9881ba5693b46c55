"""Whoosh's own ranking, as a system to compare with."""

from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Any

from whoosh import analysis, fields, index, lang, query

from ir_lm import progress
from ir_lm.formats.documents.source import as_batches
from ir_lm.integrations.whoosh.analysis import terms_of

_WRITER_MEGABYTES = 256


class WhooshBaseline:
    """BM25F at Whoosh's defaults, with its stemmer and stop words, on any of a query's words.

    It indexes the documents in a temporary folder, which goes when the object does.
    """

    name = "whoosh"

    def __init__(self, documents: Any, language: str = "en") -> None:
        self._analyzer = _analyzer(language)
        self._folder = TemporaryDirectory(prefix="ir-lm-whoosh-", ignore_cleanup_errors=True)
        schema = fields.Schema(text=fields.TEXT(self._analyzer, phrase=False))
        self._index, self._ids = index.create_in(self._folder.name, schema), []
        writer = self._index.writer(limitmb=_WRITER_MEGABYTES)
        with writer, progress.task("Indexing with Whoosh") as advance:
            for batch in as_batches(documents):
                for document in batch:
                    writer.add_document(text=document.text)
                    advance(1)
                self._ids += batch.ids

    def search_many(
        self, queries: Mapping[str, str], *, k: int = 1000
    ) -> dict[str, dict[str, float]]:
        run = {}
        with self._index.searcher() as searcher, progress.task("Whoosh", len(queries)) as advance:
            for name, text in queries.items():
                terms = [query.Term("text", word) for word in terms_of(self._analyzer, text)]
                found = searcher.search(query.Or(terms).normalize(), limit=k)
                run[name] = {self._ids[number]: score for score, number in found.top_n}
                advance(1)
        return run

    def close(self) -> None:
        self._folder.cleanup()


def _analyzer(language: str) -> Any:
    if language == "en":
        return analysis.StemmingAnalyzer(cachesize=-1)
    if language in lang.languages:
        return analysis.LanguageAnalyzer(language, cachesize=-1)
    return analysis.StandardAnalyzer(stoplist=None)
