"""Telling a term of an index from a word as it is typed."""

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


def spare_term(text: Text) -> Text:
    """A term as a list of one ready-made token, which analysis leaves alone; or else the text."""
    return [text] if isinstance(text, Term) else text
