"""The lenient syntax: from any text at all to a tree of its stretches. Nothing is an error.

    json NOT pickle title:(load* OR "read from")

is a group of three parts: the text `json`, the text `pickle` with the sign "-", and a choice
between a prefix and a phrase, both in the title. `AND` and `NOT` only give signs to their operands.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple

MAX_DEPTH = 16
"""How deep brackets may be nested, since a tree is walked by recursion. Deeper ones are text."""

REQUIRED = "+"
EXCLUDED = "-"

CONNECTIVES = ("AND", "OR", "NOT")

QUOTATION_MARKS = '"“”„«»「」'
"""A phone or a word processor puts those of the language in place of the straight one."""

_POSSIBLE_OPERATOR = re.compile(rf"[{QUOTATION_MARKS}*:]|[+-](?<![^\s(].)|AND|OR|NOT")
_NOT_SPACE = re.compile(r"\S+")
_SIGN = re.compile(rf"[+-](?=[\w({QUOTATION_MARKS}]|['‘@$#.]\w)")
_FIELD = re.compile(rf"([^\s:(){QUOTATION_MARKS}]{{1,200}}+):(?=[\w({QUOTATION_MARKS}]|\.\w)")
_PHRASE = re.compile(rf"[{QUOTATION_MARKS}]([^{QUOTATION_MARKS}]*+)[{QUOTATION_MARKS}](?!\w)")
# In `re.*`, the word is finished. As text it finds `re.compile`, and not `read`.
_PREFIX = re.compile(rf"(\.?\w[^\s*()/:,;={QUOTATION_MARKS}]*+)(?<![.-])\*[.,;?!]*+")
_CLOSING_PUNCTUATION = ".,;?!"


class Stretch(NamedTuple):
    """Some characters of the query that hold words, without the marks of any operator."""

    kind: Literal["text", "phrase", "prefix"]
    start: int
    end: int
    field: str | None = None


class Operand(NamedTuple):
    """A stretch or a group, whose sign is `REQUIRED`, `EXCLUDED` or empty."""

    sign: str
    body: "Stretch | Group"

    @property
    def is_bare(self) -> bool:
        """Whether it is text to which no operator applies."""
        body = self.body
        is_text = isinstance(body, Stretch) and body.kind == "text" and body.field is None
        return is_text and not self.sign


class Group(NamedTuple):
    """Matches what has every required operand, or else any unsigned one, and no excluded one."""

    operands: list[Operand]
    is_choice: bool = False
    """Whether `OR` joined them, so that one is enough even if a search wants all words."""

    @property
    def is_plain(self) -> bool:
        """Whether it has no operator."""
        return all(operand.is_bare for operand in self.operands)

    def stretches(self) -> Iterator[Stretch]:
        """All those that it holds, at any depth."""
        for _, body in self.operands:
            yield from body.stretches() if isinstance(body, Group) else [body]


def may_have_operators(text: str) -> bool:
    """A quick test, which most plain texts fail."""
    return _POSSIBLE_OPERATOR.search(text) is not None


def as_plain_text(text: str) -> Group:
    """The tree of a text in which nothing is an operator."""
    return Group([Operand("", Stretch("text", 0, len(text)))])


def read_leniently(text: str, fields: Sequence[str]) -> Group:
    """The tree of a text. Only these fields may stand before a colon."""
    return _Scanner(text, fields).group(field=None, depth=0)


class _Scanner:
    """Reads one text from left to right."""

    def __init__(self, text: str, fields: Sequence[str]) -> None:
        self._text = text
        self._fields = {name.lower(): name for name in fields}
        self._position = 0
        self._piece_end = 0
        """Where the next white space is."""
        self._closed = 0
        """How many of the open groups the last word has closed."""

    def group(self, field: str | None, depth: int) -> Group:
        """Read up to the closing bracket, or to the end if there is none."""
        operands = []
        while not self._closed and self._skip_space():
            operands.append(self._operand(field, depth))
        self._closed = max(self._closed - 1, 0)
        return Group(self._with_texts_joined(_connected(self._with_connectives(operands, field))))

    def _skip_space(self) -> bool:
        """Move to the next character that is no space, if there is one."""
        if self._position >= self._piece_end:
            piece = _NOT_SPACE.search(self._text, self._position)
            if piece is None:
                return False
            self._position, self._piece_end = piece.span()
        return True

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self._position)
        if found:
            self._position = found.end()
        return found

    def _operand(self, field: str | None, depth: int) -> Operand:
        signed = self._take(_SIGN)
        sign = signed[0] if signed else ""
        named = _FIELD.match(self._text, self._position)
        if named and named[1].lower() in self._fields:
            field = self._fields[named[1].lower()]
            self._position = named.end()

        if self._text[self._position] == "(" and depth < MAX_DEPTH:
            self._position += 1
            return Operand(sign, self.group(field, depth + 1))
        phrase = self._take(_PHRASE)
        if phrase:
            return Operand(sign, Stretch("phrase", *phrase.span(1), field))
        start, end = self._word(depth)
        prefix = _PREFIX.fullmatch(self._text, start, end)
        if prefix:
            return Operand(sign, Stretch("prefix", *prefix.span(1), field))
        return Operand(sign, Stretch("text", start, end, field))

    def _word(self, depth: int) -> tuple[int, int]:
        """Read up to the next space. The span leaves out any brackets that close groups."""
        start = self._position
        self._position = self._piece_end
        word = self._text[start : self._piece_end].rstrip(_CLOSING_PUNCTUATION)
        at_end = len(word) - len(word.rstrip(")"))
        # Those of join() are its own.
        self._closed = max(min(word.count(")") - word.count("("), at_end, depth), 0)
        return start, start + len(word) - self._closed if self._closed else self._piece_end

    def _with_connectives(self, operands: list[Operand], field: str | None) -> list[Operand | str]:
        """Apply each NOT, and put "AND" or "OR" for each that stands between two operands."""
        backwards: list[Operand | str] = []
        for place, operand in reversed(list(enumerate(operands))):
            word = self._connective(operand, field)
            following = backwards[-1] if backwards else None
            if word and isinstance(following, Operand) and (place or word == "NOT"):
                if word == "NOT":
                    backwards[-1] = following._replace(sign=EXCLUDED)
                else:
                    backwards.append(word)
            elif not self._is_punctuation(operand):
                backwards.append(operand)
        return backwards[::-1]

    def _connective(self, operand: Operand, field: str | None) -> str | None:
        """The connective that an operand spells, unless it has a sign or a field of its own."""
        sign, body = operand
        if sign or isinstance(body, Group) or body.kind != "text" or body.field != field:
            return None
        word = self._text[body.start : body.end]
        return word if word in CONNECTIVES else None

    def _is_punctuation(self, operand: Operand) -> bool:
        """Whether it is only what follows a phrase, such as a comma."""
        body = operand.body
        if isinstance(body, Group):
            return False
        return not self._text[body.start : body.end].strip(_CLOSING_PUNCTUATION)

    def _with_texts_joined(self, operands: list[Operand]) -> list[Operand]:
        """Make one stretch of bare words in a row, since they are read together."""
        joined: list[Operand] = []
        for operand in operands:
            if joined and joined[-1].is_bare and operand.is_bare:
                last = joined[-1].body
                body = operand.body
                assert isinstance(last, Stretch) and isinstance(body, Stretch), "they are bare"
                if self._text[last.end : body.start].isspace():
                    joined[-1] = Operand("", last._replace(end=body.end))
                    continue
            joined.append(operand)
        return joined


def _connected(items: list[Operand | str]) -> list[Operand]:
    """The operands of one group. AND binds closer than OR, and an exclusion holds for them all."""
    # Each chain has the alternatives that OR joins, and each of those the operands that AND joins.
    chains: list[list[list[Operand]]] = []
    excluded = []
    connective = None
    for item in items:
        if isinstance(item, str):
            connective = item
            if connective == "AND" and chains:
                last = chains[-1][-1]
                last[-1] = last[-1]._replace(sign=REQUIRED)
            continue
        if item.sign == EXCLUDED:
            excluded.append(item)
        elif isinstance(item.body, Group) and _only_excludes(item.body):
            excluded += item.body.operands
        elif not (connective and chains):
            chains.append([[item]])
        elif connective == "AND":
            chains[-1][-1].append(item._replace(sign=REQUIRED))
        else:
            chains[-1].append([item])
        connective = None
    return [*chain.from_iterable(map(_operands_of_chain, chains)), *excluded]


def _only_excludes(group: Group) -> bool:
    return all(operand.sign == EXCLUDED for operand in group.operands)


def _operands_of_chain(alternatives: list[list[Operand]]) -> list[Operand]:
    """What some operands that connectives join add to their group."""
    groups = [_without_idle_brackets(operands) for operands in alternatives]
    if len(groups) == 1:
        return groups[0]
    # A choice between plain words adds nothing to them, but one between conditions must be met.
    has_condition = any(operand.sign for operands in groups for operand in operands)
    choices = [Operand("", Group(operands)) for operands in groups]
    return [Operand(REQUIRED if has_condition else "", Group(choices, is_choice=True))]


def _without_idle_brackets(operands: list[Operand]) -> list[Operand]:
    """The operands of a group in its place, if it stands alone and has no sign."""
    sign, body = operands[0]
    return body.operands if isinstance(body, Group) and not sign else operands
