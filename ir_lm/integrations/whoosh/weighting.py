"""True query likelihood in a Whoosh searcher.

Whoosh adds up what matchers return, and drops sums that are not positive. So the log likelihood
is cut in two, with q_w the weight of a word in the query and c its count in the document:

    Σ q_w · log(1 + c · boost_d / p(w|C))    the gains, from a matcher for each word
    + Σ q_w · log p(w|C) + |q| · log α_d     the score without any match, added by `final`
"""

import copy
import math
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from whoosh import matching, query, scoring
from whoosh.util import make_binary_tree

from ir_lm.arrays import Float64Array
from ir_lm.errors import ParameterError
from ir_lm.integrations.whoosh.analysis import terms_of
from ir_lm.integrations.whoosh.lengths import segment_lengths
from ir_lm.integrations.whoosh.postings import COUNT_BYTES, SegmentPostings
from ir_lm.smoothing import Dirichlet, DocumentSizes, JelinekMercer
from ir_lm.storage.statistics import Statistics


class LikelihoodQuery(query.Or):  # type: ignore[misc]
    """A Whoosh query for any of a text's words, each counted as often as it is given.

    Inside `And` or `AndNot`, other queries narrow the results and add nothing to the score.

    Parameters
    ----------
    schema
        The Whoosh index's schema.
    fieldname
        The text field to search, whose analyser makes the terms.
    text
        Plain text, in which no character is special, or a list of ready-made tokens.
    """

    def __init__(self, schema: Any, fieldname: str, text: str | list[str]) -> None:
        if fieldname not in schema.scorable_names():
            raise ParameterError.unknown("text field", fieldname, schema.scorable_names())
        self.fieldname = fieldname
        counts = Counter(terms_of(schema[fieldname].analyzer, text))
        super().__init__(
            [query.Term(fieldname, term, boost=count) for term, count in counts.items()]
        )

    def normalize(self) -> "LikelihoodQuery":
        """Stay as it is, where Whoosh would merge it with other queries."""
        return self

    def simplify(self, ixreader: Any) -> "LikelihoodQuery":
        """Stay as it is, where Whoosh would make a plain `Or` of it."""
        return self

    def apply(self, fn: Callable[[Any], Any]) -> "LikelihoodQuery":
        """Make a copy with the function applied to each term."""
        changed = copy.copy(self)
        changed.subqueries = list(map(fn, self.subqueries))
        return changed

    def matcher(self, searcher: Any, context: Any = None) -> Any:
        """Give Whoosh the matching documents of one segment, and their gains."""
        weighting = context.weighting if context else searcher.weighting
        if not isinstance(weighting, _LikelihoodWeighting):
            return super().matcher(searcher, context)
        whole_index = searcher.get_parent()
        field = weighting.field(whole_index, self.fieldname)
        matchers = []
        query_length = 0.0
        constant = 0.0
        for subquery in self.subqueries:
            term = searcher.schema[self.fieldname].to_bytes(subquery.text)
            probability = field.probability(whole_index, term)
            if not probability:
                continue  # A word that is nowhere in the collection is left out of the query.
            weight = subquery.boost * self.boost
            query_length += weight
            constant += weight * math.log(probability)
            if (self.fieldname, term) in searcher.reader():
                term_weighting = _TermWeighting(field, weight, probability)
                matchers.append(searcher.postings(self.fieldname, term, weighting=term_weighting))
        if not matchers:
            return matching.NullMatcher()
        union = make_binary_tree(matching.UnionMatcher, matchers)
        return _QueryMatcher(union, _ScoreWithoutMatches(constant, query_length, field.baselines))


class _FieldFactors:
    """A model's factors for one field, as one searcher sees it. Deleted documents do not count."""

    def __init__(self, searcher: Any, name: str, model: Dirichlet | JelinekMercer) -> None:
        segments = searcher.leaf_searchers()
        lengths = np.concatenate([segment_lengths(leaf.reader(), name) for leaf, _ in segments])
        self._name = name
        self._tokens = int(lengths.sum())
        self._frequencies: dict[bytes, int] = {}
        # These two models use neither the distinct words of a document nor the vocabulary.
        statistics = Statistics(searcher.doc_count(), self._tokens, 0, 0)
        factors = model.document_factors(DocumentSizes(lengths, lengths), statistics)
        self.baselines = factors.baseline
        """log α_d, by the document's number in the whole index."""
        # A memory view gives a Python float sooner than an array does.
        self.boosts = {id(leaf): factors.boost[first:].data for leaf, first in segments}
        """For each segment's searcher, boost_d by the document's number in that segment."""

    def probability(self, searcher: Any, term: bytes) -> float:
        """p(w|C). Whoosh's own frequency would count boosts and deleted documents."""
        if term not in self._frequencies:
            frequency = 0
            for leaf, _ in searcher.leaf_searchers():
                _, counts = SegmentPostings(leaf.reader(), self._name).of(term)
                frequency += int(counts.sum())
            self._frequencies[term] = frequency
        return self._frequencies[term] / max(self._tokens, 1)


