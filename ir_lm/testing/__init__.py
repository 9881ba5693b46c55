"""The contract tests, for your own models and stages. They need no test framework."""

from ir_lm.testing.contract import BrokenPromiseError
from ir_lm.testing.models import check_model
from ir_lm.testing.stages import check_stage

__all__ = ["BrokenPromiseError", "check_model", "check_stage"]
