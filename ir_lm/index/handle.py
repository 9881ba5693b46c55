"""Holding one commit of an index, and moving on to later ones."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

from ir_lm.analysis import Analyzer, Tokenizer
from ir_lm.errors import ClosedError, ParameterError
from ir_lm.ranking.results.loans import Lender
from ir_lm.ranking.searcher import Searcher
from ir_lm.storage.reader import reports
from ir_lm.storage.reader.analysis_check import analyzer_of
from ir_lm.storage.reader.index_encoder import IndexEncoder
from ir_lm.storage.reader.snapshot import Snapshot


class IndexHandle:
    """The commit that an `Index` shows, which all its parts work on."""

    def __init__(
        self,
        snapshot: Snapshot,
        tokenizer: Tokenizer | None = None,
        encoder: IndexEncoder | None = None,
    ) -> None:
        if not isinstance(snapshot, Snapshot):
            raise ParameterError("get an index from Index.open(path) or Index.build(documents)")
        self._tokenizer = tokenizer
        self._encoder = encoder or IndexEncoder()
        self._path = snapshot.folder.path
        self._following = threading.Lock()
        self._lender = Lender()
        self._move_to(snapshot, None)

    @property
    def path(self) -> Path | None:
        """The index's folder, or None if it is in memory."""
        return self._path

    @property
    def searcher(self) -> Searcher:
        """What searches the current commit. Raises `ClosedError` after `close`."""
        return self._searcher.value

    @property
    def snapshot(self) -> Snapshot:
        """The files of the current commit."""
        return self.searcher.snapshot

    def refresh(self) -> bool:
        """Move to the latest commit, which another process may have made.

        Returns
        -------
        bool
            Whether there was a later commit.

        Examples
        --------
        >>> from ir_lm import Index
        >>> writer = Index.build({"a": "moon"}, "notes")
        >>> reader = Index.open("notes")
        >>> writer.add({"b": "sea"}).new
        1
        >>> len(reader), reader.refresh(), len(reader)
        (1, True, 2)
        """
        before = self.snapshot
        self._follow(before)
        return self.snapshot is not before

    def close(self) -> None:
        """Release the index's files. Closing again does nothing.

        Earlier results keep their ids and scores, and whatever needs the index raises
        `ClosedError`. Work that another thread has begun holds the files until it returns.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "moon"})
        >>> hits = index.search("moon")
        >>> index.close()
        >>> hits.ids
        ['a']
        """
        self._lender.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        contents = "closed" if self._searcher.has_ended else reports.size_in_words(self.snapshot)
        return f"Index({contents}, {self.path or 'in memory'})"

    def _follow(self, known: Snapshot) -> None:
        """Move to the folder's latest commit, reusing the files that `known` has open."""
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
        self._searcher = self._lender.lend(
            Searcher(snapshot, analyzer, self._lender, self._encoder)
        )
