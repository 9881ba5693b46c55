"""From the text of a structured query to its tree, with errors that point at their place."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, cast

from lark import Lark, Token, Tree, UnexpectedInput

from ir_lm.analysis import GAP, Analyzer
from ir_lm.errors import QuerySyntaxError
from ir_lm.ranking.operators.brackets import CLOSE, OPEN, mark_synonyms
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
from ir_lm.ranking.operators.unsupported import CONNECTIVES, check_supported, connective_places
from ir_lm.ranking.query.queries import MAX_CHARACTERS, check_length

MAX_DEPTH = 32

_PHRASE = re.compile(r'["“„][^"“”]*["”“]')
_GRAMMAR = rf"""
start: item*
item: [SIGN] [PREFIX] (WORD | PHRASE | operator) [SUFFIX]
operator: OPERATOR item* ")" | SYNONYMS item* "{CLOSE}"

SIGN.3: /[+-](?=[\w"“„#{OPEN}]|[{{<'‘@$.]\w)/
PREFIX.2: /[^\W\d]\w{{0,63}}:(?=[\w"“„#{OPEN}]|[{{<]\w)/
SUFFIX.2: /(?<=[)"”“{CLOSE}])\.\w+([.,]\w+)*/
OPERATOR: /#\w*\s*\(/
SYNONYMS: "{OPEN}"
PHRASE: /{_PHRASE.pattern}/
WORD: /[^\s()"“”„#{OPEN}{CLOSE}][^\s()"“”„{OPEN}{CLOSE}]*/
%ignore /\s+/
"""
_NUMBER = re.compile(r"\.?\d[\d.,]*")
_WINDOW = re.compile(r"(od|uw|(?=\d))(\d{0,18})", re.ASCII)
_OPERATORS = "#combine, #weight, #wsum, #odN, #N, #uwN, #syn, #band, #filreq, #filrej, #term"


class Part(NamedTuple):
    sign: str
    node: Node


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def parse(text: str, analyzer: Analyzer, fields: Sequence[str] | None) -> list[Part]:
    """`fields` is None if the index has none."""
    check_length(len(text), MAX_CHARACTERS, "characters")
    unquoted = _without_phrases(text)
    check_supported(text, unquoted, fields or ())
    items = _items(text, mark_synonyms(text, unquoted))
    builder = _Builder(text, analyzer, fields)
    builder.check_connectives(items)
    parts = []
    for item in items:
        sign = str(item.children[0] or "")
        nodes = builder.nodes(item, depth=0, spread=not sign, as_filter=bool(sign))
        parts += [Part(sign, node) for node in nodes]
    return parts


def _without_phrases(text: str) -> str:
    """The text with spaces between its quotation marks, where nothing is syntax."""
    # No phrase ends after the last closing mark, and looking for one from each „ is quadratic.
    end = max(map(text.rfind, '"”“')) + 1
    blanked = _PHRASE.sub(lambda phrase: '"' + " " * (len(phrase[0]) - 2) + '"', text[:end])
    return blanked + text[end:]


def _items(text: str, marked: str) -> Any:
    try:
        return _parser().parse(marked).children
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
        **dict.fromkeys("}>", "a closing ) is missing before this bracket"),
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
        sign, prefix, atom, suffix = cast(list[Any], item.children)
        if sign and depth:
            atom = self._signed_number(sign, atom)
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

    def check_connectives(self, items: list[Any]) -> None:
        """Stop at Lucene's AND, OR and NOT among these neighbours."""
        atoms = [item.children[2] for item in items]
        words = [str(atom) if isinstance(atom, Token) else "#operator" for atom in atoms]
        for place in connective_places(words):
            word = words[place]
            # Words are alternatives anyway, so OR does what is meant wherever it is a stop word.
            is_harmless = word == "OR" and not any(self._analyzer.positions(word))
            if not is_harmless:
                problem = f"there is no {word}; {CONNECTIVES[word]}; as a word, write it in quotes"
                raise self._error(atoms[place], problem)

    def _signed_number(self, sign: Token, atom: Any) -> Token:
        """Inside an operator, a sign can only belong to a number, as in Indri."""
        if isinstance(atom, Token) and _NUMBER.fullmatch(atom):
            return atom.update(value=sign + atom)
        raise self._error(
            sign,
            f"{sign} applies to the whole query, so write it outside every operator,"
            f" as in #combine(a b) {sign}c",
        )

    def _operator(self, token: Any, items: list[Any], depth: int) -> list[Node]:
        name = "syn" if token == OPEN else token[1:-1].strip().lower()
        if depth > MAX_DEPTH:
            raise self._error(token, f"operators may be nested {MAX_DEPTH} deep")
        if not items:
            raise self._error(token, f"#{name} has nothing in it")
        if name == "term":
            return [self._term(token, items)]
        if name in ("weight", "wsum"):
            return self._weighted(token, name, items, depth)
        if name in ("filreq", "filrej"):
            return self._filtered(token, name, items, depth)
        if name in ("combine", "syn", "band"):
            self.check_connectives(items)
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

    def _term(self, token: Token, items: list[Any]) -> Word:
        """A term as the index has it, such as a stem, which is not analysed again."""
        sign, prefix, atom, suffix = items[0].children
        if len(items) > 1 or sign or prefix or suffix or isinstance(atom, Tree) or atom == '""':
            raise self._error(token, "#term takes one term; put it in quotes if it has punctuation")
        return Word(atom[1:-1] if atom.type == "PHRASE" else str(atom))

    def _weighted(self, token: Token, name: str, items: list[Any], depth: int) -> list[Node]:
        weights, children = [], []
        for at in range(0, len(items), 2):
            weight = _weight(items[at])
            if not 0 <= weight < math.inf or at + 1 == len(items):
                problem = f"#{name} takes pairs of a weight (0 or more) and a query"
                raise self._error(items[at].children[0] or _first_token(items[at]), problem)
            # A part without weight is still read, so that its errors are told.
            nodes = self.nodes(items[at + 1], depth)
            for node in nodes if weight else ():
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


def _weight(item: Tree[Any]) -> float:
    """The number that the item is, or else NaN."""
    sign, prefix, atom, _ = cast(list[Any], item.children)
    if prefix or not isinstance(atom, Token):
        return math.nan
    try:
        return float((sign or "") + atom)
    except ValueError:
        return math.nan


def _first_token(item: Tree[Any]) -> Token:
    """Where the item starts, after its sign."""
    first = next(child for child in item.children[1:] if child is not None)
    return cast(Token, first.children[0] if isinstance(first, Tree) else first)


def _window(kind: type[Ordered | Unordered], width: int, children: list[Any]) -> list[Node]:
    """Stop words keep their places inside a window, and are dropped at its ends."""
    kept = [at for at, child in enumerate(children) if child != Word(GAP)]
    inner = children[kept[0] : kept[-1] + 1] if kept else []
    return [kind(width, tuple(inner))] if len(inner) > 1 else inner
