"""The stretch of a document that best shows why it matched."""

import html
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.analysis.forms import unbroken
from ir_lm.arrays import Int64Array
from ir_lm.ranking.results.stretches import OPENING, ChosenStretch, choose_stretches
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.records import Document, as_string
from ir_lm.strings import Strings

WIDTH = 220
"""The most characters of a document that a snippet shows."""

_EXPANSION_TERMS_HIGHLIGHTED = 5
"""More would show more of what feedback added, and bury the query's own words."""

_PORTION = 100_000
"""How many characters of a long document are read at a time."""

_CLOSING = " …"
_FIRST_WORD = re.compile(r"\A\S{0,100}")
_WEIGHT_UNIT = 1000

_BETWEEN_TEXTS = "\n\n"
"""Not even a word that ends in a hyphen goes on after it."""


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
    """Finds one query's terms in documents. It holds the index's files."""

    def __init__(self, function: ScoringFunction, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        added = islice(function.expansion, _EXPANSION_TERMS_HIGHLIGHTED)
        terms = [*function.asked, *function.joined, *function.marked, *added]
        # A stop word leaves an empty term in its place.
        self.terms = frozenset(filter(None, terms))

        self._snapshot = function.scorer.snapshot
        self._df = dict(zip(function.bag.words, function.bag.terms.df.tolist(), strict=True))

    def snippets(self, documents: Sequence[Document]) -> Iterator[Snippet]:
        """A snippet of each document."""
        bodies = list(map(_body, documents))
        texts = [self._on_one_line(body) if len(body) <= _PORTION else "" for body in bodies]
        for body, (snippet, _) in zip(bodies, self._best_of(texts, WIDTH), strict=True):
            yield snippet if len(body) <= _PORTION else self._snippet_of_long(body)

    def whole(self, document: Document) -> dict[str, Snippet]:
        """Each field of a document as it is stored, with every match."""
        texts = list(map(as_string, document.fields.values()))
        marked = self._best_of(texts, width=sum(map(len, texts)))
        return {name: text for name, (text, _) in zip(document.fields, marked, strict=True)}

    def _best_of(self, texts: Sequence[str], width: int) -> Iterator[tuple[Snippet, ChosenStretch]]:
        """The best stretch of each text."""
        # The texts are searched as one, since a search costs more to start than a passage to read.
        joined = _BETWEEN_TEXTS.join(texts)
        matches: list[int] = []
        numbers: dict[str, int] = {}
        for start, end, term in self._analyzer.find(joined, self.terms):
            matches += (start, end, numbers.setdefault(term, len(numbers)))
        spans: list[int] = []
        position = 0
        for text in texts:
            spans += (position, position + len(text))
            position += len(text) + len(_BETWEEN_TEXTS)

        weights = self._weights(numbers)
        stretches, highlights = choose_stretches(joined, spans, matches, weights, width)
        done = 0
        for text, stretch in zip(texts, stretches, strict=True):
            start, end, _, _, last_highlight = stretch
            opening = OPENING if start else ""
            closing = _CLOSING if end < len(text) else ""
            shown = f"{opening}{text[start:end]}{closing}"
            yield Snippet(shown, highlights[done:last_highlight]), stretch
            done = last_highlight

    def _weights(self, terms: Collection[str]) -> Int64Array:
        """A rarer term tells more. The weights are whole, so that equal sets have equal sums."""
        df = self._df
        # A prefix may have thousands of terms, so only those that are met are looked up.
        if new := [term for term in terms if term not in df]:
            df.update(zip(new, self._snapshot.look_up(Strings.of(new)).df.tolist(), strict=True))
        documents = self._snapshot.statistics.documents
        rarities = [math.log1p(documents / (df[term] + 1)) for term in terms]
        return np.array([_WEIGHT_UNIT * rarity for rarity in rarities], np.int64)

    def _on_one_line(self, text: str) -> str:
        if text.isprintable() and "  " not in text:
            return text.strip()
        if not self._analyzer.is_plain and "\n" in text:
            # With a space for its line break, a broken word would be two words.
            text = unbroken(text)
        return " ".join(text.split())

    def _snippet_of_long(self, body: str) -> Snippet:
        """The best of the first portion, and of each later one that has a term not yet met."""
        found: list[tuple[Snippet, ChosenStretch]] = []
        missing = self.terms
        # Portions overlap, so that no word or stretch is lost at an edge.
        for start in range(0, len(body), _PORTION - WIDTH):
            portion = body[start : start + _PORTION]
            if start:
                # Its first word may have lost its beginning.
                portion = OPENING + _FIRST_WORD.sub("", portion)
            if start + _PORTION < len(body):
                portion += _CLOSING
            met = {term for _, _, term in self._analyzer.find(portion, missing)}
            if met or not start:
                found += self._best_of([self._on_one_line(portion)], WIDTH)
            missing -= met
            if not missing:
                break
        snippet, _ = max(found, key=lambda pair: (pair[1].weight, pair[1].matches))
        return snippet


def _body(document: Document) -> str:
    """The text without the title, unless there is nothing else."""
    fields = [as_string(text) for name, text in document.fields.items() if name != "title"]
    return " ".join(fields or [document.title])
