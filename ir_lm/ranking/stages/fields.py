"""A document's model as a mixture of the models of its fields (Ogilvie and Callan, 2003)."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import ParameterError
from ir_lm.parameters import LARGEST, checked
from ir_lm.ranking.scorer.document_models import DocumentModel, SmoothedWords
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.smoothing import DocumentSizes
from ir_lm.storage.reader.places import count_in_field

WHOLE = "*"
"""Names the whole document among the weights."""


@dataclass(frozen=True)
class Fields(Stage):
    """Takes p(w|d) = Σ weight_f · p(w|field f of d), each field smoothed as a document would be.

    Parameters
    ----------
    weights
        A dict of field to weight, or text such as "title:0.3,text:0.7". The field `*` is the whole
        document. The weights are scaled to add up to 1.

    Examples
    --------
    >>> from ir_lm import Fields, Index
    >>> index = Index.build([
    ...     {"id": "a", "title": "tide", "text": "moon"},
    ...     {"id": "b", "title": "moon", "text": "tide"},
    ... ])
    >>> index.search("tide", Fields({"title": 3, "text": 1})).ids
    ['a', 'b']
    """

    name = "fields"
    needs_positions = True
    weights: Mapping[str, float] | str = field(default=f"title:0.3,{WHOLE}:0.7", hash=False)

    def __post_init__(self) -> None:
        self.shares()  # Refuses bad weights.

    def pinned(self) -> Self:
        """Copy the stage, with its weights."""
        if isinstance(self.weights, Mapping):
            return self.changed(weights=dict(self.weights))
        return super().pinned()

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Make the mixture the document model."""
        snapshot = function.scorer.snapshot
        # An index that is still empty has no fields to check the names against.
        if not snapshot.statistics.documents:
            return function
        shares = self.shares()
        for name in shares:
            if name != WHOLE and name not in snapshot.fields:
                raise ParameterError.unknown("field", name, [*snapshot.fields, WHOLE])
        return replace(function, document_model=_FieldMixture(shares, function.document_model))

    def shares(self) -> dict[str, float]:
        """The share of each field that has a weight above 0."""
        weights = self.weights if isinstance(self.weights, Mapping) else _parse(self.weights)
        if not all(isinstance(name, str) for name in weights):
            raise ParameterError(f"a field is named by text, and not as in {weights!r:.60}")
        total = sum(checked(f"the weight of {name}", weights[name], 0, LARGEST) for name in weights)
        if not total:
            raise ParameterError("at least one field needs a weight above 0")
        return {name.strip().lower(): weight / total for name, weight in weights.items() if weight}


def _parse(text: object) -> dict[str, float]:
    pairs = [pair.partition(":") for pair in str(text).split(",")]
    try:
        return {name: float(weight) for name, _, weight in pairs}
    except ValueError:
        raise ParameterError(f"weights are like title:0.3,text:0.7, not {text!r}") from None


@dataclass(frozen=True)
class _FieldMixture:
    """The `DocumentModel` that mixes fields. The whole document's part comes from `inner`."""

    kind = "fields"
    changed = None

    shares: dict[str, float]
    inner: DocumentModel | None

    def probabilities(self, words: SmoothedWords, addresses: Int64Array) -> Float64Array:
        mixed = np.zeros((len(words.bag.words), len(addresses)))
        for name, share in self.shares.items():
            mixed += share * self._in_field(name, words, addresses)
        return mixed

    def describe(self, address: int) -> str:
        return ", ".join(f"{name} {share:.2g}" for name, share in self.shares.items())

    def _in_field(self, name: str, words: SmoothedWords, addresses: Int64Array) -> Float64Array:
        if name == WHOLE:
            return words.probabilities(self.inner, addresses)
        found = count_in_field(words.scorer.snapshot, name, words.bag.terms.numbers, addresses)
        return words.smoothed(found.counts, DocumentSizes(found.lengths, found.distinct))
