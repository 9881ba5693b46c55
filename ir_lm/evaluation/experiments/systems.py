"""Naming the systems of an experiment, as in `jm`, `best` or `two-stage:mu=500,lambda=0.3`."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ir_lm.errors import ParameterError
from ir_lm.ranking.catalogue import Ranking, named, parse_settings, with_parameters
from ir_lm.ranking.stages.pipeline import Pipeline, Stage
from ir_lm.smoothing import Model

OWN_SYSTEMS = (Model, Pipeline, Stage)

DEFAULT_SYSTEMS = ("dirichlet", "jm", "auto", "bm25")


def written_parameters(text: str) -> dict[str, Any]:
    """Those after the colon."""
    settings = list(filter(str.strip, text.partition(":")[2].split(",")))
    parsed = parse_settings(setting for setting in settings if "=" in setting)
    parameters = {name.replace("-", "_").rstrip("_"): value for name, value in parsed.items()}
    if len(parameters) < len(settings):
        raise ParameterError(
            f"cannot read the model {text!r}; give each parameter one value, as in"
            " two-stage:mu=500,lambda=0.3"
        )
    return parameters


def parse_model(text: str) -> Ranking:
    """The model or preset that the text names."""
    return named(text.partition(":")[0].strip(), **written_parameters(text))


def parse_models(texts: Iterable[str], shared: Mapping[str, Any]) -> dict[str, Ranking]:
    """Each named model. A shared value goes to all that have that parameter and do not set it."""
    models, unused = {}, dict(shared)
    for text in texts:
        written = written_parameters(text)
        free = [name for name in parse_model(text).parameters if name not in written]
        taken = {name: shared[name] for name in free if name in shared}
        models[text] = with_parameters(parse_model(text), taken)
        unused = {name: value for name, value in unused.items() if name not in taken}
    if unused:
        flag = next(iter(unused)).replace("_", "-")
        raise ParameterError(
            f"--{flag} applies to none of the models: {', '.join(models) or 'none'}"
        )
    return models


def named_systems(systems: Any) -> dict[str, Any]:
    """The systems by name, with text turned into the model or the run file that it names."""
    if not isinstance(systems, Mapping):
        is_several = isinstance(systems, list | tuple)
        listed = list(systems) if is_several else [systems]
        names = [_usual_name(system, place) for place, system in enumerate(listed, 1)]
        counts = Counter(names)
        names = [
            name if counts[name] == 1 else _full_name(system, name, place)
            for place, (system, name) in enumerate(zip(listed, names, strict=True), 1)
        ]
        # A user's own models may print alike, and yet score differently.
        counts = Counter(names)
        names = [
            name if counts[name] == 1 or isinstance(system, str) else f"{name} {place}"
            for place, (system, name) in enumerate(zip(listed, names, strict=True), 1)
        ]
        systems = dict(zip(names, listed, strict=True))
    if not systems:
        raise ParameterError("an experiment needs at least one model or run")
    return {
        str(name): _from_text(system) if isinstance(system, str) else system
        for name, system in systems.items()
    }


def _from_text(text: str) -> Ranking | Path:
    try:
        return parse_model(text)
    except ParameterError:
        if Path(text).is_file():
            return Path(text)
        raise


def _usual_name(system: Any, place: int) -> str:
    if isinstance(system, str):
        return system
    if isinstance(system, os.PathLike):
        return Path(system).name
    name = None if hasattr(system, "columns") else getattr(system, "name", None)
    return name if isinstance(name, str) else f"system {place}"


def _full_name(system: Any, name: str, place: int) -> str:
    return (
        str(system) if isinstance(system, (str, os.PathLike, *OWN_SYSTEMS)) else f"{name} {place}"
    )
