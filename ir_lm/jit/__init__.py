"""How a kernel is compiled and cached, and the few machine operations that Numba lacks."""

from ir_lm.jit.compiling import allocating, inline, kernel, step

__all__ = ["allocating", "inline", "kernel", "step"]