class _ScoreWithoutMatches(NamedTuple):
    """A query's score in a document that has none of its words: constant + |q| · log α_d."""

    constant: float
    query_length: float
    baselines: Float64Array


class _SumOfGains(float):
    """A score that knows its query, since Whoosh does not tell `final` which that is."""

    __slots__ = ("without_matches",)
    without_matches: _ScoreWithoutMatches

    def __add__(self, other: float) -> "_SumOfGains":
        """Ignore the score of another query beside it, as in `And`."""
        if isinstance(other, _SumOfGains):
            raise ParameterError("a search can have only one LikelihoodQuery")
        return self

    __radd__ = __add__


class _QueryMatcher(matching.WrappingMatcher):  # type: ignore[misc]
    """Turns the sum of the terms' gains into a `_SumOfGains`."""

    def __init__(self, child: Any, without_matches: _ScoreWithoutMatches) -> None:
        super().__init__(child)
        self._without_matches = without_matches

    def _replacement(self, child: Any) -> "_QueryMatcher":
        return _QueryMatcher(child, self._without_matches)

    def copy(self) -> "_QueryMatcher":
        return self._replacement(self.child.copy())

    def score(self) -> _SumOfGains:
        score = _SumOfGains(self.child.score())
        score.without_matches = self._without_matches
        return score


class _ZeroScorer(scoring.BaseScorer):  # type: ignore[misc]
    """Adds nothing. It gives no upper bound, which Whoosh would compare with final scores."""

    def score(self, matcher: Any) -> float:
        return 0.0

    def max_quality(self) -> float:
        return math.inf

    def block_quality(self, matcher: Any) -> float:
        return math.inf


class _GainScorer(_ZeroScorer):
    """Gives one term's gain in the documents of one segment."""

    def __init__(self, weight: float, probability: float, boosts: Any) -> None:
        self._weight = weight
        self._probability = probability
        self._boosts = boosts

    def score(self, matcher: Any) -> float:
        value = matcher.value()
        count = int.from_bytes(value[:COUNT_BYTES]) if value else 1
        return self._weight * math.log1p(count * self._boosts[matcher.id()] / self._probability)


class _TermWeighting(NamedTuple):
    """One term's weighting, which Whoosh asks for a scorer in each segment."""

    field: _FieldFactors
    weight: float
    probability: float

    def scorer(self, searcher: Any, fieldname: str, text: bytes, qf: int = 1) -> _GainScorer:
        return _GainScorer(self.weight, self.probability, self.field.boosts.get(id(searcher)))


class _LikelihoodWeighting(scoring.WeightingModel):  # type: ignore[misc]
    """Completes the scores of a `LikelihoodQuery`, and gives every other query none."""

    use_final = True

    def __init__(self, model: Dirichlet | JelinekMercer) -> None:
        self.model = model
        self._fields: WeakKeyDictionary[object, dict[str, _FieldFactors]] = WeakKeyDictionary()

    def field(self, searcher: Any, name: str) -> _FieldFactors:
        """The field's factors, which are kept for as long as the searcher lives."""
        known = self._fields.setdefault(searcher, {})
        if name not in known:
            known[name] = _FieldFactors(searcher, name, self.model)
        return known[name]

    def scorer(self, searcher: Any, fieldname: str, text: bytes, qf: int = 1) -> _ZeroScorer:
        """Score a term that is outside the `LikelihoodQuery`."""
        return _ZeroScorer()

    def final(self, searcher: Any, docnum: int, score: float) -> float:
        """Turn a document's sum of gains into log P(q|d)."""
        if not isinstance(score, _SumOfGains):
            raise ParameterError(
                f"{type(self).__name__} needs every word of the query, and Whoosh's own queries"
                " lose some; search for LikelihoodQuery(schema, field, text), alone or inside And"
            )
        constant, query_length, baselines = score.without_matches
        return float(score) + constant + query_length * float(baselines[docnum])


class DirichletWeighting(_LikelihoodWeighting):
    """A Whoosh weighting that scores a `LikelihoodQuery` with Dirichlet smoothing.

    Parameters
    ----------
    mu
        How many words from the collection are added to each document.
    """

    def __init__(self, mu: float = Dirichlet.mu) -> None:
        if mu is None:
            raise ParameterError("mu cannot be estimated inside Whoosh; give a number")
        super().__init__(Dirichlet(mu))


class JelinekMercerWeighting(_LikelihoodWeighting):
    """A Whoosh weighting that scores a `LikelihoodQuery` with Jelinek-Mercer smoothing.

    Parameters
    ----------
    lambda_
        The weight of the collection model.
    """

    def __init__(self, lambda_: float = JelinekMercer.lambda_) -> None:
        super().__init__(JelinekMercer(lambda_))
