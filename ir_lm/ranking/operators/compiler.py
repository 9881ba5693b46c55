"""From a query's tree to its formula: weighted words for the kernel, and clauses for the rest."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import GAP, Analyzer
from ir_lm.errors import ParameterError
from ir_lm.ranking.operators.matcher import Matcher
from ir_lm.ranking.operators.nodes import Filtered, Node, Pattern, Weighted, Word, words_in
from ir_lm.ranking.operators.parser import parse
from ir_lm.ranking.query.queries import MAX_DISTINCT_TERMS, check_length
from ir_lm.ranking.scorer.bags import Bags
from ir_lm.ranking.scorer.clauses import Belief, Clause
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.sets import union
from ir_lm.smoothing import Smoothing


class _Leaf(NamedTuple):
    """A log probability and its weight in the whole query."""

    weight: float
    node: Node
    belief: Belief | None
    """None for a plain word, which the kernel scores."""


def compile_query(
    text: str, analyzer: Analyzer, scorer: IndexScorer, document_filter: DocumentFilter
) -> ScoringFunction:
    snapshot = scorer.snapshot
    parts = parse(text, analyzer, None if snapshot.minimal else snapshot.fields)
    mentioned = [word for _, node in parts for word in words_in(node, rejected=True)]
    check_length(len(mentioned), MAX_DISTINCT_TERMS, "words with operators on")
    compiler, leaves = _Compiler(scorer, document_filter, Matcher(snapshot, mentioned)), []
    for sign, node in parts:
        if sign and isinstance(node, Pattern):
            compiler.restrict(node, required=sign == "+")
        if sign != "-":
            leaves += compiler.leaves(node)
    weights: dict[str, float] = {}
    clauses = []
    for weight, node, belief in leaves:
        if belief is None:
            weights[str(node)] = weights.get(str(node), 0.0) + weight
        else:
            clauses.append(Clause(str(node), "operator", weight, belief))
    return ScoringFunction(
        scorer,
        compiler.document_filter,
        Bags.of(snapshot, [weights]).whole,
        asked=tuple(word for sign, node in parts if sign != "-" for word in words_in(node)),
        ordered=all(isinstance(node, Word) for _, node in parts),
        unknown=tuple(dict.fromkeys(compiler.unknown)),
        clauses=(*clauses, *compiler.conditions),
    )


class _Compiler:
    def __init__(
        self, scorer: IndexScorer, document_filter: DocumentFilter, matcher: Matcher
    ) -> None:
        self._scorer, self._matcher, self._matches = scorer, matcher, cache(matcher.matches)
        self.document_filter = document_filter
        self.unknown: list[str] = []
        self.conditions: list[Clause] = []

    def restrict(self, pattern: Pattern, *, required: bool) -> None:
        narrowed = self.document_filter.only if required else self.document_filter.without
        self.document_filter = narrowed(self._matches(pattern).addresses)

    def leaves(self, node: Node) -> list[_Leaf]:
        """The weights add up to 1. What occurs nowhere in the collection is left out."""
        if isinstance(node, Filtered):
            return self._filtered(node)
        if isinstance(node, Weighted):
            return self._weighted(node)
        if node == Word(GAP):
            return []
        if isinstance(node, Word):
            if self._matcher.is_known(node.term):
                return [_Leaf(1.0, node, None)]
        elif belief := Belief.of(node, self._matches(node), self._scorer):
            return [_Leaf(1.0, node, belief)]
        self.unknown.append(str(node))
        return []

    def _filtered(self, node: Filtered) -> list[_Leaf]:
        self.restrict(node.condition, required=node.required)
        if node.required:
            # With no weight, it only makes candidates of the documents that meet it.
            addresses = self._matches(node.condition).addresses
            belief = Belief(addresses, np.zeros(len(addresses)), 0.0)
            self.conditions.append(Clause(str(node.condition), "operator", 0.0, belief))
        return self.leaves(node.scored)

    def _weighted(self, node: Weighted) -> list[_Leaf]:
        pairs = zip(node.weights, map(self.leaves, node.children), strict=True)
        children = [(weight, leaves) for weight, leaves in pairs if leaves]
        if not children:
            return []
        largest = max(weight for weight, _ in children)
        total = math.fsum(weight / largest for weight, _ in children)
        shares = [(w / largest / total, leaves) for w, leaves in children if w / largest / total]
        if node.in_log_space:
            return [it._replace(weight=share * it.weight) for share, own in shares for it in own]
        return [_Leaf(1.0, node, self._mixture(shares))]

    def _mixture(self, children: list[tuple[float, list[_Leaf]]]) -> Belief:
        """log Σ share · p(child|d). Like each child, it has the document's α as a factor."""
        if not isinstance(self._scorer.model, Smoothing):
            raise ParameterError(
                f"#wsum adds probabilities, and {self._scorer.model.name} gives none"
            )
        groups = [[(leaf.weight, self._belief(leaf)) for leaf in own] for _, own in children]
        addresses = union(belief.addresses for group in groups for _, belief in group)
        unseen, seen = -np.inf, np.full(len(addresses), -np.inf)
        for (share, _), group in zip(children, groups, strict=True):
            constant = math.log(share) + sum(weight * it.constant for weight, it in group)
            gains = sum(weight * it.gains_at(addresses) for weight, it in group)
            unseen, seen = np.logaddexp(unseen, constant), np.logaddexp(seen, constant + gains)
        return Belief(addresses, np.maximum(seen - unseen, 0), float(unseen))

    def _belief(self, leaf: _Leaf) -> Belief:
        belief = leaf.belief or Belief.of(leaf.node, self._matches(leaf.node), self._scorer)
        assert belief, "a leaf occurs somewhere"
        return belief
