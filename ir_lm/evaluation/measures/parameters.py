"""The parameters of measures, in brackets as in ir_measures, or after a dot as in trec_eval.

Each line has two spellings of one measure:

    nDCG(gains={1:3,2:9})           ndcg.1=3,2=9
    SetF(beta=0.5)                  set_F.0.5
    utility(weights=[2,-1,0,0])     utility.2,-1,0,0
    11pt_avg(levels=[0.2,0.5])      11pt_avg.0.2,0.5
    rbp(p=0.8)                      rbp.p=0.8
"""

import re
from collections.abc import Callable, Mapping, Sequence
from math import inf, isfinite
from typing import Any, NamedTuple

from ir_lm.errors import ParameterError

_DOTTED = re.compile(
    r"(?P<gains>ndcg|g|ndcg_rel|rndcg)[._](?P<pairs>[0-9][^()]*=[^()]*)"
    r"|(?P<family>set_f|utility|11pt_avg|rbp|rbp_resid)[._](?:p=)?(?P<values>[-0-9][^()]*)",
    re.IGNORECASE,
)
_AFTER_THE_DOT = {
    "set_f": "beta={}",
    "utility": "weights=[{}]",
    "11pt_avg": "levels=[{}]",
    "rbp": "p={}",
    "rbp_resid": "p={}",
}
# A comma that a number follows is inside a list.
_BETWEEN_PARAMETERS = re.compile(r",(?!\s*[-.0-9])")


class _ParameterRule(NamedTuple):
    """How the value of a measure's parameter is read and checked."""

    convert: Callable[[str], Any]
    is_valid: Callable[[Any], bool]
    wanted: str


def _truth_value(text: str) -> bool | None:
    return {"true": True, "false": False}.get(text.lower())


def _number(text: str) -> float:
    """A whole one is an int, since it goes into the measure's name."""
    number = float(text)
    if not isfinite(number):
        raise ValueError(text)
    return int(number) if number.is_integer() else number


def _numbers(text: str) -> list[float]:
    return [_number(number) for number in text.strip("[]").split(",")]


def _gains(text: str) -> dict[float, float]:
    pairs = (pair.split(":") for pair in text.strip("{}").split(","))
    return dict(sorted((_number(grade), _number(gain)) for grade, gain in pairs))


_RULES = {
    "rel": _ParameterRule(_number, lambda level: level > 0, "above 0"),
    "max_grade": _ParameterRule(_number, lambda grade: grade > 0, "above 0"),
    "beta": _ParameterRule(float, lambda beta: 0 < beta < inf, "above 0"),
    "p": _ParameterRule(float, lambda p: 0 < p < 1, "between 0 and 1"),
    "dcg": _ParameterRule(str, lambda dcg: dcg in ("log2", "exp-log2"), "log2 or exp-log2"),
    "judged_only": _ParameterRule(_truth_value, lambda flag: flag is not None, "True or False"),
    "gains": _ParameterRule(
        _gains,
        lambda gains: min(*gains, *gains.values()) >= 0,
        "grades and their gains, none below 0, as in {1:3,2:9}",
    ),
    "levels": _ParameterRule(
        _numbers, lambda levels: 0 <= min(levels) <= max(levels) <= 1, "between 0 and 1"
    ),
    # trec_eval's last weight is for the rest of the collection, whose size a run does not give.
    "weights": _ParameterRule(
        _numbers, lambda weights: weights[3:] == [0], "four numbers, the last 0, as in [2,-1,0,0]"
    ),
}


def in_brackets(word: str) -> str:
    """A measure's name, with any parameters that follow a dot moved into brackets."""
    match = _DOTTED.fullmatch(word)
    if match is None:
        return word
    if match["gains"]:
        return f"{match['gains']}(gains={{{match['pairs'].replace('=', ':')}}})"
    parameter = _AFTER_THE_DOT[match["family"].lower()].format(match["values"])
    return f"{match['family']}({parameter})"


def read_parameters(word: str, family: str, text: str, allowed: Sequence[str]) -> dict[str, Any]:
    """The values in the text between a measure's brackets. Messages quote the whole `word`."""
    parameters = {}
    for setting in filter(str.strip, _BETWEEN_PARAMETERS.split(text)):
        key, _, written = (part.strip(" '\"") for part in setting.partition("="))
        if key not in allowed:
            takes = ", ".join(allowed) or "no parameters"
            raise ParameterError(f"measure {word!r}: {family} takes {takes}, not {key!r}")
        rule = _RULES[key]
        try:
            value = rule.convert(written)
        except ValueError:
            value = None
        if value is None or not rule.is_valid(value):
            raise ParameterError(f"measure {word!r}: {key} must be {rule.wanted}")
        parameters[key] = value
    return parameters


def write_parameters(parameters: Mapping[str, Any]) -> str:
    """The text between a measure's brackets, as ir_measures writes it."""
    return ",".join(f"{key}={value!r}" for key, value in parameters.items()).replace(" ", "")
