"""What is believed of a document before the query: log P(d), added to its score."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.parameters import number
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.ranking.topk.gains import to_fixed
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.segment import Segment
from ir_lm.strings import Strings

LENGTH = "length"


class _Memory:
    """The logarithms of one pinned prior on each snapshot, which take a pass over all documents."""

    def __init__(self) -> None:
        self.logarithms: WeakKeyDictionary[Snapshot, list[Array]] = WeakKeyDictionary()
        self.lock = threading.Lock()


@dataclass(frozen=True)
class Prior(Stage):
    """P(d) in proportion to a positive value, and `weight` · log P(d) added to the score.

    `by` is a numeric metadata key, a dict of id to value, or "length" for one plus the length.
    `default` is the value of a document that has none.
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

    def __getstate__(self) -> dict[str, Any]:
        """A copy, here or in another process, starts with nothing remembered."""
        return {name: it for name, it in vars(self).items() if name not in ("_last", "_memory")}

    def pinned(self) -> Self:
        """The stage with its own copy of the values, which serves again until they change."""
        last: Self | None = vars(self).get("_last")
        # A subclass may depend on more than `by`.
        if last is None or type(self) is not Prior or not _is_unchanged(self.by, last.by):
            last = self.changed(by=_copy_of(self.by))
            vars(last)["_memory"] = _Memory()
            vars(self)["_last"] = last
        return last

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        memory, snapshot = vars(self).get("_memory"), function.scorer.snapshot
        if memory is None:
            # Another stage holds this one, so the search has not pinned it.
            return Prior.apply(self.pinned(), function)
        with memory.lock:
            if snapshot not in memory.logarithms:
                memory.logarithms[snapshot] = self._logarithms(snapshot)
            priors = memory.logarithms[snapshot]
        return replace(function, document_filter=function.document_filter.with_priors(priors))

    def _logarithms(self, snapshot: Snapshot) -> list[Array]:
        values = [self._checked(each, self._values(snapshot, each)) for each in snapshot.segments]
        live = [own[~each.dead] for own, each in zip(values, snapshot.segments, strict=True)]
        largest = max((own.max() for own in live), default=1.0)
        total = math.fsum(value for own in live for value in (own / largest).tolist()) or 1.0
        offset = math.log(largest) + math.log(total)
        return [to_fixed(self.weight * (np.log(own) - offset)) for own in values]

    def _values(self, snapshot: Snapshot, segment: Segment) -> Array:
        if isinstance(self.by, str) and self.by == LENGTH:
            return segment.lengths() + 1.0
        values = np.full(segment.size, np.nan)
        if isinstance(self.by, str):
            snapshot.require_full("a prior from metadata")
            if self.by not in snapshot.metadata_keys:
                raise ParameterError.unknown("prior", self.by, [LENGTH, *snapshot.metadata_keys])
            facets, numbers = segment.facets.numbers(self.by)
            documents, sizes = segment.facets.documents(facets)
            np.fmax.at(values, documents, numbers.repeat(sizes))
        else:
            given = dict(self.by.items())
            documents = segment.ids.find(Strings.of(list(map(str, given))))
            values[documents[documents >= 0]] = np.array(list(given.values()), float)[
                documents >= 0
            ]
        return values

    def _checked(self, segment: Segment, values: Array) -> Array:
        if self.default is not None:
            values[np.isnan(values)] = self.default
        values[segment.dead] = 1.0
        for document in np.flatnonzero(~((values > 0) & (values < np.inf)))[:1].tolist():
            value, identifier = values[document], segment.ids.strings[document]
            problem = "no value; give one, or a default" if np.isnan(value) else f"{value:g}"
            raise InputError(
                f"a prior needs values above 0, and document {identifier!r} has {problem}"
            )
        return values


def _copy_of(by: Any) -> Any:
    """Of a key's name, a dict or a pandas Series."""
    if isinstance(by, str):
        return by
    return by.copy() if hasattr(by, "equals") else dict(by.items())


def _is_unchanged(by: Any, copy: Any) -> bool:
    if hasattr(by, "equals"):
        return bool(by.equals(copy))
    return bool(copy == (by if isinstance(by, str | dict) else dict(by.items())))


def _has_numbers(table: Any) -> bool:
    """Of a dict or a pandas Series."""
    return hasattr(table, "items") and all(isinstance(value, Real) for _, value in table.items())
