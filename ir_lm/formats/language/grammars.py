"""Probabilistic grammars as text: rules in NLTK's notation, and bracketed trees."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ir_lm.errors import InputError

MAX_TREE_DEPTH = 250

_RULE_TOKEN = re.compile(
    r"""\s* (?:
        (?P<comment> \#.* )
      | (?P<arrow> -> | → )
      | (?P<bar> \| )
      | \[ (?P<probability> [^\]]* ) \]
      | ' (?P<single_quoted> [^']+ ) '
      | " (?P<double_quoted> [^"]+ ) "
      | (?P<symbol> (?: (?!->) [^\s'"\[\]|→] )+ )
      | (?P<other> \S )
    )""",
    re.VERBOSE,
)
_TREE_TOKEN = re.compile(r"[()]|[^\s()]+")
_RULE_OR_TREE_AFTER_COMMENTS = re.compile(r"(?:\s|#.*)*+(?:\(|\S+?\s*(?:->|→))".encode())

NumberedLines = Iterable[tuple[int, str]]


class Symbol(NamedTuple):
    """One member of a rule's right side: a word, or a symbol that has rules of its own."""

    name: str
    is_word: bool = False


class Rule(NamedTuple):
    """One way to rewrite the symbol `left`, and the probability of choosing it."""

    left: str
    right: tuple[Symbol, ...]
    probability: float


class Tree(NamedTuple):
    """A symbol and what it was rewritten as. It prints in brackets: `(S (NP Ada) (VP writes))`."""

    label: str
    children: tuple["Tree | str", ...]

    def walk(self) -> Iterator["Tree | str | None"]:
        """Each subtree and word from left to right, and None where a subtree ends."""
        # A parse can be deeper than Python lets a function recurse.
        stack: list[Tree | str | None] = [self]
        while stack:
            node = stack.pop()
            yield node
            if isinstance(node, Tree):
                stack.append(None)
                stack.extend(reversed(node.children))

    def leaves(self) -> list[str]:
        """The words, from left to right."""
        return [node for node in self.walk() if isinstance(node, str)]

    def __str__(self) -> str:
        pieces = []
        for node in self.walk():
            if node is None:
                pieces.append(")")
            elif isinstance(node, Tree):
                pieces.append(f" ({node.label}")
            else:
                pieces.append(f" {node}")
        return "".join(pieces).removeprefix(" ")


class _RuleToken(NamedTuple):
    kind: str
    """The name of its group in _RULE_TOKEN."""
    text: str


def looks_like_grammar(head: bytes) -> bool:
    """Whether the first line that is not a comment opens a rule or a tree."""
    return _RULE_OR_TREE_AFTER_COMMENTS.match(head) is not None


def parse_rules(source: str, lines: NumberedLines) -> list[Rule]:
    """The rules of lines such as `NP -> Det N [0.7] | 'Ada' [0.3]`.

    A line that opens with `|` has more alternatives for the line before.
    """
    rules: list[Rule] = []
    for number, line in lines:
        tokens = _rule_tokens(line)
        kinds = [token.kind for token in tokens]
        try:
            if kinds[:2] == ["symbol", "arrow"]:
                rules += _alternatives(tokens[0].text, tokens[2:])
            elif kinds[:1] == ["bar"] and rules:
                rules += _alternatives(rules[-1].left, tokens[1:])
            elif tokens:
                raise InputError("expected a rule such as: NP -> Det N [0.7] | 'Ada' [0.3]")
        except InputError as error:
            raise InputError.at(source, number, str(error)) from None
    return rules


def _rule_tokens(line: str) -> list[_RuleToken]:
    tokens = []
    for match in _RULE_TOKEN.finditer(line):
        kind = match.lastgroup
        if kind and kind != "comment":
            tokens.append(_RuleToken(kind, match[kind]))
    return tokens


def _alternatives(left: str, tokens: list[_RuleToken]) -> Iterator[Rule]:
    """A rule for each run of symbols and its probability. Bars stand between the runs."""
    right: list[Symbol] = []
    probability = None
    for kind, text in [*tokens, _RuleToken("bar", "|")]:
        if kind == "bar":
            if probability is None:
                raise InputError("each alternative needs its probability, as in [0.5]")
            if not right:
                raise InputError("a rule cannot be empty; write the rules with and without it")
            yield Rule(left, tuple(right), probability)
            right = []
            probability = None
        elif kind in ("arrow", "other") or probability is not None:
            raise InputError(f"unexpected {text!r}")
        elif kind == "probability":
            probability = _probability(text)
        else:
            right.append(Symbol(text, is_word=kind != "symbol"))


def _probability(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise InputError(f"[{text}] is not a probability between 0 and 1")
    return value


def parse_trees(source: str, lines: NumberedLines) -> Iterator[Tree]:
    """Trees such as `(S (NP Ada) (VP writes))`, each over any number of lines."""
    # What each open bracket holds so far, the outermost first.
    open_brackets: list[list[Tree | str]] = []
    first_line = 0
    for number, line in lines:
        for token in _TREE_TOKEN.findall(line):
            if token == "(":
                if not open_brackets:
                    first_line = number
                if len(open_brackets) == MAX_TREE_DEPTH:
                    raise InputError.at(source, first_line, f"a tree is over {MAX_TREE_DEPTH} deep")
                open_brackets.append([])
            elif not open_brackets:
                raise InputError.at(source, number, f"{token!r} is outside any tree")
            elif token == ")":
                contents = open_brackets.pop()
                tree = _tree_of(contents, is_outermost=not open_brackets)
                if tree is None:
                    problem = "a bracket needs a label and then at least one child"
                    raise InputError.at(source, number, problem)
                if open_brackets:
                    open_brackets[-1].append(tree)
                else:
                    yield tree
            else:
                open_brackets[-1].append(token)
    if open_brackets:
        raise InputError.at(source, first_line, "the tree that starts here is never closed")


def _tree_of(contents: list[Tree | str], *, is_outermost: bool) -> Tree | None:
    """The tree that a bracket's contents make, if they make one."""
    match contents:
        case [str(label), *children] if children:
            return Tree(label, tuple(children))
        case [Tree() as tree] if is_outermost:
            # The Penn Treebank puts a bracket without a label round each sentence.
            return tree
    return None
