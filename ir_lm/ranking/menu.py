"""Every model, stage and preset in the registries, described for people to choose from.

`ir-lm models` prints this list, and the search page makes its controls from it.
"""

import inspect
from dataclasses import dataclass, field
from typing import Literal

from ir_lm.parameters import Declaration
from ir_lm.ranking.spelling import as_pipeline, declared_parameters
from ir_lm.ranking.stages import PRESETS, RERANKERS, STAGES
from ir_lm.smoothing import MODELS


@dataclass
class Setting:
    """One parameter, under its full name. A default of null is estimated, or done without."""

    name: str
    default: float | str | None
    choices: list[str]
    range: tuple[float, float] | None
    whole: bool
    grid: list[float]


@dataclass
class Choice:
    """One name that a ranking may hold, with its parameters."""

    name: str
    kind: Literal["model", "stage", "preset", "reranker"]
    description: str
    parameters: list[Setting]
    stages: list[str] = field(default_factory=list)
    """Those that a preset stands for."""


def choices() -> list[Choice]:
    """The models, then the stages, then the presets."""
    listed = []
    for name, model in MODELS.items():
        listed.append(Choice(name, "model", _summary(model), _settings(name)))
    for name, stage in STAGES.items():
        listed.append(Choice(name, "stage", _summary(stage), _settings(name)))
    for name, stages in PRESETS.items():
        made_of = [stage.name for stage in stages]
        description = f"The preset {' + '.join(made_of)}."
        listed.append(Choice(name, "preset", description, _settings(name), made_of))
    return listed


def rerankers() -> list[Choice]:
    """The rerankers, which a server does not offer. NAME stands for a pretrained model's."""
    return [
        Choice(name, "reranker", _summary(reranker), _settings(f"{name}:model=NAME"))
        for name, reranker in RERANKERS.items()
    ]


def is_setting(declared: Declaration) -> bool:
    """Whether the parameter is a number, a choice or a text, and not such as marked documents."""
    is_text = isinstance(declared.default, str) or (declared.required and declared.is_text)
    return bool(declared.range or declared.choices) or is_text


def _summary(kind: type) -> str:
    """The first paragraph of the class's docstring, as plain text on one line."""
    first_paragraph, _, _ = (inspect.getdoc(kind) or "").partition("\n\n")
    return " ".join(first_paragraph.replace("`", "").split())


def _settings(choice: str) -> list[Setting]:
    pipeline = as_pipeline(choice, trusted=True)
    defaults = pipeline.parameters
    settings = []
    for name, declared in declared_parameters(pipeline).items():
        # A stage is parsed with the default model before it, whose parameters are not its own.
        is_own = not pipeline.stages or name not in pipeline.model.parameters
        default = defaults[name]
        if is_own and is_setting(declared) and isinstance(default, int | float | str | None):
            setting = Setting(
                name=name,
                default=default,
                choices=list(declared.choices),
                range=declared.range,
                whole=declared.whole,
                grid=list(declared.grid),
            )
            settings.append(setting)
    return settings
