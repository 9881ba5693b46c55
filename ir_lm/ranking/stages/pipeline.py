"""A model followed by stages, each of which turns a query's formula into a better one."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ir_lm.errors import ParameterError
from ir_lm.parameters import Parameters
from ir_lm.smoothing import Auto, Model
from ir_lm.storage.statistics import Statistics

if TYPE_CHECKING:
    from ir_lm.ranking.scorer.function import ScoringFunction


@dataclass(frozen=True)
class Stage(Parameters, ABC):
    """Compose with `>>`, as in `Dirichlet() >> RM3() >> Neighbours()`."""

    needs_positions: ClassVar[bool] = False
    dispensable: ClassVar[bool] = False
    """Whether a search goes without it, rather than failing, where there are no positions."""

    @abstractmethod
    def apply(self, function: "ScoringFunction") -> "ScoringFunction": ...

    def pinned(self) -> Self:
        """The stage as it is at this moment. A search takes it once, for all its queries.

        Results explain themselves long after the search, so they must not see later changes.
        The copy is shallow, as a stage may hold something large; one that reads a list or dict
        of the user's copies that too.
        """
        return copy.copy(self)

    def __rshift__(self, stage: "Stage") -> "Pipeline":
        return Pipeline(Auto(), (self, stage))

    def __rrshift__(self, model: Model) -> "Pipeline":
        return Pipeline(model, (self,))


@dataclass(frozen=True)
class Pipeline:
    model: Model
    stages: tuple[Stage, ...] = ()

    def __post_init__(self) -> None:
        for part, kind in [(self.model, Model), *((stage, Stage) for stage in self.stages)]:
            if not isinstance(part, kind):
                raise ParameterError(
                    f"a pipeline is a model such as Dirichlet(), then stages such as RM3(); "
                    f"{part!r} is not a {kind.__name__.lower()}"
                )

    def __rshift__(self, stage: Stage) -> "Pipeline":
        return Pipeline(self.model, (*self.stages, stage))

    def __str__(self) -> str:
        return " >> ".join(map(str, self.parts))

    @property
    def parts(self) -> tuple[Parameters, ...]:
        return self.model, *self.stages

    @property
    def name(self) -> str:
        return "+".join(part.name for part in self.parts)

    @property
    def parameters(self) -> dict[str, Any]:
        """The model's under their own names, and the stages' as in `rm3.terms`."""
        staged = {f"{it.name}.{k}": v for it in self.stages for k, v in it.parameters.items()}
        return self.model.parameters | staged

    def pinned(self) -> "Pipeline":
        """The model and stages as they are at this moment."""
        return Pipeline(self.model.pinned(), tuple(stage.pinned() for stage in self.stages))

    def resolve(self, statistics: Statistics) -> "Pipeline":
        return replace(self, model=self.model.resolve(statistics))
