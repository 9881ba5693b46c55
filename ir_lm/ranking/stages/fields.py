"""A document's model as a mixture of the models of its fields (Ogilvie and Callan, 2003)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import ParameterError, notices
from ir_lm.parameters import LARGEST, checked
from ir_lm.ranking.scorer.ceilings import UNBOUNDED
from ir_lm.ranking.scorer.clauses import Belief, Clause
from ir_lm.ranking.scorer.document_models import DocumentModel, ModelCeiling, SmoothedWords
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.scanner import PostingsScanner
from ir_lm.ranking.scorer.sets import union, values_at
from ir_lm.ranking.stages.field_ceilings import MixtureCeiling
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.smoothing import Dirichlet, DocumentSizes, Smoothing, Spud, TwoStage
from ir_lm.storage.reader.field_sizes import average_sizes
from ir_lm.storage.reader.places import count_in_field
from ir_lm.storage.reader.snapshot import Snapshot

WHOLE = "*"
"""Names the whole document among the weights."""

_AUTO = "auto"

_AUTO_WEIGHT_OF_WHOLE = 0.7

_named_as_absent: WeakKeyDictionary[Snapshot, set[str]] = WeakKeyDictionary()
"""So that a batch of queries gets one warning."""


@dataclass(frozen=True)
class Fields(Stage):
    """Lets the words of some fields count for more, by mixing a model of each field.

    It takes p(w|d) = Σ share_f · p(w|field f of d). A field's share is in proportion to
    √(its weight × its average length), and so lies between its part of the weights and its part of
    the words. In a model with μ, a field shorter than the longest takes at most its own average
    length as μ.

    Parameters
    ----------
    weights
        How much each field matters, as a dict or as text such as "title:5,text:1". Only their
        ratios count. The field `*` is the whole document, and a field that is not named counts for
        nothing. With "auto", `*` has 0.7, and the fields but the longest divide 0.3 among them.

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
    weights: Mapping[str, float] | str = field(default=_AUTO, hash=False)

    def __post_init__(self) -> None:
        if self.weights != _AUTO:
            _checked_weights(self.weights)

    def pinned(self) -> Self:
        """Copy the stage, with its weights."""
        if isinstance(self.weights, Mapping):
            return self.changed(weights=dict(self.weights))
        return super().pinned()

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Make the mixture the document model."""
        sizes = average_sizes(function.scorer.snapshot)
        # An index that is still empty has no fields to check the names against.
        if not sizes:
            return function
        shares = self._shares(function.scorer.snapshot, sizes)
        model = function.words.smoothing
        if shares.keys() == {WHOLE}:
            return function
        smoothings = {name: _for_field(model, sizes, name) for name in shares if name != WHOLE}
        # Only the whole document's part can come from an earlier stage, such as the neighbours.
        inner = function.document_model if WHOLE in shares else None
        remarks = function.remarks
        if function.document_model and not inner:
            remarks += (f"{function.document_model.kind} has no effect; put it after {self.name}",)
        mixture = _FieldMixture(shares, smoothings, inner)
        corrections = [
            mixture.correction(clause, function) for clause in function.clauses if clause.in_field
        ]
        clauses = (*function.clauses, *corrections)
        return replace(function, document_model=mixture, clauses=clauses, remarks=remarks)

    def _shares(self, snapshot: Snapshot, sizes: dict[str, float]) -> dict[str, float]:
        """The share in the mixture of each field that has a weight, given their average sizes."""
        weights = _auto_weights(sizes) if self.weights == _AUTO else _checked_weights(self.weights)
        sizes = sizes | {WHOLE: math.fsum(sizes.values())}
        weights = _of_present_fields(weights, sizes, snapshot)
        # Taken as the shares themselves, 5 to 1 would let a title's few words outvote the text.
        masses = {name: math.sqrt(weight * sizes[name]) for name, weight in weights.items()}
        total = math.fsum(masses.values())
        return {name: mass / total for name, mass in masses.items()}


def _of_present_fields(
    weights: dict[str, float], sizes: dict[str, float], snapshot: Snapshot
) -> dict[str, float]:
    """The weights without those of fields that no document has, as in an index that is filling."""
    present = {name: weight for name, weight in weights.items() if name in sizes}
    for name in weights:
        if not present:
            raise ParameterError.unknown("field", name, sizes)
        if name not in present and name not in _named_as_absent.setdefault(snapshot, set()):
            _named_as_absent[snapshot].add(name)
            notices.warning("no document has the field %r; fields: %s", name, ", ".join(sizes))
    return present


def _auto_weights(sizes: dict[str, float]) -> dict[str, float]:
    """Weights that favour the shorter fields, whatever their names."""
    shorter = [name for name, size in sizes.items() if size < max(sizes.values())]
    weights = {name: (1 - _AUTO_WEIGHT_OF_WHOLE) / len(shorter) for name in shorter}
    return weights | {WHOLE: _AUTO_WEIGHT_OF_WHOLE}


def _for_field(model: Smoothing, sizes: dict[str, float], name: str) -> Smoothing:
    """The model for one field. A document's μ would drown the few words of a name or a title."""
    if isinstance(model, Dirichlet | TwoStage | Spud) and sizes[name] < max(sizes.values()):
        return model.changed(mu=min(model.mu, sizes[name]))
    return model


