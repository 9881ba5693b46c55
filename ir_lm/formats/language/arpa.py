"""ARPA files: the text form of a back-off n-gram model, in base-10 logarithms."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.errors import InputError
from ir_lm.formats.io.sources import PathLike, open_text

LOG_OF_ZERO = -99.0
"""What the format has in place of minus infinity."""

_COUNT = re.compile(rb"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})")
_LINES_AT_ONCE = 1 << 16

_Lines = Iterator[tuple[int, bytes]]


class Section(NamedTuple):
    """The n-grams of one length."""

    words: NDArray[Any]
    """A row of word numbers for each."""
    logprob: NDArray[Any]
    backoff: NDArray[Any]


def looks_like_arpa(head: bytes) -> bool:
    return re.search(rb"^\s*\\data\\\s*$", head, re.MULTILINE) is not None


def read_arpa(path: PathLike, first_words: Sequence[str] = ()) -> tuple[list[str], list[Section]]:
    """The words in the order of their numbers, which starts with `first_words`, and the n-grams."""
    with open_text(path) as source:
        lines = (
            (number, stripped)
            for block in source.blocks()
            for number, line in enumerate(block.text().encode().split(b"\n"), block.lines.start)
            if (stripped := line.strip())
        )
        reader = _Reader(source.name, lines, first_words)
        sections = reader.read()
    return [word.decode() for word in reader.numbers], sections


class _Reader:
    def __init__(self, source: str, lines: _Lines, first_words: Sequence[str]) -> None:
        self._source, self._lines = source, lines
        self.numbers = {word.encode(): number for number, word in enumerate(first_words)}
        self._number, self._heading = 0, b""

    def read(self) -> list[Section]:
        if not any(line == b"\\data\\" for _, line in self._lines):
            raise InputError.at(self._source, None, "is not an ARPA file: it has no \\data\\ line")
        sections = []
        for length, promised in enumerate(self._read_counts(), start=1):
            self._expect(f"\\{length}-grams:")
            sections.append(self._read_section(length))
            if (found := len(sections[-1].words)) != promised:
                problem = f"the header promises {promised} {length}-grams, but there are {found}"
                raise self._error(problem)
        self._expect("\\end\\")
        return sections

    def _read_counts(self) -> list[int]:
        counts: list[int] = []
        for line in self._until_heading():
            match = _COUNT.fullmatch(line)
            if not match or int(match[1]) != len(counts) + 1:
                raise self._error(f"expected 'ngram {len(counts) + 1}=COUNT'")
            counts.append(int(match[2]))
        if not counts:
            raise self._error("the header lists no n-gram counts")
        return counts

    def _read_section(self, length: int) -> Section:
        words, logprobs, backoffs, numbers = array("i"), array("d"), array("d"), self.numbers
        for line in self._until_heading():
            fields = line.split()
            if not length < len(fields) <= length + 2:
                raise self._error(f"expected a log probability, {length} words and a back-off")
            try:
                logprob = float(fields[0])
                backoff = float(fields.pop()) if len(fields) > length + 1 else 0.0
                if length == 1:
                    numbers.setdefault(fields[1], len(numbers))
                words.extend(map(numbers.__getitem__, fields[1:]))
            except ValueError:
                raise self._error("a log probability or back-off is not a number") from None
            except KeyError as error:
                raise self._error(f"{error.args[0].decode()!r} is not among the 1-grams") from None
            if not (logprob <= 0 and backoff < -LOG_OF_ZERO):
                raise self._error("a log probability must be at most 0, and a back-off under 99")
            logprobs.append(logprob)
            backoffs.append(backoff)
        return Section(np.array(words).reshape(-1, length), np.array(logprobs), np.array(backoffs))

    def _until_heading(self) -> Iterator[bytes]:
        for number, line in self._lines:
            self._number = number
            if line.startswith(b"\\"):
                self._heading = line
                return
            yield line
        raise self._error("the file stops before \\end\\; copy or download it again")

    def _expect(self, heading: str) -> None:
        if self._heading != heading.encode():
            raise self._error(f"expected {heading}")

    def _error(self, problem: str) -> InputError:
        return InputError.at(self._source, self._number or None, problem)


def arpa_text(
    words: Sequence[str], counts: Sequence[int], sections: Iterable[Section]
) -> Iterator[str]:
    """An ARPA file, a piece at a time."""
    spellings = np.array(words, object)
    yield "\\data\\\n"
    yield from (f"ngram {length}={count}\n" for length, count in enumerate(counts, start=1))
    for length, section in enumerate(sections, start=1):
        yield f"\n\\{length}-grams:\n"
        line = (
            "%.8g\t" + " ".join(["%s"] * length) + ("\n" if length == len(counts) else "\t%.8g\n")
        )
        for start in range(0, len(section.words), _LINES_AT_ONCE):
            rows, logprob, backoff = (part[start : start + _LINES_AT_ONCE] for part in section)
            columns = [_finite(np.minimum(logprob, 0)).tolist(), *spellings[rows.T].tolist()]
            if length < len(counts):
                columns.append(_finite(backoff).tolist())
            yield "".join(map(line.__mod__, zip(*columns, strict=True)))
    yield "\n\\end\\\n"


def _finite(logarithms: NDArray[Any]) -> NDArray[Any]:
    return np.where(np.isneginf(logarithms), LOG_OF_ZERO, logarithms)
