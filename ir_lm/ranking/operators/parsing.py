"""From the text of a structured query to its tree, with errors that point at their place."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, cast

from lark import Lark, Token, Tree, UnexpectedInput

from ir_lm.analysis import GAP, Analyzer
from ir_lm.errors import QuerySyntaxError
from ir_lm.ranking.operators.nodes import (
    MAX_WIDTH,
    AllOf,
    Filtered,
    InField,
    Located,
    Node,
    Ordered,
    Pattern,
    Synonyms,
    Unordered,
    Weighted,
    Word,
)
from ir_lm.ranking.queries import MAX_CHARACTERS, check_length

MAX_DEPTH = 32

_GRAMMAR = r"""
start: clause*
clause: [SIGN] item
item: [PREFIX] (WORD | PHRASE | operator) [SUFFIX]
operator: OPERATOR item* ")"

SIGN.3: /[+-](?=[\w"“„#])/
PREFIX.2: /[^\W\d]\w{0,63}:(?=[\w"“„#])/
SUFFIX.2: /(?<=[)"”“])\.\w+/
OPERATOR: /#\w*\s*\(/
PHRASE: /["“„][^"“”]*["”“]/
WORD: /[^\s()"“”„#][^\s()"“”„]*/
%ignore /\s+/
"""
_WINDOW = re.compile(r"(od|uw|(?=\d))(\d{0,18})", re.ASCII)
_OPERATORS = "#combine, #weight, #wsum, #odN, #N, #uwN, #syn, #band, #filreq, #filrej"


class Part(NamedTuple):
    sign: str
    node: Node


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def parse(text: str, analyzer: Analyzer, fields: Sequence[str] | None) -> list[Part]:
    """`fields` is None if the index has none."""
    check_length(len(text), MAX_CHARACTERS, "characters")
    clauses = _clauses(text)
    builder = _Builder(text, analyzer, fields)
    return [
        Part(str(sign or ""), node)
        for sign, item in (clause.children for clause in clauses)
        for node in builder.nodes(item, depth=0, spread=not sign, as_filter=bool(sign))
    ]


def _clauses(text: str) -> Any:
    try:
        return _parser().parse(text).children
    except UnexpectedInput as error:
        token = getattr(error, "token", None)
        at = len(text) if token is not None and token.type == "$END" else error.pos_in_stream or 0
    # Raised out here, since Lark's error as its context could not be sent from a worker.
    raise QuerySyntaxError(text, at, _complaint(text[at : at + 1]))


def _complaint(character: str) -> str:
    return {
        "": "a closing ) is missing",
        "(": "a ( needs an operator before it, such as #combine",
        ")": "this ) closes nothing",
        "#": f"an operator is followed by (; the operators are {_OPERATORS}",
    }.get(character, "this quotation mark is never closed")


class _Builder:
    def __init__(self, text: str, analyzer: Analyzer, fields: Sequence[str] | None) -> None:
        self._text, self._analyzer, self._fields = text, analyzer, fields

    def nodes(
        self,
        item: Tree[Any],
        depth: int,
        *,
        spread: bool = False,
        as_filter: bool = False,
        gaps: bool = False,
    ) -> list[Node]:
        """A word that gives several terms is a phrase, unless it is `spread`.

        A stop word gives nothing, unless its place is wanted among `gaps`.
        """
        prefix, atom, suffix = cast(list[Any], item.children)
        fields = [self._field(token) for token in (prefix, suffix) if token]
        if isinstance(atom, Tree):
            nodes = self._operator(atom.children[0], atom.children[1:], depth + 1)
        else:
            text, dot, last = atom.rpartition(".")
            if atom.type == "WORD" and text and last.lower() in (self._fields or ()):
                fields.append(last.lower())
            else:
                text += dot + last
            spread &= atom.type == "WORD"
            terms = self._analyzer.positions(text if atom.type == "WORD" else text[1:-1])
            nodes = list(map(Word, terms))
            if not spread and not (gaps and not any(terms)):
                nodes = _window(Ordered, 1, nodes)
        if fields:
            self._check(nodes, Located, item, "a field applies to words, phrases, windows and #syn")
        if as_filter:
            self._check(
                nodes, Pattern, item, "+ and - apply to words, phrases, windows, #syn and #band"
            )
        for field in fields:
            nodes = [
                it if it == Word(GAP) else InField(field, (cast(Located, it),)) for it in nodes
            ]
        return nodes

    def _operator(self, token: Any, items: list[Any], depth: int) -> list[Node]:
        name = token[1:-1].strip().lower()
        if depth > MAX_DEPTH:
            raise self._error(token, f"operators may be nested {MAX_DEPTH} deep")
        if not items:
            raise self._error(token, f"#{name} has nothing in it")
        if name in ("weight", "wsum"):
            return self._weighted(token, name, items, depth)
        if name in ("filreq", "filrej"):
            return self._filtered(token, name, items, depth)
        if name == "combine":
            found = [node for item in items for node in self.nodes(item, depth, spread=True)]
            children = tuple(node for node in found if node != Word(GAP))
            return [Weighted((1.0,) * len(children), children)] if children else []
        window = _WINDOW.fullmatch(name)
        if not window and name not in ("syn", "band"):
            raise self._error(token, f"unknown operator #{name}; choose from {_OPERATORS}")
        kind = Unordered if name.startswith("uw") else Ordered
        parts: list[Any] = []
        for item in items:
            nodes = self.nodes(item, depth, gaps=bool(window) and kind is Ordered)
            allowed = Pattern if name == "band" else Located
            self._check(nodes, allowed, item, f"#{name} holds words, phrases, windows and #syn")
            parts += nodes
        if not window:
            return [(AllOf if name == "band" else Synonyms)(tuple(parts))] if parts else []
        if not (width := min(int(window[2] or MAX_WIDTH), MAX_WIDTH)):
            raise self._error(token, "a window's width must be 1 or more")
        return _window(kind, width, parts)

    def _weighted(self, token: Token, name: str, items: list[Any], depth: int) -> list[Node]:
        weights, children = [], []
        for at in range(0, len(items), 2):
            try:
                weight = float(items[at].children[1])
            except (TypeError, ValueError):
                weight = math.nan
            if not 0 <= weight < math.inf or at + 1 == len(items):
                problem = f"#{name} takes pairs of a weight (0 or more) and a query"
                raise self._error(_first_token(items[at]), problem)
            for node in self.nodes(items[at + 1], depth) if weight else ():
                weights.append(weight)
                children.append(node)
        return [Weighted(tuple(weights), tuple(children), name == "weight")] if children else []

    def _filtered(self, token: Token, name: str, items: list[Any], depth: int) -> list[Node]:
        if len(items) != 2:
            raise self._error(
                token, f"#{name} takes a condition and one query, such as #combine(…)"
            )
        conditions, scored = (self.nodes(item, depth) for item in items)
        self._check(
            conditions, Pattern, items[0], "a condition is a word, phrase, window, #syn or #band"
        )
        if not conditions:
            return scored
        return [
            Filtered(name == "filreq", cast(Pattern, conditions[0]), (scored or [Word(GAP)])[0])
        ]

    def _field(self, token: Token) -> str:
        name = token.strip(".:").lower()
        if self._fields is None:
            raise self._error(token, "fields need an index built without --minimal")
        if name not in self._fields:
            raise self._error(
                token, f"unknown field {name!r}; choose from {', '.join(self._fields)}"
            )
        return name

    def _check(self, nodes: list[Node], allowed: Any, item: Tree[Any], problem: str) -> None:
        if not all(isinstance(node, allowed) for node in nodes):
            raise self._error(_first_token(item), problem)

    def _error(self, token: Token, problem: str) -> QuerySyntaxError:
        return QuerySyntaxError(self._text, token.start_pos or 0, problem)


def _first_token(item: Tree[Any]) -> Token:
    first = next(child for child in item.children if child is not None)
    return _first_token(first) if isinstance(first, Tree) else cast(Token, first)


def _window(kind: type[Ordered | Unordered], width: int, children: list[Any]) -> list[Node]:
    """Stop words keep their places inside a window, and are dropped at its ends."""
    kept = [at for at, child in enumerate(children) if child != Word(GAP)]
    inner = children[kept[0] : kept[-1] + 1] if kept else []
    return [kind(width, tuple(inner))] if len(inner) > 1 else inner
