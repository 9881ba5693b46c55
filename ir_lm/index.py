"""The public face of an index. Each method hands its work to the package that owns it."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from ir_lm.analysis import Analyzer, Tokenizer
from ir_lm.analysis.languages import StopwordChoice
from ir_lm.analysis.terms import Term, spare_term
from ir_lm.arrays import Array
from ir_lm.errors import ClosedError, ParameterError
from ir_lm.formats.io.sources import PathLike
from ir_lm.ranking.catalogue import RankingLike
from ir_lm.ranking.query.queries import Query, id_list, query_mapping
from ir_lm.ranking.results.explanation import Explanation, explain
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.results.loans import Lender
from ir_lm.ranking.results.runs import Run
from ir_lm.ranking.searcher import Options, ScoreOptions, Searcher
from ir_lm.ranking.stages.pipeline import Pipeline
from ir_lm.records import Document, Text
from ir_lm.smoothing import Model
from ir_lm.storage.files.folder import DiskFolder, Folder, MemoryFolder
from ir_lm.storage.reader import reports
from ir_lm.storage.reader.analysis_check import analyzer_of, require_own_tokenizer
from ir_lm.storage.reader.matrix import CountMatrix, count_matrix
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.writer import changes
from ir_lm.storage.writer.builder import WriteOptions
from ir_lm.storage.writer.duplicates import Policy
from ir_lm.storage.writer.transaction import Added

if TYPE_CHECKING:
    from ir_lm.language.unigram.model import UnigramModel


class Index:
    """A collection as of one commit, until it is changed or refreshed.

    Threads may share it. Pickling it opens the same index in another process.
    """

    def __init__(self, snapshot: Snapshot, tokenizer: Tokenizer | None = None) -> None:
        if not isinstance(snapshot, Snapshot):
            raise ParameterError("get an index from Index.open(path) or Index.build(documents)")
        self._tokenizer, self._following = tokenizer, threading.Lock()
        self._path = snapshot.folder.path
        self._lender = Lender()
        self._move_to(snapshot, None)

    @classmethod
    def build(
        cls,
        documents: Any,
        path: PathLike | None = None,
        *,
        language: str | None = None,
        stopwords: StopwordChoice = None,
        stemmer: str | None = None,
        tokenizer: Tokenizer | None = None,
        minimal: bool = False,
        overwrite: bool = False,
        duplicates: Policy = "error",
        memory: int | str = "1GB",
        threads: int | None = None,
    ) -> "Index":
        """Index a dict of id to text, records, a data frame or files; in memory, without a path."""
        chosen = (language, stopwords, stemmer, tokenizer)
        analyzer = Analyzer.create(*chosen) if any(it is not None for it in chosen) else None
        folder = MemoryFolder() if path is None else DiskFolder(Path(path))
        options = WriteOptions(memory, threads, duplicates)
        return cls(
            changes.create(folder, documents, analyzer, options, minimal, overwrite), tokenizer
        )

    @classmethod
    def open(cls, path: PathLike, *, tokenizer: Tokenizer | None = None) -> "Index":
        return _open(DiskFolder(Path(path)), tokenizer)

    def close(self) -> None:
        """Release the index's files. Closing again does nothing.

        Earlier results keep their ids and scores, and whatever needs the index raises
        `ClosedError`. Work that another thread has begun holds the files until it returns.
        """
        self._lender.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def search(
        self, query: Query, model: RankingLike = None, k: int = 10, **options: Unpack[Options]
    ) -> Hits:
        return self.searcher.prepare(model, **options).search([query], k)[0]

    def search_many(
        self,
        queries: Mapping[str, Query] | Iterable[Any],
        model: RankingLike = None,
        k: int = 1000,
        threads: int | None = None,
        *,
        exclude_own_id: bool = False,
        **options: Unpack[Options],
    ) -> Run:
        prepared = self.searcher.prepare(model, **options)
        results = prepared.search_each(query_mapping(queries), k, threads, exclude_own_id)
        return Run(results, prepared.model)

    def score(
        self,
        query: Query,
        ids: Iterable[str],
        model: RankingLike = None,
        **options: Unpack[ScoreOptions],
    ) -> Array:
        """The score of each of these documents, matching or not, in the order given.

        One that a filter rules out, and so `rerank` leaves out, gets minus infinity.
        """
        prepared = self.searcher.prepare(model, **options)
        return prepared.function(query).filtered_scores(prepared.snapshot.locate(id_list(ids)))

    def rerank(
        self,
        query: Query,
        ids: Iterable[str],
        model: RankingLike = None,
        **options: Unpack[ScoreOptions],
    ) -> Hits:
        """These documents, matching or not, best first."""
        return self.searcher.prepare(model, **options).rerank(query, id_list(ids))

    def explain(
        self, query: Query, id: str, model: RankingLike = None, **options: Unpack[Options]
    ) -> Explanation:
        prepared = self.searcher.prepare(model, **options)
        return explain(prepared.function(query), int(prepared.snapshot.locate(id_list(id))[0]))

    def document_model(self, ids: str | Iterable[str], model: RankingLike = None) -> "UnigramModel":
        """The smoothed word distribution of a document, or of several taken as one."""
        from ir_lm.language.unigram.collection import documents_model

        return documents_model(self.searcher.prepare(model), id_list(ids))

    def collection_model(self, model: RankingLike = "ml") -> "UnigramModel":
        """p(w|C): cf / |C|, or the background of the given model."""
        from ir_lm.language.unigram.collection import documents_model

        return documents_model(self.searcher.prepare(model), None)

    def suggest(self, text: str, n: int = 10) -> list[str]:
        """Whole queries that complete the text with the collection's phrases, best first."""
        from ir_lm.suggestions.suggest import suggest

        return suggest(self.searcher, text, n)

    def group_keywords(self, text: str) -> list[str]:
        """The words as phrases of the collection, then those that are part of none."""
        from ir_lm.suggestions.suggest import group_keywords

        return group_keywords(self.searcher, text)

    def resolve(self, model: RankingLike = None, *, preset: str | None = None) -> Model | Pipeline:
        """The model with the parameters that it takes on this collection."""
        return self.searcher.prepare(model, preset=preset).model

    def analyze(self, text: Text) -> list[str]:
        return list(map(Term, self.searcher.analyzer.terms(spare_term(text))))

    def document(self, id: str) -> Document:
        snapshot = self.snapshot
        return snapshot.document(int(snapshot.locate(id_list(id))[0]))

    def documents(self) -> Iterator[Document]:
        return self._lender.lend_each(self.snapshot.documents())

    def ids(self) -> list[str]:
        return self.snapshot.live_ids()

    def count_matrix(self) -> CountMatrix:
        """A SciPy CSR array, the id of each of its rows, and the term of each of its columns."""
        matrix = count_matrix(self.snapshot)
        return matrix._replace(terms=list(map(Term, matrix.terms)))

    def info(self) -> dict[str, Any]:
        return reports.describe(self.snapshot)

    def term_info(self, word: str) -> list[dict[str, Any]]:
        """The df, cf and collection probability of each term that the word gives."""
        return reports.describe_terms(self.snapshot, self.analyze(word))

    def verify(self) -> None:
        """Read every byte, and raise `DamagedError` if any has changed."""
        reports.verify(self.snapshot.folder)

    def add(
        self,
        documents: Any,
        *,
        duplicates: Policy = "error",
        memory: int | str = "1GB",
        threads: int | None = None,
    ) -> Added:
        """Add and commit. `duplicates="replace"` updates the documents that are already there."""
        options = WriteOptions(memory, threads, duplicates)
        snapshot, added = changes.add(self.snapshot, documents, self._tokenizer, options)
        self._follow(snapshot)
        return added

    def delete(self, ids: str | Iterable[str], *, ignore_missing: bool = False) -> int:
        """Delete and commit; returns how many. An unknown id stops it, with nothing deleted."""
        snapshot, deleted = changes.delete(self.snapshot, id_list(ids), ignore_missing)
        self._follow(snapshot)
        return deleted

    def compact(self, *, memory: int | str = "1GB", threads: int | None = None) -> None:
        """Merge the segments and drop what was deleted. Results stay the same."""
        self._follow(changes.compact(self.snapshot, WriteOptions(memory, threads)))

    def refresh(self) -> bool:
        """Move to the latest commit, which another process may have made. True if there was one."""
        before = self.snapshot
        self._follow(before)
        return self.snapshot is not before

    @property
    def searcher(self) -> Searcher:
        """What searches the current commit. Raises `ClosedError` after `close`."""
        return self._searcher.value

    @property
    def snapshot(self) -> Snapshot:
        return self.searcher.snapshot

    @property
    def path(self) -> Path | None:
        return self._path

    def __len__(self) -> int:
        return self.snapshot.statistics.documents

    def __contains__(self, id: object) -> bool:
        return bool(self.snapshot.find([str(id)])[0] >= 0)

    def __repr__(self) -> str:
        if self._searcher.has_ended:
            return f"Index(closed, {self.path or 'in memory'})"
        return f"Index({len(self):,} documents, {self.path or 'in memory'})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _open, (self.snapshot.folder, self._tokenizer)

    def _follow(self, known: Snapshot) -> None:
        # Under a lock and from the folder, so that a slow thread cannot bring back an old commit.
        # A write that is committed has succeeded, even if the index was closed meanwhile.
        with self._following, suppress(ClosedError):
            latest = Snapshot.latest(known.folder, known)
            if latest.encoded_manifest != self.snapshot.encoded_manifest:
                self._move_to(latest, self.searcher.analyzer)

    def _move_to(self, snapshot: Snapshot, last_analyzer: Analyzer | None) -> None:
        analyzer = analyzer_of(snapshot, self._tokenizer)
        if last_analyzer and analyzer == last_analyzer:
            analyzer = last_analyzer  # It remembers the words that it has analysed.
        self._searcher = self._lender.lend(Searcher(snapshot, analyzer, self._lender))


def _open(folder: Folder, tokenizer: Tokenizer | None) -> Index:
    index = Index(Snapshot.latest(folder), tokenizer)
    require_own_tokenizer(index.snapshot, index.searcher.analyzer)
    return index
