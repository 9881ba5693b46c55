"""From a query's tree to its scoring function: words for the kernel, and clauses for the rest.

Weights multiply down the tree, which leaves a flat sum of *leaves*. For example,
`#weight(3 moon 1 #combine(tide "high water"))` is 3/4 moon + 1/8 tide + 1/8 "high water".
"""

import math
import re
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.errors import ParameterError
from ir_lm.options import option
from ir_lm.ranking.operators.all_words import kept_words_of, requiring
from ir_lm.ranking.operators.matcher import Matcher
from ir_lm.ranking.operators.nodes import (
    Filtered,
    Node,
    Pattern,
    Weighted,
    Word,
    without_gaps,
    words_in,
)
from ir_lm.ranking.operators.parser import ParsedQuery, parse
from ir_lm.ranking.query.queries import MAX_DISTINCT_TERMS, check_length
from ir_lm.ranking.query.reader import QueryReader
from ir_lm.ranking.query.reading import OmittedWords
from ir_lm.ranking.scorer.clauses import Belief, Clause
from ir_lm.ranking.scorer.collocations import with_collocations
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.sets import union
from ir_lm.smoothing import Smoothing
from ir_lm.storage.segment.positions import POSITIONS

_PRINTED_TERM = re.compile(r"(?<![#.\w])\w+")


class _Leaf(NamedTuple):
    """A log probability and its weight in the whole query."""

    weight: float
    node: Node
    belief: Belief | None
    """None for a plain word, which the kernel scores."""


def compile_query(text: str, reader: QueryReader, blank: ScoringFunction) -> ScoringFunction:
    """The scoring function of a structured query, made from one that has no words yet."""
    snapshot = blank.scorer.snapshot
    parsed = parse(text, reader, snapshot.fields if snapshot.has(POSITIONS) else None)
    parts = parsed.parts
    mentioned = [word for part in parts for word in words_in(part.node, rejected=True)]
    check_length(len(mentioned), MAX_DISTINCT_TERMS, "words with operators on")
    mentioned += parsed.joined

    compiler = _Compiler(blank, Matcher(snapshot, blank.scanner, mentioned))
    leaves = []
    asked = []
    for sign, node, terms in parts:
        if sign and isinstance(node, Pattern):
            compiler.restrict(node, required=sign == "+")
        if sign == "-":
            continue
        asked += words_in(node)
        if terms is None:
            leaves += compiler.leaves(node)
        for term, weight in terms or ():
            leaves += [leaf._replace(weight=weight) for leaf in compiler.leaves(Word(term))]

    weights: dict[str, float] = {}
    clauses = []
    for weight, node, belief in leaves:
        if belief is None:
            weights[str(node)] = weights.get(str(node), 0.0) + weight
        else:
            clauses.append(Clause(str(node), "operator", weight, belief))
    function = replace(
        blank,
        document_filter=compiler.document_filter,
        bag=blank.bag_of(weights),
        asked=tuple(asked),
        ordered=all(isinstance(part.node, Word) for part in parts),
        unknown=tuple(dict.fromkeys(compiler.unknown)),
        find_left_out=partial(_left_out, parsed, compiler.unknown),
        joined=tuple(parsed.joined),
        clauses=(*clauses, *compiler.conditions),
    )
    if blank.match_all:
        function = requiring(function, _unsigned_patterns(parsed))
    return with_collocations(function, parsed.reading.collocations)


def _unsigned_patterns(parsed: ParsedQuery) -> list[Pattern]:
    """The parts that are optional, unless all must match."""
    nodes = [node for sign, node, terms in parsed.parts if not sign and terms is None]
    patterns = [node for node in nodes if isinstance(node, Pattern)]
    if parsed.has_or or len(patterns) < len(nodes):
        raise ParameterError(
            f"{option('match', 'all')} cannot tell what OR, #combine and the like require; leave"
            " it out and write + before each required part, as in +moon +#syn(tide wave)"
        )
    return [*kept_words_of(parsed.reading), *without_gaps(patterns)]


def _left_out(parsed: ParsedQuery, unknown: list[str]) -> OmittedWords:
    """What is not scored, as it was typed. `unknown` has the nodes that occur nowhere, printed."""
    typed = parsed.typed
    names = []
    for printed in unknown:
        if printed in typed:
            names.append(typed[printed])
        else:
            names.append(_PRINTED_TERM.sub(lambda term: typed.get(term[0]) or term[0], printed))
    return OmittedWords(
        tuple(dict.fromkeys(parsed.dropped)), tuple(dict.fromkeys(filter(None, names)))
    )


