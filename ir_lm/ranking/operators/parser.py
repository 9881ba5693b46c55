"""From the text of a structured query to its tree, with errors that point at their place."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from lark import Token

from ir_lm.analysis import GAP
from ir_lm.analysis.function_words import QueryWord
from ir_lm.errors import QuerySyntaxError
from ir_lm.options import option
from ir_lm.ranking.operators.grammar import (
    BARE_BRACKET,
    OPERATORS,
    Item,
    Operation,
    read_items,
    without_phrases,
)
from ir_lm.ranking.operators.nodes import (
    MAX_WIDTH,
    AllOf,
    Countable,
    Either,
    Filtered,
    Located,
    Node,
    Ordered,
    Pattern,
    Synonyms,
    Unordered,
    Weighted,
    WeightedSynonyms,
    Word,
    in_context,
    only_in,
    without_gaps,
)
from ir_lm.ranking.operators.unsupported import CONNECTIVES, check_supported, connective_places
from ir_lm.ranking.operators.words import spellings_of, window_of
from ir_lm.ranking.query.queries import MAX_CHARACTERS, check_length
from ir_lm.ranking.query.reader import QueryReader
from ir_lm.ranking.query.reading import Reading

MAX_DEPTH = 32
"""How deep operators may be nested. Everything that walks a tree does so by recursion."""

_SYNONYM_WEIGHTS = (1e-9, 1e9)
"""The range of #wsyn's weights. They multiply counts, so they are not rescaled as others are."""

_COMBINING = ("combine", "weight", "wsum", "or", "max")

_NUMBER = re.compile(r"\.?\d[\d.,]*")
_WINDOW = re.compile(r"(?P<kind>od|uw|(?=\d))(?P<width>\d{0,18})", re.ASCII)


class SignedNode(NamedTuple):
    """A part of a whole query. Its sign is "+" if it is required, "-" if forbidden, or empty."""

    sign: str
    node: Node
    terms: Sequence[tuple[str, float]] | None = None
    """For a word of plain text, what is scored in its place: terms with their weights."""


class ParsedQuery(NamedTuple):
    """The parts of a query, and what is known of how it was typed."""

    parts: list[SignedNode]
    joined: list[str]
    """The terms of the joined forms among its words of plain text."""
    dropped: list[str]
    """The function words and stop words that no part holds."""
    typed: dict[str, str]
    """How terms and phrases were typed, by how their nodes print."""
    reading: Reading
    """Of its words of plain text."""
    has_or: bool
    """Whether an OR stood between two of the parts."""


def parse(text: str, reader: QueryReader, fields: Sequence[str] | None) -> ParsedQuery:
    """Read a query. `fields` are those of the index, or None if it keeps none."""
    check_length(len(text), MAX_CHARACTERS, "characters")
    unquoted = without_phrases(text)
    check_supported(text, unquoted, fields or ())
    return _TreeMaker(text, reader, fields).query(read_items(text, unquoted))


