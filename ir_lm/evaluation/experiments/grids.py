"""The values of its parameters that a ranking is tuned over.

A grid lists values for each parameter, and a setting picks one value of each. The grid
{"mu": [100, 500], "lambda": [0.1, 0.5]} has four settings, such as {"mu": 100, "lambda": 0.5}.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import product
from math import isfinite, prod
from typing import Any, TypeGuard

import numpy as np

from ir_lm.errors import ParameterError, notices
from ir_lm.options import option
from ir_lm.parameters import Declaration, read_value
from ir_lm.ranking.spelling import Ranking, declared_parameters, full_name, with_parameters
from ir_lm.ranking.spelling.syntax import split_values

Grid = dict[str, list[Any]]
"""The values to try, by the parameter's full name."""
Setting = dict[str, Any]
"""One value for each parameter of a grid."""

_MOST_SETTINGS = 10_000
_MOST_UNASKED_SETTINGS = 250
"""Each setting is a run of all topics, so a grid that nobody asked for is kept small."""
_RANGE = re.compile(r"(?P<low>[^:]+?)\.\.(?P<high>[^:]+)(?::(?P<count>[0-9]{1,9}))?")
_USUAL_RANGE_COUNT = 10


def settings_of(grid: Grid) -> list[Setting]:
    """Every combination of the grid's values. The last parameter varies fastest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def usual_grid(ranking: Ranking, fixed: Iterable[str] = ()) -> Grid:
    """The values that the ranking declares worth trying, for each parameter that is not fixed."""
    fixed_names = {full_name(ranking, name) for name in fixed}
    return {
        name: list(declared.grid)
        for name, declared in declared_parameters(ranking).items()
        if declared.grid and name not in fixed_names
    }


def written_grid(texts: Iterable[str]) -> dict[str, str | None]:
    """What `tune` takes as a grid, from texts such as `mu=100,500` and `lambda`."""
    grid: dict[str, str | None] = {}
    for text in texts:
        name, sign, values = text.partition("=")
        name = name.strip()
        if name in grid:
            raise ParameterError(f"{name} is given twice; list its values once, with commas")
        grid[name] = values if sign else None
    return grid


def checked_grid(
    ranking: Ranking, asked: Mapping[str, object] | None, fixed: Iterable[str] = ()
) -> Grid:
    """The grid that was asked for, with every value known to be allowed.

    If it gives no parameter more than one value, those that are not fixed take their usual values.
    """
    grid: Grid = {}
    for written_name, values in (asked or {}).items():
        if values is None and (of_stage := _stage_grid(ranking, written_name, fixed)):
            grid = of_stage | grid
        else:
            name = full_name(ranking, written_name)
            grid[name] = _checked_values(ranking, name, values)
    is_asked = any(len(values) > 1 for values in grid.values())
    if not is_asked:
        grid |= _affordable(ranking, usual_grid(ranking, [*fixed, *grid]))

    size = _size(grid)
    if size == 1:
        raise ParameterError(
            f"{ranking.name} has nothing left to tune; give a parameter several values, as in"
            f" {option('grid', _example_grid(ranking))}"
        )
    if size > (_MOST_SETTINGS if is_asked else _MOST_UNASKED_SETTINGS):
        raise ParameterError(
            f"{', '.join(grid)} make {size:,} settings; choose fewer with"
            f" {option('grid', {'NAME': None})} or {option('grid', {'NAME': 'VALUES'})}"
            f" (at most {_MOST_SETTINGS:,})"
        )
    return grid


def _stage_grid(ranking: Ranking, stage: str, fixed: Iterable[str]) -> Grid:
    """The usual values of one stage's parameters. It is empty if no stage has that name."""
    usual = usual_grid(ranking, fixed)
    return {name: values for name, values in usual.items() if name.startswith(f"{stage}.")}


def _example_grid(ranking: Ranking) -> Grid:
    """A grid for a message to suggest: a few values of the ranking's first number."""
    for name, value in ranking.parameters.items():
        if is_number(value):
            usual = declared_parameters(ranking)[name].grid
            return {name: list(usual[:3]) or [value, 2 * value]}
    return {"mu": [100, 500, 1000]}


def _size(grid: Grid) -> int:
    return prod(map(len, grid.values()))


def _affordable(ranking: Ranking, usual: Grid) -> Grid:
    """The usual grid, or only the model's part of it where the stages make too many settings."""
    of_model = {name: values for name, values in usual.items() if "." not in name}
    if not of_model or of_model == usual or _size(usual) <= _MOST_UNASKED_SETTINGS:
        return usual
    notices.warning(
        f"sweeping only {', '.join(of_model)}, as {ranking.name} has too many settings to try them"
        f" all; {option('grid', {'NAME': None})} picks from {', '.join(usual)}"
    )
    return of_model


def _checked_values(ranking: Ranking, name: str, asked: object) -> list[Any]:
    """One parameter's values, ascending, from a list, a text, one value, or None for the usual."""
    declared = declared_parameters(ranking)[name]
    values: list[object] = []
    if asked is None:
        is_switch = isinstance(declared.default, bool)
        values += (False, True) if is_switch else declared.grid or declared.choices
    elif isinstance(asked, str):
        for text in split_values(asked):
            values += _written_values(text.strip(), declared)
    elif isinstance(asked, Iterable) and not isinstance(asked, Mapping):
        values += asked
    else:
        values.append(asked)
    if not values or any(value is None for value in values):
        raise ParameterError(
            f"give the values of {name} to try, as in {name}=1,2,3, or as in {name}=tune(1,2,3)"
            " within a ranking"
        )
    # The ranking refuses what it does not allow, and gives the rest their proper type.
    accepted: dict[str, Any] = {}
    for value in values:
        built_in = value.item() if isinstance(value, np.generic) else value
        typed = with_parameters(ranking, {name: built_in}).parameters[name]
        accepted[repr(typed)] = typed
    # Values such as the weights of fields have no order, and keep the one that they came in.
    has_order = all(isinstance(value, int | float | str) for value in accepted.values())
    return sorted(accepted.values()) if has_order else list(accepted.values())


def _written_values(text: str, declared: Declaration) -> list[object]:
    """One value, or those of a range that is written `LOW..HIGH:COUNT`."""
    match = _RANGE.fullmatch(text)
    if match is None:
        return [declared.read(text)]
    low = read_value(match["low"])
    high = read_value(match["high"])
    count = int(match["count"] or _USUAL_RANGE_COUNT)
    if not (is_number(low) and is_number(high) and low < high and 2 <= count <= _MOST_SETTINGS):
        raise ParameterError(
            f"{text!r} is no range; write LOW..HIGH:COUNT, with a count from 2 to"
            f" {_MOST_SETTINGS:,}"
        )
    return [low, *_values_between(low, high, count, declared), high]


def _values_between(low: float, high: float, count: int, declared: Declaration) -> list[float]:
    """The inner values of a range of `count`, rounded to a few digits."""
    # A share, such as λ, is spread evenly. An amount, such as μ, matters by its order of magnitude.
    is_share = declared.range is not None and declared.range[1] <= 1
    spread = np.linspace if is_share or low <= 0 else np.geomspace
    # More values need more digits to stay apart.
    digits = 3 + sum(count > many for many in (50, 500))
    values = []
    for exact in spread(float(low), float(high), count)[1:-1]:
        rounded = round(exact) if declared.whole else float(f"{exact:.{digits}g}")
        values.append(min(max(rounded, low), high))
    return values


def is_number(value: object) -> TypeGuard[float]:
    """Whether a parameter's value is a finite number, rather than a name or a truth value."""
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)
