"""Millions of strings without a Python object for each: packing, numbering and finding them."""

from ir_lm.strings.interner import Interner
from ir_lm.strings.lookup import Lookup
from ir_lm.strings.packed import Strings

__all__ = ["Interner", "Lookup", "Strings"]
