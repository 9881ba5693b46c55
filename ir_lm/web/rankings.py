"""The rankings that a client may ask for, and the limits on the work that they can cause."""

import re
from dataclasses import replace
from functools import lru_cache

from ir_lm.errors import ParameterError
from ir_lm.options import option
from ir_lm.parameters import Declaration, checked
from ir_lm.ranking import menu
from ir_lm.ranking.spelling import as_pipeline, declared_parameters, full_name, with_settings
from ir_lm.ranking.spelling.settings import parameters_of
from ir_lm.ranking.spelling.syntax import split_setting
from ir_lm.ranking.stages.pipeline import Pipeline
from ir_lm.smoothing import MaximumLikelihood
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import POSITIONS

MAX_STAGES = 6

_TIMES_THE_GRID = 3
"""How far past the values worth tuning a client may go. More lets one request cost more."""

_RANKINGS_REMEMBERED = 32

_DECODED_PLUS = re.compile(r"(?<=[\w)'\"]) +(?=\w)")
"""An unescaped + in an address arrives as a space. This finds the spaces that part two names, as
in `jm rm3`, and leaves those of a printed ranking, such as `jm(lambda=0.3, background=cf)`."""


@lru_cache(_RANKINGS_REMEMBERED)
def requested_pipeline(model: str, preset: str | None, *settings: str) -> Pipeline:
    """The ranking that a request spells, if it is within the server's limits.

    Each setting is text such as `mu=500`. The limits are checked on the parsed ranking, part by
    part, so they hold however a value was written and however often a stage is repeated.
    """
    # Naming a class would import its module, and so let a client run code on the server.
    named = as_pipeline(_DECODED_PLUS.sub("+", model), preset, trusted=False)
    if len(named.stages) > MAX_STAGES:
        raise ParameterError(f"the server runs at most {MAX_STAGES} stages in one search")
    for setting in settings:
        # Before the stage sees it, which would refuse it by its own, wider limits.
        written, text = split_setting(setting)
        name = full_name(named, written)
        declared = declared_parameters(named)[name]
        _check_limits(name, declared.read(text), declared)
    pipeline = as_pipeline(with_settings(named, settings))
    for part in pipeline.parts:
        values = part.parameters
        for name, declared in parameters_of(type(part)).items():
            _check_limits(name, values[declared.name], declared)
    return pipeline


def offered_choices(snapshot: Snapshot) -> list[menu.Choice]:
    """The models, stages and presets that can search an index, with the server's own ranges."""
    offered = []
    for choice in menu.choices():
        pipeline = as_pipeline(choice.name)
        if _can_search(pipeline, snapshot):
            declared = declared_parameters(pipeline)
            settings = [
                replace(setting, range=_allowed_range(declared[setting.name]))
                for setting in choice.parameters
            ]
            offered.append(replace(choice, parameters=settings))
    return offered


def check_preset(preset: str, snapshot: Snapshot) -> None:
    """Refuse a preset with which no client could search the index."""
    if not _can_search(as_pipeline(None, preset), snapshot):
        raise ParameterError(
            f"to serve the preset {preset}, build the index with {option('encoder')}"
        )


def _can_search(pipeline: Pipeline, snapshot: Snapshot) -> bool:
    if isinstance(pipeline.model, MaximumLikelihood):
        return False
    # The page has no vector to send, so the index must make the query's itself.
    if pipeline.needs_vectors and snapshot.manifest.encoder is None:
        return False
    if snapshot.has(POSITIONS):
        return True
    return all(stage.dispensable for stage in pipeline.stages if stage.needs_positions)


def _allowed_range(declared: Declaration) -> tuple[float, float] | None:
    """A whole number counts work, so it may go only a little past the values worth tuning."""
    if declared.range is None:
        return None
    low, high = declared.range
    if declared.whole and declared.grid:
        high = min(high, _TIMES_THE_GRID * max(declared.grid))
    return low, high


def _check_limits(name: str, value: object, declared: Declaration) -> None:
    # A switch has no size to limit, and a preset may turn one on.
    if value == declared.default or isinstance(declared.default, bool):
        return
    if not menu.is_setting(declared):
        raise ParameterError(f"{name} cannot be set; mark documents with relevant= or like=")
    allowed = _allowed_range(declared)
    if allowed is None and not isinstance(value, str):
        raise ParameterError(f"on the server, {name} must be text")
    # Any other value that is wrong is refused by its model, which may also take a word: `auto`.
    if allowed is not None and (declared.whole or "." in name) and value is not None:
        checked(name, value, *allowed, whole=declared.whole)
