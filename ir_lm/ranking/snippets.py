"""The stretch of a document that best shows why it matched."""

import html
from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from ir_lm.analysis import Analyzer
from ir_lm.formats.records import Document, as_string

WIDTH = 220
_SEARCHED_CHARACTERS = 200_000
_MOST_MATCHES = 2000


class Snippet(NamedTuple):
    """Plain text, and the (start, end) of each match in it, counted in characters."""

    text: str
    highlights: list[tuple[int, int]]

    def __str__(self) -> str:
        return self.text

    def marked(self, before: str, after: str, escape: Callable[[str], str] = str) -> str:
        pieces, done = [], 0
        for start, end in self.highlights:
            pieces += [escape(self.text[done:start]), before, escape(self.text[start:end]), after]
            done = end
        return "".join(pieces) + escape(self.text[done:])

    def html(self) -> str:
        return self.marked("<mark>", "</mark>", html.escape)

    _repr_html_ = html


def make_snippet(document: Document, terms: frozenset[str], analyzer: Analyzer) -> Snippet:
    bodies = [as_string(text) for name, text in document.fields.items() if name != "title"]
    text = " ".join(" ".join(bodies or [document.title])[:_SEARCHED_CHARACTERS].split())
    matches = list(islice(analyzer.find(text, terms), _MOST_MATCHES))
    start, end = _stretch(text, matches)
    lead = "… " if start else ""
    highlights: list[tuple[int, int]] = []
    for first, last, _ in matches:
        if start <= first < end:
            first, last = (at - start + len(lead) for at in (first, min(last, end)))
            if highlights and first <= highlights[-1][1]:
                first, last = highlights[-1][0], max(last, highlights.pop()[1])
            highlights.append((first, last))
    return Snippet(lead + text[start:end] + (" …" if end < len(text) else ""), highlights)


def _stretch(text: str, matches: list[tuple[int, int, str]]) -> tuple[int, int]:
    """The earliest stretch with the most different terms, cut between words where it can be."""
    if len(text) <= WIDTH:
        return 0, len(text)
    inside, oldest = Counter[str](), 0
    best, first, last = (0, 0), 0, 0
    for newest, (_, end, term) in enumerate(matches):
        inside[term] += 1
        while oldest < newest and end - matches[oldest][0] > WIDTH * 4 // 5:
            leaving, oldest = matches[oldest][2], oldest + 1
            inside[leaving] -= 1
            if not inside[leaving]:
                del inside[leaving]
        if (len(inside), newest - oldest) > best:
            best, first, last = (len(inside), newest - oldest), matches[oldest][0], end
    start = (
        0 if last <= WIDTH else min(first - max(WIDTH - (last - first), 0) // 3, len(text) - WIDTH)
    )
    if start > 0 and (space := text.find(" ", start - 1, first)) >= 0:
        start = space + 1
    start = max(start, 0)
    end = min(start + WIDTH, len(text))
    if end < len(text) and (space := text.rfind(" ", max(last, end - WIDTH // 4), end + 1)) > 0:
        end = space
    return start, end
