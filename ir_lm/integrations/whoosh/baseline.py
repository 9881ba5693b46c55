"""Whoosh's own ranking, as a system to compare with."""

from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Any

from whoosh import analysis, fields, index, lang, query

from ir_lm import progress
from ir_lm.formats.documents.source import as_batches
from ir_lm.integrations.whoosh.analysis import terms_of

_WRITER_MEGABYTES = 256
"""The more that Whoosh's writer may hold, the fewer sorted runs it writes and merges."""

_UNBOUNDED_CACHE = -1
"""Makes Whoosh remember every stem, which is its fastest way to index."""


class WhooshBaseline:
    """BM25F at Whoosh's defaults, on any of a query's words. Pass it to `experiment` as a system.

    It indexes the documents in a temporary folder, which goes when the object does.

    Parameters
    ----------
    documents
        Anything that `Index.build` takes.
    language
        The code of the language whose stemmer and stop words Whoosh uses. For one that it does
        not know, it uses none.

    Examples
    --------
    >>> baseline = WhooshBaseline({"a": "moon tide", "b": "river sea"})
    >>> list(baseline.search_many({"q1": "tides"})["q1"])
    ['a']
    >>> baseline.close()
    """

    name = "whoosh"

    def __init__(self, documents: Any, language: str = "en") -> None:
        self._analyzer = _analyzer_for(language)
        self._folder = TemporaryDirectory(prefix="ir-lm-whoosh-", ignore_cleanup_errors=True)
        schema = fields.Schema(text=fields.TEXT(self._analyzer, phrase=False))
        self._index = index.create_in(self._folder.name, schema)
        self._ids: list[str] = []
        """By Whoosh's document number, which counts the documents as they are added."""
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
        """Search for each query.

        Parameters
        ----------
        queries
            The text of each query, by its id.
        k
            The most results for each.

        Returns
        -------
        dict
            For each query's id, the score of each result by its id.
        """
        run = {}
        with self._index.searcher() as searcher, progress.task("Whoosh", len(queries)) as advance:
            for query_id, text in queries.items():
                terms = [query.Term("text", term) for term in terms_of(self._analyzer, text)]
                results = searcher.search(query.Or(terms).normalize(), limit=k)
                run[query_id] = {self._ids[number]: score for score, number in results.top_n}
                advance(1)
        return run

    def close(self) -> None:
        """Delete the temporary folder at once."""
        self._folder.cleanup()


def _analyzer_for(language: str) -> Any:
    if language == "en":
        return analysis.StemmingAnalyzer(cachesize=_UNBOUNDED_CACHE)
    if language in lang.languages:
        return analysis.LanguageAnalyzer(language, cachesize=_UNBOUNDED_CACHE)
    return analysis.StandardAnalyzer(stoplist=None)
