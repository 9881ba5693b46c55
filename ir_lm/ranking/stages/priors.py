"""What is believed of a document before the query: log P(d), added to its score."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from xxhash import xxh3_128

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.parameters import number
from ir_lm.ranking.scorer.document_filter import Priors, SegmentPriors
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.ranking.topk.gains import to_fixed
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.metadata import METADATA
from ir_lm.storage.segment.segment import Segment
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT

LENGTH = "length"

# A prior that is given its values keeps two attributes that are not parameters.
_LAST_PINNED = "_last_pinned"
"""On the user's stage: its latest pinned copy, which serves again until the values change."""
_GIVEN = "_given"
"""On that copy, whose values never change: those as a `_Given`."""

_REMEMBERED = 4
"""How many priors keep their tables. Each takes 16 bytes for a document."""

# A double is a whole number of 53 bits times a power of two, which is at least 2^-1126.
_MANTISSA_BITS = 53
_LOW_BITS = 26
_SUM_BITS = 1126


class _Given:
    """The values of a dict or a Series, packed."""

    def __init__(self, by: Any) -> None:
        self._lists = _as_lists(by)
        keys, numbers = self._lists
        self.ids = Strings.of(list(map(str, keys)))
        self.values = np.array(numbers, np.float64)
        digest = xxh3_128(self.ids.to_bytes())
        digest.update(self.values.data)
        self.digest = digest.digest()
        """What stands for them in a memo, so that equal priors share their tables."""

    def is_still(self, by: Any) -> bool:
        """Whether a dict has these values. Lists compare many times as fast as dicts do."""
        return _as_lists(by) == self._lists


