"""Models, stages and presets by name, as in `dirichlet`, `best` or `jm+rm3`."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import Field, fields
from typing import Any

from ir_lm.errors import ParameterError
from ir_lm.ranking.stages import PRESETS, STAGES
from ir_lm.ranking.stages.pipeline import Pipeline, Stage
from ir_lm.smoothing import MODELS, Auto, Model

Ranking = Model | Pipeline
"""A model, alone or with stages after it."""

RankingLike = Model | Pipeline | Stage | str | None
"""Whatever users may pass as `model`."""

DEFAULT_MODEL = Auto()


def named(name: str, /, **parameters: Any) -> Model | Pipeline:
    """A model, then any stages or presets, joined by `+`. Without a model, it is `auto`.

    A stage's parameter is spelt `rm3.terms`, or just `terms` if no other part has one.
    """
    first, *rest = names = [part.strip().lower() for part in name.split("+")]
    model, stages = MODELS.get(first, Auto)(), list[Stage]()
    for each in rest if first in MODELS else names:
        if each not in STAGES and each not in PRESETS:
            valid = [*MODELS] * (each == first) + [*STAGES, *PRESETS]
            raise ParameterError.unknown("model" if each == first else "stage", each, valid)
        stages += PRESETS.get(each) or [STAGES[each]()]
    return with_parameters(Pipeline(model, tuple(stages)), parameters)


def as_pipeline(ranker: RankingLike, preset: str | None = None) -> Pipeline:
    if isinstance(ranker, str):
        ranker = named(ranker)
    if isinstance(ranker, Stage):
        ranker = Auto() >> ranker
    if not isinstance(ranker, Model | Pipeline | None):
        raise ParameterError(
            f"{ranker!r:.60} is not a model; give a name, or one such as Dirichlet()"
        )
    pipeline = ranker if isinstance(ranker, Pipeline) else Pipeline(ranker or DEFAULT_MODEL)
    if preset is None:
        return pipeline
    if preset not in PRESETS:
        raise ParameterError.unknown("preset", preset, PRESETS)
    return Pipeline(pipeline.model, (*pipeline.stages, *PRESETS[preset]))


def declared_parameters(ranker: RankingLike) -> dict[str, Field[Any]]:
    """Each parameter under its full name. Its `metadata` may hold a `grid` to tune over."""
    return {name: field for name, _, field in _parameters(as_pipeline(ranker))}


def with_parameters(ranker: RankingLike, parameters: Mapping[str, Any]) -> Model | Pipeline:
    pipeline = as_pipeline(ranker)
    changes: list[dict[str, Any]] = [{} for _ in pipeline.parts]
    chosen = {full_name(pipeline, key): value for key, value in parameters.items()}
    for name, part, field in _parameters(pipeline):
        if name in chosen:
            changes[part][field.name] = chosen[name]
    parts: list[Any] = [
        it.changed(**own) if own else it for it, own in zip(pipeline.parts, changes, strict=True)
    ]
    return Pipeline(parts[0], tuple(parts[1:])) if pipeline.stages else parts[0]


def full_name(ranker: RankingLike, key: str) -> str:
    """The name under which `declared_parameters` has a parameter, however the user spelt it."""
    pipeline, wanted = as_pipeline(ranker), key.rstrip("_").replace("-", "_")
    known = list(declared_parameters(pipeline))
    names = [it for it in known if it == wanted] or [
        it for it in known if it.endswith(f".{wanted}")
    ]
    if len(names) != 1:
        raise ParameterError(_refusal(pipeline, wanted, names or known, ambiguous=bool(names)))
    return names[0]


def _parameters(pipeline: Pipeline) -> Iterator[tuple[str, int, Field[Any]]]:
    for at, part in enumerate(pipeline.parts):
        for field in fields(part):
            yield f"{part.name}." * (at > 0) + field.name.rstrip("_"), at, field


def _refusal(pipeline: Pipeline, key: str, names: list[str], ambiguous: bool) -> str:
    listed = ", ".join(names) or "none"
    if ambiguous:
        return f"several stages have the parameter {key}; name one of {listed}"
    others = [name for name, model in MODELS.items() if key in model().parameters]
    hint = f"; {key} belongs to --model {' or '.join(others)}" if others else ""
    return f"{pipeline.name} has no parameter {key} (it has {listed}){hint}"


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Parameters from texts such as `mu=500`."""
    parameters: dict[str, Any] = {}
    for setting in settings:
        name, sign, text = (part.strip() for part in setting.partition("="))
        if not sign:
            raise ParameterError(f"a parameter is given as name=value, not as {setting!r}")
        parameters[name] = parse_value(text)
    return parameters


def parse_value(text: str) -> Any:
    """A number, a truth value, None for `auto`, or else the text."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False, "auto": None}.get(text.strip().lower(), text.strip())
