"""Telling a term of an index from a word as it is typed."""

from collections.abc import Sequence
from typing import Self

from ir_lm.records import Text


class Term(str):
    """A string that has been analysed already, and so is never split or stemmed again.

    Every term that ir-lm hands out is one. It equals the plain string, and JSON or any string
    method gives the plain string, which `Term(text)` marks again.

    Examples
    --------
    >>> from ir_lm import Index, Term
    >>> index = Index.build({"a": "wing acceleration"})
    >>> index.analyze("acceleration")
    ['acceler']
    >>> index.search({Term("acceler"): 1}).ids
    ['a']
    """

    __slots__ = ()

    @property
    def stem(self) -> "Term":
        """The term as the index holds it."""
        return self


class SpeltTerm(Term):
    """A term that reads as one of the collection's own words.

    Expansions, explanations and an index's language models hand these out. One equals the plain
    word, and wherever it is handed back it stands for its `stem`.

    Examples
    --------
    >>> from ir_lm import Index
    >>> model = Index.build({"a": "people, people"}).collection_model()
    >>> word, probability = model.top(1)[0]
    >>> word, word.stem
    ('people', 'peopl')
    """

    __slots__ = ("_stem",)
    _stem: Term

    def __new__(cls, word: str, stem: str) -> Self:
        """Pair a word with its term."""
        spelt = super().__new__(cls, word)
        spelt._stem = Term(stem)
        return spelt

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self._stem)

    @property
    def stem(self) -> Term:
        """The term as the index holds it."""
        return self._stem


def as_term(text: str) -> Term:
    """Mark a string as a term. One that reads as a word goes on standing for its stem."""
    return text if isinstance(text, Term) else Term(text)


def plain_terms(terms: Sequence[str]) -> list[str]:
    """Terms that a user gave, as the index holds them."""
    # Without a Python loop in the usual case, since this sees every ready-made token.
    if SpeltTerm not in map(type, terms):
        return list(terms)
    return [term.stem if isinstance(term, Term) else term for term in terms]


def spare_term(text: Text) -> Text:
    """A term as a list of one ready-made token, which analysis leaves alone; or else the text."""
    return [text.stem] if isinstance(text, Term) else text
