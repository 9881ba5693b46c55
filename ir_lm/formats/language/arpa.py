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
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int32Array
from ir_lm.errors import InputError
from ir_lm.formats.io.sources import PathLike, open_text

LOG_OF_ZERO = -99.0
"""What the format has in place of minus infinity."""

_BACKOFF_LIMIT = 99.0
_DATA_LINE = re.compile(rb"^\s*\\data\\\s*$", re.MULTILINE)
_COUNT_LINE = re.compile(rb"ngram\s+(?P<length>\d{1,9})\s*=\s*(?P<count>\d{1,18})")

_LINES_AT_ONCE = 1 << 16
"""How many lines are formatted together. More would be no faster, and take more memory."""


class ArpaSection(NamedTuple):
    """The n-grams of one length."""

    words: Int32Array
    """A row of word numbers for each."""
    logprob: Float64Array
    backoff: Float64Array


def looks_like_arpa(head: bytes) -> bool:
    """Whether the start of a file has the line that opens an ARPA header."""
    return _DATA_LINE.search(head) is not None


def read_arpa(
    path: PathLike, first_words: Sequence[str] = ()
) -> tuple[list[str], list[ArpaSection]]:
    """The words in the order of their numbers, which starts with `first_words`, and the n-grams."""
    with open_text(path) as source:
        blocks = ((block.lines.start, block.text()) for block in source.blocks())
        reader = _ArpaReader(source.name, _filled_lines(blocks), first_words)
        sections = reader.read()
    return [word.decode() for word in reader.word_numbers], sections


def _filled_lines(blocks: Iterable[tuple[int, str]]) -> Iterator[tuple[int, bytes]]:
    """The numbered lines that are not empty, given each block's first line number and text.

    They are bytes, which split only at ASCII white space. Any other kind may be part of a word.
    """
    for first_number, text in blocks:
        for number, line in enumerate(text.encode().split(b"\n"), first_number):
            stripped = line.strip()
            if stripped:
                yield number, stripped


class _ArpaReader:
    """Reads the parts of a file in turn, and remembers the line that it is on for its errors."""

    def __init__(
        self, source: str, lines: Iterator[tuple[int, bytes]], first_words: Sequence[str]
    ) -> None:
        self._source = source
        self._lines = lines
        self._line_number: int | None = None
        self._heading = b""
        self.word_numbers = {word.encode(): number for number, word in enumerate(first_words)}

    def read(self) -> list[ArpaSection]:
        """The sections, from the unigrams up."""
        # Whatever comes before the header is a comment.
        if not any(line == b"\\data\\" for _, line in self._lines):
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
        for line in self._lines_until_heading():
            length = len(counts) + 1
            match = _COUNT_LINE.fullmatch(line)
            if not match or int(match["length"]) != length:
                raise self._error(f"expected 'ngram {length}=COUNT'")
            counts.append(int(match["count"]))
        if not counts:
            raise self._error("the header lists no n-gram counts")
        return counts

    def _read_section(self, length: int) -> ArpaSection:
        # Lists of Python numbers would take several times the memory.
        words = array("i")
        logprobs = array("d")
        backoffs = array("d")
        word_numbers = self.word_numbers
        for line in self._lines_until_heading():
            fields = line.split()
            has_backoff = len(fields) == length + 2
            if not has_backoff and len(fields) != length + 1:
                raise self._error(f"expected a log probability, {length} words and a back-off")
            try:
                logprob = float(fields[0])
                backoff = float(fields.pop()) if has_backoff else 0.0
            except ValueError:
                raise self._error("a log probability or back-off is not a number") from None
            if length == 1:
                word_numbers.setdefault(fields[1], len(word_numbers))
            try:
                words.extend(map(word_numbers.__getitem__, fields[1:]))
            except KeyError as error:
                raise self._error(f"{error.args[0].decode()!r} is not among the 1-grams") from None
            # Written this way round, it refuses NaN too.
            if not (logprob <= 0 and backoff < _BACKOFF_LIMIT):
                raise self._error("a log probability must be at most 0, and a back-off under 99")
            logprobs.append(logprob)
            backoffs.append(backoff)
        ngrams = np.array(words).reshape(-1, length)
        return ArpaSection(ngrams, np.array(logprobs), np.array(backoffs))

    def _lines_until_heading(self) -> Iterator[bytes]:
        """The lines before the next heading, which is kept for `_expect_heading`."""
        for number, line in self._lines:
            self._line_number = number
            if line.startswith(b"\\"):
                self._heading = line
                return
            yield line
        raise self._error("the file stops before \\end\\; copy or download it again")

    def _expect_heading(self, heading: str) -> None:
        if self._heading != heading.encode():
            raise self._error(f"expected {heading}")

    def _error(self, problem: str) -> InputError:
        return InputError.at(self._source, self._line_number, problem)


def arpa_text(
    words: Sequence[str], counts: Sequence[int], sections: Iterable[ArpaSection]
) -> Iterator[str]:
    """An ARPA file, a piece at a time. `counts` has the size of each section."""
    yield "\\data\\\n"
    for length, count in enumerate(counts, start=1):
        yield f"ngram {length}={count}\n"
    for length, section in enumerate(sections, start=1):
        yield f"\n\\{length}-grams:\n"
        # The longest n-grams are never contexts.
        yield from _section_text(words, section, with_backoff=length < len(counts))
    yield "\n\\end\\\n"


def _section_text(
    words: Sequence[str], section: ArpaSection, *, with_backoff: bool
) -> Iterator[str]:
    spellings = np.array(words, object)
    count, length = section.words.shape
    line_format = "%.8g\t" + " ".join(["%s"] * length)
    line_format += "\t%.8g\n" if with_backoff else "\n"
    for start in range(0, count, _LINES_AT_ONCE):
        rows = slice(start, start + _LINES_AT_ONCE)
        # Rounding can leave a certain word's log probability just above 0, which readers refuse.
        logprobs = np.minimum(section.logprob[rows], 0)
        columns = [_finite(logprobs).tolist(), *spellings[section.words[rows].T].tolist()]
        if with_backoff:
            columns.append(_finite(section.backoff[rows]).tolist())
        yield "".join([line_format % fields for fields in zip(*columns, strict=True)])


def _finite(logarithms: Float64Array) -> Float64Array:
    return np.where(np.isneginf(logarithms), LOG_OF_ZERO, logarithms)
