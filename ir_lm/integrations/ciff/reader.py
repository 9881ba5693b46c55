"""Importing a CIFF file."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from ir_lm import progress
from ir_lm.analysis import Analyzer, Tokenizer
from ir_lm.analysis.languages import StopwordChoice
from ir_lm.arrays import Array
from ir_lm.errors import InputError, notices
from ir_lm.formats.documents.source import MAX_ID_LENGTH
from ir_lm.formats.io.sources import PathLike, open_bytes, source_name
from ir_lm.index import Index
from ir_lm.integrations.ciff import parser, wire
from ir_lm.integrations.ciff.analysis import choose_analyzer
from ir_lm.integrations.counts import EMPTY_TERM, Counts, Spool, import_counts
from ir_lm.storage.writer.builder import WriteOptions
from ir_lm.storage.writer.duplicates import Policy
from ir_lm.strings import Interner, Strings

PIECE_BYTES = 4 << 20

_FAULTS = {
    parser.MALFORMED: f"it is malformed, or has a field of over {parser.MAX_FIELD_BYTES:,} bytes",
    parser.CUT: "the file is cut short; copy or download it again",
    parser.BAD_DOCUMENT: "its documents do not rise, or go past the last one",
    parser.BAD_COUNT: "a count is not a positive 32-bit number",
    parser.BAD_DF: "its df is not the number of its postings",
    parser.BAD_TEXT: "its text is empty or holds NUL",
    parser.BAD_NUMBER: "its number is not below the number of documents",
}
# Lucene keeps a length in one byte, which is within an eighth of it.
_ROUNDING_OF_LENGTHS = 0.15


class _Header(NamedTuple):
    lists: int
    documents: int
    description: str


class _Piece(NamedTuple):
    text: bytes
    values: Array
    postings: Array


def import_ciff(
    source: PathLike,
    path: PathLike | None = None,
    *,
    language: str | None = None,
    stopwords: StopwordChoice = None,
    stemmer: str | None = None,
    tokenizer: Tokenizer | None = None,
    overwrite: bool = False,
    duplicates: Policy = "error",
    memory: int | str = "1GB",
    threads: int | None = None,
) -> Index:
    """A minimal index of a CIFF file, compressed or not; in memory, without a path.

    The analysis is for queries. What is not given is read from the file, or told from its terms.
    """
    Analyzer.create(language, stopwords, stemmer, tokenizer)  # Refuses bad choices before the work.

    def read(spool: Spool) -> tuple[Counts, Analyzer]:
        size = Path(source).stat().st_size if Path(source).is_file() else None
        with progress.task("Reading CIFF", size) as advance, open_bytes(source, advance) as stream:
            reader = _Reader(stream, source_name(source))
            header = reader.header()
            counts = reader.counts(header, spool)
        chosen = (language, stopwords, stemmer, tokenizer)
        return counts, choose_analyzer(header.description, counts, *chosen)

    return import_counts(read, path, WriteOptions(memory, threads, duplicates), overwrite=overwrite)


class _Reader:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name
        self._data, self._at, self._is_last = np.frombuffer(b"", np.uint8), 0, False

    def header(self) -> _Header:
        self._refill()
        numbers = np.zeros((wire.ALL_TOKENS >> 3) + 1, np.int64)
        start, stop, self._at = parser.read_header(self._data, len(self._data), numbers)
        keys = (wire.VERSION, wire.LISTS, wire.RECORDS, wire.ALL_LISTS, wire.ALL_DOCUMENTS)
        version, lists, records, all_lists, all_documents = (int(numbers[k >> 3]) for k in keys)
        if self._at == wire.BROKEN or version < 1 or not (0 <= lists < 2**31 and records < 2**31):
            raise self._error("is not a CIFF file, or is cut short in its header")
        if version > 1:
            raise self._error(f"has CIFF version {version}, and only version 1 can be read")
        if records < 1:
            raise self._error("holds no documents")
        if lists < all_lists or records < all_documents:
            raise self._error(
                f"holds {lists:,} of {all_lists:,} terms and {records:,} of {all_documents:,}"
                " documents, which would give wrong statistics; import the complete export"
            )
        return _Header(lists, records, self._data[start:stop].tobytes().decode(errors="replace"))

    def counts(self, header: _Header, spool: Spool) -> Counts:
        terms, sizes = Interner(), [np.empty(0, np.int64)]
        for piece in self._pieces(parser.read_lists, "postings list", header.lists, header):
            spool.add(piece.postings)
            sizes.append(piece.values.copy())
            texts = [term or EMPTY_TERM for term in self._decoded(piece.text, "a term")]
            known = len(terms)
            # Checked as they come, so that a packed file of repeats cannot fill the memory.
            if not np.array_equal(terms.add(Strings.of(texts)), known + np.arange(len(texts))):
                raise self._error("has two postings lists for one term")
        ids, stated_lengths = self._documents(header)
        self._refill()
        if len(self._data):
            raise self._error("has data after its last document")
        counts = Counts(self._name, ids, terms.strings(), np.concatenate(sizes), spool.postings())
        stated, counted = stated_lengths.sum(dtype=float), counts.lengths().sum()
        if abs(stated - counted) > _ROUNDING_OF_LENGTHS * counted:
            notices.warning(
                f"{self._name}: its lengths add up to {stated:,.0f} and its counts to {counted:,};"
                " each document's length is taken to be the sum of its counts"
            )
        return counts

    def _documents(self, header: _Header) -> tuple[Strings, Array]:
        texts, lengths, numbers = [], [], []
        for piece in self._pieces(parser.read_records, "document", header.documents, header):
            if max(map(len, self._decoded(piece.text, "an id")), default=0) > MAX_ID_LENGTH:
                raise self._error(f"has an id of over {MAX_ID_LENGTH:,} characters")
            numbers.append(piece.postings[:, 0].copy())
            self._require_distinct(np.sort(numbers[-1]))
            texts.append(piece.text)
            lengths.append(piece.values.copy())
        joined = np.concatenate(numbers)
        order = np.argsort(joined, kind="stable")
        self._require_distinct(joined[order])
        return Strings.from_bytes(b"".join(texts)).take(order), np.concatenate(lengths)

    def _require_distinct(self, ordered: Array) -> None:
        if (ordered[1:] == ordered[:-1]).any():
            raise self._error("has two records for one document number")

    def _pieces(
        self, parse: Callable[..., tuple[int, int]], kind: str, count: int, header: _Header
    ) -> Iterator[_Piece]:
        """A piece's arrays are overwritten by the next."""
        output = parser.new_output(PIECE_BYTES + parser.MAX_FIELD_BYTES)
        state = output.state
        while state[parser.DONE] < count:
            self._refill()
            end = len(self._data)
            stop = end if self._is_last else end - parser.MAX_FIELD_BYTES
            state[: parser.DONE] = 0
            self._at, fault = parse(self._data, 0, stop, end, count, header.documents, output)
            if fault or (self._is_last and state[parser.DONE] < count):
                where = f"{kind} {state[parser.DONE] + 1:,} of {count:,}"
                raise self._error(f"{where}: {_FAULTS[fault or parser.CUT]}")
            yield _Piece(
                output.text[: state[parser.TEXT_BYTES]].tobytes(),
                output.values[: state[parser.ROWS]],
                output.postings[: state[parser.POSTINGS]],
            )

    def _refill(self) -> None:
        rest = self._data[self._at :].tobytes()
        wanted = PIECE_BYTES + parser.MAX_FIELD_BYTES - len(rest)
        more = self._stream.read(wanted)
        self._data, self._at = np.frombuffer(rest + more, np.uint8), 0
        self._is_last = len(more) < wanted

    def _decoded(self, text: bytes, what: str) -> list[str]:
        try:
            return text.decode().split("\0")[:-1]
        except UnicodeDecodeError:
            raise self._error(f"has {what} that is not UTF-8") from None

    def _error(self, problem: str) -> InputError:
        return InputError.at(self._name, None, problem)
