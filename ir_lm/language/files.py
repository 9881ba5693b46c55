"""The earlier home of `load_model`, until everything imports it from `loader`."""

from ir_lm.language.loader import load_model

__all__ = ["load_model"]
