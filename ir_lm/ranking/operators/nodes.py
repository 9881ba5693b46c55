"""A structured query as a tree, whose nodes print in Indri's syntax.

A *pattern* can be counted in a document, and a *located* one also has places there, so it can
stand in a window. Weighted synonyms can be counted too, in fractions. The other nodes combine the
scores of their children.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ir_lm.analysis import GAP

MAX_WIDTH = 2**31 - 1
"""A window this wide has no limit but the field's end."""


@dataclass(frozen=True)
class Word:
    """An analysed term, or the gap of a stop word."""

    term: str

    def __str__(self) -> str:
        return self.term or "_"


@dataclass(frozen=True)
class Ordered:
    """The children in order, with fewer than `width` positions between each and the next."""

    width: int
    children: tuple["Located", ...]

    def __str__(self) -> str:
        return _spell("od", self.children, self.width)


@dataclass(frozen=True)
class Unordered:
    """All the children within `width` positions."""

    width: int
    children: tuple["Located", ...]

    def __str__(self) -> str:
        return _spell("uw", self.children, self.width)


@dataclass(frozen=True)
class Synonyms:
    """Occurs wherever any of the children does."""

    children: tuple["Located", ...]

    @property
    def has_only_words(self) -> bool:
        """Whether its count is simply the sum of some words' counts."""
        return all(isinstance(child, Word) for child in self.children)

    def __str__(self) -> str:
        return _spell("syn", self.children)


@dataclass(frozen=True)
class InField:
    """Occurs wherever its one child does within a field."""

    field: str
    children: tuple["Located"]

    def __str__(self) -> str:
        return f"{self.children[0]}.{self.field}"


@dataclass(frozen=True)
class AllOf:
    """Occurs once in a document that has all the children."""

    children: tuple["Pattern", ...]

    def __str__(self) -> str:
        return _spell("band", self.children)


@dataclass(frozen=True)
class WeightedSynonyms:
    """Synonyms, of which an occurrence counts for as much as its child's weight."""

    weights: tuple[float, ...]
    children: tuple["Located", ...]

    def __str__(self) -> str:
        return _spell("wsyn", _with_weights(self.weights, self.children))


@dataclass(frozen=True)
class InContext:
    """Scores its one child as if the documents had no other field."""

    field: str
    children: tuple["Countable"]

    def __str__(self) -> str:
        return f"{self.children[0]}.({self.field})"


@dataclass(frozen=True)
class Either:
    """Under the name "max", the greatest of the children's probabilities. "or" is 1 − Π(1 − p)."""

    name: str
    children: tuple["Node", ...]

    def __str__(self) -> str:
        return _spell(self.name, self.children)


@dataclass(frozen=True)
class Weighted:
    """The weighted mean of the children's log probabilities, or else of their probabilities."""

    weights: tuple[float, ...]
    children: tuple["Node", ...]
    in_log_space: bool = True

    def __str__(self) -> str:
        spelt = _with_weights(self.weights, self.children)
        return _spell("weight" if self.in_log_space else "wsum", spelt)


@dataclass(frozen=True)
class Filtered:
    """Scores by `scored` only the documents that match `condition`, or only those that do not."""

    required: bool
    condition: "Pattern"
    scored: "Node"

    def __str__(self) -> str:
        return _spell("filreq" if self.required else "filrej", (self.condition, self.scored))


Located = Word | Ordered | Unordered | Synonyms | InField
Pattern = Located | AllOf
Countable = Pattern | WeightedSynonyms
Node = Countable | InContext | Either | Weighted | Filtered

SomeNode = TypeVar("SomeNode", bound=Node)


def _spell(name: str, children: tuple[object, ...], width: int = MAX_WIDTH) -> str:
    if width < MAX_WIDTH:
        name += str(width)
    return f"#{name}({' '.join(map(str, children))})"


def _with_weights(weights: Sequence[float], children: Sequence[Node]) -> tuple[str, ...]:
    return tuple(f"{weight:g} {child}" for weight, child in zip(weights, children, strict=True))


def only_in(field: str, node: Countable) -> Countable:
    """The node, counting only its occurrences in a field."""
    if isinstance(node, AllOf | WeightedSynonyms):
        children: tuple[Any, ...] = tuple(only_in(field, child) for child in node.children)
        return replace(node, children=children)
    return node if node == Word(GAP) else InField(field, (node,))


def in_context(field: str, node: Node) -> Node:
    """The tree with this context for all that it scores, but for what has a context already."""
    if isinstance(node, InContext) or node == Word(GAP):
        return node
    if isinstance(node, Filtered):
        return replace(node, scored=in_context(field, node.scored))
    if isinstance(node, Either | Weighted):
        return replace(node, children=tuple(in_context(field, child) for child in node.children))
    return InContext(field, (node,))


def without_gaps(nodes: Sequence[SomeNode]) -> list[SomeNode]:
    """The nodes that are not the gaps of stop words."""
    return [node for node in nodes if node != Word(GAP)]


def words_in(node: Node, *, rejected: bool = False) -> list[str]:
    """The terms that it looks for, in order, with their gaps; and those it rejects, if asked."""
    if isinstance(node, Word):
        return [node.term]
    children: tuple[Node, ...]
    if isinstance(node, Filtered):
        children = (node.condition, node.scored) if node.required or rejected else (node.scored,)
    else:
        children = node.children
    return [word for child in children for word in words_in(child, rejected=rejected)]