def _checked_weights(given: Mapping[str, float] | str) -> dict[str, float]:
    """The weight of each field that has one above 0."""
    weights = given if isinstance(given, Mapping) else _parse(given)
    if not all(isinstance(name, str) for name in weights):
        raise ParameterError(f"a field is named by text, and not as in {weights!r:.60}")
    numbers = {
        name: checked(f"the weight of {name}", weights[name], 0, LARGEST) for name in weights
    }
    if not any(numbers.values()):
        raise ParameterError("at least one field needs a weight above 0")
    return {name.strip().lower(): weight for name, weight in numbers.items() if weight}


def _parse(text: object) -> dict[str, float]:
    pairs = [pair.partition(":") for pair in str(text).split(",")]
    try:
        return {name: float(weight) for name, _, weight in pairs}
    except ValueError:
        raise ParameterError(f"weights are like title:5,text:1, not {text!r}") from None


@dataclass(frozen=True)
class _FieldMixture:
    """The `DocumentModel` that mixes fields. The whole document's part comes from `inner`."""

    kind = "fields"
    changed = None

    shares: dict[str, float]
    smoothings: dict[str, Smoothing]
    """For each field but the whole."""
    inner: DocumentModel | None

    def probabilities(self, words: SmoothedWords, addresses: Int64Array) -> Float64Array:
        mixed = np.zeros((len(words.bag.words), len(addresses)))
        for name, share in self.shares.items():
            mixed += share * self._in_field(name, words, addresses)
        return mixed

    def ceiling(
        self, words: SmoothedWords, scanner: PostingsScanner, *, has_clauses: bool
    ) -> ModelCeiling | None:
        inner = words.ceiling(self.inner, scanner, has_clauses=has_clauses)
        if inner is None or inner.tables:
            return None
        fields = {name: (self.shares[name], model) for name, model in self.smoothings.items()}
        mixture = MixtureCeiling(self.shares.get(WHOLE, 0.0), fields, has_clauses=has_clauses)
        own = mixture.of(words, scanner)
        return own and own._replace(listed=union([own.listed, inner.listed]))

    def describe(self, address: int) -> str:
        return ", ".join(f"{name} {share:.2g}" for name, share in self.shares.items())

    def correction(self, clause: Clause, function: ScoringFunction) -> Clause:
        """What takes a phrase, a prefix or synonyms from the whole's model to the mixture."""
        assert clause.in_field
        scorer = function.scorer
        belief = clause.belief
        by_field = {name: clause.in_field(name) for name in self.smoothings}
        background = np.exp([belief.constant])
        no_terms = function.bag.terms.numbers[:0]

        def gains(addresses: Int64Array) -> Float64Array:
            baselines = scorer.document_factors(addresses).baseline
            in_whole = np.exp(belief.gains_at(addresses) + baselines + belief.constant)
            mixed = self.shares.get(WHOLE, 0) * in_whole
            for name, matches in by_field.items():
                found = count_in_field(scorer.snapshot, name, no_terms, addresses)
                mixed += self.shares[name] * self.smoothings[name].probability(
                    values_at(*matches, addresses),
                    DocumentSizes(found.lengths, found.distinct),
                    background,
                    scorer.statistics,
                )
            return np.asarray(np.log(mixed / in_whole))

        corrected = Belief(belief.addresses, gains, 0.0, ceiling=UNBOUNDED)
        return Clause(clause.label, self.kind, clause.weight, corrected, is_correction=True)

    def _in_field(self, name: str, words: SmoothedWords, addresses: Int64Array) -> Float64Array:
        if name == WHOLE:
            return words.probabilities(self.inner, addresses)
        found = count_in_field(words.scorer.snapshot, name, words.bag.terms.numbers, addresses)
        sizes = DocumentSizes(found.lengths, found.distinct)
        background = words.background()[:, None]
        statistics = words.scorer.statistics
        return self.smoothings[name].probability(found.counts, sizes, background, statistics)
