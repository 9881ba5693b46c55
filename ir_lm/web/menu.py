"""The catalogue's models, stages and presets, described for a page to make controls from."""

import inspect
from dataclasses import dataclass
from typing import Any, Literal

from ir_lm.ranking.catalogue import as_pipeline
from ir_lm.ranking.stages import PRESETS, STAGES
from ir_lm.smoothing import MODELS, MaximumLikelihood
from ir_lm.web.requests import allowed_range, settable_parameters


@dataclass
class Setting:
    name: str
    default: float | str | None
    choices: list[str]
    range: tuple[float, float] | None
    whole: bool
    grid: list[float]


@dataclass
class Choice:
    name: str
    kind: Literal["model", "stage", "preset"]
    description: str
    parameters: list[Setting]


def choices(*, minimal: bool) -> list[Choice]:
    """Those that can search such an index."""
    offered = [
        Choice(name, "model", _summary(model), _settings(name, of_stages=False))
        for name, model in MODELS.items()
        if model is not MaximumLikelihood
    ]
    for name in [*STAGES, *PRESETS]:
        stages, settings = as_pipeline(name).stages, _settings(name, of_stages=True)
        if minimal and any(it.needs_positions and not it.dispensable for it in stages):
            continue
        if name in STAGES:
            offered.append(Choice(name, "stage", _summary(STAGES[name]), settings))
        else:
            made_of = " + ".join(stage.name for stage in stages)
            offered.append(Choice(name, "preset", f"The preset {made_of}.", settings))
    return offered


def _summary(part: type[Any]) -> str:
    """The docstring's first paragraph, without any sentences on its use from Python."""
    paragraph = " ".join((inspect.getdoc(part) or "").split("\n\n")[0].split())
    return paragraph.partition(". `")[0].replace("`", "").removesuffix(".") + "."


def _settings(choice: str, *, of_stages: bool) -> list[Setting]:
    defaults = as_pipeline(choice).parameters
    return [
        Setting(
            name=name,
            default=defaults[name],
            choices=list(declared.metadata.get("choices", ())),
            range=allowed_range(declared) if "range" in declared.metadata else None,
            whole=declared.metadata.get("whole", False),
            grid=list(declared.metadata.get("grid", ())),
        )
        for name, declared in settable_parameters(choice).items()
        if ("." in name) == of_stages
    ]
