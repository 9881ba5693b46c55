"""Probabilistic grammars as rule text, in NLTK's notation, and bracketed trees."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ir_lm.errors import InputError

MAX_TREE_DEPTH = 250

_RULE_TOKEN = re.compile(
    r"""\s*(?:(?P<comment>\#.*)|(?P<arrow>->|→)|(?P<bar>\|)|\[(?P<weight>[^\]]*)\]
    |'(?P<single>[^']+)'|"(?P<double>[^"]+)"|(?P<symbol>(?:(?!->)[^\s'"\[\]|→])+)|(?P<other>\S))""",
    re.VERBOSE,
)
_TREE_TOKEN = re.compile(r"[()]|[^\s()]+")

Lines = Iterable[tuple[int, str]]


class Symbol(NamedTuple):
    name: str
    is_word: bool = False


class Rule(NamedTuple):
    left: str
    right: tuple[Symbol, ...]
    probability: float


class Tree(NamedTuple):
    label: str
    children: tuple["Tree | str", ...]

    def walk(self) -> Iterator["Tree | str | None"]:
        """Each subtree and word from left to right, and None where a subtree ends."""
        waiting: list[Tree | str | None] = [self]
        while waiting:
            yield (node := waiting.pop())
            if isinstance(node, Tree):
                waiting += [None, *reversed(node.children)]

    def leaves(self) -> list[str]:
        return [node for node in self.walk() if isinstance(node, str)]

    def __str__(self) -> str:
        return "".join(
            f" ({node.label}" if isinstance(node, Tree) else f" {node}" if node else ")"
            for node in self.walk()
        )[1:]


def looks_like_grammar(head: bytes) -> bool:
    """Whether the first line that is not a comment opens a rule or a tree."""
    return re.match(r"(?:\s|#.*)*+(?:\(|\S+?\s*(?:->|→))".encode(), head) is not None


def parse_rules(source: str, lines: Lines) -> list[Rule]:
    """Lines such as `NP -> Det N [0.7] | 'Ada' [0.3]`. A line may open with `|` to go on."""
    rules: list[Rule] = []
    for number, line in lines:
        matches = [match for match in _RULE_TOKEN.finditer(line) if match.lastgroup != "comment"]
        tokens = [(kind, match[kind]) for match in matches if (kind := match.lastgroup)]
        kinds = [kind for kind, _ in tokens]
        try:
            if kinds[:2] == ["symbol", "arrow"]:
                rules += _alternatives(tokens[0][1], tokens[2:])
            elif kinds[:1] == ["bar"] and rules:
                rules += _alternatives(rules[-1].left, tokens[1:])
            elif tokens:
                raise InputError("expected a rule such as: NP -> Det N [0.7] | 'Ada' [0.3]")
        except InputError as error:
            raise InputError.at(source, number, str(error)) from None
    return rules


def _alternatives(left: str, tokens: list[tuple[str, str]]) -> Iterator[Rule]:
    right: list[Symbol] = []
    weight = None
    for kind, text in [*tokens, ("bar", "|")]:
        if kind == "bar":
            if weight is None:
                raise InputError("each alternative needs its probability, as in [0.5]")
            if not right:
                raise InputError("a rule cannot be empty; write the rules with and without it")
            yield Rule(left, tuple(right), weight)
            right, weight = [], None
        elif kind in ("arrow", "other") or weight is not None:
            raise InputError(f"unexpected {text!r}")
        elif kind == "weight":
            weight = _probability(text)
        else:
            right.append(Symbol(text, kind != "symbol"))


def _probability(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"[{text}] is not a probability between 0 and 1")


def parse_trees(source: str, lines: Lines) -> Iterator[Tree]:
    """Trees such as `(S (NP Ada) (VP writes))`, over any number of lines.

    The Penn Treebank's outer brackets without a label are dropped.
    """
    opened: list[list[Tree | str]] = []
    first = 0
    for number, line in lines:
        for token in _TREE_TOKEN.findall(line):
            if token == "(":
                first = first if opened else number
                opened.append([])
                if len(opened) > MAX_TREE_DEPTH:
                    raise InputError.at(source, first, f"a tree is over {MAX_TREE_DEPTH} deep")
            elif not opened:
                raise InputError.at(source, number, f"{token!r} is outside any tree")
            elif token != ")":
                opened[-1].append(token)
            else:
                match opened.pop():
                    case [str(label), *children] if children:
                        tree = Tree(label, tuple(children))
                    case [Tree() as tree] if not opened:
                        pass
                    case _:
                        problem = "a bracket needs a label and then at least one child"
                        raise InputError.at(source, number, problem)
                if opened:
                    opened[-1].append(tree)
                else:
                    yield tree
    if opened:
        raise InputError.at(source, first, "the tree that starts here is never closed")
