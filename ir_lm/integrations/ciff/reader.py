"""Importing a CIFF file."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple, Unpack

import numpy as np

from ir_lm import progress
from ir_lm.analysis import Analyzer, Tokenizer
from ir_lm.analysis.languages import StopwordChoice
from ir_lm.arrays import Int64Array, UInt8Array, UInt32Array
from ir_lm.errors import InputError, notices
from ir_lm.formats.io.ids import MAX_ID_LENGTH
from ir_lm.formats.io.sources import PathLike, open_bytes, source_name
from ir_lm.index import Index
from ir_lm.integrations.ciff import parser, wire
from ir_lm.integrations.ciff.analysis import choose_analyzer
from ir_lm.integrations.counts import EMPTY_TERM, Counts, Spool, import_counts
from ir_lm.storage.build_options import BuildOptions, ImportKeywords
from ir_lm.storage.limits import MAX_INT32
from ir_lm.strings import Interner, Strings
from ir_lm.strings.packed import unpack

PIECE_BYTES = 4 << 20
"""How much of the file is parsed at a time."""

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


class _CiffHeader(NamedTuple):
    lists: int
    documents: int
    description: str


class _ParsedPiece(NamedTuple):
    """The filled part of a `ParserOutput`."""

    text: bytes
    values: Int64Array
    postings: UInt32Array


def import_ciff(
    source: PathLike,
    path: PathLike | None = None,
    *,
    language: str | None = None,
    stopwords: StopwordChoice = None,
    splitting: str | None = None,
    stemmer: str | None = None,
    tokenizer: Tokenizer | None = None,
    **options: Unpack[ImportKeywords],
) -> Index:
    """Make a minimal index of a CIFF file.

    Parameters
    ----------
    source
        The file, compressed or not.
    path
        The folder for the index. Without it, the index is kept in memory.
    language, stopwords, splitting, stemmer, tokenizer
        How queries are analysed, as in `Index.build`. What is not given is read from the file, or
        told from its terms.
    **options
        `overwrite`, `duplicates`, `memory` and `threads`, as in `Index.build`.

    Returns
    -------
    Index
        The new index, open for searching.
    """
    chosen = (language, stopwords, stemmer, tokenizer, splitting)
    Analyzer.create(*chosen)  # Refuses bad choices before the work.

    def read(spool: Spool) -> tuple[Counts, Analyzer]:
        size = Path(source).stat().st_size if Path(source).is_file() else None
        with progress.task("Reading CIFF", size) as advance, open_bytes(source, advance) as stream:
            reader = _CiffReader(stream, source_name(source))
            header = reader.header()
            counts = reader.counts(header, spool)
        return counts, choose_analyzer(header.description, counts, *chosen)

    return import_counts(read, path, BuildOptions.of(options, ImportKeywords))


class _CiffReader:
    """Reads the parts of one file in their order: `header`, and then `counts`."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream = stream
        self._name = name
        self._piece: UInt8Array = np.frombuffer(b"", np.uint8)
        self._parsed_bytes = 0
        self._is_last_piece = False

    def header(self) -> _CiffHeader:
        """The header, if it is that of a whole index in a version that we know."""
        self._refill()
        numbers = np.zeros(wire.field_of(wire.ALL_TOKENS) + 1, np.int64)
        start, stop, self._parsed_bytes = parser.read_header(self._piece, len(self._piece), numbers)
        keys = (wire.VERSION, wire.LISTS, wire.RECORDS, wire.ALL_LISTS, wire.ALL_DOCUMENTS)
        stated = [int(numbers[wire.field_of(key)]) for key in keys]
        version, lists, records, all_lists, all_documents = stated
        is_plausible = version >= 1 and 0 <= lists <= MAX_INT32 and records <= MAX_INT32
        if self._parsed_bytes == wire.BROKEN or not is_plausible:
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
        description = self._piece[start:stop].tobytes().decode(errors="replace")
        return _CiffHeader(lists, records, description)

    def counts(self, header: _CiffHeader, spool: Spool) -> Counts:
        """The rest of the file. Its postings go to the spool."""
        terms, list_sizes = self._lists(header, spool)
        ids, stated_lengths = self._documents(header)
        self._refill()
        if len(self._piece):
            raise self._error("has data after its last document")
        counts = Counts(self._name, ids, terms, list_sizes, spool.postings())
        stated = stated_lengths.sum(dtype=float)
        counted = counts.lengths().sum()
        if abs(stated - counted) > _ROUNDING_OF_LENGTHS * counted:
            notices.warning(
                f"{self._name}: its lengths add up to {stated:,.0f} and its counts to {counted:,};"
                " each document's length is taken to be the sum of its counts"
            )
        return counts

    def _lists(self, header: _CiffHeader, spool: Spool) -> tuple[Strings, Int64Array]:
        """The term and the size of each postings list."""
        terms = Interner()
        sizes = [np.empty(0, np.int64)]
        for piece in self._pieces(parser.read_lists, "postings list", header.lists, header):
            spool.add(piece.postings)
            sizes.append(piece.values.copy())
            texts = [term or EMPTY_TERM for term in self._decoded(piece.text, "a term")]
            # Checked as they come, so that a packed file of repeats cannot fill the memory.
            if_all_are_new = len(terms) + np.arange(len(texts))
            if not np.array_equal(terms.add(Strings.of(texts)), if_all_are_new):
                raise self._error("has two postings lists for one term")
        return terms.strings(), np.concatenate(sizes)

    def _documents(self, header: _CiffHeader) -> tuple[Strings, Int64Array]:
        """The ids in the order of their numbers, and the stated lengths in any order."""
        texts = []
        lengths = []
        numbers = []
        for piece in self._pieces(parser.read_records, "document", header.documents, header):
            if max(map(len, self._decoded(piece.text, "an id")), default=0) > MAX_ID_LENGTH:
                raise self._error(f"has an id of over {MAX_ID_LENGTH:,} characters")
            numbers.append(piece.postings[:, 0].copy())
            self._require_distinct(np.sort(numbers[-1]))
            texts.append(piece.text)
            lengths.append(piece.values.copy())
        all_numbers = np.concatenate(numbers)
        order = np.argsort(all_numbers, kind="stable")
        self._require_distinct(all_numbers[order])
        return Strings.from_bytes(b"".join(texts)).take(order), np.concatenate(lengths)

    def _require_distinct(self, ordered: UInt32Array) -> None:
        if (ordered[1:] == ordered[:-1]).any():
            raise self._error("has two records for one document number")

    def _pieces(
        self, parse: Callable[..., tuple[int, int]], kind: str, count: int, header: _CiffHeader
    ) -> Iterator[_ParsedPiece]:
        """Parse `count` messages of one kind. A piece's arrays are overwritten by the next."""
        output = parser.new_output(PIECE_BYTES + parser.MAX_FIELD_BYTES)
        state = output.state[0]
        while state["messages"] < count:
            self._refill()
            end = len(self._piece)
            stop = end if self._is_last_piece else end - parser.MAX_FIELD_BYTES
            parser.empty(output)
            self._parsed_bytes, fault = parse(
                self._piece, stop, end, count, header.documents, output
            )
            if not fault and self._is_last_piece and state["messages"] < count:
                fault = parser.CUT
            if fault:
                where = f"{kind} {state['messages'] + 1:,} of {count:,}"
                raise self._error(f"{where}: {_FAULTS[fault]}")
            yield _ParsedPiece(
                output.text[: state["text_bytes"]].tobytes(),
                output.values[: state["rows"]],
                output.postings[: state["postings"]],
            )

    def _refill(self) -> None:
        """Drop what has been parsed, and fill the piece up from the file."""
        rest = self._piece[self._parsed_bytes :].tobytes()
        wanted = PIECE_BYTES + parser.MAX_FIELD_BYTES - len(rest)
        more = self._stream.read(wanted)
        self._piece = np.frombuffer(rest + more, np.uint8)
        self._parsed_bytes = 0
        self._is_last_piece = len(more) < wanted

    def _decoded(self, text: bytes, what: str) -> list[str]:
        try:
            return unpack(text)
        except UnicodeDecodeError:
            raise self._error(f"has {what} that is not UTF-8") from None

    def _error(self, problem: str) -> InputError:
        return InputError.at(self._name, None, problem)