class _Compiler:
    """Flattens trees into leaves, and gathers on the way what they require and what is unknown."""

    def __init__(self, blank: ScoringFunction, matcher: Matcher) -> None:
        self._blank = blank
        self._matcher = matcher
        self._matches = cache(matcher.matches)
        self.document_filter = blank.document_filter
        self.unknown: list[str] = []
        self.conditions: list[Clause] = []

    def restrict(self, pattern: Pattern, *, required: bool) -> None:
        """Keep only the documents that match the pattern, or only those that do not."""
        addresses = self._matches(pattern).addresses
        if required:
            self.document_filter = self.document_filter.only(addresses)
        else:
            self.document_filter = self.document_filter.without(addresses)

    def leaves(self, node: Node) -> list[_Leaf]:
        """The leaves of a tree, whose weights add up to 1. What occurs nowhere is left out."""
        if isinstance(node, Filtered):
            return self._filtered(node)
        if isinstance(node, Weighted):
            return self._weighted(node)
        if node == Word(GAP):
            return []
        if isinstance(node, Word):
            belief = None
            occurs = self._matcher.is_known(node.term)
        else:
            belief = self._blank.belief_in(node, self._matches(node))
            occurs = belief is not None
        if not occurs:
            self.unknown.append(str(node))
            return []
        return [_Leaf(1.0, node, belief)]

    def _filtered(self, node: Filtered) -> list[_Leaf]:
        self.restrict(node.condition, required=node.required)
        if node.required:
            # With no weight, it only makes candidates of the documents that meet it.
            addresses = self._matches(node.condition).addresses
            belief = Belief(addresses, np.zeros(len(addresses)), 0.0)
            self.conditions.append(Clause(str(node.condition), "operator", 0.0, belief))
        return self.leaves(node.scored)

    def _weighted(self, node: Weighted) -> list[_Leaf]:
        children = self._shared_out(node)
        if children and not node.in_log_space:
            return [_Leaf(1.0, node, self._mixture(children))]
        scaled = []
        for share, leaves in children:
            scaled += [leaf._replace(weight=share * leaf.weight) for leaf in leaves]
        return scaled

    def _shared_out(self, node: Weighted) -> list[tuple[float, list[_Leaf]]]:
        """The leaves of each child that has any, and its share of the weight among those."""
        weighted = zip(node.weights, map(self.leaves, node.children), strict=True)
        children = [(weight, leaves) for weight, leaves in weighted if leaves]
        # Weights are first divided by the largest, so that their sum cannot overflow.
        largest = max((weight for weight, _ in children), default=1.0)
        total = math.fsum(weight / largest for weight, _ in children)
        shared = [(weight / largest / total, leaves) for weight, leaves in children]
        return [(share, leaves) for share, leaves in shared if share]

    def _mixture(self, children: list[tuple[float, list[_Leaf]]]) -> Belief:
        """The belief log Σ share · p(child|d). Like each child, it has the document's baseline."""
        model = self._blank.scorer.model
        if not isinstance(model, Smoothing):
            raise ParameterError(f"#wsum adds probabilities, and {model.name} gives none")
        groups = []
        for _, leaves in children:
            groups.append([(leaf.weight, self._belief(leaf)) for leaf in leaves])
        addresses = union(belief.addresses for group in groups for _, belief in group)

        unseen = -np.inf
        seen = np.full(len(addresses), -np.inf)
        for (share, _), group in zip(children, groups, strict=True):
            constant = math.log(share) + sum(weight * belief.constant for weight, belief in group)
            gains = sum(weight * belief.gains_at(addresses) for weight, belief in group)
            unseen = np.logaddexp(unseen, constant)
            seen = np.logaddexp(seen, constant + gains)
        return Belief(addresses, np.maximum(seen - unseen, 0), float(unseen))

    def _belief(self, leaf: _Leaf) -> Belief:
        """A leaf's belief, even if it is a plain word."""
        belief = leaf.belief or self._blank.belief_in(leaf.node, self._matches(leaf.node))
        assert belief, "a leaf occurs somewhere"
        return belief