class _TreeMaker:
    """Analyses the words of one query's items, and checks what each operator is given.

    An item gives a list of nodes, because a stop word gives none and a hyphenated word several.

    Bare words, at the top level or in #combine, are read as plain text is. Every other word was
    put in its place on purpose, so it is kept even if it is a function word.
    """

    def __init__(self, text: str, reader: QueryReader, fields: Sequence[str] | None) -> None:
        self._text = text
        self._reader = reader
        self._fields = fields
        self._may_have_connectives = any(word in text for word in CONNECTIVES)
        self._dropped: list[str] = []
        self._typed: dict[str, str] = {}

    def query(self, items: list[Item]) -> ParsedQuery:
        reading, places_by_item = self._read_bare_words(items)
        parts = []
        for item, places in zip(items, places_by_item, strict=True):
            if places is not None:
                for place in places:
                    word = Word(reading.positions[place])
                    parts.append(SignedNode("", word, reading.scored_at(place)))
                continue
            nodes: Sequence[Node] = self._nodes(item, depth=0, spread=not item.sign)
            if item.sign:
                problem = "+ and - apply to words, phrases, windows, #syn and #band"
                nodes = self._patterns(nodes, item, problem)
            parts += [SignedNode(str(item.sign or ""), node) for node in nodes]
        joined = [word.joined.term for word in reading.words if word.joined]
        has_or = bool(self._harmless_connectives(items))
        return ParsedQuery(parts, joined, self._dropped, self._typed, reading, has_or)

    def _read_bare_words(self, items: list[Item]) -> tuple[Reading, list[range | None]]:
        """Read the bare words among some items together. Gives the places of each, if it is one."""
        connectives = self._harmless_connectives(items)
        words: list[QueryWord] = []
        places_by_item: list[range | None] = []
        for number, item in enumerate(items):
            start = len(words)
            if self._is_bare(item):
                # In small letters, OR is not taken for a word that capitals mark.
                text = "or" if number in connectives else str(item.body)
                words += self._reader.words(text)
                places_by_item.append(range(start, len(words)))
            else:
                # To the rules it is one more word, which is nobody's neighbour.
                words.append(QueryWord(str(item.body_token), GAP))
                places_by_item.append(None)
        reading = self._reader.reading_of(words)
        for place in chain.from_iterable(filter(None, places_by_item)):
            if reading.is_part(place):
                # Its joined form is searched for, so it is never named as left out.
                self._typed.setdefault(words[place].term, "")
            else:
                self._note(words[place].typed, reading.positions[place])
        return reading, places_by_item

    def _is_bare(self, item: Item) -> bool:
        """Whether the item is a word with no sign and no field."""
        body = item.body
        if item.has_marks or isinstance(body, Operation) or body.type == "PHRASE":
            return False
        return self._without_field(body)[1] is None

    def _without_field(self, body: str) -> tuple[str, str | None]:
        """A word, and the field after its last dot if there is one."""
        # The grammar cannot tell moon.title from example.org, but the index's fields can.
        word, _, last = body.rpartition(".")
        if word and last.lower() in (self._fields or ()):
            return word, last.lower()
        return str(body), None

    def _note(self, typed: str, term: str) -> None:
        """Remember how a word was typed, to name it if it is left out."""
        if term == GAP:
            self._dropped.append(typed)
        else:
            self._typed[term] = typed

    def _nodes(
        self, item: Item, depth: int, *, spread: bool = False, keep_gaps: bool = False
    ) -> Sequence[Node]:
        """The nodes of an item that stands inside `depth` operators.

        A word that gives several terms is a phrase, unless it is `spread`. A stop word gives
        nothing, unless `keep_gaps` wants its place.
        """
        body = self._signed_number(item.sign, item.body) if item.sign and depth else item.body
        fields = [self._field(token) for token in (item.prefix, item.suffix) if token]
        # A word takes in the dot before a context.
        has_dot = bool(item.suffix or (item.context and item.context.startswith(".")))
        nodes: Sequence[Node]
        if isinstance(body, Operation):
            nodes = self._operation(body, depth + 1)
        elif body.type == "PHRASE":
            nodes = self._words(body[1:-1], spread=False, keep_gaps=keep_gaps)
        else:
            word, field = self._without_field(body.removesuffix(".") if item.context else body)
            has_dot = bool(field) or body.endswith(".")
            if field:
                fields.append(field)
            nodes = self._words(word, spread=spread, keep_gaps=keep_gaps)

        for field in fields:
            nodes = [only_in(field, node) for node in self._countable(nodes, item)]
        if not item.context:
            return nodes
        if not has_dot:
            raise self._error(item.context, BARE_BRACKET)
        context = self._field(item.context)
        return [in_context(context, node) for node in self._countable(nodes, item)]

    def _words(self, text: str, *, spread: bool, keep_gaps: bool) -> Sequence[Located]:
        words = self._reader.words(text)
        for word in words:
            self._note(word.typed, word.term)
        nodes = spellings_of(words)
        if spread or (keep_gaps and not without_gaps(nodes)):
            return nodes
        phrases = window_of(Ordered, 1, nodes)
        for phrase in phrases:
            self._typed.setdefault(str(phrase), text)
        return phrases

    def _operation(self, operation: Operation, depth: int) -> Sequence[Node]:
        name = operation.name
        if depth > MAX_DEPTH:
            raise self._error(operation.opening, f"operators may be nested {MAX_DEPTH} deep")
        if not operation.items:
            raise self._error(operation.opening, f"#{name} has nothing in it")
        if operation.context is None:
            return self._applied(operation, depth)
        if name not in _COMBINING:
            problem = f"#{name} takes its context after it, as in #{name}(…).({operation.context})"
            raise self._error(operation.opening, problem)
        context = self._field(operation.context)
        return [in_context(context, node) for node in self._applied(operation, depth)]

    def _applied(self, operation: Operation, depth: int) -> Sequence[Node]:
        """The nodes of an operation, apart from its context."""
        name = operation.name
        if name in ("or", "max"):
            children = [node for item in operation.items for node in self._nodes(item, depth)]
            return [Either(name, tuple(children))] if children else []
        if name == "wsyn":
            return self._weighted_synonyms(operation, depth)
        if name == "term":
            return [self._term(operation)]
        if name in ("weight", "wsum"):
            return self._weighted(operation, depth)
        if name in ("filreq", "filrej"):
            return self._filtered(operation, depth)
        if name == "combine":
            return self._combined(operation, depth)
        if name == "syn":
            return self._synonyms(operation, depth)
        if name == "band":
            return self._all_of(operation, depth)
        return self._windowed(operation, depth)

    def _term(self, operation: Operation) -> Word:
        """A term as the index has it, such as a stem, which is not analysed again."""
        first, *others = operation.items
        body = first.body
        if others or first.has_marks or isinstance(body, Operation) or body == '""':
            problem = "#term takes one term; put it in quotes if it has punctuation"
            raise self._error(operation.opening, problem)
        return Word(body[1:-1] if body.type == "PHRASE" else str(body))

    def _weighted(self, operation: Operation, depth: int) -> list[Node]:
        weights = []
        children: list[Node] = []
        for weight, _, nodes in self._pairs(operation, depth):
            weights += [weight] * len(nodes)
            children += nodes
        if not children:
            return []
        return [Weighted(tuple(weights), tuple(children), operation.name == "weight")]

    def _weighted_synonyms(self, operation: Operation, depth: int) -> list[Node]:
        least, most = _SYNONYM_WEIGHTS
        weights: dict[Located, float] = {}
        for weight, item, nodes in self._pairs(operation, depth):
            if not least <= weight <= most:
                problem = f"a weight of #wsyn is 0, or from {least:g} to {most:g}"
                raise self._error(operation.opening, problem)
            for child in self._located(nodes, item, "#wsyn holds words, phrases, windows and #syn"):
                # An occurrence counts once, for the first child that has it.
                weights.setdefault(child, weight)
        return [WeightedSynonyms(tuple(weights.values()), tuple(weights))] if weights else []

    def _pairs(
        self, operation: Operation, depth: int
    ) -> Iterator[tuple[float, Item, Sequence[Node]]]:
        """Each weight above 0, with the item that follows it and that item's nodes."""
        items = operation.items
        for number in range(0, len(items), 2):
            weight = _weight(items[number])
            if not 0 <= weight < math.inf or number + 1 == len(items):
                problem = f"#{operation.name} takes pairs of a weight (0 or more) and a query"
                raise self._error(items[number].sign or items[number].first_token, problem)
            # A part without weight is still read, so that its errors are told.
            nodes = self._nodes(items[number + 1], depth)
            if weight:
                yield weight, items[number + 1], nodes

    def _filtered(self, operation: Operation, depth: int) -> Sequence[Node]:
        if len(operation.items) != 2:
            problem = f"#{operation.name} takes a condition and one query, such as #combine(…)"
            raise self._error(operation.opening, problem)
        first, second = operation.items
        nodes = self._nodes(first, depth)
        scored = self._nodes(second, depth)
        problem = "a condition is a word, phrase, window, #syn or #band"
        conditions = self._patterns(nodes, first, problem)
        if not conditions:
            return scored
        required = operation.name == "filreq"
        return [Filtered(required, conditions[0], scored[0] if scored else Word(GAP))]

    def _combined(self, operation: Operation, depth: int) -> list[Node]:
        reading, places_by_item = self._read_bare_words(operation.items)
        weights = []
        children: list[Node] = []
        for item, places in zip(operation.items, places_by_item, strict=True):
            if places is None:
                nodes = without_gaps(self._nodes(item, depth, spread=True))
                weights += [1.0] * len(nodes)
                children += nodes
            else:
                for term, weight in chain.from_iterable(map(reading.scored_at, places)):
                    weights.append(weight)
                    children.append(Word(term))
        return [Weighted(tuple(weights), tuple(children))] if children else []

    def _synonyms(self, operation: Operation, depth: int) -> list[Node]:
        children = self._located_children(
            self._without_connectives(operation), depth, keep_gaps=False
        )
        return [Synonyms(tuple(children))] if children else []

    def _all_of(self, operation: Operation, depth: int) -> list[Node]:
        children = []
        for item in self._without_connectives(operation).items:
            nodes = self._nodes(item, depth)
            children += self._patterns(nodes, item, "#band holds words, phrases, windows and #syn")
        return [AllOf(tuple(children))] if children else []

    def _windowed(self, operation: Operation, depth: int) -> Sequence[Node]:
        window = _WINDOW.fullmatch(operation.name)
        if not window:
            problem = f"unknown operator #{operation.name}; choose from {OPERATORS}"
            raise self._error(operation.opening, problem)
        is_ordered = window["kind"] != "uw"
        children = self._located_children(operation, depth, keep_gaps=is_ordered)
        width = min(int(window["width"] or MAX_WIDTH), MAX_WIDTH)
        if not width:
            raise self._error(operation.opening, "a window's width must be 1 or more")
        return window_of(Ordered if is_ordered else Unordered, width, children)

    def _located_children(self, operation: Operation, depth: int, keep_gaps: bool) -> list[Located]:
        problem = f"#{operation.name} holds words, phrases, windows and #syn"
        children = []
        for item in operation.items:
            children += self._located(self._nodes(item, depth, keep_gaps=keep_gaps), item, problem)
        return children

    def _harmless_connectives(self, items: list[Item]) -> set[int]:
        """Which of these neighbours are Lucene's OR. Stops at its other connectives."""
        if not self._may_have_connectives:
            return set()
        words = [str(item.body) if isinstance(item.body, Token) else "#operator" for item in items]
        places = connective_places(words)
        for place in places:
            word = words[place]
            # Words are alternatives anyway, so OR does what is meant wherever it can be dropped.
            can_drop = all(one.is_function_word or not one.term for one in self._reader.words(word))
            if word != "OR" or not can_drop:
                problem = f"there is no {word}; {CONNECTIVES[word]}; as a word, write it in quotes"
                raise self._error(items[place].body_token, problem)
        return set(places)

    def _without_connectives(self, operation: Operation) -> Operation:
        places = self._harmless_connectives(operation.items)
        items = [item for place, item in enumerate(operation.items) if place not in places]
        return operation._replace(items=items)

    def _signed_number(self, sign: Token, body: Token | Operation) -> Token:
        """Inside an operator, a sign can only belong to a number, as in Indri."""
        if isinstance(body, Token) and _NUMBER.fullmatch(body):
            return body.update(value=sign + body)
        raise self._error(
            sign,
            f"{sign} applies to the whole query, so write it outside every operator,"
            f" as in #combine(a b) {sign}c",
        )

    def _field(self, token: Token) -> str:
        """The field that a prefix or suffix names."""
        name = token.strip(".:()").lower()
        if self._fields is None:
            raise self._error(
                token, f"fields need an index built without {option('minimal', True)}"
            )
        # An index that is still empty has no fields to check the name against.
        if self._fields and name not in self._fields:
            problem = f"unknown field {name!r}; choose from {', '.join(self._fields)}"
            raise self._error(token, problem)
        return name

    def _located(self, nodes: Sequence[Node], item: Item, problem: str) -> list[Located]:
        """An item's nodes, all of which must have places in a document."""
        located = [node for node in nodes if isinstance(node, Located)]
        if len(located) < len(nodes):
            raise self._error(item.first_token, problem)
        return located

    def _countable(self, nodes: Sequence[Node], item: Item) -> list[Countable]:
        """An item's nodes, to which a field or a context is given."""
        countable = [node for node in nodes if isinstance(node, Countable)]
        if len(countable) < len(nodes):
            problem = (
                "a field applies to words, phrases, windows, #syn, #wsyn and #band; to score a"
                " query in one field, write #combine[field](…)"
            )
            raise self._error(item.first_token, problem)
        return countable

    def _patterns(self, nodes: Sequence[Node], item: Item, problem: str) -> list[Pattern]:
        """An item's nodes, all of which must be countable."""
        patterns = [node for node in nodes if isinstance(node, Pattern)]
        if len(patterns) < len(nodes):
            raise self._error(item.first_token, problem)
        return patterns

    def _error(self, token: Token, problem: str) -> QuerySyntaxError:
        return QuerySyntaxError(self._text, token.start_pos or 0, problem)


def _weight(item: Item) -> float:
    """The number that the item is, or else NaN."""
    if item.prefix or item.context or isinstance(item.body, Operation):
        return math.nan
    try:
        return float((item.sign or "") + item.body)
    except ValueError:
        return math.nan
