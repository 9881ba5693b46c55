"""A document's model as a mixture of the models of its fields (Ogilvie and Callan, 2003)."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.parameters import LARGEST, checked
from ir_lm.ranking.scorer.function import DocumentModel, ScoringFunction
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.smoothing import DocumentSizes
from ir_lm.storage.reader.places import count_in_field

WHOLE = "*"
"""Names the whole document among the weights."""


@dataclass(frozen=True)
class Fields(Stage):
    """p(w|d) = Σ weight_f · p(w|field f of d), each field smoothed as a document would be.

    Weights are a dict, or text such as "title:0.3,text:0.7", and are scaled to add up to 1.
    """

    name = "fields"
    needs_positions = True
    weights: Mapping[str, float] | str = field(default=f"title:0.3,{WHOLE}:0.7", hash=False)

    def __post_init__(self) -> None:
        self.shares()

    def pinned(self) -> Self:
        """The stage with its own copy of the weights."""
        if isinstance(self.weights, Mapping):
            return self.changed(weights=dict(self.weights))
        return super().pinned()

    def shares(self) -> dict[str, float]:
        weights = self.weights
        if not isinstance(weights, Mapping):
            pairs = [pair.partition(":") for pair in str(weights).split(",")]
            try:
                weights = {name: float(weight) for name, _, weight in pairs}
            except ValueError:
                raise ParameterError(
                    f"weights are like title:0.3,text:0.7, not {weights!r}"
                ) from None
        total = sum(
            checked(f"the weight of {name}", it, 0, LARGEST) for name, it in weights.items()
        )
        if not total:
            raise ParameterError("at least one field needs a weight above 0")
        return {name.strip().lower(): weight / total for name, weight in weights.items() if weight}

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        snapshot, shares = function.scorer.snapshot, self.shares()
        for name in shares.keys() - {WHOLE, *snapshot.fields}:
            raise ParameterError.unknown("field", name, [*snapshot.fields, WHOLE])
        return replace(function, document_model=_FieldMixture(shares, function.document_model))


@dataclass(frozen=True)
class _FieldMixture:
    shares: dict[str, float]
    inner: DocumentModel | None

    def label(self, function: ScoringFunction, address: int) -> tuple[str, str]:
        return "fields", ", ".join(f"{name} {share:.2g}" for name, share in self.shares.items())

    def probabilities(self, function: ScoringFunction, addresses: Array) -> Array:
        mixed = np.zeros((len(function.bag.words), len(addresses)))
        for name, share in self.shares.items():
            mixed += share * self._of_field(name, function, addresses)
        return mixed

    def candidates(self, function: ScoringFunction, k: int) -> Array:
        # The index bounds counts in whole documents only, which leaves nothing to prune by.
        return replace(function, exhaustive=True).candidates(self.inner, k)

    def _of_field(self, name: str, function: ScoringFunction, addresses: Array) -> Array:
        if name == WHOLE:
            return function.probabilities(self.inner, addresses)
        snapshot, numbers = function.scorer.snapshot, function.bag.terms.numbers
        counts, *sizes = count_in_field(snapshot, name, numbers, addresses)
        return function.smoothed(counts, DocumentSizes(*sizes))
