"""The earlier home of these names, until the commands import them from their own."""

from ir_lm.language.loader import load_model
from ir_lm.language.model_file import check_destination

__all__ = ["check_destination", "load_model"]
