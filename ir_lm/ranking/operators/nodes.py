"""A structured query as a tree. Patterns can be counted in a document; beliefs combine scores."""

from dataclasses import dataclass

MAX_WIDTH = 2**31 - 1
"""A window this wide has no limit but the field's end."""


@dataclass(frozen=True)
class Word:
    term: str
    """An analysed term, or the gap of a stop word."""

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
    children: tuple["Located", ...]

    def __str__(self) -> str:
        return _spell("syn", self.children)


@dataclass(frozen=True)
class InField:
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
class Weighted:
    """The weighted mean of the children's log probabilities, or else of their probabilities."""

    weights: tuple[float, ...]
    children: tuple["Node", ...]
    in_log_space: bool = True

    def __str__(self) -> str:
        pairs = [f"{w:g} {child}" for w, child in zip(self.weights, self.children, strict=True)]
        return _spell("weight" if self.in_log_space else "wsum", tuple(pairs))


@dataclass(frozen=True)
class Filtered:
    required: bool
    condition: "Pattern"
    scored: "Node"

    def __str__(self) -> str:
        return _spell("filreq" if self.required else "filrej", (self.condition, self.scored))


Located = Word | Ordered | Unordered | Synonyms | InField
Pattern = Located | AllOf
Node = Pattern | Weighted | Filtered


def _spell(name: str, children: tuple[object, ...], width: int = MAX_WIDTH) -> str:
    return f"#{name}{width if width < MAX_WIDTH else ''}({' '.join(map(str, children))})"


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
