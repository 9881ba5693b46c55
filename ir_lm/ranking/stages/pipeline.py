"""A ranking as a model followed by steps, and the contract of a stage.

There are two kinds of step. A `Stage` changes a query's scoring function before the search, and a
`Rescorer` (see rescorer.py) reorders the best results after it.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, Self

from ir_lm.errors import ParameterError
from ir_lm.parameters import Parameters
from ir_lm.ranking.scorer.document_models import NoLanguageModelError
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.smoothing import Auto, Model
from ir_lm.storage.statistics import Statistics


class Step(Parameters, ABC):
    """What stages and rescorers share. Subclass one of those two, not this.

    Steps follow a model and each other with `>>`, as in `Dirichlet() >> Neighbours() >> RM3()`.
    A step's parameters are the fields of a dataclass, or the arguments of its `__init__`. Its
    `name` is that of its class in lower case, unless it sets another.
    """

    needs_positions: ClassVar[bool] = False
    """Whether it reads positions or fields, which a minimal index lacks."""
    needs_vectors: ClassVar[bool] = False
    """Whether it ranks by vectors. Such a stage settles the score, so no other may follow it."""
    dispensable: bool = False
    """Whether a search goes without it, rather than failing, where there are no positions."""

    def pinned(self) -> Self:
        """Copy the step as it is at this moment. A search does so once, for all its queries.

        Results explain themselves long after the search, so they must not see later changes.
        The copy is shallow, as a step may hold something large. A step that reads a list or dict
        which its user may change should override this, and copy that too.

        Returns
        -------
        Step
            The copy that the search uses.
        """
        return copy.copy(self)

    def __rshift__(self, step: "Step") -> "Pipeline":
        return Pipeline(Auto(), (self, step))

    def __rrshift__(self, model: Model) -> "Pipeline":
        return Pipeline(model, (self,))


class Stage(Step):
    """A step that changes a query's scoring function, and so can find other documents.

    A subclass defines `apply`, which must keep to this contract:

    - It returns a new function and changes nothing, neither the stage nor what it was given.
    - It gives the same function each time. It may be run again for one query, on any thread: to
      explain a result, and on each worker of a cluster, to which the stage is sent by pickle.
    - It copes with a query that has no terms, and with one that finds nothing.
    - It calls `function.best` only while `apply` runs. On a cluster that call may leave `apply`
      early, which is then run again from its start, once all workers have answered.

    In return it may assume that `function.index` and `function.best` cover the whole collection
    at one commit, on a cluster too. `ir_lm.testing.check_stage` tests the contract.

    Examples
    --------
    >>> from ir_lm import Index, Stage
    >>> class AlsoOcean(Stage):
    ...     def apply(self, function):
    ...         return function.with_weights({"ocean": 0.5} | function.weights)
    >>> Index.build({"a": "sea", "b": "ocean", "c": "hill"}).search("sea", AlsoOcean()).ids
    ['a', 'b']
    """

    @abstractmethod
    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Make a better scoring function from the one so far.

        Parameters
        ----------
        function
            One query's function, as the model and the earlier stages left it.

        Returns
        -------
        ScoringFunction
            What its `with_weights` or `with_feature` gives, or the function as it came.
        """


@dataclass(frozen=True)
class Pipeline:
    """A model and the steps that follow it, which is what `>>` makes.

    Parameters
    ----------
    model
        What scores a query's words.
    stages
        Any stages, and after them any rescorers. They take effect from left to right.

    Examples
    --------
    >>> from ir_lm import RM3, Dirichlet
    >>> (Dirichlet(mu=500) >> RM3()).name
    'dirichlet+rm3'
    """

    model: Model
    stages: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        _check_kind(self.model, Model, "model")
        for step in self.stages:
            _check_kind(step, Step, "stage")
        for earlier, later in pairwise(self.stages):
            if isinstance(later, Stage) and not isinstance(earlier, Stage):
                raise ParameterError(
                    f"{later.name} changes the scoring function, so it must come before "
                    f"{earlier.name}, which reorders the results"
                )
            if isinstance(later, Stage) and earlier.needs_vectors:
                remedy = "choose one of them" if later.needs_vectors else "put that before it"
                raise ParameterError(
                    f"{earlier.name} settles the score, so {later.name} cannot follow; {remedy}"
                )

    def __rshift__(self, step: Step) -> "Pipeline":
        return Pipeline(self.model, (*self.stages, step))

    def __str__(self) -> str:
        return " >> ".join(map(str, self.parts))

    @property
    def parts(self) -> tuple[Parameters, ...]:
        """The model, and then the steps."""
        return self.model, *self.stages

    @property
    def name(self) -> str:
        """The names of the parts, joined by `+`."""
        return "+".join(part.name for part in self.parts)

    @property
    def parameters(self) -> dict[str, object]:
        """The model's parameters under their own names, and the steps' as in `rm3.terms`."""
        parameters = dict(self.model.parameters)
        for step in self.stages:
            for name, value in step.parameters.items():
                parameters[f"{step.name}.{name}"] = value
        return parameters

    @property
    def needs_vectors(self) -> bool:
        """Whether one of its stages ranks by vectors."""
        return any(step.needs_vectors for step in self.stages)

    def with_stages(self, added: Iterable[Step]) -> "Pipeline":
        """Add steps, each after the others of its kind.

        Parameters
        ----------
        added
            Stages, which go before any that ranks by vectors and any rescorer, or rescorers.

        Returns
        -------
        Pipeline
            A new pipeline.
        """
        steps = (*self.stages, *added)
        rescorers = [step for step in steps if not isinstance(step, Stage)]
        stages = sorted(stages_among(steps), key=lambda stage: stage.needs_vectors)
        return Pipeline(self.model, (*stages, *rescorers))

    def pinned(self) -> "Pipeline":
        """A copy of the model and the steps as they are at this moment."""
        return Pipeline(self.model.pinned(), tuple(step.pinned() for step in self.stages))

    def resolve(self, statistics: Statistics) -> "Pipeline":
        """The pipeline with the parameters that its model takes on a collection."""
        return replace(self, model=self.model.resolve(statistics))


def stages_among(steps: Iterable[Step]) -> tuple[Stage, ...]:
    """The steps that change the scoring function."""
    return tuple(step for step in steps if isinstance(step, Stage))


def apply_stage(stage: Stage, function: ScoringFunction) -> ScoringFunction:
    """Run a stage, which may be a user's and may have forgotten its `return`."""
    try:
        result = stage.apply(function)
    except NoLanguageModelError:
        raise NoLanguageModelError(f"the stage {stage.name}", function.scorer.model.name) from None
    if not isinstance(result, ScoringFunction):
        raise ParameterError(
            f"{type(stage).__name__}.apply must return a scoring function, not {result!r:.60}"
        )
    return result


def _check_kind(part: object, kind: type, label: str) -> None:
    if not isinstance(part, kind):
        raise ParameterError(
            "a pipeline is a model such as Dirichlet(), then stages such as RM3(); "
            f"{part!r} is not a {label}"
        )
