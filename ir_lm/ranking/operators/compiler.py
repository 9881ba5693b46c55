"""From a query's tree to its scoring function: words for the kernel, and clauses for the rest.

Weights multiply down the tree, which leaves a flat sum of *leaves*. For example,
`#weight(3 moon 1 #combine(tide "high water"))` is 3/4 moon + 1/8 tide + 1/8 "high water".
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.errors import ParameterError
from ir_lm.options import option
from ir_lm.ranking.operators.all_words import kept_words_of, requiring
from ir_lm.ranking.operators.any_word import belief_in_any, can_be_bounded
from ir_lm.ranking.operators.combinations import Child, Combination
from ir_lm.ranking.operators.contexts import FieldContext
from ir_lm.ranking.operators.matcher import Matcher
from ir_lm.ranking.operators.nodes import (
    Countable,
    Either,
    Filtered,
    InContext,
    Node,
    Pattern,
    Synonyms,
    Weighted,
    WeightedSynonyms,
    Word,
    only_in,
    without_gaps,
    words_in,
)
from ir_lm.ranking.operators.parser import ParsedQuery, parse
from ir_lm.ranking.query.queries import MAX_DISTINCT_TERMS, check_length
from ir_lm.ranking.query.reader import QueryReader
from ir_lm.ranking.query.reading import OmittedWords
from ir_lm.ranking.scorer.clauses import Belief, Clause, Counted, Matches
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
            leaves += [_Leaf(weight, word, None) for _, word, _ in compiler.leaves(Word(term))]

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
        self._found: dict[Pattern, Matches] = {}
        self._contexts: dict[str, FieldContext] = {}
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
        if isinstance(node, Either):
            children = self._shared_out([1.0] * len(node.children), node.children)
            return self._combined(node, node.name, children)
        if isinstance(node, Word):
            if node.term == GAP:
                return []
            belief = None
            occurs = self._matcher.is_known(node.term)
        else:
            belief = self._smoothed(node)
            occurs = belief is not None
        if not occurs:
            self.unknown.append(str(node))
            return []
        return [_Leaf(1.0, node, belief)]

    def _matches(self, pattern: Pattern) -> Matches:
        """A pattern's documents, which are found once even if it is both required and scored."""
        if pattern not in self._found:
            self._found[pattern] = self._matcher.matches(pattern)
        return self._found[pattern]

    def _filtered(self, node: Filtered) -> list[_Leaf]:
        self.restrict(node.condition, required=node.required)
        if node.required:
            # With no weight, it only makes candidates of the documents that meet it.
            addresses = self._matches(node.condition).addresses
            belief = Belief(addresses, np.zeros(len(addresses)), 0.0)
            self.conditions.append(Clause(str(node.condition), "operator", 0.0, belief))
        return self.leaves(node.scored)

    def _weighted(self, node: Weighted) -> list[_Leaf]:
        children = self._shared_out(node.weights, node.children)
        if not node.in_log_space:
            return self._combined(node, "wsum", children)
        scaled = []
        for share, leaves in children:
            scaled += [_Leaf(share * weight, child, belief) for weight, child, belief in leaves]
        return scaled

    def _shared_out(
        self, weights: Sequence[float], nodes: Sequence[Node]
    ) -> list[tuple[float, list[_Leaf]]]:
        """The leaves of each child that has any, and its share of the weight among those."""
        weighted = zip(weights, map(self.leaves, nodes), strict=True)
        children = [(weight, leaves) for weight, leaves in weighted if leaves]
        # Weights are first divided by the largest, so that their sum cannot overflow.
        largest = max((weight for weight, _ in children), default=1.0)
        total = math.fsum(weight / largest for weight, _ in children)
        shared = [(weight / largest / total, leaves) for weight, leaves in children]
        return [(share, leaves) for share, leaves in shared if share]

    def _combined(
        self, node: Node, name: str, children: list[tuple[float, list[_Leaf]]]
    ) -> list[_Leaf]:
        """The one leaf of an operator that works on its children's probabilities."""
        if not children:
            return []
        self._language_model(f"#{name} works on probabilities")
        operands = [
            Child(share, [(leaf.weight, self._belief(leaf)) for leaf in leaves])
            for share, leaves in children
        ]
        return [_Leaf(1.0, node, Combination(name, operands, self._blank.scorer).belief())]

    def _smoothed(self, node: Countable | InContext) -> Belief | None:
        """The belief of what can be counted, or None if it occurs nowhere."""
        are_words = isinstance(node, Word) or (isinstance(node, Synonyms) and node.has_only_words)
        if are_words and can_be_bounded(self._blank, words_in(node)):
            return belief_in_any(self._blank, node, words_in(node))
        if not isinstance(node, InContext):
            counted = self._counted(node)
            return Belief.of(counted, self._blank.scorer) if counted.df else None
        model = self._language_model("a field context smooths probabilities")
        counted = self._counted(only_in(node.field, node.children[0]))
        if not counted.df:
            return None
        if node.field not in self._contexts:
            self._contexts[node.field] = FieldContext.of(node.field, self._blank, model)
        return self._contexts[node.field].belief(counted)

    def _counted(self, node: Countable) -> Counted:
        frequencies = self._blank.collection.frequencies
        if not isinstance(node, WeightedSynonyms):
            matches = self._matches(node)
            return Counted(*matches, *frequencies(node, matches.counts))
        by_child = self._matcher.matches_by_child(Synonyms(node.children))
        addresses = union(matches.addresses for matches in by_child)
        counts = np.zeros(len(addresses))
        cf = 0.0
        # Shards add up whole counts, which are weighted afterwards, so that every bit agrees.
        for child, weight, matches in zip(node.children, node.weights, by_child, strict=True):
            counts[addresses.searchsorted(matches.addresses)] += weight * matches.counts
            cf += weight * frequencies((node, child), matches.counts)[1]
        df, _ = frequencies(node, np.ones(len(addresses), np.int64))
        return Counted(addresses, counts, df, cf)

    def _language_model(self, need: str) -> Smoothing:
        model = self._blank.scorer.model
        if not isinstance(model, Smoothing):
            raise ParameterError(f"{need}, and {model.name} gives none")
        self._blank.scorer.require_smoothed()
        return model

    def _belief(self, leaf: _Leaf) -> Belief:
        """A leaf's belief, even if it is a plain word."""
        belief = self._smoothed(leaf.node) if isinstance(leaf.node, Word) else leaf.belief
        assert belief, "a leaf occurs somewhere"
        return belief
