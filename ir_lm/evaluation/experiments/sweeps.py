"""Running one model over many values of its parameters, on one index."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import isfinite, prod
from typing import Any

import numpy as np

from ir_lm import progress
from ir_lm.errors import ParameterError, notices
from ir_lm.evaluation.experiments.testbed import Testbed
from ir_lm.evaluation.measures.evaluation import Evaluation
from ir_lm.evaluation.measures.names import Measure
from ir_lm.ranking.catalogue import (
    Ranking,
    declared_parameters,
    full_name,
    parse_value,
    with_parameters,
)

Grid = dict[str, list[Any]]
"""The values to try, by parameter."""

MOST_SETTINGS = 10_000
_MOST_UNASKED_SETTINGS = 250
_RANGE = re.compile(r"(?P<low>[^:]+?)\.\.(?P<high>[^:]+)(?::(?P<count>[0-9]{1,9}))?")


@dataclass(frozen=True)
class Curve:
    """A measure along one parameter, with the others held still."""

    system: str
    parameter: str
    measure: str
    figures: Mapping[Any, float]
    chosen: Any


def usual_grid(model: Ranking, fixed: Iterable[str] = ()) -> Grid:
    """The values that the model declares worth trying, for each parameter that is not fixed."""
    held = {full_name(model, name) for name in fixed}
    grids = {name: each.metadata.get("grid") for name, each in declared_parameters(model).items()}
    return {name: list(values) for name, values in grids.items() if values and name not in held}


def written_grid(texts: Iterable[str]) -> dict[str, str | None]:
    """A grid from texts such as `mu=100,500` and `lambda`."""
    grid: dict[str, str | None] = {}
    for name, sign, values in (text.partition("=") for text in texts):
        if name.strip() in grid:
            raise ParameterError(f"{name} is given twice; list its values once, with commas")
        grid[name.strip()] = values if sign else None
    return grid


def checked_grid(
    model: Ranking, asked: Mapping[str, Any] | None, fixed: Iterable[str] = ()
) -> Grid:
    """The grid that was asked for, with every value known to be allowed.

    If it gives no parameter more than one value, the others take their usual values.
    """
    wanted = {full_name(model, name): values for name, values in (asked or {}).items()}
    grid = {name: _values(model, name, values) for name, values in wanted.items()}
    is_asked = any(len(values) > 1 for values in grid.values())
    if not is_asked:
        grid |= _affordable(model, usual_grid(model, [*fixed, *grid]))
    size = prod(map(len, grid.values()))
    if size == 1:
        raise ParameterError(
            f"{model.name} has nothing left to tune; give a parameter several values, as in"
            " --sweep mu=100,500,1000"
        )
    if size > (MOST_SETTINGS if is_asked else _MOST_UNASKED_SETTINGS):
        raise ParameterError(
            f"{', '.join(grid)} make {size:,} settings; choose fewer with --sweep NAME or"
            f" --sweep NAME=VALUES (at most {MOST_SETTINGS:,})"
        )
    return grid


def _affordable(model: Ranking, usual: Grid) -> Grid:
    """Where stages make too many settings, the smoothing's own parameters."""
    own = {name: values for name, values in usual.items() if "." not in name}
    if not own or own == usual or prod(map(len, usual.values())) <= _MOST_UNASKED_SETTINGS:
        return usual
    notices.warning(
        f"sweeping only {', '.join(own)}, as {model.name} has too many settings to try them all;"
        f" --sweep NAME picks from {', '.join(usual)}"
    )
    return own


def _values(model: Ranking, name: str, asked: Any) -> list[Any]:
    rules = declared_parameters(model)[name].metadata
    if asked is None:
        values = list(rules.get("grid") or rules.get("choices", ()))
    elif isinstance(asked, str):
        values = [value for part in asked.split(",") for value in _written_values(part, rules)]
    else:
        values = list(asked) if isinstance(asked, Iterable) else [asked]
    if not values or any(value is None for value in values):
        raise ParameterError(f"give the values of {name} to try, as in {name}=1,2,3")
    # The model refuses what it does not allow, and gives the rest their proper type.
    return sorted({with_parameters(model, {name: value}).parameters[name] for value in values})


def _written_values(text: str, rules: Mapping[str, Any]) -> list[Any]:
    """One value, or `LOW..HIGH:COUNT`. Values without a natural ceiling rise by ratios."""
    match = _RANGE.fullmatch(text.strip())
    if match is None:
        return [parse_value(text)]
    low, high = parse_value(match["low"]), parse_value(match["high"])
    count = int(match["count"] or 10)
    is_numeric = all(type(end) in (int, float) and isfinite(end) for end in (low, high))
    if not (is_numeric and low < high and 2 <= count <= MOST_SETTINGS):
        raise ParameterError(
            f"{text!r} is no range; write LOW..HIGH:COUNT, with a count from 2 to {MOST_SETTINGS:,}"
        )
    by_ratios = low > 0 and rules.get("range", (0, 1))[1] > 1
    inner = (np.geomspace if by_ratios else np.linspace)(float(low), float(high), count)[1:-1]
    digits = 3 + (count > 50) + (count > 500)
    rounded = [round(v) if rules.get("whole") else float(f"{v:.{digits}g}") for v in inner]
    return [low, *(min(max(value, low), high) for value in rounded), high]


def settings_of(grid: Grid) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def sweep(
    testbed: Testbed, model: Ranking, settings: Sequence[Mapping[str, Any]], measure: Measure
) -> list[list[float]]:
    """For each setting, the measure's value on each judged query."""
    rows = []
    with progress.task(f"Trying {model.name}", len(settings)) as advance:
        for setting in settings:
            rankings = testbed.judge(testbed.search(with_parameters(model, setting)), model.name)
            rows.append(Evaluation(rankings, [measure], testbed.relevance_level).values(measure))
            advance(1)
    return rows


def smoothing_curves(
    testbed: Testbed, models: Mapping[str, Ranking], measure: Measure
) -> list[Curve]:
    """How each model fares as its μ and its λ move away from the values in use."""
    curves = []
    for name, model in models.items():
        for parameter, usual in usual_grid(model).items():
            if parameter in ("mu", "lambda"):
                chosen = model.parameters[parameter]
                values = sorted({*usual, chosen})
                rows = sweep(testbed, model, settings_of({parameter: values}), measure)
                figures = dict(zip(values, map(measure.summarize, rows), strict=True))
                curves.append(Curve(name, parameter, measure.name, figures, chosen))
    return curves
