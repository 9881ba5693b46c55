"""The systems that an experiment compares, and the name that each has in its tables."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ir_lm.errors import ParameterError
from ir_lm.options import option
from ir_lm.ranking.spelling import Ranking, parse_ranking, with_parameters, written_parameters
from ir_lm.ranking.stages.pipeline import Pipeline, Step
from ir_lm.smoothing import Model

OWN_SYSTEMS = (Model, Pipeline, Step)
"""The kinds of system that an index can run by itself."""

DEFAULT_SYSTEMS = ("dirichlet", "jm", "auto", "bm25")


def parse_models(texts: Iterable[str], shared: Mapping[str, object]) -> dict[str, Ranking]:
    """The ranking that each text spells, which may name a user's class.

    A shared value goes to every ranking that has that parameter and does not set it.
    """
    rankings = {}
    used: set[str] = set()
    for text in texts:
        ranking = parse_ranking(text, trusted=True)
        free = ranking.parameters.keys() - written_parameters(text, trusted=True)
        taken = {name: value for name, value in shared.items() if name in free}
        rankings[text] = with_parameters(ranking, taken)
        used.update(taken)
    for name in shared:
        if name not in used:
            listed = ", ".join(rankings) or "none"
            raise ParameterError(f"{option(name)} applies to none of the models: {listed}")
    return rankings


def named_systems(systems: object) -> dict[str, Any]:
    """One system, or a list or dict of them, by name.

    Text becomes the ranking that it spells, or the path of the run file that it names.
    """
    if isinstance(systems, Mapping):
        named = {str(name): system for name, system in systems.items()}
    else:
        listed = list(systems) if isinstance(systems, list | tuple) else [systems]
        named = dict(zip(_distinct_names(listed), listed, strict=True))
    if not named:
        raise ParameterError("an experiment needs at least one model or run")
    return {
        name: _from_text(system) if isinstance(system, str) else system
        for name, system in named.items()
    }


def _from_text(text: str) -> Ranking | Path:
    # A file comes before a class, so that `bm25.run` never imports a module called bm25.
    try:
        return parse_ranking(text)
    except ParameterError:
        if os.path.isfile(text):  # noqa: PTH113 (it allows for text too long to be a path)
            return Path(text)
    return parse_ranking(text, trusted=True)


def _distinct_names(systems: list[object]) -> list[str]:
    """The shortest names that tell the systems apart: `jm`, or else `jm(lambda=0.3, ...)`."""
    names = [_short_name(system, number) for number, system in enumerate(systems, 1)]
    for place in _repeated(names):
        if isinstance(systems[place], (os.PathLike, *OWN_SYSTEMS)):
            names[place] = str(systems[place])
    # Runs have no longer name, and a user's own models may print alike and yet score differently.
    for place in _repeated(names):
        if not isinstance(systems[place], str):
            names[place] += f" {place + 1}"
    return names


def _repeated(names: list[str]) -> list[int]:
    """The places of the names that occur more than once."""
    counts = Counter(names)
    return [place for place, name in enumerate(names) if counts[name] > 1]


def _short_name(system: object, number: int) -> str:
    if isinstance(system, str):
        return system
    if isinstance(system, os.PathLike):
        return Path(system).name
    # A data frame's attribute `name` would be one of its columns.
    name = None if hasattr(system, "columns") else getattr(system, "name", None)
    return name if isinstance(name, str) else f"system {number}"
