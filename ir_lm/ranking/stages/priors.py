"""What is believed of a document before the query: log P(d), added to its score."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from numbers import Real
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.parameters import number
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.ranking.topk.gains import to_fixed
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.metadata import METADATA
from ir_lm.storage.segment.segment import Segment
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT

LENGTH = "length"

# A prior takes a pass over all documents, so it keeps two attributes that are not parameters.
_LAST_PINNED = "_last_pinned"
"""On the user's stage: its latest pinned copy, which serves again until the values change."""
_CACHE = "_cache"
"""On that copy, whose values never change: its `_PriorCache`."""


class _PriorCache:
    """The logarithms of one pinned prior on each snapshot that it has met."""

    def __init__(self) -> None:
        self.logarithms: WeakKeyDictionary[Snapshot, list[Int64Array]] = WeakKeyDictionary()
        self.lock = threading.Lock()


@dataclass(frozen=True)
class Prior(Stage):
    """Adds `weight` · log P(d) to each score, with P(d) in proportion to a positive value.

    Parameters
    ----------
    by
        A numeric metadata key, a dict or pandas Series of id to value, or "length" for one plus
        the document's length.
    weight
        What log P(d) is multiplied by. Below 0, it prefers the smaller values.
    default
        The value of a document that has none. Without it, such a document is an error.

    Examples
    --------
    >>> from ir_lm import Index, Prior
    >>> index = Index.build({"a": "tide", "b": "tide"})
    >>> index.search("tide", Prior({"a": 9, "b": 1})).ids
    ['a', 'b']
    """

    name = "prior"
    optional = ("default",)
    by: str | Mapping[str, float] = field(default=LENGTH, hash=False)
    weight: float = number(1, low=-1000, high=1000, grid=(-0.5, 0, 0.25, 0.5, 1, 2))
    default: float | None = number(None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.by, str) and not _has_numbers(self.by):
            raise ParameterError(
                f'by must be "{LENGTH}", a metadata key or a dict of ids to numbers, '
                f"not {self.by!r:.60}"
            )

    def __getstate__(self) -> dict[str, object]:
        """A copy, here or in another process, starts with nothing remembered."""
        remembered = (_LAST_PINNED, _CACHE)
        return {name: value for name, value in vars(self).items() if name not in remembered}

    def pinned(self) -> Self:
        """Copy the stage with its values, unless the last copy still has the same."""
        last: Self | None = vars(self).get(_LAST_PINNED)
        # A subclass may depend on more than `by`.
        if last is None or type(self) is not Prior or not _is_unchanged(self.by, last.by):
            last = self.changed(by=_copy_of(self.by))
            vars(last)[_CACHE] = _PriorCache()
            vars(self)[_LAST_PINNED] = last
        return last

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Give the priors to the filter, where the top-k kernel finds them."""
        cache = vars(self).get(_CACHE)
        if cache is None:
            # Another stage holds this one, so the search has not pinned it.
            return Prior.apply(self.pinned(), function)
        snapshot = function.scorer.snapshot
        if not snapshot.statistics.documents:
            return function
        with cache.lock:
            if snapshot not in cache.logarithms:
                cache.logarithms[snapshot] = self._logarithms(snapshot)
            priors = cache.logarithms[snapshot]
        return replace(function, document_filter=function.document_filter.with_priors(priors))

    def _logarithms(self, snapshot: Snapshot) -> list[Int64Array]:
        """For each segment, `weight` · log P(d) of each document, in fixed point."""
        all_values = []
        live_values = []
        for segment in snapshot.segments:
            values = self._completed(segment, self._values(snapshot, segment))
            all_values.append(values)
            live_values.append(values[~segment.dead])
        # Shares of the largest cannot overflow, and `fsum` gives the same sum in any order.
        largest = max(values.max() for values in live_values)
        shares = chain.from_iterable((values / largest).tolist() for values in live_values)
        log_total = math.log(largest) + math.log(math.fsum(shares))
        return [to_fixed(self.weight * (np.log(values) - log_total)) for values in all_values]

    def _values(self, snapshot: Snapshot, segment: Segment) -> Float64Array:
        """The value of each of a segment's documents, or NaN if it has none."""
        if not isinstance(self.by, str):
            return _given_values(dict(self.by.items()), segment)
        if self.by == LENGTH:
            return segment.lengths().astype(np.float64) + 1
        snapshot.require(METADATA, "a prior from metadata")
        if self.by not in snapshot.metadata_keys:
            raise ParameterError.unknown("prior", self.by, [LENGTH, *snapshot.metadata_keys])
        return _metadata_values(self.by, segment)

    def _completed(self, segment: Segment, values: Float64Array) -> Float64Array:
        """The values with the default filled in, all of them positive and finite."""
        if self.default is not None:
            values[np.isnan(values)] = self.default
        values[segment.dead] = 1.0
        is_valid = (values > 0) & (values < np.inf)
        if not is_valid.all():
            document = int(is_valid.argmin())
            value = values[document]
            problem = "no value; give one, or a default" if np.isnan(value) else f"{value:g}"
            id = segment.ids.strings[document]
            raise InputError(f"a prior needs values above 0, and document {id!r} has {problem}")
        return values


def _given_values(given: Mapping[str, float], segment: Segment) -> Float64Array:
    documents = segment.ids.find(Strings.of(list(map(str, given))))
    is_here = documents != ABSENT
    values = np.full(segment.size, np.nan)
    values[documents[is_here]] = np.array(list(given.values()), np.float64)[is_here]
    return values


def _metadata_values(key: str, segment: Segment) -> Float64Array:
    """A document with several numbers under the key has the greatest."""
    facets, numbers = segment.metadata.numbers(key)
    documents, sizes = segment.metadata.documents(facets)
    values = np.full(segment.size, np.nan)
    np.fmax.at(values, documents, numbers.repeat(sizes))
    return values


# These take a key's name, a dict or a pandas Series, which is known by its method `equals`.


def _copy_of(by: Any) -> object:
    if isinstance(by, str):
        return by
    return by.copy() if hasattr(by, "equals") else dict(by.items())


def _is_unchanged(by: Any, copy: object) -> bool:
    if hasattr(by, "equals"):
        return bool(by.equals(copy))
    return copy == (by if isinstance(by, str | dict) else dict(by.items()))


def _has_numbers(by: object) -> bool:
    return hasattr(by, "items") and all(isinstance(value, Real) for _, value in by.items())
