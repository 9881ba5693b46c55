"""The stretch of a document that best shows why it matched."""

import html
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ir_lm.analysis import Analyzer
from ir_lm.records import Document, as_string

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

    def _repr_html_(self) -> str:
        return self.html()


def make_snippets(
    documents: Sequence[Document], terms: frozenset[str], analyzer: Analyzer
) -> Iterator[Snippet]:
    """The texts are searched as one, since a search costs more to start than a passage to read."""
    texts = list(map(_body, documents))
    matches, start = list(analyzer.find(" ".join(texts), terms)), 0
    for text in texts:
        end = start + len(text)
        own = matches[bisect_left(matches, (start,)) : bisect_left(matches, (end,))][:_MOST_MATCHES]
        yield _snippet(text, [(first - start, last - start, term) for first, last, term in own])
        start = end + 1


def _body(document: Document) -> str:
    bodies = [as_string(text) for name, text in document.fields.items() if name != "title"]
    return " ".join(" ".join(bodies or [document.title])[:_SEARCHED_CHARACTERS].split())


def _snippet(text: str, matches: list[tuple[int, int, str]]) -> Snippet:
    start, end = _stretch(text, matches)
    lead = "… " if start else ""
    shift = len(lead) - start
    highlights: list[tuple[int, int]] = []
    for first, last, _ in matches:
        if start <= first < end:
            first, last = first + shift, min(last, end) + shift
            if highlights and first <= highlights[-1][1]:
                first, last = highlights[-1][0], max(last, highlights.pop()[1])
            highlights.append((first, last))
    return Snippet(lead + text[start:end] + (" …" if end < len(text) else ""), highlights)


def _stretch(text: str, matches: list[tuple[int, int, str]]) -> tuple[int, int]:
    """The earliest stretch with the most different terms, cut between words where it can be."""
    if len(text) <= WIDTH:
        return 0, len(text)
    inside: dict[str, int] = {}
    best, oldest, first, last = (0, 0), 0, 0, 0
    for newest, (_, end, term) in enumerate(matches):
        inside[term] = inside.get(term, 0) + 1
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
