"""The stretch of a document that best shows why it matched."""

import html
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ir_lm.analysis import Analyzer
from ir_lm.analysis.forms import unbroken
from ir_lm.records import Document, as_string

WIDTH = 220
"""The most characters of a document that a snippet shows."""

_MATCHES_WIDTH = WIDTH * 4 // 5
"""How far its matches may spread. The rest of the width is for the words round them."""

_MOST_GIVEN_UP = WIDTH // 4
"""How much shorter a snippet may be, so as to end between words."""

# These bound the time that a very long document takes, and may miss its best stretch.
_CHARACTERS_SEARCHED = 200_000
_MOST_MATCHES = 2000

_Match = tuple[int, int, str]
"""Where a term starts and ends in a text, and the term."""


class Snippet(NamedTuple):
    """A short stretch of a document, and where the query's words are in it.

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


def make_snippets(
    documents: Sequence[Document], terms: frozenset[str], analyzer: Analyzer
) -> Iterator[Snippet]:
    """A snippet of each document, highlighting these terms."""
    texts = [_body(document, analyzer) for document in documents]
    # The texts are searched as one, since a search costs more to start than a passage to read.
    matches = analyzer.find(" ".join(texts), terms)
    text_start = 0
    for text in texts:
        text_end = text_start + len(text)
        first = bisect_left(matches, (text_start,))
        stop = min(bisect_left(matches, (text_end,)), first + _MOST_MATCHES)
        in_text = [
            (start - text_start, end - text_start, term) for start, end, term in matches[first:stop]
        ]
        yield _snippet(text, in_text)
        text_start = text_end + len(" ")


def _body(document: Document, analyzer: Analyzer) -> str:
    """The text on one line, without the title unless there is nothing else."""
    fields = [as_string(text) for name, text in document.fields.items() if name != "title"]
    text = " ".join(fields or [document.title])[:_CHARACTERS_SEARCHED]
    if not analyzer.is_plain and "\n" in text:
        # With a space for its line break, a broken word would be two words.
        text = unbroken(text)
    return " ".join(text.split())


def _snippet(text: str, matches: list[_Match]) -> Snippet:
    start, end = _stretch(text, matches)
    opening = "… " if start > 0 else ""
    closing = " …" if end < len(text) else ""
    shift = len(opening) - start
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
    return Snippet(opening + text[start:end] + closing, highlights)


def _stretch(text: str, matches: list[_Match]) -> tuple[int, int]:
    """Where the snippet starts and ends: round the best matches, and between words if it can."""
    if len(text) <= WIDTH:
        return 0, len(text)
    matches_start, matches_end = _best_matches(matches)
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


def _best_matches(matches: list[_Match]) -> tuple[int, int]:
    """The start and end of the matches that show the most different terms within the width.

    Ties go to the greater number of matches, and then to the earlier ones.
    """
    counts: dict[str, int] = {}  # Of the terms from the oldest match to the newest.
    oldest = 0
    best_merit = (0, 0)
    best_span = (0, 0)
    for newest, (_, end, term) in enumerate(matches):
        counts[term] = counts.get(term, 0) + 1
        while oldest < newest and end - matches[oldest][0] > _MATCHES_WIDTH:
            leaving = matches[oldest][2]
            oldest += 1
            counts[leaving] -= 1
            if not counts[leaving]:
                del counts[leaving]
        merit = (len(counts), newest - oldest)
        if merit > best_merit:
            best_merit = merit
            best_span = (matches[oldest][0], end)
    return best_span
