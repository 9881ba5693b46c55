"""Finding and replacing the parameters of a ranking.

A parameter's *full name* is its own for the model's, such as `mu`, and has the stage's name in
front for a stage's, such as `rm3.terms`. Users may leave the stage out if only one has it.
"""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from ir_lm.errors import ParameterError
from ir_lm.options import option
from ir_lm.parameters import Declaration, Parameters, declarations
from ir_lm.ranking.spelling.syntax import split_setting
from ir_lm.ranking.stages.pipeline import Pipeline
from ir_lm.smoothing import MODELS, Model

Ranking = Model | Pipeline
"""A model, alone or with stages after it."""

Part = TypeVar("Part", bound=Parameters)


def declared_parameters(ranking: Ranking) -> dict[str, Declaration]:
    """What is declared of each parameter, by its full name."""
    parts = ranking.parts if isinstance(ranking, Pipeline) else (ranking,)
    return {
        name: declared for part in parts for name, declared in parameters_of(type(part)).items()
    }


def parameters_of(kind: type[Parameters]) -> dict[str, Declaration]:
    """What is declared of each parameter of one model or stage, by its full name."""
    prefix = "" if issubclass(kind, Model) else f"{kind.name}."
    return {prefix + declared.name: declared for declared in declarations(kind)}


def full_name(ranking: Ranking, written: str) -> str:
    """The full name of one of the ranking's parameters, however the user spelt it."""
    known = list(declared_parameters(ranking))
    name = find_name(written, known)
    if name is None:
        raise no_such_parameter(ranking.name, written, known)
    return name


def find_name(written: str, full_names: Iterable[str]) -> str | None:
    """The full name that the user means, or None if it is none of these."""
    wanted = _normalized(written)
    normalized = {name: _normalized(name) for name in full_names}
    if written in normalized:
        return written
    matches = [name for name, plain in normalized.items() if plain == wanted]
    if not matches:
        matches = [name for name, plain in normalized.items() if plain.endswith(f".{wanted}")]
    if len(matches) > 1:
        raise ParameterError(
            f"several stages have the parameter {wanted}; name one of {', '.join(matches)}"
        )
    return matches[0] if matches else None


def no_such_parameter(owner: str, written: str, known: Iterable[str]) -> ParameterError:
    """The error for a parameter that `owner` lacks. It names any models that have it."""
    wanted = _normalized(written)
    message = f"{owner} has no parameter {wanted} (it has {', '.join(known) or 'none'})"
    others = [name for name, model in MODELS.items() if wanted in parameters_of(model)]
    if others:
        message += f"; {wanted} belongs to " + " or ".join(
            [option("model", others[0]), *others[1:]]
        )
    return ParameterError(message)


def with_parameters(ranking: Ranking, parameters: Mapping[str, object]) -> Ranking:
    """The ranking with other values for some parameters. A stage used twice changes twice."""
    values = {full_name(ranking, written): value for written, value in parameters.items()}
    if not isinstance(ranking, Pipeline):
        return with_values(ranking, values)
    model = with_values(ranking.model, values)
    stages = tuple(with_values(stage, values) for stage in ranking.stages)
    return Pipeline(model, stages) if stages else model


def with_settings(ranking: Ranking, settings: Iterable[str]) -> Ranking:
    """The ranking with the values that texts such as `rm3.terms=10` give."""
    declared = declared_parameters(ranking)
    values = {}
    for setting in settings:
        written, text = split_setting(setting)
        name = full_name(ranking, written)
        values[name] = declared[name].read(text)
    return with_parameters(ranking, values)


def with_values(part: Part, values: Mapping[str, object]) -> Part:
    """One model or stage, with those of the values, by full name, that are its own."""
    changes = by_attribute(type(part), values)
    return part.changed(**changes) if changes else part


def by_attribute(kind: type[Parameters], values: Mapping[str, object]) -> dict[str, object]:
    """Those of the values, by full name, that the class has, under their names in Python."""
    declared = parameters_of(kind)
    return {declared[name].attribute: value for name, value in values.items() if name in declared}


def _normalized(name: str) -> str:
    return name.rstrip("_").replace("-", "_").lower()
