"""The parameters of models and stages: declaring, checking, printing and replacing them."""

from ir_lm.parameters.base import Parameters, printed_name
from ir_lm.parameters.declarations import Declaration, choice, declarations, number
from ir_lm.parameters.ranges import LARGEST, SMALLEST, checked
from ir_lm.parameters.values import read_value, write_value

__all__ = [
    "LARGEST",
    "SMALLEST",
    "Declaration",
    "Parameters",
    "checked",
    "choice",
    "declarations",
    "number",
    "printed_name",
    "read_value",
    "write_value",
]
