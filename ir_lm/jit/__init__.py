"""How a kernel is compiled and cached, how arrays reach it, and what Numba lacks."""

from ir_lm.jit.bundle import Bundle, borrow, pack
from ir_lm.jit.decorators import allocating, inline, kernel, portable, subroutine
from ir_lm.jit.dispatcher import is_worth_loading
from ir_lm.jit.intrinsics import part, prefetch, signed, unsigned

__all__ = [
    "Bundle",
    "allocating",
    "borrow",
    "inline",
    "is_worth_loading",
    "kernel",
    "pack",
    "part",
    "portable",
    "prefetch",
    "signed",
    "subroutine",
    "unsigned",
]
