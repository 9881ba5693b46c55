"""The systems that an experiment compares, and the name that each has in its tables."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ir_lm.errors import ParameterError
from ir_lm.evaluation.experiments.cross_validation import Tuning
from ir_lm.evaluation.experiments.transformers import TransformerSystem, is_transformer
from ir_lm.evaluation.experiments.tunable import Tunable
from ir_lm.formats.judgements.ranked_lists import RankedIds
from ir_lm.options import option
from ir_lm.ranking.results.fused_runs import fuse
from ir_lm.ranking.spelling import Ranking, with_parameters
from ir_lm.ranking.stages.pipeline import Pipeline, Step
from ir_lm.smoothing import Model

OWN_SYSTEMS = (Model, Pipeline, Step)
"""The kinds of system that an index can run by itself."""

DEFAULT_SYSTEMS = ("dirichlet", "jm", "auto", "bm25")


@dataclass(frozen=True)
class Fused:
    """A system whose run is made of other systems' runs."""

    parts: Mapping[str, object]
    """Those systems, by name."""
    options: Mapping[str, Any]
    """The keywords of `fuse`."""

    def of(self, runs: Sequence[Mapping[str, RankedIds]], k: int) -> Mapping[str, RankedIds]:
        """Its run, given those of its parts."""
        return fuse(runs, k=k, **self.options)


def parse_models(
    texts: Iterable[str], shared: Mapping[str, object]
) -> dict[str, Ranking | Tunable]:
    """The ranking that each text spells, which may name a user's class.

    A shared value goes to every ranking that has that parameter, and neither sets nor tunes it.
    """
    systems = {}
    used: set[str] = set()
    for text in texts:
        spelt = Tunable.parse(text, trusted=True)
        free = spelt.ranking.parameters.keys() - {*spelt.fixed, *spelt.grid}
        taken = {name: value for name, value in shared.items() if name in free}
        systems[text] = _runnable(replace(spelt, ranking=with_parameters(spelt.ranking, taken)))
        used.update(taken)
    for name in shared:
        if name not in used:
            listed = ", ".join(systems) or "none"
            raise ParameterError(f"{option(name)} applies to none of the models: {listed}")
    return systems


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
    return {name: as_system(system) for name, system in named.items()}


def as_system(given: object) -> object:
    """What a user gave as a system, in the form in which it is run."""
    if isinstance(given, str):
        return system_from_text(given)
    if is_transformer(given):
        return TransformerSystem(given)
    return given.run if isinstance(given, Tuning) else given


def system_from_text(text: str, folder: Path = Path()) -> Ranking | Tunable | Path:
    """The ranking that the text spells, or the run file that it names within the folder."""
    # A file comes before a class, so that `bm25.run` never imports a module called bm25.
    try:
        spelt = Tunable.parse(text, trusted=False)
    except ParameterError:
        if os.path.isfile(folder / text):  # noqa: PTH113 (it allows for too long a path)
            return folder / text
        spelt = Tunable.parse(text, trusted=True)
    return _runnable(spelt)


def _runnable(spelt: Tunable) -> Ranking | Tunable:
    """The ranking alone, if nothing in it is left to be tuned."""
    if not spelt.grid:
        return spelt.ranking
    spelt.check()
    return spelt


def _distinct_names(systems: list[object]) -> list[str]:
    """The shortest names that tell the systems apart: `jm`, or else `jm(lambda=0.3, ...)`."""
    names = [short_name(system, number) for number, system in enumerate(systems, 1)]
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


def short_name(system: object, number: int) -> str:
    """What a table calls the system, which is at this place in a list."""
    if isinstance(system, str):
        return system
    if isinstance(system, os.PathLike):
        return Path(system).name
    if is_transformer(system):
        return str(system)
    # A data frame's attribute `name` would be one of its columns.
    name = None if hasattr(system, "columns") else getattr(system, "name", None)
    return name if isinstance(name, str) else f"system {number}"
