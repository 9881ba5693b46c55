"""Turning the text of a ranking, or whatever else a user passes as `model`, into the ranking."""

from functools import lru_cache
from typing import NamedTuple

from ir_lm.errors import IrLmError, ParameterError
from ir_lm.parameters import Declaration, declarations
from ir_lm.parameters.declarations import constructor_arguments, has_dataclass_init
from ir_lm.ranking.spelling.names import PartClass, find_class, is_built_in
from ir_lm.ranking.spelling.settings import (
    Ranking,
    by_attribute,
    find_name,
    full_name,
    no_such_parameter,
    parameters_of,
    with_settings,
    with_values,
)
from ir_lm.ranking.spelling.syntax import WrittenPart, split_ranking
from ir_lm.ranking.stages import PRESETS
from ir_lm.ranking.stages.pipeline import Pipeline, Step
from ir_lm.smoothing import Auto, Model

RankingLike = Model | Pipeline | Step | str | None
"""Whatever users may pass as `model`."""

DEFAULT_MODEL = Auto()

_TEXTS_REMEMBERED = 256
"""More than a program uses by name, and too few for a server's clients to fill its memory."""


class _Parsed(NamedTuple):
    ranking: Ranking
    written: tuple[str, ...]
    """The full names of the parameters that the text sets."""


def parse_ranking(text: str, *, trusted: bool = False) -> Ranking:
    """Read a ranking from its spelling.

    Parameters
    ----------
    text
        A model and any stages or presets, joined by `+`, each with any parameters after a colon.
        Without a model it is `auto`. What `str` prints of a ranking is read too.
    trusted
        Whether the text may name a class, as in `package.module.Class`. That imports the module
        and so runs its code: leave it off for text that comes from anyone else.

    Returns
    -------
    Model or Pipeline
        The model, in a pipeline if there are stages.

    Examples
    --------
    >>> from ir_lm import RM3, JelinekMercer
    >>> parse_ranking("jm:lambda=0.3+rm3:terms=10") == JelinekMercer(0.3) >> RM3(terms=10)
    True
    """
    return _parse(text, trusted).ranking


def written_parameters(text: str, *, trusted: bool = False) -> tuple[str, ...]:
    """The full names of the parameters to which the text gives a value."""
    return _parse(text, trusted).written


def as_pipeline(
    ranking: RankingLike, preset: str | None = None, *, trusted: bool = False
) -> Pipeline:
    """Whatever a user passed as `model`, followed by the stages of any preset."""
    if ranking is None:
        ranking = DEFAULT_MODEL
    elif isinstance(ranking, str):
        ranking = _parse(ranking, trusted).ranking
    if isinstance(ranking, Pipeline):
        pipeline = ranking
    elif isinstance(ranking, Model):
        pipeline = Pipeline(ranking)
    elif isinstance(ranking, Step):
        pipeline = Pipeline(DEFAULT_MODEL, (ranking,))
    else:
        raise ParameterError(
            f"{ranking!r:.60} is not a model; give a name, or one such as Dirichlet()"
        )
    if preset is None:
        return pipeline
    stages = PRESETS.get(str(preset).lower())
    if stages is None:
        raise ParameterError.unknown("preset", preset, PRESETS)
    return pipeline.with_stages(stages)


def as_ranking(
    ranking: RankingLike, preset: str | None = None, *, trusted: bool = False
) -> Ranking:
    """The same as `as_pipeline`, except that a model without stages stands alone."""
    pipeline = as_pipeline(ranking, preset, trusted=trusted)
    return pipeline if pipeline.stages else pipeline.model


def _parse(text: str, trusted: bool) -> _Parsed:
    # A user's class is made afresh each time, as its instances may change.
    return _parse_built_in(text) or _build(split_ranking(text), trusted)


@lru_cache(_TEXTS_REMEMBERED)
def _parse_built_in(text: str) -> _Parsed | None:
    """The ranking, or None if the text names anything but our own parts."""
    parts = split_ranking(text)
    if all(is_built_in(part.name) for part in parts):
        return _build(parts, trusted=False)
    return None


def _build(parts: list[WrittenPart], trusted: bool) -> _Parsed:
    """Make each part with its own settings, and then apply any that the last gives to others."""
    made: list[Model | Step] = []
    written: list[str] = []
    passed_on: dict[str, str] = {}
    for part in parts:
        preset = PRESETS.get(part.name.lower())
        if preset is None:
            kinds = [find_class(part.name, is_first=not made, trusted=trusted)]
        else:
            kinds = [type(stage) for stage in preset]
        declared: dict[str, Declaration] = {}
        for kind in kinds:
            declared |= parameters_of(kind)
        if part is parts[-1] and issubclass(kinds[0], Step):
            passed_on = _settings_for_others(part, declared)
        values = _read_values(part, declared, passed_on)
        written.extend(values)
        if preset is None:
            made.append(_instance(kinds[0], part.name, values))
        else:
            made.extend(with_values(stage, values) for stage in preset)

    pipeline = _joined(made)
    for key in passed_on:
        name = full_name(pipeline, key)
        if name in written:
            raise ParameterError(f"{name} is set twice; give each parameter one value")
        written.append(name)
    ranking = with_settings(pipeline, [f"{key}={text}" for key, text in passed_on.items()])
    return _Parsed(ranking, tuple(written))


def _settings_for_others(last: WrittenPart, declared: dict[str, Declaration]) -> dict[str, str]:
    """The last part's settings that it has no parameter for, as in `jm+rm3:lambda=0.3`."""
    if not last.has_colon:
        return {}
    return {key: text for key, text in last.settings.items() if find_name(key, declared) is None}


def _read_values(
    part: WrittenPart, declared: dict[str, Declaration], passed_on: dict[str, str]
) -> dict[str, object]:
    """The values of the part's own settings, by full name."""
    values = {}
    for key, text in part.settings.items():
        if key in passed_on:
            continue
        name = find_name(key, declared)
        if name is None:
            raise no_such_parameter(part.name, key, declared)
        is_list_of_numbers = declared[name].range is not None and "," in text
        if name in values or is_list_of_numbers:
            raise ParameterError(
                f"cannot read {part.name}:{key}={text}; give each parameter one value"
            )
        values[name] = declared[name].read(text)
    return values


def _instance(kind: PartClass, name: str, values: dict[str, object]) -> Model | Step:
    """The class made with these values, by full name."""
    given = by_attribute(kind, values)
    for declared in declarations(kind):
        if declared.required and declared.attribute not in given:
            raise ParameterError(f"{name} needs a value, as in {name}:{declared.name}=VALUE")
    try:
        return _construct(kind, given)
    except IrLmError:
        raise
    except (TypeError, ValueError, ArithmeticError) as error:
        # A user's class refuses a value in its own way.
        raise ParameterError(f"cannot make {name} with {given}: {error}") from error


def _construct(kind: PartClass, given: dict[str, object]) -> Model | Step:
    if has_dataclass_init(kind):
        return kind(**given)
    # A hand-written `__init__` need not take the fields that its class inherits.
    taken = constructor_arguments(kind)
    instance = kind(**{key: value for key, value in given.items() if key in taken})
    fields = {key: value for key, value in given.items() if key not in taken}
    return instance.changed(**fields) if fields else instance


def _joined(parts: list[Model | Step]) -> Pipeline:
    """The parts as a pipeline, whose model is `auto` unless the first is one."""
    model = parts[0] if parts and isinstance(parts[0], Model) else DEFAULT_MODEL
    return Pipeline(model, tuple(part for part in parts if isinstance(part, Step)))
