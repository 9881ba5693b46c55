"""The terms of many pieces of text at once, with no step in Python for each word.

A *piece* is what stands between spaces. Nearly all give only ordinary words, and nothing need be
known of them but their terms. With "the" as a stop word:

    pieces   ["Tides,", "the", "-", "月亮"]
    terms    ["tide<NUL>", "<NUL>", "", "月<NUL>月亮<NUL>亮<NUL>"]
"""

import re
from collections.abc import Set
from itertools import accumulate, chain, pairwise

from ir_lm.analysis.analyzer import Analyzer
from ir_lm.analysis.compounds import find_words
from ir_lm.analysis.reduction import as_reducible
from ir_lm.strings import Strings

UNUSUAL = "\1"
"""Stands among a piece's terms if they do not say all, as for a joined form. No term has it."""

# Among the words, this ends each piece. It is no word, so every step leaves it as it is.
_END = "|"
# It is first written as white space that no piece can hold, since a piece may have a bar.
_WRITTEN_END = "\x1f"

_NUMBER_WITH_UNIT = re.compile(r" [0-9]+[a-z]")


class PieceAnalyzer:
    """Analyses pieces. Those with one of the `unusual_words` or `unusual_marks` are `UNUSUAL`."""

    def __init__(self, analyzer: Analyzer, unusual_words: Set[str], unusual_marks: str) -> None:
        self._analyzer = analyzer
        self._unusual_words = unusual_words
        self._unusual_marks = frozenset(unusual_marks)
        self._ascii = bytes(map(self._as_scanned, range(128))).ljust(256)

    def terms(self, pieces: list[str]) -> list[str]:
        """The term at each position of each piece, ended by NUL."""
        letters = "".join(pieces)
        # Small letters and digits are their own words, but for a number with a unit.
        is_bare = letters.isascii() and letters.isalnum() and letters.islower()
        if is_bare and (letters.isalpha() or not self._has_unit(pieces)):
            return [term + "\0" for term in self._terms_of(pieces)]
        text = f" {_WRITTEN_END} ".join([*pieces, ""])
        if letters.isascii():
            return _by_piece(self._terms_of(self._ascii_words(text)))
        # The two kinds are taken apart, since ASCII needs no kernel and no tidying.
        simple = [piece for piece in pieces if piece.isascii()]
        others = [piece for piece in pieces if not piece.isascii()]
        words = self._any_words(others)
        terms = self._terms_of(words)
        for place in self._analyzer.reducer.variants(words, terms):
            terms[place] = UNUSUAL
        found = dict(zip(others, _by_piece(terms), strict=True))
        if simple:
            found.update(zip(simple, self.terms(simple), strict=True))
        return [found[piece] for piece in pieces]

    def _has_unit(self, pieces: list[str]) -> bool:
        """Whether one of some bare pieces may be a number with its unit, which has two parts."""
        if self._analyzer.is_plain:
            return False
        return _NUMBER_WITH_UNIT.search(" ".join(["", *pieces])) is not None

    def _as_scanned(self, code: int) -> int:
        """What a byte of ASCII becomes: a small letter or digit, a space, or a sign of its own."""
        character = chr(code)
        folded = chr(self._analyzer.alphabet.folded[code])
        if character == _WRITTEN_END:
            return ord(_END)
        if character.isalnum() and folded == character.lower():
            return ord(folded)
        if character in ".," and folded != "\0":
            return code
        return ord(" " if folded == "\0" and character not in self._unusual_marks else UNUSUAL)

    def _ascii_words(self, text: str) -> list[str]:
        """The words of pieces that are written with their ends, without the scan's kernel."""
        scanned = text.encode().translate(self._ascii).decode()
        if not self._analyzer.is_plain:
            # A dot or comma that is not at a word's end may join parts.
            scanned = scanned.replace(". ", " ").replace(", ", " ")
            scanned = scanned.replace(".", UNUSUAL).replace(",", UNUSUAL)
            scanned = _NUMBER_WITH_UNIT.sub(UNUSUAL, f" {scanned}")
        return scanned.replace(UNUSUAL, f" {UNUSUAL} ").split()

    def _any_words(self, pieces: list[str]) -> list[str]:
        """The words of any pieces, by all the steps, with `_END` after each piece's."""
        analyzer = self._analyzer
        forms_by_piece = analyzer.forms(pieces)
        tidy = analyzer.tidier.tidy_text(b"\0".join([*chain(*forms_by_piece), b""]).decode())
        found = find_words(Strings.from_bytes(tidy.encode()), is_plain=analyzer.is_plain)
        words = as_reducible(found.spellings)
        for joined in found.covers.nonzero()[0].tolist():
            words[joined] = UNUSUAL

        words_before = [0, *found.ends.tolist()]
        form_starts = pairwise([0, *accumulate(map(len, forms_by_piece))])
        with_ends = []
        for piece, (first, stop) in zip(pieces, form_starts, strict=True):
            with_ends += words[words_before[first] : words_before[stop]]
            with_ends += [_END] if self._unusual_marks.isdisjoint(piece) else [UNUSUAL, _END]
        return with_ends

    def _terms_of(self, words: list[str]) -> list[str]:
        if not self._unusual_words.isdisjoint(words):
            words = [UNUSUAL if word in self._unusual_words else word for word in words]
        return self._analyzer.reducer.terms(words)


def _by_piece(terms: list[str]) -> list[str]:
    """Terms among which `_END` follows each piece's, as one string for each piece."""
    return "\0".join([*terms, ""]).split(_END + "\0")[:-1]
