r"""ARPA files: the text form of a back-off n-gram model, in base-10 logarithms.

A header counts the n-grams of each length, and a section for each length lists them. A line has a
log probability, the words and, unless it is 0, the log of the back-off weight.

    \data\
    ngram 1=3
    ngram 2=1

    \1-grams:
    -99     <s>     -0.5
    -0.3    </s>
    -0.3    fish

    \2-grams:
    -0.07   <s> fish

    \end\
"""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import BoolArray, Float64Array, GenericArray, Int32Array, Int64Array
from ir_lm.errors import InputError
from ir_lm.formats.io.sources import LineBlock, PathLike, open_text
from ir_lm.strings import Interner, Strings

LOG_OF_ZERO = -99.0
"""What the format has in place of minus infinity."""

_BACKOFF_LIMIT = 99.0
_DATA_LINE = re.compile(rb"^\s*\\data\\\s*$", re.MULTILINE)
_COUNT_LINE = re.compile(rb"ngram\s+(?P<length>\d{1,9})\s*=\s*(?P<count>\d{1,18})")
_HEADING = re.compile(rb"\n([^\S\n]*\\.*)")
_SPACES_TO_NUL = bytes.maketrans(b" \t\n\r\f\v", bytes(6))
"""Only ASCII white space divides fields. Any other kind may be part of a word."""


class ArpaSection(NamedTuple):
    """N-grams of one length."""

    words: Int32Array
    """A row of word numbers for each."""
    logprob: Float64Array
    backoff: Float64Array

    @classmethod
    def joined(cls, pieces: Sequence["ArpaSection"]) -> "ArpaSection":
        """The n-grams of all the pieces, in order."""
        return cls._make(map(np.concatenate, zip(*pieces, strict=True)))


def looks_like_arpa(head: bytes) -> bool:
    """Whether the start of a file has the line that opens an ARPA header."""
    return _DATA_LINE.search(head) is not None


def read_arpa(
    path: PathLike, first_words: Sequence[str] = ()
) -> tuple[list[str], list[ArpaSection]]:
    """The words in the order of their numbers, which starts with `first_words`, and the n-grams."""
    with open_text(path) as source:
        reader = _ArpaReader(source.name, _stretches(source.blocks()), first_words)
        sections = reader.read()
    return reader.words.strings().tolist(), sections


def _stretches(blocks: Iterable[LineBlock]) -> Iterator[tuple[int, bytes]]:
    """The headings, and runs of the lines between them, each with the number of its first line.

    A heading is a line that starts with a backslash. It comes stripped, and each run comes with a
    line feed before every line.
    """
    for block in blocks:
        number = block.lines.start
        parts = _HEADING.split(b"\n" + block.text().encode().removesuffix(b"\n"))
        for part in parts:
            if part.startswith(b"\n"):
                yield number, part
                number += part.count(b"\n")
            elif part:
                yield number, part.strip()
                number += 1


class _Fields(NamedTuple):
    """A run of lines, cut into fields without a Python object for each. Empty lines are dropped."""

    text: Strings
    """The pieces between white space, some of which are empty."""
    filled: Int64Array
    """The pieces that are not."""
    first: Int64Array
    """For each line, where its fields start in `filled`."""
    sizes: Int64Array
    """How many fields it has."""
    line_numbers: Int64Array

    @classmethod
    def of(cls, first_line: int, lines: bytes) -> "_Fields":
        """Cut up a run that `_stretches` gave."""
        text = Strings.from_bytes(lines.translate(_SPACES_TO_NUL) + b"\0")
        filled = np.flatnonzero(np.diff(text.starts) > 1)
        line_starts = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
        first = np.searchsorted(text.starts[filled], line_starts)
        sizes = np.diff(first, append=len(filled))
        kept = np.flatnonzero(sizes)
        return cls(text, filled, first[kept], sizes[kept], first_line + kept)

    def at(self, places: Int64Array) -> Strings:
        """The fields at these places of `filled`."""
        return self.text.take(self.filled[places])


