"""True query likelihood in a Whoosh searcher.

Whoosh adds up what matchers return, and drops sums that are not positive. So each word's matcher
returns only its gain, and `final` adds what the query's words score in a document without them.
"""

import copy
import math
from collections import Counter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from whoosh import matching, query, scoring
from whoosh.util import make_binary_tree

from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.integrations.whoosh.analysis import terms_of
from ir_lm.integrations.whoosh.lengths import segment_lengths
from ir_lm.integrations.whoosh.postings import COUNT_BYTES, SegmentPostings
from ir_lm.smoothing import Dirichlet, DocumentSizes, JelinekMercer
from ir_lm.storage.statistics import Statistics


class LikelihoodQuery(query.Or):  # type: ignore[misc]
    """Any of the text's words, each counted as often as it is given. No character is special.

    Inside `And` or `AndNot`, other queries narrow the results and add nothing.
    """

    def __init__(self, schema: Any, fieldname: str, text: str | list[str]) -> None:
        if fieldname not in schema.scorable_names():
            raise ParameterError.unknown("text field", fieldname, schema.scorable_names())
        self.fieldname = fieldname
        counts = Counter(terms_of(schema[fieldname].analyzer, text))
        super().__init__([query.Term(fieldname, word, times) for word, times in counts.items()])

    def normalize(self) -> "LikelihoodQuery":
        return self

    def simplify(self, ixreader: Any) -> "LikelihoodQuery":
        return self

    def apply(self, fn: Any) -> "LikelihoodQuery":
        changed = copy.copy(self)
        changed.subqueries = list(map(fn, self.subqueries))
        return changed

    def matcher(self, searcher: Any, context: Any = None) -> Any:
        weighting = context.weighting if context else searcher.weighting
        if not isinstance(weighting, _Likelihood):
            return super().matcher(searcher, context)
        field = weighting.field(searcher.get_parent(), self.fieldname)
        matchers, length, constant = [], 0.0, 0.0
        for term in self.subqueries:
            word = searcher.schema[self.fieldname].to_bytes(term.text)
            if not (probability := field.probability(searcher.get_parent(), word)):
                continue
            weight = term.boost * self.boost
            length, constant = length + weight, constant + weight * math.log(probability)
            if (self.fieldname, word) in searcher.reader():
                gains = _Gains(field, weight, probability)
                matchers.append(searcher.postings(self.fieldname, word, weighting=gains))
        if not matchers:
            return matching.NullMatcher()
        union = make_binary_tree(matching.UnionMatcher, matchers)
        return _Matcher(union, _Rest(constant, length, field.baselines))


class _Field:
    """A model's factors for one field, as one searcher sees it. Deleted documents do not count."""

    def __init__(self, searcher: Any, name: str, model: Dirichlet | JelinekMercer) -> None:
        leaves = searcher.leaf_searchers()
        lengths = np.concatenate([segment_lengths(leaf.reader(), name) for leaf, _ in leaves])
        self._name, self._tokens = name, int(lengths.sum())
        self._frequencies: dict[bytes, int] = {}
        # These two models use neither the distinct words of a document nor the vocabulary.
        statistics = Statistics(searcher.doc_count(), self._tokens, 0, 0)
        boosts, self.baselines = model.document_factors(DocumentSizes(lengths, lengths), statistics)
        self.boosts = {id(leaf): boosts[offset:].data for leaf, offset in leaves}

    def probability(self, searcher: Any, word: bytes) -> float:
        """p(w|C)."""
        if word not in self._frequencies:
            readers = (leaf.reader() for leaf, _ in searcher.leaf_searchers())
            counts = (SegmentPostings(reader, self._name).of(word)[1] for reader in readers)
            self._frequencies[word] = sum(int(each.sum()) for each in counts)
        return self._frequencies[word] / max(self._tokens, 1)


class _Rest(NamedTuple):
    """A query's score in a document that has none of its words."""

    constant: float
    length: float
    baselines: Array


class _Score(float):
    """A sum of gains that knows its query, since Whoosh does not tell `final` which that is."""

    __slots__ = ("rest",)
    rest: _Rest

    def __add__(self, other: float) -> "_Score":
        if isinstance(other, _Score):
            raise ParameterError("a search can have only one LikelihoodQuery")
        return self

    __radd__ = __add__


class _Matcher(matching.WrappingMatcher):  # type: ignore[misc]
    def __init__(self, child: Any, rest: _Rest) -> None:
        super().__init__(child)
        self._rest = rest

    def _replacement(self, child: Any) -> "_Matcher":
        return _Matcher(child, self._rest)

    def copy(self) -> "_Matcher":
        return self._replacement(self.child.copy())

    def score(self) -> _Score:
        score = _Score(self.child.score())
        score.rest = self._rest
        return score


class _Unweighted(scoring.BaseScorer):  # type: ignore[misc]
    """Adds nothing. It gives no bound either, which Whoosh would compare with final scores."""

    def score(self, matcher: Any) -> float:
        return 0.0

    def max_quality(self) -> float:
        return math.inf

    def block_quality(self, matcher: Any) -> float:
        return math.inf


class _Gain(_Unweighted):
    def __init__(self, weight: float, probability: float, boosts: Any) -> None:
        self._weight, self._probability, self._boosts = weight, probability, boosts

    def score(self, matcher: Any) -> float:
        count = int.from_bytes((matcher.value() or b"\1")[:COUNT_BYTES])
        return self._weight * math.log1p(count * self._boosts[matcher.id()] / self._probability)


class _Gains(NamedTuple):
    """One word's weighting, which Whoosh asks for a scorer in each segment."""

    field: _Field
    weight: float
    probability: float

    def scorer(self, searcher: Any, fieldname: str, text: bytes, qf: int = 1) -> _Gain:
        return _Gain(self.weight, self.probability, self.field.boosts.get(id(searcher)))


class _Likelihood(scoring.WeightingModel):  # type: ignore[misc]
    use_final = True

    def __init__(self, model: Dirichlet | JelinekMercer) -> None:
        self.model = model
        self._fields: WeakKeyDictionary[Any, dict[str, _Field]] = WeakKeyDictionary()

    def field(self, searcher: Any, name: str) -> _Field:
        known = self._fields.setdefault(searcher, {})
        if name not in known:
            known[name] = _Field(searcher, name, self.model)
        return known[name]

    def scorer(self, searcher: Any, fieldname: str, text: bytes, qf: int = 1) -> _Unweighted:
        return _Unweighted()

    def final(self, searcher: Any, docnum: int, score: float) -> float:
        if not isinstance(score, _Score):
            raise ParameterError(
                f"{type(self).__name__} needs every word of the query, and Whoosh's own queries"
                " lose some; search for LikelihoodQuery(schema, field, text), alone or inside And"
            )
        constant, length, baselines = score.rest
        return float(score) + constant + length * float(baselines[docnum])


class DirichletWeighting(_Likelihood):
    def __init__(self, mu: float = Dirichlet.mu) -> None:
        if mu is None:
            raise ParameterError("mu cannot be estimated inside Whoosh; give a number")
        super().__init__(Dirichlet(mu))


class JelinekMercerWeighting(_Likelihood):
    """`lambda_` is the weight of the collection model."""

    def __init__(self, lambda_: float = JelinekMercer.lambda_) -> None:
        super().__init__(JelinekMercer(lambda_))
