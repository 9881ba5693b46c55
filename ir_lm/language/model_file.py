"""Where a model may be saved."""

from ir_lm.language.files import check_destination

__all__ = ["check_destination"]