class _ArpaReader:
    """Reads the parts of a file in turn, and remembers the line that it is on for its errors."""

    def __init__(
        self, source: str, stretches: Iterator[tuple[int, bytes]], first_words: Sequence[str]
    ) -> None:
        self._source = source
        self._stretches = stretches
        self._line_number: int | None = None
        self._heading = b""
        self.words = Interner()
        self.words.add(Strings.of(first_words))

    def read(self) -> list[ArpaSection]:
        """The sections, from the unigrams up."""
        # Whatever comes before the header is a comment.
        if not any(stretch == b"\\data\\" for _, stretch in self._stretches):
            raise self._error("is not an ARPA file: it has no \\data\\ line")
        sections = []
        for length, promised in enumerate(self._read_counts(), start=1):
            self._expect_heading(f"\\{length}-grams:")
            section = self._read_section(length)
            found = len(section.words)
            if found != promised:
                problem = f"the header promises {promised} {length}-grams, but there are {found}"
                raise self._error(problem)
            sections.append(section)
        self._expect_heading("\\end\\")
        return sections

    def _read_counts(self) -> list[int]:
        counts: list[int] = []
        for first_line, lines in self._runs_until_heading():
            for number, line in enumerate(lines.split(b"\n")[1:], first_line):
                if not line.strip():
                    continue
                length = len(counts) + 1
                match = _COUNT_LINE.fullmatch(line.strip())
                if not match or int(match["length"]) != length:
                    raise InputError.at(self._source, number, f"expected 'ngram {length}=COUNT'")
                counts.append(int(match["count"]))
        if not counts:
            raise self._error("the header lists no n-gram counts")
        return counts

    def _read_section(self, length: int) -> ArpaSection:
        # A section may have no lines at all, and so begins with an empty piece.
        runs = chain([(0, b"")], self._runs_until_heading())
        return ArpaSection.joined([self._read_ngrams(_Fields.of(*run), length) for run in runs])

    def _read_ngrams(self, fields: _Fields, length: int) -> ArpaSection:
        has_backoff = fields.sizes == length + 2
        is_whole = has_backoff | (fields.sizes == length + 1)
        self._require(
            is_whole, fields, f"expected a log probability, {length} words and a back-off"
        )

        logprob = _numbers(fields.at(fields.first))
        backoff = np.zeros(len(logprob))
        backoff[has_backoff] = _numbers(fields.at(fields.first[has_backoff] + length + 1))
        are_numbers = ~np.isnan(logprob) & ~np.isnan(backoff)
        self._require(are_numbers, fields, "a log probability or back-off is not a number")
        in_range = (logprob <= 0) & (backoff < _BACKOFF_LIMIT)
        self._require(
            in_range, fields, "a log probability must be at most 0, and a back-off under 99"
        )

        known = len(self.words)
        places = fields.first[:, np.newaxis] + np.arange(1, length + 1)
        words = self.words.add(fields.at(places.ravel())).view(np.int32).reshape(-1, length)
        if length > 1 and len(self.words) > known:
            problem = f"{self.words.strings()[known]!r} is not among the 1-grams"
            self._require(words.max(axis=1) < known, fields, problem)
        return ArpaSection(words, logprob, backoff)

    def _require(self, holds: BoolArray, fields: _Fields, problem: str) -> None:
        """Refuse the first of the lines for which something does not hold."""
        if not holds.all():
            raise InputError.at(self._source, int(fields.line_numbers[holds.argmin()]), problem)

    def _runs_until_heading(self) -> Iterator[tuple[int, bytes]]:
        """The runs of lines before the next heading, which is kept for `_expect_heading`."""
        for number, stretch in self._stretches:
            self._line_number = number
            if stretch.startswith(b"\\"):
                self._heading = stretch
                return
            if b"\0" in stretch:
                self._line_number += stretch.count(b"\n", 1, stretch.index(b"\0"))
                raise self._error("the line holds a NUL character")
            yield number, stretch
        self._line_number = None
        raise self._error("the file stops before \\end\\; copy or download it again")

    def _expect_heading(self, heading: str) -> None:
        if self._heading != heading.encode():
            raise self._error(f"expected {heading}")

    def _error(self, problem: str) -> InputError:
        return InputError.at(self._source, self._line_number, problem)


def _numbers(fields: Strings) -> Float64Array:
    """The value of each field. From the first that is not a number, they are all NaN."""
    spellings = fields.to_bytes().split(b"\0")[:-1]
    values = array("d")
    with suppress(ValueError):
        values.extend(map(float, spellings))
    return np.append(values, np.full(len(spellings) - len(values), np.nan))


def arpa_text(
    words: Sequence[str], counts: Sequence[int], sections: Iterable[Iterable[ArpaSection]]
) -> Iterator[str]:
    """An ARPA file, a piece at a time. Each section comes in pieces, and `counts` has its size."""
    spellings = np.array(words, object)
    yield "\\data\\\n"
    for length, count in enumerate(counts, start=1):
        yield f"ngram {length}={count}\n"
    for length, pieces in enumerate(sections, start=1):
        yield f"\n\\{length}-grams:\n"
        for piece in pieces:
            # The longest n-grams are never contexts.
            yield _lines(spellings, piece, with_backoff=length < len(counts))
    yield "\n\\end\\\n"


def _lines(spellings: GenericArray, ngrams: ArpaSection, *, with_backoff: bool) -> str:
    count, length = ngrams.words.shape
    # Rounding can leave a certain word's log probability just above 0, which readers refuse.
    columns = [_finite(np.minimum(ngrams.logprob, 0)), spellings[ngrams.words]]
    line_format = "%.8g\t" + " ".join(["%s"] * length)
    if with_backoff:
        columns.append(_finite(ngrams.backoff))
        line_format += "\t%.8g"
    # One call formats all the lines.
    template: str = f"{line_format}\n" * count
    return template % tuple(np.column_stack(columns).ravel().tolist())


def _finite(logarithms: Float64Array) -> Float64Array:
    return np.where(np.isneginf(logarithms), LOG_OF_ZERO, logarithms)