class _PriorValues(NamedTuple):
    """A prior's values in one segment, with no heed to deletions."""

    of_documents: Float64Array
    """With 1 in place of each that is not positive and finite."""
    total: int
    """Their `_exact_sum`."""
    invalid_documents: Int64Array
    invalid_values: Float64Array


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
        remembered = (_LAST_PINNED, _GIVEN)
        return {name: value for name, value in vars(self).items() if name not in remembered}

    def pinned(self) -> Self:
        """Copy the stage with its values as they are at this moment.

        A search compares a dict or Series with what it last saw, which takes a pass over it. The
        copy is never compared, so searching with it costs the same however many values it has.

        Returns
        -------
        Prior
            The copy, whose values must be left as they are.
        """
        # A subclass may depend on more than `by`.
        is_plain = type(self) is Prior
        if is_plain and (isinstance(self.by, str) or _GIVEN in vars(self)):
            return self
        last: Self | None = vars(self).get(_LAST_PINNED)
        if last is None or not is_plain or not _is_unchanged(self.by, last):
            last = self.changed(by=_copy_of(self.by))
            vars(last)[_GIVEN] = None if isinstance(last.by, str) else _Given(last.by)
            vars(self)[_LAST_PINNED] = last
        return last

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Give the priors to the filter, where the top-k kernel finds them."""
        given: _Given | None = vars(self).get(_GIVEN)
        if given is None and not isinstance(self.by, str):
            # Another stage holds this one, so the search has not pinned it.
            return Prior.apply(self.pinned(), function)
        snapshot = function.scorer.snapshot
        if not snapshot.statistics.documents:
            return function
        source = given.digest if given else self.by
        asked = (source, self.default, self.weight)
        work_out = partial(self._logarithms, snapshot, source)
        priors = snapshot.memo.recall(Priors, asked, work_out, _REMEMBERED)
        return replace(function, document_filter=function.document_filter.with_priors(priors))

    def _logarithms(self, snapshot: Snapshot, source: Hashable) -> Priors:
        """`weight` · log P(d) of each document. Only a segment that is new to it is passed over."""
        if isinstance(self.by, str) and self.by != LENGTH:
            snapshot.require(METADATA, "a prior from metadata")
            if self.by not in snapshot.metadata_keys:
                raise ParameterError.unknown("prior", self.by, [LENGTH, *snapshot.metadata_keys])
        priors = []
        total = 0
        for segment in snapshot.segments:
            recall = partial(segment.file_memo.recall, most=_REMEMBERED)
            values = recall(_PriorValues, (source, self.default), partial(self._values, segment))
            _refuse_invalid(values, segment)
            total += values.total - _exact_sum(values.of_documents[segment.dead_documents])
            weigh = partial(self._weighed, values, segment)
            priors.append(recall(SegmentPriors, (source, self.default, self.weight), weigh))
        bits = total.bit_length()
        log_total = math.log(total / 2**bits) + (bits - _SUM_BITS) * math.log(2)
        return Priors(priors, -self.weight * log_total)

    def _weighed(self, values: _PriorValues, segment: Segment) -> SegmentPriors:
        return SegmentPriors.of(segment, to_fixed(self.weight * np.log(values.of_documents)))

    def _values(self, segment: Segment) -> _PriorValues:
        if not isinstance(self.by, str):
            values = _given_values(vars(self)[_GIVEN], segment)
        elif self.by == LENGTH:
            values = segment.lengths().astype(np.float64) + 1
        else:
            values = _metadata_values(self.by, segment)
        if self.default is not None:
            values[np.isnan(values)] = self.default
        invalid = np.flatnonzero(~((values > 0) & (values < np.inf)))
        invalid_values = values[invalid]
        values[invalid] = 1.0
        return _PriorValues(values, _exact_sum(values), invalid, invalid_values)


def _refuse_invalid(values: _PriorValues, segment: Segment) -> None:
    """Stop at a live document whose value is not positive and finite."""
    for place in np.flatnonzero(~segment.dead[values.invalid_documents]):
        value = values.invalid_values[place]
        problem = "no value; give one, or a default" if np.isnan(value) else f"{value:g}"
        id = segment.ids.strings[int(values.invalid_documents[place])]
        raise InputError(f"a prior needs values above 0, and document {id!r} has {problem}")


def _exact_sum(values: Float64Array) -> int:
    """The sum times 2^`_SUM_BITS`. Unrounded, it is the same however the values are divided."""
    fractions, exponents = np.frexp(values)
    mantissas = np.ldexp(fractions, _MANTISSA_BITS).astype(np.int64)
    shifts = exponents + (_SUM_BITS - _MANTISSA_BITS)
    # Each half of the mantissas is small enough for `bincount` to add without rounding.
    highs = np.bincount(shifts, mantissas >> _LOW_BITS)
    lows = np.bincount(shifts, mantissas & (2**_LOW_BITS - 1))
    return sum(
        ((int(highs[shift]) << _LOW_BITS) + int(lows[shift])) << shift
        for shift in np.flatnonzero(highs).tolist()
    )


def _given_values(given: _Given, segment: Segment) -> Float64Array:
    """The value of each of a segment's documents, or NaN if it has none."""
    documents = segment.ids.find(given.ids)
    is_here = documents != ABSENT
    values = np.full(segment.size, np.nan)
    values[documents[is_here]] = given.values[is_here]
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
    return by.copy() if hasattr(by, "equals") or type(by) is dict else dict(by.items())


def _is_unchanged(by: Any, pinned: Prior) -> bool:
    return bool(
        by.equals(pinned.by) if hasattr(by, "equals") else vars(pinned)[_GIVEN].is_still(by)
    )


def _as_lists(by: Any) -> tuple[list[object], list[float]]:
    return list(by.keys()), list(_numbers_of(by))


def _has_numbers(by: object) -> bool:
    if not hasattr(by, "items"):
        return False
    return all(issubclass(kind, Real) for kind in set(map(type, _numbers_of(by))))


def _numbers_of(by: Any) -> Iterable[float]:
    values: Iterable[float] = by.tolist() if hasattr(by, "equals") else by.values()
    return values
