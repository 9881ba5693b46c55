"""What is believed of a document before the query: log P(d), added to its score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.errors import InputError, ParameterError
from ir_lm.jit import Array
from ir_lm.ranking.formula import Formula
from ir_lm.ranking.gains import to_fixed
from ir_lm.ranking.pipeline import Stage
from ir_lm.smoothing.parameters import number
from ir_lm.storage.segment import Segment
from ir_lm.storage.snapshot import Snapshot
from ir_lm.strings import Strings

LENGTH = "length"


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
        # Every query of a batch has the same priors, and they take a pass over all documents.
        object.__setattr__(self, "_applied", WeakKeyDictionary())

    def __reduce__(self) -> tuple[object, ...]:
        return Prior, (self.by, self.weight, self.default)

    def apply(self, formula: Formula) -> Formula:
        applied, snapshot = vars(self)["_applied"], formula.scoring.snapshot
        if snapshot not in applied:
            applied[snapshot] = self._logarithms(snapshot)
        return replace(formula, admission=formula.admission.with_priors(applied[snapshot]))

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
            given = dict(self.by)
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


def _has_numbers(table: Any) -> bool:
    """Of a dict or a pandas Series."""
    return hasattr(table, "items") and all(isinstance(value, Real) for _, value in table.items())
