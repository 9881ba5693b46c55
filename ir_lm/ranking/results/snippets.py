"""The stretch of a document that best shows why it matched."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import GAP, Analyzer
from ir_lm.analysis.forms import unbroken
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.records import Document, as_string
from ir_lm.strings import Strings

WIDTH = 220
"""The most characters of a document that a snippet shows."""

_MATCHES_WIDTH = WIDTH * 4 // 5
"""How far its matches may spread. The rest of the width is for the words round them."""

_MOST_GIVEN_UP = WIDTH // 4
"""How much shorter a snippet may be, so as to end between words."""

_EXPANSION_TERMS_HIGHLIGHTED = 5
"""More would show more of what feedback added, and bury the query's own words."""

_PORTION = 100_000
"""How many characters of a long document are read at a time."""

_FIRST_WORD = re.compile(r"\A\S{0,100}")
_WEIGHT_UNIT = 1000

_BETWEEN_TEXTS = "\n\n"
"""Not even a word that ends in a hyphen goes on after it."""

_Match = tuple[int, int, str]
"""Where a term starts and ends in a text, and the term."""


class _BestMatches(NamedTuple):
    merit: tuple[int, int]
    span: tuple[int, int]


class Snippet(NamedTuple):
    """A short stretch of a document, or a whole field, and where the query's words are in it.

    Examples
    --------
    >>> from ir_lm import Index
    >>> snippet = Index.build({"a": "The moon pulls the tides."}).search("tide")[0].snippet
    >>> snippet.highlights
    [(19, 24)]
    >>> snippet.marked("[", "]")
    'The moon pulls the [tides].'
    """

    text: str
    """Plain text, with an ellipsis wherever the document goes on."""
    highlights: list[tuple[int, int]]
    """The start and end of each match, counted in characters."""

    def __str__(self) -> str:
        return self.text

    def marked(self, before: str, after: str, escape: Callable[[str], str] = str) -> str:
        """Put marks round each match.

        Parameters
        ----------
        before, after
            The marks, such as a terminal's codes for bold.
        escape
            What makes the document's text safe where it will be shown. Marks are left as they are.

        Returns
        -------
        str
            The marked text.
        """
        pieces = []
        done = 0
        for start, end in self.highlights:
            pieces += [escape(self.text[done:start]), before, escape(self.text[start:end]), after]
            done = end
        return "".join(pieces) + escape(self.text[done:])

    def html(self) -> str:
        """Give the snippet as HTML that is safe to put in a page.

        Returns
        -------
        str
            The escaped text, with each match in a `<mark>` element.
        """
        return self.marked("<mark>", "</mark>", html.escape)

    def _repr_html_(self) -> str:
        return self.html()


class Highlighter:
    """Finds one query's terms in documents."""

    def __init__(self, function: ScoringFunction, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        added = islice(function.expansion, _EXPANSION_TERMS_HIGHLIGHTED)
        # A stop word leaves an empty term in its place.
        self.terms = frozenset([*function.asked, *function.joined, *function.marked, *added]) - {
            GAP
        }

        # A rarer term tells more. The weights are whole, so that equal sets have equal sums.
        snapshot = function.scorer.snapshot
        terms = list(self.terms)
        rarities = snapshot.statistics.documents / (snapshot.look_up(Strings.of(terms)).df + 1)
        weights = (_WEIGHT_UNIT * np.log1p(rarities)).astype(np.int64)
        self._weights: dict[str, int] = dict(zip(terms, weights.tolist(), strict=True))

    def snippets(self, documents: Sequence[Document]) -> Iterator[Snippet]:
        """A snippet of each document."""
        bodies = list(map(_body, documents))
        texts = [self._on_one_line(body[:_PORTION]) for body in bodies]
        for body, text, matches in zip(bodies, texts, self._matches_in(texts), strict=True):
            if len(body) > _PORTION:
                yield self._snippet_of_long(body, text, matches)
            else:
                yield self._snippet(text, matches)

    def whole(self, document: Document) -> dict[str, Snippet]:
        """Each field of a document as it is stored, with every match."""
        texts = list(map(as_string, document.fields.values()))
        return {
            name: Snippet(text, _highlights(matches, 0, len(text), 0))
            for name, text, matches in zip(
                document.fields, texts, self._matches_in(texts), strict=True
            )
        }

    def _matches_in(self, texts: Sequence[str]) -> Iterator[list[_Match]]:
        # The texts are searched as one, since a search costs more to start than a passage to read.
        matches = self._analyzer.find(_BETWEEN_TEXTS.join(texts), self.terms)
        text_start = 0
        for text in texts:
            text_end = text_start + len(text)
            own = matches[bisect_left(matches, (text_start,)) : bisect_left(matches, (text_end,))]
            yield [(start - text_start, end - text_start, term) for start, end, term in own]
            text_start = text_end + len(_BETWEEN_TEXTS)

    def _on_one_line(self, text: str) -> str:
        if text.isprintable() and "  " not in text:
            return text.strip()
        if not self._analyzer.is_plain and "\n" in text:
            # With a space for its line break, a broken word would be two words.
            text = unbroken(text)
        return " ".join(text.split())

    def _snippet(
        self, text: str, matches: list[_Match], before: bool = False, after: bool = False
    ) -> Snippet:
        """The best of a text, `before` or `after` which the document may have more."""
        start = 0
        end = len(text)
        if end > WIDTH:
            start, end = _stretch(text, *_best_matches(matches, self._weights).span)
        opening = "… " if start > 0 or before else ""
        closing = " …" if end < len(text) or after else ""
        highlights = _highlights(matches, start, end, len(opening) - start)
        return Snippet(opening + text[start:end] + closing, highlights)

    def _snippet_of_long(self, body: str, text: str, matches: list[_Match]) -> Snippet:
        """Go on from the first portion, reading closely only those with a term not yet met."""
        best = self._snippet(text, matches, after=True)
        best_merit = _best_matches(matches, self._weights).merit
        missing = self.terms.difference(term for _, _, term in matches)
        # Portions overlap, so that no word or stretch is lost at an edge.
        for start in range(_PORTION - WIDTH, len(body), _PORTION - WIDTH):
            portion = body[start : start + _PORTION]
            if missing and self._analyzer.find(portion, missing):
                # Its first word may have lost its beginning.
                text = self._on_one_line(_FIRST_WORD.sub("", portion))
                (matches,) = self._matches_in([text])
                missing = missing.difference(term for _, _, term in matches)
                merit = _best_matches(matches, self._weights).merit
                if merit > best_merit:
                    best = self._snippet(text, matches, True, start + _PORTION < len(body))
                    best_merit = merit
        return best


def _body(document: Document) -> str:
    """The text without the title, unless there is nothing else."""
    fields = [as_string(text) for name, text in document.fields.items() if name != "title"]
    return " ".join(fields or [document.title])


def _highlights(matches: list[_Match], start: int, end: int, shift: int) -> list[tuple[int, int]]:
    """The matches between two places of a text, shifted by so many characters."""
    highlights: list[tuple[int, int]] = []
    for match_start, match_end, _ in matches:
        if start <= match_start < end:
            left = match_start + shift
            right = min(match_end, end) + shift
            # Matches that touch or overlap, as pairs of Chinese characters do, become one.
            if highlights and left <= highlights[-1][1]:
                left, earlier_right = highlights.pop()
                right = max(right, earlier_right)
            highlights.append((left, right))
    return highlights


def _stretch(text: str, matches_start: int, matches_end: int) -> tuple[int, int]:
    """Where the snippet starts and ends: round the best matches, and between words if it can."""
    start = 0
    if matches_end > WIDTH:
        # A third of the spare width goes before the matches, and the rest after them.
        spare = max(WIDTH - (matches_end - matches_start), 0)
        start = max(min(matches_start - spare // 3, len(text) - WIDTH), 0)
    if start > 0:
        space = text.find(" ", start - 1, matches_start)
        if space >= 0:
            start = space + 1
    end = min(start + WIDTH, len(text))
    if end < len(text):
        space = text.rfind(" ", max(matches_end, end - _MOST_GIVEN_UP), end + 1)
        if space > 0:
            end = space
    return start, end


def _best_matches(matches: list[_Match], weights: Mapping[str, int]) -> _BestMatches:
    """The matches within the width whose different terms weigh the most.

    Ties go to the greater number of matches, and then to the earlier ones.
    """
    counts: dict[str, int] = {}  # Of the terms from the oldest match to the newest.
    weight = 0
    oldest = 0
    best_merit = (0, 0)
    best_span = (0, 0)
    for newest, (_, end, term) in enumerate(matches):
        if not counts.get(term):
            weight += weights[term]
        counts[term] = counts.get(term, 0) + 1
        while oldest < newest and end - matches[oldest][0] > _MATCHES_WIDTH:
            leaving = matches[oldest][2]
            oldest += 1
            counts[leaving] -= 1
            if not counts[leaving]:
                weight -= weights[leaving]
        merit = (weight, newest - oldest)
        if merit > best_merit:
            best_merit = merit
            best_span = (matches[oldest][0], end)
    return _BestMatches(best_merit, best_span)
